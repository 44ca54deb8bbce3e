"""Queries that open a register and check its ids."""
