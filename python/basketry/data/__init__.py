"""Transactions, and the protocols through which plugins see any data."""

from basketry.data.sources import Counter, LineSource, RowSource
from basketry.data.transactions import Baskets, Transactions, as_source

__all__ = ["Baskets", "Counter", "LineSource", "RowSource", "Transactions", "as_source"]
