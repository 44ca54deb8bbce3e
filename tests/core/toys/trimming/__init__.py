"""A toy step: cap the weights before any method sees them."""
