"""What a result is: its columns, its checks, its counts, its nulls and its order."""
