"""Made-up registers, and a wave that starts from them. No real person is in them."""
