"""Transactions, and the protocols through which plugins see any data."""

from basketry.data.sources import Counter, RowSource
from basketry.data.transactions import Baskets, Transactions, as_source

__all__ = ["Baskets", "Counter", "RowSource", "Transactions", "as_source"]
