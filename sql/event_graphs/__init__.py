"""Queries of the chain event graphs."""
