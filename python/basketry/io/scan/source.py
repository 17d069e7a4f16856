"""Transactions in parts on disk."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NoReturn, Self

import polars as pl

from basketry.control import Control, require_polars_threads
from basketry.data import Transactions
from basketry.data.partitioned import Gather, Merge, Partitioned, Split, T, Work
from basketry.data.projections import packed, unpacked
from basketry.errors import InputError
from basketry.io.scan.spool import Spool

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """What changes when a file does; None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def check_unchanged(stamps: Mapping[Path, Stamp]) -> None:
    """Raise `InputError` if a file is no longer as it was."""
    for path, before in stamps.items():
        if (now := stamp(path)) != before:
            raise InputError(
                f"{str(path)!r} {'has changed' if now else 'was removed'} since scan began to read it. Call scan() "
                "again, once nothing writes to it."
            )


class Scan(Partitioned):
    """What `scan` returns. Its temporary file goes with `close()`, a `with` block, the object or the process."""

    def __init__(
        self,
        parts: Iterable[Transactions],
        stamps: Mapping[Path, Stamp],
        folder: Path,
        notes: Iterable[str],
        merge_case: bool | None,
        control: Control,
    ) -> None:
        self._spool, self._stamps, self._folder, self._stored = Spool(folder), stamps, folder, 0
        self._unstored: Iterable[Transactions] | None = parts
        try:
            super().__init__(control, merge_case=merge_case)
            self.notes = (*notes, *self.notes)
        except BaseException:
            self.close()
            raise

    def fold_parts(self, work: Work[T], merge: Merge[T], control: Control) -> T:
        """See `Partitioned`."""
        return reduce(merge, map(lambda part: work(part, control), self._parts(control)))  # noqa: C417

    def shuffle_parts(self, split: Split, gather: Gather, control: Control) -> Iterator[pl.DataFrame]:
        """See `Partitioned`."""
        with Spool(self._folder) as spool:
            keys = set()
            for part in self._parts(control):
                for key, frame in split(part, control):
                    spool.add(key, frame)
                    keys.add(key)
            for done, key in enumerate(sorted(keys)):
                control.check(done, len(keys))
                yield gather(key, pl.concat(spool.frames(key), rechunk=True), control)

    def batches(self, control: Control) -> Iterator[pl.DataFrame]:
        """The transactions as ids, for plugins: see `RowSource`."""
        for part in self._parts(control):
            yield from self._numbering.applied(part, control).batches(control)

    def close(self) -> None:
        """Free the temporary file."""
        self._spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> NoReturn:
        raise InputError("A scan cannot be sent to another process. Call scan() there.")

    def _parts(self, control: Control) -> Iterator[Transactions]:
        """One pass. The first is over the parts as they are made, and stores them."""
        require_polars_threads("A scan")
        check_unchanged(self._stamps)
        parts, self._unstored = self._unstored, None
        if parts is not None:
            yield from map(self._stored_as_next, parts)
        else:
            for number in range(self._stored):
                control.check(number, self._stored)
                yield self._loaded(number, control)
        check_unchanged(self._stamps)

    def _stored_as_next(self, part: Transactions) -> Transactions:
        self._spool.add(self._stored, part._labels.alias("item").to_frame())
        self._spool.add(self._stored, packed(*part._data.slice(0, len(part._data)), len(part._labels)))
        self._spool.add(self._stored, part.attributes)
        self._stored += 1
        return part

    def _loaded(self, number: int, control: Control) -> Transactions:
        labels, rows, attributes = self._spool.frames(number)
        return replace(unpacked(rows, labels["item"], control), attributes=attributes)
