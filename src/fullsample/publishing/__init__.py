"""Sign-off, the register of releases, and the files that may leave a safe haven."""
