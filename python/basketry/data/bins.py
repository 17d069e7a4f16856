"""Cutting a column of numbers into intervals.

Bins are closed on the right and the outer two are unbounded, so every number falls in exactly one,
in new data too. A label shows its edges exactly: equal labels mean equal intervals.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import polars as pl

from basketry.data.sources import Counter
from basketry.data.text.columns import find_column
from basketry.data.text.numbers import number_text
from basketry.errors import InputError
from basketry.hints import Argument, Arguments, InPython, Message

ColumnBins = int | str | bool | Sequence[float]
Bins = ColumnBins | Mapping[str, ColumnBins] | None

FEW_VALUES = 10
"""A column with at most this many distinct numbers is not binned, unless bins are requested."""
_DEFAULT_COUNT = 4
_MAX_COUNT = 1000
_INTERVAL = r"=\((?:-inf|-?\d[\d.e+-]*), (?:inf\)|-?\d[\d.e+-]*\])$"


@dataclass(frozen=True)
class Binning:
    """How one column is to be cut.

    Attributes:
        method: `quantile`, `width`, `edges` or `none`.
        count: The number of bins, if it was given.
        edges: The inner edges, for the method `edges`.
        named: Whether the column was named explicitly, so that it is binned however few values it has.
    """

    method: str = "quantile"
    count: int | None = None
    edges: tuple[float, ...] = ()
    named: bool = False

    def applies_to(self, distinct: int) -> bool:
        """Whether a numeric column with this many distinct values is cut."""
        is_demanded = self.named or self.method == "edges"
        return self.method != "none" and (is_demanded or distinct > (self.count or FEW_VALUES))

    def edges_for(self, numbers: pl.Series, weights: pl.Series | None) -> tuple[float, ...]:
        """The ascending inner edges for these Float64 numbers, each of which counts as often as its weight."""
        if self.method == "edges":
            return self.edges
        running: range | pl.Series
        if weights is None:
            ordered = numbers.filter(numbers.is_finite()).sort()
            running = range(1, len(ordered) + 1)
        else:
            rows = pl.DataFrame({"number": numbers, "weight": weights})
            ordered, weights = rows.filter(pl.col("number").is_finite(), pl.col("weight") > 0).sort("number")
            running = weights.cast(pl.Int128).cum_sum()
        if ordered.is_empty() or ordered[0] == ordered[-1]:
            return ()
        count = self.count or _DEFAULT_COUNT
        if self.method == "width":
            return _equal_widths(ordered[0], ordered[-1], count)
        return _quantiles(ordered, running, count)


def binnings(bins: Bins, columns: Sequence[str]) -> dict[str, Binning]:
    """What the argument `bins` asks for each column."""
    by_name = dict(bins) if isinstance(bins, Mapping) else {"*": bins}
    chosen = dict.fromkeys(columns, _parse(by_name.pop("*", None), "bins", named=False))
    return chosen | {
        find_column(str(name), columns): _parse(one, f"bins for {name!r}", named=True) for name, one in by_name.items()
    }


def _parse(given: Any, what: str, *, named: bool) -> Binning:
    if given is None or isinstance(given, bool):
        return Binning("none" if given is False else "quantile", named=named)
    if isinstance(given, str | Integral):
        match = re.fullmatch(r"(quantile|width|none)?(?:(?:^|:)(\d{1,9}))?", str(given).strip().lower())
        if match and match[0] and 2 <= int(match[2] or 2) <= _MAX_COUNT:
            return Binning(match[1] or "quantile", int(match[2]) if match[2] else None, named=named)
    elif _are_edges(given):
        return Binning("edges", edges=tuple(filter(math.isfinite, map(float, given))), named=named)
    raise InputError(
        f"{what} must be a number of bins from 2 to {_MAX_COUNT}, 'quantile' or 'width' (with a number, as in "
        f"'width:5'), a list of ascending edges, or False; got {given!r}."
    )


def _are_edges(given: Any) -> bool:
    if not hasattr(given, "__len__") or not all(isinstance(edge, Real) for edge in given):
        return False
    edges = list(map(float, given))
    return all(low < high for low, high in pairwise(edges)) and not any(map(math.isnan, edges))


def _quantiles(ordered: pl.Series, running: range | pl.Series, count: int) -> tuple[float, ...]:
    """Edges at the first numbers that reach each share of the running weight. Tied edges merge."""
    shares = [-(-running[-1] * part // count) for part in range(1, count)]
    # An edge at the largest number would leave the last bin empty, so it moves down to the one before.
    last = bisect_left(ordered, ordered[-1]) - 1
    edges = sorted({ordered[min(bisect_left(running, share), last)] for share in shares})
    return tuple(_readable(edge, ordered[bisect_right(ordered, edge)]) for edge in edges)


def _readable(low: float, high: float) -> float:
    """A short number in the range [`low`, `high`), which splits the data exactly as `low` does.

    >>> _readable(0.3141592, 0.32), _readable(117550.0, 117600.0)
    (0.315, 117550.0)
    """
    if low.is_integer():
        return low
    rounded = (float(Context(digits, ROUND_CEILING).plus(Decimal(repr(low)))) for digits in range(3, 17))
    return next((edge for edge in rounded if edge < high), low)


def _equal_widths(low: float, high: float, count: int) -> tuple[float, ...]:
    width = high / count - low / count
    decimals = max(0, 2 - math.floor(math.log10(width))) if width > 0 else 0
    return tuple(sorted({round(low + part * width, decimals) for part in range(1, count)}))


def bin_labels(edges: Sequence[float]) -> list[str]:
    """The label of each bin.

    >>> bin_labels([30, 40.5])
    ['(-inf, 30]', '(30, 40.5]', '(40.5, inf)']
    """
    ends = map(number_text, [-math.inf, *edges, math.inf])
    return [f"({low}, {high}{')' if high == 'inf' else ']'}" for low, high in pairwise(ends)]


def cut(numbers: pl.Series, edges: Sequence[float]) -> pl.Series:
    """The label of the bin of each Float64 number; null for a null."""
    places = pl.Series(edges, dtype=pl.Float64).search_sorted(numbers, side="left")
    places = places.set(numbers.is_null(), None) if numbers.has_nulls() else places
    return pl.Series(numbers.name, bin_labels(edges)).gather(places)


def check_same_bins(labels: pl.Series, source: Counter) -> None:
    """Raise `InputError` if one of these items comes from a column that `source` binned differently.

    Such an item would count 0, however many rows fall in its interval.
    """
    items = source.items
    if labels.dtype != pl.String or "column" not in items.columns:
        return
    bins: Mapping[str, Sequence[float]] = getattr(source, "bins", {})
    unknown = sorted(set(labels.drop_nulls().unique()).difference(items["item"]))
    for column in sorted({*bins, *items["column"].drop_nulls()}):
        ours = [label for label in unknown if label.startswith(f"{column}=")]
        if column in bins:
            ours = sorted(set(ours).difference(f"{column}={label}" for label in bin_labels(bins[column])))
        elif items["item"].filter(items["column"] == column).str.contains(_INTERVAL).any():
            continue
        else:
            ours = [label for label in ours if re.search(_INTERVAL, label)]
        if not ours:
            continue
        state = f"binned at {', '.join(map(number_text, bins[column]))}" if column in bins else "not binned"
        if re.search(_INTERVAL, ours[0]):
            way = "the edges of the data that the patterns came from"
            hint = InPython(
                "bins=mined.bins, where mined is the Transactions that you mined", Message("set {}", Argument("bins"))
            )
        else:
            way = "that column left unbinned"
            hint = InPython(f"bins={{**mined.bins, {column!r}: False}}", Message("{}", Arguments(bins={column: False})))
        problem = f"The patterns have the item {ours[0]!r}, but in this data {column!r} is {state}."
        raise InputError("{} Read it with {}: {}.", problem, way, hint)
