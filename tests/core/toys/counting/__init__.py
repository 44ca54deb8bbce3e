"""A toy method: the weighted mean of an answer, by group."""
