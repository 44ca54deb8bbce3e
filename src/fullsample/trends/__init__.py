"""Follow the estimates across the waves in a store."""
