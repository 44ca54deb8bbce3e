"""Statistics that every method shares: pure functions of arrays."""
