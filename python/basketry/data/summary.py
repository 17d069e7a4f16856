"""What `repr(transactions)` says."""

import heapq

import polars as pl

from basketry.errors import some_of

_SHOWN = 5


def summarise(
    total: int, items: pl.DataFrame, longest: pl.DataFrame, attributes: list[str], notes: tuple[str, ...]
) -> str:
    """A few lines on the size of the data, its extremes, and what happened on the way in."""
    lines = [f"Transactions: {total:,} transactions, {items.height:,} items"]
    if items.height:
        occurrences = float(items["count"].cast(pl.Float64).sum())
        top = heapq.nlargest(_SHOWN, zip(items["item"], items["support"], strict=True), key=lambda pair: pair[1])
        lines += [
            f"  basket size  {occurrences / total:.1f} on average; density {occurrences / total / items.height:.2%}",
            "  longest      "
            + ", ".join(
                f"{size:,} {'item' if size == 1 else 'items'} (id {id!r})" for id, size in longest.head(3).rows()
            ),
            "  top items    " + ", ".join(f"{item!r} {share:.1%}" for item, share in top),
        ]
    if attributes:
        lines.append(f"  attributes   {some_of(attributes, 10)}")
    return "\n".join(lines + [f"  note         {note}" for note in notes])
