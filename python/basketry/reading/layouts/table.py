"""A table of attributes: each cell gives the item `column=value`."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.bins import FEW_VALUES, Binning, Bins, binnings, cut
from basketry.data.encoded import WRITTEN_TIME, Encoded, ranked
from basketry.data.text.columns import check_width, find_column
from basketry.data.text.numbers import (
    are_codes,
    as_frequencies,
    narrowed,
    number_text,
    plain_numbers,
    to_either_numbers,
)
from basketry.data.text.spelling import has_lookalikes, respell, tidy, tidy_column
from basketry.data.text.typed import Typing
from basketry.data.text.types import MisfitError, is_scalar, is_text, type_of
from basketry.data.text.words import MISSING, usual_missing
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument, Arguments, Message
from basketry.reading.layouts.grouping import Grouping
from basketry.reading.layouts.long import occurring
from basketry.reading.layouts.presence import Presence, Present
from basketry.reading.layouts.roles import Roles

# A numeric column with less than this share of non-numbers has bad cells; it is not a column of codes.
_FAULTY_SHARE = 0.1
# The memory needed to encode one cell.
_CELL_BYTES = 30
_CELLS_AT_ONCE = 1 << 18
# Parsing takes far longer than this test, which rules out codes such as b2 and bins such as (30, 40].
_LIKE_A_NUMBER = re.compile(r"(?![A-Za-z_]+\d+$|\(.*\]$)[^\d<>=]{0,5}\d")
_LIKE_A_DATE = re.compile(r"\d{1,4}\W+\w+\W+\d|\d+\w\d+\w\d|[A-Za-z]{3,9}\W+\d+\W+\d")

_Distinct = tuple[pl.Series, list[str]]
"""The number of each row's text, and the text with each number."""


@dataclass(frozen=True)
class TableOptions:
    """The arguments that say how cells become items. Without `tidy`, every word is mined.

    Attributes:
        ids: The columns that were guessed to identify the rows.
        codes: The columns whose numbers were guessed to be codes, which are binned only if `bins` names them.
    """

    bins: Bins = None
    flags: Sequence[str] = ()
    present: Present = None
    typing: Typing = field(default_factory=Typing)
    merge_case: bool | None = None
    tidy: bool = True
    ids: Sequence[str] = ()
    codes: Collection[str] = ()


@dataclass(frozen=True)
class _Cells:
    """The text that follows `column=` in each row's item: a few `texts`, and each row's index into them.

    A row has no item if its index or its text is null. Two texts may be equal.
    """

    texts: pl.Series
    places: pl.Series

    @classmethod
    def of(cls, values: pl.Series, control: Control) -> Self:
        places, firsts = _core.number_rows([values], control)
        return cls(values.gather(firsts).cast(pl.String), places)


@dataclass(frozen=True)
class _Column:
    """A column as an attribute, and as items."""

    attribute: pl.Series
    items: _Cells | None = None
    numbers: pl.Series | None = None
    edges: tuple[float, ...] = ()
    notes: list[str] = field(default_factory=list)
    has_default_bins: bool = False


def encode_table(frame: pl.DataFrame, roles: Roles, options: TableOptions, control: Control) -> Encoded:
    """Transactions from a table, one for each row. The columns in `roles` give no items."""
    check_width(frame.width)
    control.require(_CELL_BYTES * frame.height * frame.width)
    frame, frequencies = _with_tidy_names(frame), None
    names = frame.columns
    if roles.frequency:
        frequency = find_column(roles.frequency, names)
        frequencies = as_frequencies(frame[frequency], f"column {frequency!r}")
        frame = frame.with_columns(frequencies)
    flags = set(_found(options.flags, names))
    columns, ids = _columns(frame, roles, flags, frequencies, options, control), list(map(tidy, options.ids))
    attributes = pl.DataFrame([column.attribute for column in columns.values()])
    binned = {name: column for name, column in columns.items() if column.numbers is not None}
    items = {name: column.items for name, column in columns.items() if column.items is not None}
    encoded, owners = _encode_items(items, flags, frequencies, control)
    encoded = replace(
        encoded.with_ids(_row_ids(attributes, _found(roles.transaction or (), names), ids, control)),
        attributes=attributes,
        notes=_notes(columns, ids, flags),
        default_bins=frozenset(name for name, column in binned.items() if column.has_default_bins),
        customer=roles.customer and find_column(roles.customer, names),
        time=roles.time and find_column(roles.time, names),
    )
    edges = {name: column.edges for name, column in binned.items()}
    encoded = encoded.with_table(owners, edges, pl.DataFrame([column.numbers for column in binned.values()]))
    # Dates get their type from all the rows, so that any part of the table reads them in the same way.
    dated = (
        one for one in attributes if one.dtype == pl.String and _LIKE_A_DATE.match(str(one.first(ignore_nulls=True)))
    )
    types = {one.name: type_of(one, options.typing.notation, control) for one in dated if one.name not in binned}
    encoded = encoded.with_typing(replace(options.typing, types={**types, **options.typing.types}))
    return encoded if frequencies is None else occurring(encoded, frequencies, control)


