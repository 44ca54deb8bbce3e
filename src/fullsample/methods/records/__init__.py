"""Derive outcomes and population cells from hospital and death records."""
