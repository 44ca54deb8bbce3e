"""Weighted, regression and doubly robust estimates for a skipped question."""
