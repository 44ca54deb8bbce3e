"""Person-level files for colleagues: the survey with a corrected weight, or completed data."""
