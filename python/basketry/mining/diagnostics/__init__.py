"""What to tell a user whose result is too large, or empty."""
