"""What text stands for: its encoding, the values in cells, the names of columns, and conditions on them."""
