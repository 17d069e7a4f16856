"""Parts of the data: some of its items, or a random share of its transactions."""

from collections.abc import Iterator

import polars as pl

from basketry import _core
from basketry.control import Control, require_polars_threads
from basketry.data.partitioned import Partitioned
from basketry.data.sources import Counter, RowSource, in_memory


def without_items(source: Counter, ids: tuple[int, ...], control: Control) -> Counter:
    """`source` as if the items with these ids had never been in it. The others are renumbered."""
    if not ids:
        return source
    is_kept = pl.Series([True]).new_from_index(0, source.items.height).scatter(ids, False)
    if (tx := in_memory(source)) is not None:
        if "value" in tx.carries:
            require_polars_threads("Leaving out items that have values")
        return tx._keeping_items(is_kept, control)
    if isinstance(source, Partitioned):
        return source.keeping_items(is_kept)
    return _RowSubset(source, is_kept) if isinstance(source, RowSource) else _Subset(source, is_kept)


class _Subset:
    def __init__(self, whole: Counter, is_kept: pl.Series) -> None:
        kept = whole.items.filter(is_kept)
        self._whole, self._old_ids = whole, kept["id"].cast(pl.UInt32)
        self.total, self.items = whole.total, kept.drop("id").with_row_index("id")

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        return self._whole.count_ids(_core.attach_labels(itemsets, self._old_ids, control), control)


class _RowSubset(_Subset):
    _whole: RowSource

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        for batch in self._whole.batches(control):
            yield batch.with_columns(items=_core.find_ids(batch["items"], self._old_ids, control)[0])