def _found(names: Sequence[str], present: Sequence[str]) -> list[str]:
    exact = set(present)
    return [name if name in exact else find_column(name, present) for name in names]


def _columns(
    frame: pl.DataFrame,
    roles: Roles,
    flags: Collection[str],
    weights: pl.Series | None,
    options: TableOptions,
    control: Control,
) -> dict[str, _Column]:
    """What becomes of each column."""
    names, presence = frame.columns, Presence(options.present)
    unmined, plans = {*_found(roles.columns, names), *{WRITTEN_TIME}.intersection(names)}, binnings(options.bins, names)
    columns, ids, codes = dict[str, _Column](), set(map(tidy, options.ids)), set(map(tidy, options.codes))
    plans |= {name: Binning("none") for name in codes & plans.keys() if not plans[name].named}
    left_aside = {*flags, *unmined, *ids}
    mined = [column for column in frame if column.name not in left_aside]
    numbers = _plain_numbers([column for column in mined if plans[column.name].method != "none"], options, control)
    texts = [column for column in mined if is_text(column.dtype) and column.name not in numbers]
    numbered = _core.number_texts([column.cast(pl.String) for column in texts], control)
    distinct = dict(zip((column.name for column in texts), numbered, strict=True))
    for column in frame:
        control.check(len(columns), len(names))
        name = column.name
        if name in flags:
            is_there = presence.of_flag(column).alias(name)
            columns[name] = _Column(
                is_there, _Cells.of(pl.Series([None, name]).gather(is_there.cast(pl.UInt32)), control)
            )
        elif name in unmined or name in ids:
            columns[name] = _Column(tidy_column(column) if options.tidy and column.dtype == pl.String else column)
        else:
            columns[name] = _mined(
                numbers.get(name, column), distinct.get(name), plans[name], weights, options, control
            )
    presence.check()
    return columns


