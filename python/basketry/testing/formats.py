"""Checking readers and writers."""

import gzip
import math
import random
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data import RowSource
from basketry.errors import BasketryWarning, InputError
from basketry.mining.itemsets import mine_itemsets
from basketry.mining.rules import mine_rules
from basketry.plugin.readers import Reader
from basketry.plugin.registry import get_reader, get_writer
from basketry.plugin.writers import Writer
from basketry.reading.read import read
from basketry.reading.scan import scan
from basketry.testing.samples import samples

# Labels that a careless format would split, execute or alter.
_AWKWARD = ["a,b", 'say "cheese"', "=1+1", "<b>&amp;", "007", "a|b", "{x}", "çay", "茶"]
_PLAIN = ["tea", "jam", "gin", "rye bread", "çay", "茶"]


def check_writer(writer: str | Writer, *, columns: list[str] | None = None) -> None:
    """Raise `PluginError` unless a writer follows its contract.

    It is given rules and itemsets with awkward labels, with ∞, and with no rows. It may refuse a frame with an
    `InputError`, but must write at least one, produce the same bytes each time, and leave no other files. If it has
    `load`, that must return an equal frame, and raise `InputError` for a file that is not a result.

    Args:
        writer: The writer, or its name.
        columns: The columns that must survive a round trip, if the format cannot store them all.
    """
    chosen, written = get_writer(writer), 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"result{chosen.extensions[0]}"
        for name, frame in _results():
            with suppress(InputError):
                first, again = _write(chosen, frame, path), _write(chosen, frame, path)
                written += 1
                _check_written(chosen, name, path, is_repeatable=first == again)
                _check_loaded(chosen, name, frame, path, columns)
        if not written:
            raise chosen.breach("refused every frame")
        if chosen.load is not None:
            path.write_bytes(b"\x89 This is no result.\x00\xff")
            with chosen.blamed(), suppress(InputError, OSError, pl.exceptions.PolarsError):
                raise chosen.breach(f"loaded {chosen.load(path).height} rows from a file that is not a result")


def _results() -> Iterator[tuple[str, pl.DataFrame]]:
    kinds: dict[str, list[Any]] = {"plain": _PLAIN, "awkward": _AWKWARD, "integer": [-1, 7, 20, 2**40]}
    for kind, labels in kinds.items():
        baskets: list[Any] = [labels[:3], labels[:2], labels[1:5], labels[3:], labels[3:], []]
        rules = mine_rules(baskets, min_count=1, max_antecedent_size=2, max_consequent_size=2).head(60)
        yield f"rules with {kind} labels", rules
        yield f"itemsets with {kind} labels", mine_itemsets(baskets, min_count=2)
    yield "no rules", rules.clear()
    yield "a measure that is ∞ or NaN", rules.head(3).with_columns(mine=pl.Series([math.inf, math.nan, 0.1 + 0.2]))
    yield "negated rules", mine_rules([["tea"], ["tea", "jam"], ["gin"]], min_count=1, negative=True)


def _write(writer: Writer, frame: pl.DataFrame, path: Path) -> bytes:
    path.write_bytes(b"")
    with writer.blamed():
        writer(frame, path)
    return path.read_bytes()


def _check_written(writer: Writer, case: str, path: Path, *, is_repeatable: bool) -> None:
    if others := [one.name for one in path.parent.iterdir() if one != path]:
        raise writer.breach(f"left {others[0]!r} beside the file that it was given, for {case}")
    if not path.stat().st_size and case != "no rules":
        raise writer.breach(f"wrote nothing for {case}")
    if not is_repeatable:
        raise writer.breach(f"wrote different bytes the second time, for {case}")


def _check_loaded(writer: Writer, case: str, frame: pl.DataFrame, path: Path, columns: list[str] | None) -> None:
    if writer.load is None:
        return
    try:
        with writer.blamed():
            loaded = writer.load(path)
    except InputError as error:
        raise writer.breach(f"could not load what it wrote for {case}: {str(error).rstrip('.')}") from error
    for column in (column for column in frame if columns is None or column.name in columns):
        back = loaded.get_column(column.name, default=None) if isinstance(loaded, pl.DataFrame) else None
        if back is None or not back.equals(column, check_dtypes=True):
            shown = "nothing" if back is None else f"{back.dtype} {back.head(3).to_list()}"
            raise writer.breach(f"gave back {shown} for {column.name!r} of {case}, not {column.head(3).to_list()}")


def check_reader(reader: str | Reader, write: Callable[[list[list[str]]], bytes | str], **arguments: Any) -> None:
    """Raise `PluginError` unless a reader follows its contract.

    Seeded baskets are written in its format and must be read back unchanged, from a plain file and a compressed one,
    and by both `scan` and `read`. A truncated file, or one in another format, may raise only `InputError`.

    Args:
        reader: The reader, or its name.
        write: Returns the contents of a file with the given baskets, none of which is empty.
        **arguments: The arguments of `read` that such a file needs, such as `item=`.
    """
    chosen = get_reader(reader)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore", category=BasketryWarning):
        path = Path(folder) / f"data{next(iter(chosen.extensions), '')}"
        packed = path.with_name(f"{path.name}.gz")
        for sample in samples(random.Random(0)):
            baskets = [[_PLAIN[item] for item in basket] for basket in sample.baskets if basket]
            contents = data.encode() if isinstance(data := write(baskets), str) else data
            path.write_bytes(contents)
            packed.write_bytes(gzip.compress(contents))
            ways: list[tuple[Callable[..., RowSource], Path]] = [(read, path), (read, packed), (scan, path)]
            for function, file in ways:
                try:
                    found = _baskets_in(function(file, format=chosen, **arguments))
                except InputError as error:
                    raise chosen.breach(f"refused a file of {baskets}: {str(error).rstrip('.')}") from error
                if found != Counter(map(frozenset, baskets)):
                    raise chosen.breach(f"gave {function.__name__} {list(map(sorted, found.elements()))} for {baskets}")
        for damaged in (contents[: len(contents) // 2], b"", b"\x89 Not this format.\x00\xff"):
            path.write_bytes(damaged)
            with chosen.blamed(), suppress(InputError):
                read(path, format=chosen, **arguments)


def _baskets_in(source: RowSource) -> Counter[frozenset[str]]:
    labels, found = source.items["item"].to_list(), Counter[frozenset[str]]()
    for batch in source.batches(Control()):
        for ids, frequency in batch["items", "frequency"].iter_rows():
            found[frozenset(labels[id] for id in ids)] += frequency
    return found
