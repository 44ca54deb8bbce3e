"""The methods, one to a subpackage. None imports another."""
