"""Statistical disclosure control: which rows of a version's tables may be released."""
