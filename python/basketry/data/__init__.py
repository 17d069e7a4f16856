"""Transactions, and the protocols through which plugins see any data."""

from basketry.data.sources import Counter, InMemory, LineSource, RowSource, in_memory, require_in_memory
from basketry.data.transactions import Baskets, Transactions, as_source

__all__ = [
    "Baskets",
    "Counter",
    "InMemory",
    "LineSource",
    "RowSource",
    "Transactions",
    "as_source",
    "in_memory",
    "require_in_memory",
]
