"""Proxy pattern-mixture indices of selection bias."""
