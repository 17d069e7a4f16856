"""Understanding and using patterns."""
