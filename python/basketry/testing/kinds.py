"""Checking kinds of result."""

import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from basketry.data import Transactions
from basketry.data.codes import code_column, flattened, nested_like
from basketry.errors import BasketryError, BasketryWarning, PluginError
from basketry.plugin.hooks import hookimpl
from basketry.plugin.registry import register_plugin, registered, unregister_plugin
from basketry.results.covers import covers
from basketry.results.kinds import Kind, get_kind, kind_of
from basketry.results.score import score
from basketry.results.sections import section_of
from basketry.results.store import load, save
from basketry.results.validation import check_tables
from basketry.testing.samples import Sample, samples

_MOST_ROWS, _ROWS_ALONE = 100, 3


def check_kind(
    kind: str | Kind,
    find: Callable[[Transactions], pl.DataFrame],
    *,
    expected: Callable[[Sample, dict[str, Any]], Mapping[str, object]] | None = None,
    seed: int = 0,
) -> None:
    """Raise `PluginError` unless a kind of result follows its contract.

    A result must be recognised, with further columns too, and after it is saved. It must be in the canonical order,
    carry its items' codes, and have a section, even if it is empty. If the kind can `count`, that must give the same
    figures: for each row alone, after the items are renamed, and with an item that the data lacks. What it `covers`
    must add up to its `count`.

    Args:
        kind: The kind, or its name. It need not be registered.
        find: Makes a result of this kind from transactions. They have labels with codes, customers, times, values, and
            the attributes `store` and `week`.
        expected: A reference implementation that returns some figures of one row, given a `Sample` and the columns of
            that row's key. Its items are given as ids.
        seed: The random seed for the data.
    """
    chosen, rows = get_kind(kind), 0
    with _registered(chosen), warnings.catch_warnings(action="ignore", category=BasketryWarning):
        for sample in samples(random.Random(seed)):
            tx = sample.log("item {}")
            try:
                result = find(tx)
                _check_shape(chosen, result, tx)
                result, rows = result.head(_MOST_ROWS), rows + result.height
                if chosen.is_pattern and result.height:
                    _check_counts(chosen, result, sample)
                if chosen.covers is not None and "count" in result.columns:
                    _check_covers(chosen, result, sample)
                if expected is not None:
                    _check_expected(chosen, result, sample, expected)
            except BasketryError as error:
                raise PluginError(f"{error}\n  data: {sample}") from error
    if not rows:
        raise chosen.breach("was not checked, since find gave no row on any data")


class _Providing:
    """A plugin of one kind."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    @hookimpl
    def basketry_kinds(self) -> list[Kind]:
        return [self.kind]


@contextmanager
def _registered(kind: Kind) -> Iterator[None]:
    if any(one is kind for one in registered(Kind)):
        yield
        return
    name = register_plugin(_Providing(kind), "check_kind")
    try:
        yield
    finally:
        unregister_plugin(name)


def _check_shape(kind: Kind, result: pl.DataFrame, tx: Transactions) -> None:
    with TemporaryDirectory() as folder:
        save(result, path := Path(folder, "result.csv"))
        forms = {"a result": result, "a result with notes": result.with_columns(note=1), "a saved result": load(path)}
    for form, frame in forms.items():
        if (found := kind_of(frame)) is not kind:
            raise kind.breach(f"is not recognised: {form} with the columns {frame.columns} is taken for {found.name}")
    if missing := [name for name in map(code_column, kind.item_columns) if name not in result.columns]:
        raise kind.breach(f"needs the column {missing[0]!r} for data with codes. Kind.result adds it")
    if not kind.sorted(result).equals(result):
        raise kind.breach(f"has the order {list(kind.order)}, and the result is not in it")
    if kind.table and set(kind.table) <= set(result.columns):
        check_tables(result)
    for frame in (result, result.clear()):
        section_of(frame, tx)


def _check_counts(kind: Kind, result: pl.DataFrame, sample: Sample) -> None:
    tx, given = sample.log("item {}"), result.select(*kind.key).with_columns(kind.identity(result))
    counted = score(given, tx)
    figures = [name for name in counted.columns if name not in given.columns]
    ways = {
        "in the data that it came from": result,
        "for one row at a time": pl.concat(score(row, tx) for row in given.tail(_ROWS_ALONE).iter_slices(1)),
        "after the items were renamed": score(given, sample.log("{} renamed")),
        "in the data without labels": score(given, sample.log()),
    }
    for way, other in ways.items():
        for name in (name for name in figures if name in other.columns):
            if not _are_equal(ours := counted[name].tail(other.height), other[name]):
                raise kind.breach(f"has {name} {other[name].to_list()} {way}, and counts {ours.to_list()}")
    score(given.clear(), tx)
    codes = given[code_column(kind.item_columns[0])] if kind.item_columns else None
    if codes is not None and "count" in figures:
        absent = score(given.with_columns(nested_like(flattened(codes).cast(pl.String) + "0", codes)), tx)
        if absent["count"].sum():
            raise kind.breach("counts patterns with an item that the data lacks. Multiply by Matched.is_known")


def _are_equal(ours: pl.Series, theirs: pl.Series) -> bool:
    return ours.is_close(theirs, nans_equal=True).all() if ours.dtype.is_float() else ours.equals(theirs)


def _check_covers(kind: Kind, result: pl.DataFrame, sample: Sample) -> None:
    found = covers(result, sample.log("item {}"))
    found = found.filter("holds") if "holds" in found.columns else found
    weights = (
        pl.lit(pl.Series(sample.frequencies)).gather("transaction") if "transaction" in found.columns else pl.lit(1)
    )
    sums = dict(found.select("pattern", weight=weights).group_by("pattern").sum().rows())
    for place, count in enumerate(score(result, sample.log("item {}"))["count"]):
        if sums.get(place, 0) != count:
            raise kind.breach(f"covers {sums.get(place, 0)} {kind.unit} with row {place}, whose count is {count}")


def _check_expected(
    kind: Kind, result: pl.DataFrame, sample: Sample, expected: Callable[..., Mapping[str, object]]
) -> None:
    codes = (result[code_column(name)].alias(name) for name in kind.item_columns)
    keys = kind.identity(result).with_columns(nested_like(flattened(one).cast(pl.Int64) - 100, one) for one in codes)
    for key, row in zip(keys.iter_rows(named=True), result.iter_rows(named=True), strict=True):
        for name, value in expected(sample, key).items():
            if not _are_equal(pl.Series([row[name]]), pl.Series([value])):
                raise kind.breach(f"has {name} {row[name]} for {key}, where {value} is expected")
