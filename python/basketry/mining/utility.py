"""High-utility itemset mining."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited, require_polars_threads
from basketry.data import Transactions, as_source, require_in_memory
from basketry.data.line_values import Amounts
from basketry.errors import InputError, LimitError, warn
from basketry.hints import Arguments, Function, Message, Name
from basketry.mining.constraints import Items, Selection
from basketry.mining.diagnostics.trials import Price, explain_threshold
from basketry.mining.itemsets import sizes
from basketry.mining.thresholds import optional_size, resolve_threshold
from basketry.plugin import engine
from basketry.results.schema import complete

_LARGEST = 2**63 - 1
# Memory on top of an itemset's: the value, and 32 bytes for sorting the row.
_ROW_BYTES = 40


@dataclass(frozen=True)
class UtilityQuery:
    """The arguments of `mine_high_utility`, with ids for items and whole units for values."""

    min_value: int
    top_k: int | None
    min_count: int
    min_size: int
    max_size: int | None
    contains: tuple[int, ...]


@limited
def mine_high_utility(
    tx: Transactions,
    *,
    min_value: float | None = None,
    top_k: int | None = None,
    min_count: int = 2,
    min_size: int = 1,
    max_size: int | None = None,
    contains: Items = (),
    exclude: Items = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the sets of items that bring in the most money, or whatever else `value` measures.

    The `value` of an itemset is the sum of its items' values over the transactions that have all of them. Negative
    values, such as returns, count against it. The result has the columns of `mine_itemsets` and then `value`,
    highest first. Only itemsets with a positive value are returned.

    Args:
        tx: Transactions that were read with `value`.
        min_value: The minimum value of an itemset.
        top_k: The maximum number of patterns to return, the first in the result's order. No threshold is needed.
        min_count: The minimum number of transactions that contain an itemset. At 1, the subsets of one large order can
            fill the result.
        min_size: The minimum number of items in an itemset.
        max_size: The maximum number of items in an itemset.
        contains: Items that every itemset must contain.
        exclude: Items to remove from the data first.
        **limits: See `Limits`.

    >>> tx = Transactions.from_baskets([["gin", "lime"], ["gin", "lime"], ["lime"]], value=[[20, 1], [40, 2], [1]])
    >>> mine_high_utility(tx, top_k=2)["itemset", "value"].rows()
    [(['gin', 'lime'], 63), (['gin'], 60)]
    """
    require_polars_threads("mine_high_utility")
    top_k, (min_size, max_size) = optional_size("top_k", top_k), sizes(min_size, max_size)
    _check_threshold(min_value, top_k)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control)
        source, required = (
            require_in_memory(selection.source, Function("mine_high_utility")),
            selection.required(contains),
        )
        amounts = source.amounts(Function("mine_high_utility"))
        least_count = resolve_threshold(None, min_count, source.total)
        query = UtilityQuery(
            min_value=1 if min_value is None else min(math.ceil(amounts.unit.exactly(min_value)), _LARGEST),
            top_k=top_k,
            # If a required item does not occur, no itemset has a count.
            min_count=source.total + 1 if required is None else least_count,
            min_size=min_size,
            max_size=max_size,
            contains=required or (),
        )
        found = _Search(source, amounts, query).explained(control)
        return complete(found, source.total, control)


def _check_threshold(min_value: object, top_k: int | None) -> None:
    if min_value is None and top_k is None:
        raise InputError("Give {}, or {}, which needs no threshold.", Name("min_value"), Arguments(top_k=100))
    is_number = isinstance(min_value, Real) and not isinstance(min_value, bool)
    if min_value is not None and not (is_number and 0 < float(min_value) < math.inf):  # type: ignore[arg-type]
        raise InputError("{} must be a number above 0; got {!r}.", Name("min_value"), min_value)


@dataclass(frozen=True)
class _Search:
    source: Transactions
    amounts: Amounts
    query: UtilityQuery

    @property
    def price(self) -> Price:
        per_row, per_item = engine.price(self.source, "itemsets")
        return per_row + _ROW_BYTES, per_item

    def run(self, query: UtilityQuery, price: Price, control: Control) -> pl.DataFrame:
        source, amounts = self.source, self.amounts
        itemsets, counts, units = _core.mine_high_utility(
            source.native, amounts.units, query, source.labels, price, control
        )
        return pl.DataFrame({"itemset": itemsets, "count": counts, "value": amounts.unit.decode(units, control)})

    def explained(self, control: Control) -> pl.DataFrame:
        """The itemsets, with advice if there are too many or none."""
        try:
            found = self.run(self.query, self.price, control)
        except LimitError as error:
            raise self._advice(error, control) from None
        if found.is_empty():
            warn("No itemset was found. {}", self._why_none(control))
        return found

    def _advice(self, error: LimitError, control: Control) -> LimitError:
        query = self.query

        def trial(min_value: int, price: Price, brief: Control) -> int:
            return self.run(replace(query, min_value=min_value), price, brief).height

        def setting(units: int) -> Arguments:
            value = units / self.amounts.unit.exactly(1)
            return Arguments(min_value=int(value) if value.denominator == 1 else float(value))

        others = [
            Message("a lower {}", Name("top_k")) if query.top_k else Message("{}", Arguments(top_k=1000)),
            Message(
                "a higher {}, or a limit such as {}", Name("min_count"), Arguments(max_size=max(query.min_size, 3))
            ),
        ]
        higher = range(query.min_value + 1, min(self.amounts.most, _LARGEST) + 1)
        return explain_threshold(error, trial, higher, setting, self.price, others, control)

    def _why_none(self, control: Control) -> str:
        try:
            best = self.run(replace(self.query, min_value=1, top_k=1), self.price, control.brief(0.5))
        except LimitError:
            return Message("Lower {}, or use {}.", Name("min_value"), Name("top_k"))
        if best.is_empty():
            return Message("No itemset with a positive value meets {} and the other constraints.", Name("min_count"))
        return f"The best, {best['itemset'][0].to_list()!r}, is worth {best['value'][0]:,}."
