"""A table of attributes: each cell gives the item `column=value`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import Encoded, ranked
from basketry.data.layouts.bins import FEW_VALUES, Binning, Bins, binnings, cut
from basketry.data.layouts.identifiers import is_index, is_key, is_row_id
from basketry.data.layouts.long import Grouping, Roles, occurring, trimmed
from basketry.data.layouts.onehot import presence
from basketry.data.text.columns import find_column, suggests
from basketry.data.text.spelling import respell, tidy, tidy_column
from basketry.data.text.values import (
    MISSING,
    as_frequencies,
    narrowed,
    number_text,
    to_numbers,
    without_missing,
    without_unit,
)
from basketry.errors import InputError, some_of

# A column of many numbers with a smaller share of other text than this has faults; it is not one of codes.
_FAULTY_SHARE = 0.1


@dataclass(frozen=True)
class TableOptions:
    """The arguments of `Transactions.from_table` that say how cells become items."""

    bins: Bins = None
    flags: Sequence[str] = ()
    missing: str | Collection[str] | None = None
    decimal: str | None = None
    merge_case: bool | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ','; got {self.decimal!r}.")

    @property
    def missing_words(self) -> list[str]:
        """The texts that stand for no value."""
        words = MISSING if self.missing is None else self.missing
        return list(map(str, words)) if isinstance(words, Collection) and not isinstance(words, str) else [str(words)]


@dataclass(frozen=True)
class _Column:
    """A column as an attribute, and as the item of each row."""

    attribute: pl.Series
    items: pl.Series | None = None
    numbers: pl.Series | None = None
    edges: tuple[float, ...] = ()
    notes: list[str] = field(default_factory=list)


def encode_table(frame: pl.DataFrame, roles: Roles, options: TableOptions, control: Control) -> Encoded:
    """Transactions from a table, one for each row. The columns in `roles` give no items."""
    frame = _with_tidy_names(frame)
    keys, unmined, flags = (
        [find_column(name, frame.columns) for name in names] for names in (roles.keys, roles.columns, options.flags)
    )
    frequencies = None
    if roles.frequency:
        frequency = find_column(roles.frequency, frame.columns)
        frequencies = as_frequencies(frame[frequency], f"column {frequency!r}")
        frame = frame.with_columns(frequencies)
    plans, columns, notes = binnings(options.bins, frame.columns), {}, []
    for done, column in enumerate(frame):
        control.check(done, frame.width)
        name = column.name
        if name in flags:
            columns[name] = _flag(column)
        elif name in unmined:
            columns[name] = _Column(trimmed(column))
        elif frame.width > len(unmined) + 1 and not plans[name].named and _is_id(column, frame.columns, options, roles):
            columns[name] = _Column(trimmed(column))
            notes.append(f"The column {name!r} identifies the rows, and is not mined.")
            keys, unmined = keys or ([name] if is_key(column) else []), [*unmined, name]
        else:
            columns[name] = _mined(column, plans[name], frequencies, options, control)
    attributes = pl.DataFrame([column.attribute for column in columns.values()])
    binned = {name: column for name, column in columns.items() if column.numbers is not None}
    encoded = replace(
        _encode_items(
            {name: one.items for name, one in columns.items() if one.items is not None}, flags, frequencies, control
        ),
        _ids=_unique_ids(attributes[keys], control) if keys else None,
        attributes=attributes,
        notes=(*notes, *(note for column in columns.values() for note in column.notes), *_gaps(columns, flags)),
        _edges={name: column.edges for name, column in binned.items()},
        _numbers=pl.DataFrame([column.numbers for column in binned.values()]),
        customer=roles.customer and find_column(roles.customer, frame.columns),
    )
    return encoded if frequencies is None else occurring(encoded, frequencies, control)


def _with_tidy_names(frame: pl.DataFrame) -> pl.DataFrame:
    names = list(map(tidy, frame.columns))
    for name in {name for name in names if names.count(name) > 1} if len(set(names)) < len(names) else ():
        raise InputError(f"The table has several columns named {name!r}. Give each its own name.")
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _is_id(column: pl.Series, names: Sequence[str], options: TableOptions, roles: Roles) -> bool:
    if is_index(column, names):
        return True
    if not is_row_id(column, by_name_or_order=roles.frequency is not None):
        return False
    if column.dtype != pl.String or is_row_id(column, by_name_or_order=True):
        return True
    # Measurements that are written with a decimal comma or a unit, or have a gap, also all differ.
    numbers = to_numbers(without_unit(tidy_column(column)), options.decimal or ".")
    return 2 * numbers.null_count() > len(numbers)


def _flag(column: pl.Series) -> _Column:
    is_there = presence(column, {})
    return _Column(is_there, pl.Series([None, column.name]).gather(is_there.cast(pl.UInt32)))


def _mined(
    column: pl.Series, plan: Binning, weights: pl.Series | None, options: TableOptions, control: Control
) -> _Column:
    name, dtype = column.name, column.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        raise InputError(f"A cell of a table holds one value, but the column {name!r} is {dtype}. Leave it out.")
    if not plan.named and (suggests(name, "id") or suggests(name, "code")):
        plan = Binning("none")
    numbers, notes = None, list[str]()
    if dtype.is_numeric():
        # Through text, so that the Float32 0.1 stays 0.1 and not 0.10000000149.
        numbers = (column.cast(pl.String) if dtype == pl.Float32 else column).cast(pl.Float64).fill_nan(None)
        column = column.fill_nan(None) if dtype.is_float() else column
    elif dtype in (pl.String, pl.Categorical, pl.Enum):
        column, notes = _respelt(column.cast(pl.String), options, control)
        if (dtype == pl.String or plan.named) and plan.method != "none":
            numbers = _numbers_in(column, plan, options.decimal)
    elif plan.named and plan.method != "none":
        raise InputError(f"Only numbers can be binned, and the column {name!r} is {dtype}.")
    if numbers is not None and plan.applies_to(numbers.drop_nulls().n_unique()):
        edges = plan.edges_for(numbers, weights)
        labels = cut(numbers, edges)
        how = {"quantile": "by quantile", "width": "by equal width", "edges": "as given"}[plan.method]
        notes.append(f"Binned {name!r} {how}, at {', '.join(map(number_text, edges)) or 'no edge'}.")
        return _Column(labels, f"{name}=" + labels, column if dtype.is_integer() else numbers, edges, notes)
    if numbers is not None and not dtype.is_integer():
        texts = numbers.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
        return _Column(column if dtype.is_numeric() else narrowed(numbers), f"{name}=" + texts, notes=notes)
    texts = column.dt.to_string("polars") if dtype == pl.Duration else column.cast(pl.String)
    texts = texts.str.replace(r"\.0+$", "") if dtype == pl.Datetime else texts
    return _Column(column, f"{name}=" + texts, notes=notes)


def _respelt(texts: pl.Series, options: TableOptions, control: Control) -> tuple[pl.Series, list[str]]:
    """`texts` with one spelling for each value, and a null for each that is missing."""
    codes, firsts = _core.number_rows([texts], control)
    values = without_missing(tidy_column(texts.gather(firsts)), options.missing_words)
    is_value, prefix = values.is_not_null(), f"{texts.name}="
    counts = codes.drop_nulls().unique_counts().filter(is_value)
    spelt, notes = respell((prefix + values.filter(is_value)).to_list(), counts.to_list(), options.merge_case)
    values = values.clone().scatter(is_value.arg_true(), pl.Series(spelt, dtype=pl.String).str.strip_prefix(prefix))
    return values.gather(codes), notes


def _numbers_in(texts: pl.Series, plan: Binning, decimal: str | None) -> pl.Series | None:
    """The numbers that a column of text holds; None if it holds something else."""
    distinct = texts.unique(maintain_order=True).drop_nulls()
    is_cut = plan.applies_to(len(distinct))
    plain = without_unit(distinct) if is_cut else distinct
    if plan.named:
        plain = plain.str.replace(r"^0+(\d)", "${1}")
    if decimal is None and distinct.str.contains(r"^-?[$£¥₹]").any():
        decimal = "."
    parsed = to_numbers(plain, decimal if is_cut else decimal or ".")
    if not parsed.has_nulls():
        # Few values are kept as they are written if their meaning is unclear, as that of 1,234 is.
        is_clear = is_cut or not (distinct.str.contains(r",\d{3}$").any() and decimal is None)
        return texts.replace_strict(distinct, parsed, default=None, return_dtype=pl.Float64) if is_clear else None
    others = distinct.filter(parsed.is_null())
    is_faulty = len(others) <= _FAULTY_SHARE * len(distinct) and parsed.count() > FEW_VALUES
    if plan.named or (is_faulty and not others.str.contains(r"^0\d|^[A-Za-z]*\d+[A-Za-z]*$").any()):
        raise InputError(
            f"The column {texts.name!r} should hold numbers, but it also has {some_of(text[:40] for text in others)}. "
            f"Mend those cells, or name what stands for no value in missing=[…], or pass "
            f"bins={{{texts.name!r}: False}} to keep the column as text."
        )
    return None


def _encode_items(
    items: dict[str, pl.Series], flags: Sequence[str], frequencies: pl.Series | None, control: Control
) -> Encoded:
    """From the item of each row, or a null, in each column."""
    if not items:
        raise InputError("The table has no column to mine.")
    rows, places, labels, owners, known = [], [], [], [], 0
    for name, column in items.items():
        codes, firsts = _core.number_rows([column], control)
        rows.append(codes.is_not_null().arg_true())
        places.append((codes.drop_nulls() + known).cast(pl.UInt32))
        labels.append(column.gather(firsts))
        owners.append(pl.repeat(None if name in flags else name, len(firsts), dtype=pl.String, eager=True))
        known += len(firsts)
    ids, distinct = ranked(pl.concat(labels), control)
    if len(distinct) < known:
        twice = pl.concat(labels).filter(ids.is_duplicated())[0]
        raise InputError(f"Two columns both give the item {twice!r}. Rename the one with '=' in its name.")
    weights = None if frequencies is None else frequencies.clip(1)
    height = len(next(iter(items.values())))
    data, _ = _core.Data.from_lines(pl.concat(rows), ids.gather(pl.concat(places)), height, weights, control)
    return Encoded(data, distinct, _columns=pl.concat(owners).gather(ids.arg_sort()).alias("column"))


def _unique_ids(keys: pl.DataFrame, control: Control) -> pl.Series:
    grouping = Grouping.by(keys, control)
    if grouping.keys.height < keys.height:
        raise InputError(
            f"Each row of a table is a transaction, but {some_of(keys.columns)} is blank or repeated in some rows. "
            "For a row per line item, name the column of items with item=."
        )
    return grouping.ids


def _gaps(columns: dict[str, _Column], flags: Sequence[str]) -> list[str]:
    gaps = [
        f"{column.items.null_count():,} in {name!r}"
        for name, column in columns.items()
        if column.items is not None and column.items.has_nulls() and name not in flags
    ]
    return [f"Cells with no value give no item: {', '.join(gaps)}."] if gaps else []
