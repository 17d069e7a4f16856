"""Read an address through its connector, as if it were a file with named columns.

Reading makes several passes over its rows. A query must run only once, since it may be slow and its answer may change,
so its batches are kept: in memory for `read`, and in a temporary file for `scan`.
"""

from collections.abc import Callable, Generator, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data.frames import weight
from basketry.plugin.addresses import Address
from basketry.plugin.readers import Reader
from basketry.plugin.registry import connector_for
from basketry.reading.spill import Spool

Replay = Callable[[], Any]


def reader_of(address: Address, folder: Path | None = None) -> Reader:
    """A reader of the rows at `address`, which keeps them in `folder` if there is one."""
    connector = connector_for(address)

    @cache
    def fetched(control: Control) -> Replay:
        with connector.working_on(address, "read"):
            found = connector.function(address, control)
            if not isinstance(found, Iterator):
                return lambda: found
            frames = (reader.checked(batch).data for batch in found)
            try:
                return _held(frames, control) if folder is None else _spooled(frames, folder, control)
            finally:
                if isinstance(found, Generator):
                    found.close()

    reader = Reader(function=lambda file: fetched(file.control)(), name=connector.name)
    return reader


def _held(frames: Iterator[Any], control: Control) -> Replay:
    held, size = [], 0
    for frame in frames:
        control.check()
        size += weight(frame)
        control.require(size)
        held.append(frame)
    whole = pl.concat(held, how="vertical_relaxed") if held else None
    return lambda: iter(()) if whole is None else whole


def _spooled(frames: Iterator[Any], folder: Path, control: Control) -> Replay:
    spool, columns = Spool(folder), None
    for frame in frames:
        control.check()
        spool.add(0, frame)
        # A column that has only whole numbers in one batch may have fractions in the next.
        columns = pl.concat([frame.clear()] if columns is None else [columns, frame.clear()], how="vertical_relaxed")
    if columns is None:
        return lambda: iter(())
    return lambda: (pl.concat([columns, frame], how="vertical_relaxed") for frame in spool.frames(0))
