"""Speed beside the peers, and accuracy on known truth."""
