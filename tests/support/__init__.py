"""Generators and scorers that the tests and the benchmarks share."""
