"""The size of a result, found without building it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import get_args

from basketry.control import Control
from basketry.data import Transactions
from basketry.errors import LimitError
from basketry.mining.thresholds import count_for
from basketry.plugin import engine
from basketry.plugin.miners import ItemsetQuery, Miner


@dataclass(frozen=True)
class Size:
    """A number of itemsets, and the bytes that mining them takes."""

    itemsets: int
    memory: int


def kind_mined_by(miner: Miner) -> engine.Kind | None:
    """What a standard miner finds. The result of any other cannot be sized in advance."""
    kinds: dict[str, engine.Kind] = {kind: kind for kind in get_args(engine.Kind)} | {"apriori": "frequent"}
    return kinds.get(miner.name) if miner.function.__module__.startswith("basketry.builtin") else None


def size_of(source: Transactions, query: ItemsetQuery, kind: engine.Kind, control: Control) -> Size | None:
    """The size of the result of `query`, unless counting it passes the limits of `control`."""
    try:
        itemsets, items = engine.census(source, query, control, kind)
    except LimitError:
        return None
    per_row, per_item = engine.price(source, "itemsets")
    return Size(itemsets, itemsets * per_row + items * per_item)


def falling_thresholds(
    source: Transactions, query: ItemsetQuery, kind: engine.Kind, control: Control
) -> Iterator[tuple[float, int, Size]]:
    """Round supports from the highest that any item has, each with its count and size, while there is time."""
    last = max(source.items["count"], default=0) + 1
    for support in _round_supports():
        min_count = count_for(support, source.total)
        if last <= query.min_count:
            return
        if min_count < last:
            size = size_of(source, replace(query, min_count=min_count), kind, control)
            if size is None:
                return
            yield support, min_count, size
            last = min_count


def _round_supports() -> Iterator[float]:
    yield from (tenths / 10 for tenths in range(10, 0, -1))
    for power in count(2):
        yield from (digit / 10**power for digit in (7, 5, 3, 2, 1))
