"""Test the correction on waves drawn from a population whose truth is known."""
