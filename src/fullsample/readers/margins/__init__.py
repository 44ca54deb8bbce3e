"""Published tables in place of one table of cells: read each, match it, and make them agree."""
