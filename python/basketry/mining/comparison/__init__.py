"""What differs between a group of the transactions and the rest."""
