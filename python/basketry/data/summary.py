"""What `repr(transactions)` says."""

import heapq
from collections.abc import Mapping

import polars as pl

from basketry.control import require_polars_threads
from basketry.data.encoded import Encoded
from basketry.errors import some_of

_SHOWN = 5


def summarise(
    title: str,
    total: int,
    items: pl.DataFrame,
    longest: pl.DataFrame,
    attributes: list[str],
    notes: tuple[str, ...],
    carried: Mapping[str, str] | None = None,
) -> str:
    """A few lines on the size of the data, its extremes, and what happened while loading."""
    lines = [f"{title}: {total:,} transactions, {items.height:,} items"]
    if items.height:
        occurrences = float(items["count"].cast(pl.Float64).sum())
        top = heapq.nlargest(_SHOWN, zip(items["item"], items["support"], strict=True), key=lambda pair: pair[1])
        lines += [
            f"  basket size  {occurrences / total:.1f} on average; density {occurrences / total / items.height:.2%}",
            "  longest      " + ", ".join(_sized(id, size) for id, size in longest.head(3).rows()),
            "  top items    " + ", ".join(f"{item!r} {share:.1%}" for item, share in top),
        ]
    lines += [f"  {name:<12} {text}" for name, text in (carried or {}).items()]
    if attributes:
        lines.append(f"  attributes   {some_of(attributes, 10)}")
    return "\n".join(lines + [f"  note         {note}" for note in notes])


def _sized(id: object, size: int) -> str:
    return f"{size:,} {'item' if size == 1 else 'items'}" + ("" if id is None else f" (id {_as_id(id)})")


def _as_id(id: object) -> str:
    """An id of several columns as their values alone, and a date as it is written."""
    if isinstance(id, dict):
        return ", ".join(map(_as_id, id.values()))
    return repr(id) if isinstance(id, str) else str(id)


def describe_carried(data: Encoded) -> dict[str, str]:
    """A phrase on each of the customers, the times, the values and the hierarchy that the data has."""
    if data.customer or data._values is not None or data.hierarchy:
        require_polars_threads("Describing the customers, values or hierarchy")
    phrases = {}
    if data.customer in data.attributes.columns:
        customers = data.attributes[str(data.customer)]
        phrases["customers"] = f"{customers.drop_nulls().n_unique():,} in {data.customer!r}{_lacking(customers)}"
    if data.time in data.attributes.columns:
        times = data.attributes[str(data.time)]
        phrases["times"] = f"{times.min()!s} to {times.max()!s} in {data.time!r}{_lacking(times)}"
    if data._values is not None:
        sums = data._values.list.sum().cast(pl.Float64) * data._data.slice(0, len(data._data))[1]
        phrases["value"] = f"{sums.sum():,.2f}".removesuffix(".00") + " in total"
    if data.hierarchy:
        sizes = {level: data._details[level].drop_nulls().n_unique() for level in data.hierarchy}
        phrases["hierarchy"] = ", ".join(f"{size:,} in {level!r}" for level, size in sizes.items())
    return phrases


def _lacking(column: pl.Series) -> str:
    return f"; missing for {column.null_count():,} of the transactions" if column.has_nulls() else ""
