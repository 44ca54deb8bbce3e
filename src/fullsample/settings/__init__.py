"""The wave file as one typed, frozen model. Importing it loads no numerical library."""
