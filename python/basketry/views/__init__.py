"""Results for people to look at: the plots and the report."""
