"""Pattern results: their columns, validation, counting, null handling and ordering."""
