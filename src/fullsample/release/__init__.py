"""Disclosure control, sign-off and the outputs that may leave a safe haven."""
