"""Chain event graphs of who takes part."""
