"""What every result can do, given its `Kind`: be scored, applied, selected, ranked, shown and saved."""
