"""The contracts of miners, rule generators, measures and readers, and the registry that finds them."""
