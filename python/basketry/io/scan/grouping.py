"""From chunks of lines in any order to parts that hold whole transactions.

Lines are dealt into buckets on disk by a hash of their transaction. So a bucket is a random sample of
the transactions, however the file was sorted. Small buckets are then joined, and large ones dealt again.
"""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import polars as pl

from basketry.control import Control
from basketry.data.layouts.long import comparable
from basketry.io.scan.spool import Spool

_BUCKETS = 64
# A line item counts as at least this many bytes, which it takes once it is encoded.
_LINE_BYTES = 8


def dealt(
    chunks: Iterable[pl.DataFrame],
    keys: Sequence[str],
    size: int,
    folder: Path,
    control: Control,
    buckets: int = _BUCKETS,
    seed: int = 0,
) -> Generator[pl.DataFrame]:
    """Frames of about `size` bytes or less, alike in size. Lines with the same `keys` are in the same one."""
    with Spool(folder) as spool:
        sizes = Counter[int]()
        for chunk in _joined(chunks, size // 4):
            control.check()
            hashes = pl.DataFrame([_hashable(chunk[key]) for key in keys]).hash_rows(seed) % buckets
            whole = _weight(chunk)
            for (bucket,), lines in chunk.group_by(hashes.cast(pl.UInt8).alias("(bucket)")):
                spool.add(bucket, lines.drop("(bucket)", strict=False))
                sizes[bucket] += -(-whole * lines.height // chunk.height)
        # If a second deal left all in one bucket, that is a transaction or two.
        large = [bucket for bucket in sizes if sizes[bucket] > size and (len(sizes) > 1 or not seed)]
        for bucket in large:
            ways = min(4 * -(-sizes.pop(bucket) // size), _BUCKETS)
            yield from dealt(spool.frames(bucket), keys, size, folder, control, ways, seed + 1)
        for buckets_of_part in _evenly(sizes, size):
            control.check()
            yield _stacked([frame for bucket in buckets_of_part for frame in spool.frames(bucket)])


def _hashable(key: pl.Series) -> pl.Series:
    """The same for equal ids, though one file has them in 32 bits and another in 64."""
    key = comparable(key)
    return key.cast(pl.UInt64, wrap_numerical=True) if key.dtype.is_integer() else key


def _weight(chunk: pl.DataFrame) -> int:
    lines = sum(int(one.list.len().sum()) for one in chunk if isinstance(one.dtype, pl.List)) + chunk.height
    # The estimate leaves out the 16 bytes with which each text is held.
    texts = sum(16 * (lines if one.dtype.is_nested() else len(one)) for one in chunk if _is_text(one.dtype))
    return max(int(chunk.estimated_size()) + texts, _LINE_BYTES * lines)


def _is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.List(pl.String))


def _joined(chunks: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """The same rows in chunks of at least `size` bytes."""
    waiting, weight = [], 0
    for chunk in chunks:
        if chunk.height:
            waiting.append(chunk)
            weight += _weight(chunk)
        if weight > size:
            yield _stacked(waiting)
            waiting, weight = [], 0
    if waiting:
        yield _stacked(waiting)


def _evenly(sizes: Counter[int], size: int) -> list[list[int]]:
    """The buckets in as few runs as keep each near `size`, with no small one left over."""
    total, reached, runs = sizes.total(), 0, []
    for bucket in sorted(sizes):
        runs.append(((2 * reached + sizes[bucket]) * -(-total // size) // (2 * total), bucket))
        reached += sizes[bucket]
    return [[bucket for _, bucket in run] for _, run in groupby(runs, key=lambda pair: pair[0])]


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed", rechunk=True)
