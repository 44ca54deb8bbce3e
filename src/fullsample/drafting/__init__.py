"""Help before the first run: a draft wave file, a request for data, and dummy files."""
