"""Data from files, and results to and from them."""
