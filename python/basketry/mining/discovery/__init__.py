"""Finding the rules that are statistically real. `rules` has the public function."""