def _plain_numbers(columns: list[pl.Series], options: TableOptions, control: Control) -> dict[str, pl.Series]:
    """By name, the columns of text that are plainly numbers. Each call of Polars takes many, for its fixed cost."""
    notation = options.typing.notation
    if notation.decimal == "," or not columns:
        return {}
    missing = ["", *(MISSING * options.tidy if notation.missing is None else notation.missing)]
    untyped = (one for one in columns if one.dtype == pl.String and one.name not in options.typing.types)
    likely = [
        one for one in untyped if (first := one.first(ignore_nulls=True)) in missing or _LIKE_A_NUMBER.match(str(first))
    ]
    found, step = dict[str, pl.Series](), max(_CELLS_AT_ONCE // max(len(columns[0]), 1), 1)
    for start in range(0, len(likely), step):
        control.check()
        found |= {one.name: one for one in plain_numbers(pl.DataFrame(likely[start : start + step]), missing)}
    return found


def _with_tidy_names(frame: pl.DataFrame) -> pl.DataFrame:
    names = list(map(tidy, frame.columns))
    if repeated := [name for name, copies in Counter(names).items() if copies > 1]:
        raise InputError(f"The table has several columns named {repeated[0]!r}. Give each its own name.")
    return pl.DataFrame([column.alias(name) for column, name in zip(frame, names, strict=True)])


def _mined(
    column: pl.Series,
    distinct: _Distinct | None,
    plan: Binning,
    weights: pl.Series | None,
    options: TableOptions,
    control: Control,
) -> _Column:
    name = column.name
    values, cells, numbers, notes = _values(column, distinct, plan, options, control)
    if numbers is not None and plan.applies_to(numbers.drop_nulls().n_unique()):
        edges = plan.edges_for(numbers, weights)
        labels = cut(numbers, edges)
        how = {"quantile": "by quantile", "width": "by equal width", "edges": "as given"}[plan.method]
        notes.append(f"Binned {name!r} {how}, at {', '.join(map(number_text, edges)) or 'no edge'}.")
        exact = values if values.dtype.is_integer() else numbers
        return _Column(labels, _Cells.of(labels, control), exact, edges, notes, plan == Binning())
    if numbers is not None and not values.dtype.is_integer():
        texts = numbers.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
        attribute = values if values.dtype.is_numeric() else narrowed(numbers)
        return _Column(attribute, _Cells.of(texts, control), notes=notes)
    return _Column(values, cells or _Cells.of(_as_keys(values), control), notes=notes)


def _as_keys(values: pl.Series) -> pl.Series:
    """Integers as they are, since few of them need to become text, and anything else as text."""
    if values.dtype == pl.Int64:
        return values
    texts = values.dt.to_string("polars") if values.dtype == pl.Duration else values.cast(pl.String)
    return texts.str.replace(r"\.0+$", "") if values.dtype == pl.Datetime else texts


def _values(
    column: pl.Series, distinct: _Distinct | None, plan: Binning, options: TableOptions, control: Control
) -> tuple[pl.Series, _Cells | None, pl.Series | None, list[str]]:
    """A column with a null for each missing value; its cells if it holds text; its numbers if it has any; and notes."""
    name, dtype = column.name, column.dtype
    if not is_scalar(dtype):
        raise InputError(f"A table cell must contain a single value, but the column {name!r} is {dtype}. Leave it out.")
    if dtype.is_numeric():
        column = column.fill_nan(None) if dtype.is_float() and column.is_nan().any() else column
        # Through text, so that the Float32 0.1 stays 0.1 and not 0.10000000149.
        return column, None, (column.cast(pl.String) if dtype == pl.Float32 else column).cast(pl.Float64), []
    if distinct is not None:
        (codes, written), (values, notes) = distinct, _respelt(column, distinct, options)
        may_be_numbers = dtype == pl.String and any(_LIKE_A_NUMBER.match(value) for value in values if value)
        cells = _Cells(pl.Series(name, values, pl.String), codes)
        texts = column.cast(pl.String) if values == written else cells.texts.gather(codes)
        if plan.method == "none" or not (may_be_numbers or plan.named):
            return texts, cells, None, notes
        return texts, cells, _numbers_in(texts, cells.texts, plan, options.typing, control), notes
    if plan.named and plan.method != "none":
        raise InputError(f"Only numbers can be binned, and the column {name!r} is {dtype}.")
    return column, None, None, []


def _respelt(column: pl.Series, distinct: _Distinct, options: TableOptions) -> tuple[list[str | None], list[str]]:
    """The spelling of each distinct text, or None if it is missing; and notes."""
    # A table may have thousands of columns with few values each, where the overhead of a Polars call would dominate.
    codes, values = distinct
    values = list(map(tidy, values)) if options.tidy else values
    missing, notes = _missing_words(column.name, values, column.dtype, options)
    skipped, prefix = {"", *missing}, f"{column.name}="
    places = [place for place, value in enumerate(values) if value not in skipped]
    labels = [prefix + values[place] for place in places]
    if not has_lookalikes(labels):
        return [None if value in skipped else value for value in values], notes
    counts = codes.drop_nulls().unique_counts().gather(places).to_list()
    spelt, merges = respell(pl.Series(labels, dtype=pl.String), counts, options.merge_case, trim=options.tidy)
    by_place = dict(zip(places, (label.removeprefix(prefix) for label in spelt), strict=True))
    return list(map(by_place.get, range(len(values)))), notes + merges


def _missing_words(
    name: str, values: list[str], dtype: pl.DataType, options: TableOptions
) -> tuple[Collection[str], list[str]]:
    """The words that mean a missing value in a column with these values, and notes."""
    if options.typing.notation.missing is not None:
        return options.typing.notation.missing, []
    # An Enum, like an attribute of ARFF, declares which values there are.
    if dtype == pl.Enum or not options.tidy:
        return (), []
    if "NA" not in values or "NA" in (words := usual_missing(filter(None, values))):
        return usual_missing([]), []
    note = Message(
        "In {!r}, 'NA' looks like the other codes, and is kept as a value. If it means a missing value, pass "
        "{}; {} keeps it without this warning.",
        name,
        Arguments(missing=["NA"]),
        Arguments(missing=[]),
    )
    warn(note)
    return words, [note]


def _numbers_in(
    texts: pl.Series, values: pl.Series, plan: Binning, typing: Typing, control: Control
) -> pl.Series | None:
    """The numbers in a column of text that has these `values`; None if it holds something else."""
    distinct = values.unique(maintain_order=True).drop_nulls()
    is_cut = plan.applies_to(len(distinct))
    is_other = to_either_numbers(distinct, with_units=is_cut).is_null()
    others = distinct.filter(is_other if plan.named else is_other | are_codes(distinct))
    if others.is_empty():
        found = typing.types.get(texts.name)
        found = found if found and found.kind == "number" else type_of(distinct, typing.notation, control, "number")
        try:
            return found.parse(texts, control).cast(pl.Float64)
        except MisfitError as error:
            if is_cut and typing.notation.decimal is not None:
                raise
            others = pl.Series([error.cell])
        except InputError:
            # Numbers that are ambiguous, or have several units, stay as they are written unless they must be binned.
            if is_cut and (plan.named or found.doubt):
                raise
            return None
    _check_not_faulty(texts.name, others, len(distinct), plan)
    return None


def _check_not_faulty(name: str, others: pl.Series, distinct: int, plan: Binning) -> None:
    """Raise `InputError` if these `others` are bad cells in a numeric column, rather than codes among other codes."""
    are_few = len(others) <= _FAULTY_SHARE * distinct and distinct - len(others) > FEW_VALUES
    if plan.named or (are_few and not are_codes(others).any()):
        raise InputError(
            "The column {!r} should contain numbers, but it also has {}. Fix those cells, or list the missing-value "
            "markers in {}, or pass {} to keep the column as text.",
            name,
            some_of(text[:40] for text in others),
            Argument("missing"),
            Arguments(bins={name: False}),
        )


def _encode_items(
    items: dict[str, _Cells], flags: Collection[str], frequencies: pl.Series | None, control: Control
) -> tuple[Encoded, pl.Series]:
    """The transactions, and the column of each item. The text of a flag is its whole item."""
    if not items:
        raise InputError("The table has no column to mine.")
    # Concatenate first, since a table may have thousands of columns and each Polars call has a fixed cost.
    texts = pl.concat([cells.texts for cells in items.values()], rechunk=True)
    places = [(cells.places, len(cells.texts)) for cells in items.values()]
    ends = pl.Series([size for _, size in places], dtype=pl.Int64).cum_sum()
    columns = ends.search_sorted(pl.int_range(len(texts), eager=True), side="right")
    owners = pl.Series("column", [None if name in flags else name for name in items], pl.String).gather(columns)
    labels = (owners + "=").fill_null("") + texts
    ids, distinct = ranked(labels, control)
    firsts = _core.number_rows([columns, texts], control)[1]
    if len(distinct) < len(firsts):
        twice = labels.gather(firsts).filter(ids.gather(firsts).is_duplicated())[0]
        raise InputError(f"Two columns both give the item {twice!r}. Rename the one with '=' in its name.")
    weights = None if frequencies is None else frequencies.clip(1)
    data = _core.Data.from_columns(places, ids, len(distinct), weights, control)
    return Encoded(data, distinct), owners.gather(firsts).gather(ids.gather(firsts).arg_sort())


def _row_ids(table: pl.DataFrame, given: list[str], guessed: list[str], control: Control) -> pl.Series | None:
    """The ids from the given columns, or else from the first guessed id column that has no duplicates."""
    names = given or [name for name in guessed if table[name].drop_nulls().n_unique() == table.height][:1]
    if not names:
        return None
    keys = table[names]
    grouping = Grouping.by(keys, control)
    if grouping.keys.height < keys.height:
        raise InputError(
            "Each row of a table is a transaction, but {} is blank or repeated in some rows. For a row per line "
            "item, name the column of items with {}.",
            some_of(keys.columns),
            Argument("item"),
        )
    return grouping.ids


def _notes(columns: dict[str, _Column], ids: Sequence[str], flags: Collection[str]) -> tuple[str, ...]:
    notes = [f"The column {name!r} identifies the rows, and is not mined." for name in ids]
    notes += [note for column in columns.values() for note in column.notes]
    gaps = [
        f"{column.attribute.null_count():,} in {name!r}"
        for name, column in columns.items()
        if column.items is not None and column.attribute.has_nulls() and name not in flags
    ]
    if gaps:
        notes.append(
            Message(
                "Missing values give no item: {}. To choose which words count as missing, pass {}.",
                ", ".join(gaps),
                Argument("missing"),
            )
        )
    return tuple(notes)
