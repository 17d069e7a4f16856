"""Spill frames to disk, and partition lines into parts there.

The temporary file never has a name, so no other user can open it, and the system frees it when it
is closed or the process ends, for any reason.

Lines are assigned to buckets by a hash of their transaction, so a bucket is a random sample of the
transactions, however the file was sorted. Small buckets are then joined, and large ones split again.
"""

import io
import tempfile
import threading
import weakref
from collections import Counter
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Self

import polars as pl

from basketry.control import Control
from basketry.data.frames import cell_count, comparable, weight
from basketry.errors import BasketryError, InputError
from basketry.hints import Argument

_BUCKETS = 64
# A line item counts as at least this many bytes, which it takes once it is encoded.
_LINE_BYTES = 8


class Spool:
    """Frames by key, in one temporary file in `folder`."""

    def __init__(self, folder: Path) -> None:
        try:
            self._file = tempfile.TemporaryFile(dir=folder, prefix="basketry-", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise InputError(
                "Cannot make a temporary file in {!r}: {}. Pass another folder as {}.",
                str(folder),
                error.strerror,
                Argument("temp_dir"),
            ) from error
        self._folder, self._lock = folder, threading.Lock()
        self._places: dict[Hashable, list[tuple[int, int]]] = {}
        self.close = weakref.finalize(self, self._file.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, key: Hashable, frame: pl.DataFrame) -> None:
        """Append a frame under a key."""
        buffer = io.BytesIO()
        frame.write_ipc_stream(buffer)
        data = buffer.getbuffer()
        with self._opened():
            self._places.setdefault(key, []).append((self._file.seek(0, io.SEEK_END), len(data)))
            while data:
                data = data[self._file.write(data) :]

    def frames(self, key: Hashable) -> Iterator[pl.DataFrame]:
        """The frames of a key, in order."""
        for start, size in self._places[key]:
            with self._opened():
                self._file.seek(start)
                data = self._file.read(size)
                while len(data) < size:
                    data += self._file.read(size - len(data))
            yield pl.read_ipc_stream(data)

    @contextmanager
    def _opened(self) -> Iterator[None]:
        with self._lock:
            if self._file.closed:
                raise InputError("This scan was closed. Call scan() again.")
            try:
                yield
            except OSError as error:
                raise BasketryError(
                    "Cannot use the temporary file in {!r}: {}. Free up space, or pass scan another folder as {}.",
                    str(self._folder),
                    error.strerror,
                    Argument("temp_dir"),
                ) from error


def regrouped(
    chunks: Iterable[pl.DataFrame],
    keys: Sequence[str],
    size: int,
    folder: Path,
    control: Control,
    buckets: int = _BUCKETS,
    seed: int = 0,
) -> Generator[pl.DataFrame]:
    """Yield similar-sized frames of at most about `size` bytes. Lines with the same `keys` are in the same frame."""
    with Spool(folder) as spool:
        sizes = Counter[int]()
        for chunk in _joined(chunks, size // 4):
            control.check()
            hashes = _hashes(chunk, keys, seed) % buckets
            whole = _weight(chunk)
            for (bucket,), lines in chunk.group_by(hashes.cast(pl.UInt8).alias("(bucket)")):
                spool.add(bucket, lines.drop("(bucket)", strict=False))
                sizes[bucket] += -(-whole * lines.height // chunk.height)
        # If a second split left everything in one bucket, it is just a transaction or two.
        large = [bucket for bucket in sizes if sizes[bucket] > size and (len(sizes) > 1 or not seed)]
        for bucket in large:
            ways = min(4 * -(-sizes.pop(bucket) // size), _BUCKETS)
            yield from regrouped(spool.frames(bucket), keys, size, folder, control, ways, seed + 1)
        for buckets_of_part in _evenly(sizes, size):
            control.check()
            yield _stacked([frame for bucket in buckets_of_part for frame in spool.frames(bucket)])


def _hashes(chunk: pl.DataFrame, keys: Sequence[str], seed: int) -> pl.Series:
    """Hash the ids, regardless of their integer width. Lines with no id are scattered."""
    columns = [comparable(chunk[key]) for key in dict.fromkeys(keys)]
    ids = pl.DataFrame([one.cast(pl.UInt64, wrap_numerical=True) if one.dtype.is_integer() else one for one in columns])
    if any(column.has_nulls() for column in columns):
        scattered = pl.int_range(chunk.height, eager=True).hash(seed)
        return scattered.zip_with(ids.select(pl.any_horizontal(pl.all().is_null())).to_series(), ids.hash_rows(seed))
    return ids.hash_rows(seed)


def _weight(chunk: pl.DataFrame) -> int:
    return max(weight(chunk), _LINE_BYTES * cell_count(chunk))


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
    """Group the buckets into the fewest runs of about `size` bytes, with no small remainder."""
    total, reached, runs = sizes.total(), 0, []
    for bucket in sorted(sizes):
        runs.append(((2 * reached + sizes[bucket]) * -(-total // size) // (2 * total), bucket))
        reached += sizes[bucket]
    return [[bucket for _, bucket in run] for _, run in groupby(runs, key=lambda pair: pair[0])]


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="vertical_relaxed", rechunk=True)
