"""The other tools, set up to do the same jobs."""
