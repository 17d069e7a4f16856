"""What each column of a table becomes: an attribute, and the text of its items, which may be bins."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.bins import FEW_VALUES, Binning, Bins, binnings, cut
from basketry.data.encoded import WRITTEN_TIME
from basketry.data.text.columns import find_column
from basketry.data.text.dtypes import is_scalar, is_text
from basketry.data.text.inference import type_of
from basketry.data.text.numbers import are_codes, narrowed, number_text, plain_numbers, to_either_numbers
from basketry.data.text.spelling import has_lookalikes, respell, tidy, tidy_column
from basketry.data.text.typed import Typing
from basketry.data.text.types import MisfitError
from basketry.data.text.words import MISSING, usual_missing
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument, Arguments, Message
from basketry.reading.layouts.presence import Presence, Present
from basketry.reading.layouts.roles import Roles

# A numeric column with less than this share of non-numbers has bad cells; it is not a column of codes.
_FAULTY_SHARE = 0.1
_CELLS_AT_ONCE = 1 << 18
# Parsing takes far longer than this test, which rules out codes such as b2 and bins such as (30, 40].
_LIKE_A_NUMBER = re.compile(r"(?![A-Za-z_]+\d+$|\(.*\]$)[^\d<>=]{0,5}\d")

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
class Cells:
    """The text that follows `column=` in each row's item: a few `texts`, and each row's index into them.

    A row has no item if its index or its text is null. Two texts may be equal.
    """

    texts: pl.Series
    places: pl.Series

    @classmethod
    def of(cls, values: pl.Series, control: Control) -> Self:
        """The cells that have these values."""
        places, firsts = _core.number_rows([values], control)
        return cls(values.gather(firsts).cast(pl.String), places)


@dataclass(frozen=True)
class TableColumn:
    """A column as an attribute, and as items."""

    attribute: pl.Series
    items: Cells | None = None
    numbers: pl.Series | None = None
    edges: tuple[float, ...] = ()
    notes: list[str] = field(default_factory=list)
    has_default_bins: bool = False


def found_columns(names: Sequence[str], present: Sequence[str]) -> list[str]:
    """Like `find_column` for each name, and quick on a wide table."""
    exact = set(present)
    return [name if name in exact else find_column(name, present) for name in names]


def table_columns(
    frame: pl.DataFrame,
    roles: Roles,
    flags: Collection[str],
    weights: pl.Series | None,
    options: TableOptions,
    control: Control,
) -> dict[str, TableColumn]:
    """What becomes of each column."""
    names, presence = frame.columns, Presence(options.present)
    unmined, plans = {*found_columns(roles.columns, names), WRITTEN_TIME}, binnings(options.bins, names)
    columns, ids, codes = dict[str, TableColumn](), set(map(tidy, options.ids)), set(map(tidy, options.codes))
    plans |= {name: Binning("none") for name in codes & plans.keys() if not plans[name].named}

    # Text is typed and numbered for all the columns at once, since a table may have thousands.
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
            columns[name] = TableColumn(
                is_there, Cells.of(pl.Series([None, name]).gather(is_there.cast(pl.UInt32)), control)
            )
        elif name in left_aside:
            columns[name] = TableColumn(tidy_column(column) if options.tidy and column.dtype == pl.String else column)
        else:
            typed = numbers.get(name, column)
            columns[name] = _mined(typed, distinct.get(name), plans[name], weights, options, control)
    presence.check()
    return columns


def _plain_numbers(columns: list[pl.Series], options: TableOptions, control: Control) -> dict[str, pl.Series]:
    """By name, the columns of text that are plainly numbers. Each call of Polars takes many, for its fixed cost."""
    notation = options.typing.notation
    if notation.decimal == "," or not columns:
        return {}
    usual = MISSING if options.tidy else ()
    missing = ["", *(usual if notation.missing is None else notation.missing)]
    untyped = (one for one in columns if one.dtype == pl.String and one.name not in options.typing.types)
    likely = [
        one for one in untyped if (first := one.first(ignore_nulls=True)) in missing or _LIKE_A_NUMBER.match(str(first))
    ]
    found, step = dict[str, pl.Series](), max(_CELLS_AT_ONCE // max(len(columns[0]), 1), 1)
    for start in range(0, len(likely), step):
        control.check()
        found |= {one.name: one for one in plain_numbers(pl.DataFrame(likely[start : start + step]), missing)}
    return found


def _mined(
    column: pl.Series,
    distinct: _Distinct | None,
    plan: Binning,
    weights: pl.Series | None,
    options: TableOptions,
    control: Control,
) -> TableColumn:
    name = column.name
    values, cells, numbers, notes = _values(column, distinct, plan, options, control)
    if numbers is not None and plan.applies_to(numbers.drop_nulls().n_unique()):
        edges = plan.edges_for(numbers, weights)
        labels = cut(numbers, edges)
        how = {"quantile": "by quantile", "width": "by equal width", "edges": "as given"}[plan.method]
        notes.append(f"Binned {name!r} {how}, at {', '.join(map(number_text, edges)) or 'no edge'}.")
        exact = values if values.dtype.is_integer() else numbers
        return TableColumn(labels, Cells.of(labels, control), exact, edges, notes, plan == Binning())
    if numbers is not None and not values.dtype.is_integer():
        texts = numbers.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
        attribute = values if values.dtype.is_numeric() else narrowed(numbers)
        return TableColumn(attribute, Cells.of(texts, control), notes=notes)
    return TableColumn(values, cells or Cells.of(_as_keys(values), control), notes=notes)


def _as_keys(values: pl.Series) -> pl.Series:
    """Integers as they are, since few of them need to become text, and anything else as text."""
    if values.dtype == pl.Int64:
        return values
    texts = values.dt.to_string("polars") if values.dtype == pl.Duration else values.cast(pl.String)
    return texts.str.replace(r"\.0+$", "") if values.dtype == pl.Datetime else texts


def _values(
    column: pl.Series, distinct: _Distinct | None, plan: Binning, options: TableOptions, control: Control
) -> tuple[pl.Series, Cells | None, pl.Series | None, list[str]]:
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
        cells = Cells(pl.Series(name, values, pl.String), codes)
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
            others = distinct.filter(to_either_numbers(distinct).is_null())
            if others.is_empty():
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
