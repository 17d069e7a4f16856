"""The functions that mine and score patterns, and their side of the plugin contracts."""
