"""The shapes in which transactions come, each turned into rows of item ids."""
