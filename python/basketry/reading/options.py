"""The arguments of `read`, `scan` and the constructors. Each is declared here once, with its help and its check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any, TypeVar, get_args

import polars as pl

from basketry.control import whole_number
from basketry.control.signatures import Check, Shared, with_shared_help
from basketry.data.bins import Bins
from basketry.data.catalogue import Catalogue
from basketry.data.clock import Span
from basketry.data.encoded import Naming
from basketry.data.text.columns import as_name, as_names, folded
from basketry.data.text.conditions import Formula
from basketry.data.text.sql import Predicate, as_formula
from basketry.data.text.times import COUNTED_TIMES, by_format
from basketry.data.text.types import Notation
from basketry.errors import InputError, did_you_mean, some_of
from basketry.hints import Argument, Arguments, Hint, Name
from basketry.plugin.readers import Layout, Reader
from basketry.reading.layouts.presence import Present
from basketry.reading.layouts.roles import Roles

F = TypeVar("F", bound=Callable[..., Any])


def _must_be(expected: str, is_valid: Callable[[Any], object]) -> Check:
    def check(name: str, value: object) -> object:
        if not is_valid(value):
            raise InputError("{} must be {}; got {!r}.", Name(name), expected, value)
        return value

    return check


def _is_pattern(text: object) -> bool:
    if not isinstance(text, str) or "%" not in text:
        return isinstance(text, str) and text in COUNTED_TIMES
    try:
        pl.Series([0]).cast(pl.Datetime("us", "UTC")).dt.to_string(text.replace("%#z", "%z"))
        by_format(pl.Series([""]), text)
    except pl.exceptions.PolarsError:
        return False
    return True


def _column(name: str, value: Any) -> str | None:
    return as_name(value, name)


def _columns(name: str, value: Any) -> list[str]:
    return as_names(value, name)


def _words(_: str, value: Any) -> tuple[str, ...]:
    return tuple(map(str, [value] if isinstance(value, str | int | float) else value))


_text = _must_be("a string", lambda value: isinstance(value, str))
_flag = _must_be("True or False", lambda value: isinstance(value, bool))

ARGUMENTS = {
    "layout": Shared(
        "The layout of the file: `baskets` (a basket per row), `long` (a row per line item), `onehot` (a column per "
        "item), `table` (items are `column=value`) or `sequences` (a sequence per row)."
    ),
    "transaction": Shared(
        "The column, or columns, of transaction ids. An empty list means that there is none.", _columns
    ),
    "item": Shared(
        'The column of items, in data with a row per line item. With `layout="onehot"`, each row is an item and the '
        "other columns are transactions.",
        _column,
    ),
    "basket": Shared(
        "The column whose cells each contain a whole basket or sequence: a list, a list literal or delimited text.",
        _column,
    ),
    "items": Shared("The item columns of one-hot data. By default all columns with no other role.", _columns),
    "present": Shared(
        'The words or numbers that mean yes in one-hot columns, such as `"sim"` or 1. All others then mean no.'
    ),
    "frequency": Shared(
        "The column with the number of times the whole transaction occurred; never a quantity.", _column
    ),
    "attributes": Shared("Columns to keep for each transaction, such as the store. They are not mined.", _columns),
    "customer": Shared(
        "The column of customer ids. Each null is a separate customer. The column is also kept as an attribute, and "
        "is not mined.",
        _column,
    ),
    "time": Shared(
        "The column of times: dates, datetimes or numbers. Several columns, such as a date and a time of day, are "
        "joined. It is also kept as an attribute. With `customer` and no `transaction`, rows with the same customer "
        "and time form one transaction.",
        _columns,
    ),
    "session_gap": Shared(
        'Start a new session after a pause longer than this, such as `"30m"`. Each session is then a separate sequence.'
    ),
    "window": Shared(
        'Cut the events into equal windows of time that do not overlap, such as `"10m"`. Each is then a separate '
        "sequence. With this or `session_gap`, a log needs no `customer`."
    ),
    "value": Shared(
        'The value of each line: a column, or an expression such as `"Quantity * UnitPrice"`.',
        _must_be("the name of a column, or an expression", lambda value: isinstance(value, str | pl.Expr)),
    ),
    "label": Shared("The column of item names, if the items are codes."),
    "hierarchy": Shared('The columns with the groups of an item, from fine to coarse, such as `["type", "category"]`.'),
    "catalogue": Shared(
        "A table of products, as a path or a frame. Its key is the `item` column, or else its first column. `label` "
        "and `hierarchy` may name its columns."
    ),
    "where": Shared('The rows to keep, as a Polars expression or its SQL text, such as `"quantity > 0"`.'),
    "drop": Shared("Columns to leave out.", _columns),
    "bins": Shared(
        'How to bin a table\'s numeric columns: a number of quantile bins, `"quantile"` or `"width"` (optionally with '
        'a count, as in `"width:5"`), a list of edges, or False; or a mapping of these by column, with `"*"` for the '
        "rest. By default a column with more than 10 distinct numbers is cut at its quartiles."
    ),
    "flags": Shared("The one-hot columns of a table. Each one's item is just the column name.", _columns),
    "missing": Shared(
        "The strings that mean a missing value in a table, and so give no item. Blanks never give one. By default "
        "`NA`, `?`, `N/A`, `NULL` and similar.",
        _words,
    ),
    "decimal": Shared(
        'The decimal mark, `"."` or `","`. It is needed for numbers such as 1,234 and 1.234, and '
        "every number must fit it.",
        _must_be("'.' or ','", lambda value: value in (".", ",")),
    ),
    "day_first": Shared(
        "Whether the day comes before the month. It is needed for dates such as 01/02/2024, and all those must fit it.",
        _flag,
    ),
    "time_format": Shared(
        'The strftime pattern of `time`, and of other dates that fit it, such as `"%y/%m/%d"`. For times that are '
        'numbers: `"%s"` (seconds since 1970), `"unix_ms"`, `"unix_us"` or `"excel"` (the days of a spreadsheet).',
        _must_be("a strftime pattern such as '%d.%m.%Y'", _is_pattern),
    ),
    "merge_case": Shared(
        "Whether to merge labels that differ only in case. By default they stay distinct, with a warning.", _flag
    ),
    "tidy": Shared(
        "Whether to clean up titles, blank rows, footers, padding, whitespace and so on. False disables all of it.",
        _flag,
    ),
    "format": Shared(
        "The file format: `csv`, `parquet`, `arrow`, `json`, `excel`, `fimi`, `spmf`, `cspade`, `xes`, `arff`, "
        "`orange` or one from a plugin. By default it is inferred from the extension, or else from the content."
    ),
    "header": Shared(
        "Whether the first row names the columns.",
        _must_be("True or False (title rows are skipped with skip_rows)", lambda value: isinstance(value, bool)),
    ),
    "skip_rows": Shared(
        "The number of rows to skip at the top. By default only obvious titles are skipped.",
        partial(whole_number, least=0),
    ),
    "separator": Shared(
        "The cell separator of a text file. By default it is detected among `,` `;` `|` and `tab`.", _text
    ),
    "item_separator": Shared(
        "The separator between items within a cell. An empty string means that a cell is one item.", _text
    ),
    "encoding": Shared("The encoding of a text file, such as `cp1252`. By default it is detected.", _text),
    "sheet": Shared("The workbook sheet to read, by name or by number from 1. Required if several sheets have data."),
}


def with_reading_help(function: F) -> F:
    """Add the help of its reading arguments to a function's docstring, unless that has its own words for them."""
    function.__doc__ = with_shared_help(function, ARGUMENTS)
    return function


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The `ARGUMENTS`, checked. Guessing fills in `layout`, `transaction`, `basket` and `drop` as it goes.

    Attributes:
        catalogue: The arguments `label`, `hierarchy` and `catalogue`, combined.
        partitions: The columns that come from the names of a file's folders rather than from its contents.
    """

    layout: Layout | None = None
    transaction: Sequence[str] | None = None
    item: str | None = None
    basket: str | None = None
    items: Sequence[str] = ()
    present: Present = None
    frequency: str | None = None
    attributes: Sequence[str] = ()
    customer: str | None = None
    time: Sequence[str] = ()
    session_gap: Span | None = None
    window: Span | None = None
    value: Predicate | None = None
    catalogue: Catalogue = field(default_factory=Catalogue)
    where: Predicate | None = None
    drop: Sequence[str] = ()
    bins: Bins = None
    flags: Sequence[str] = ()
    missing: Sequence[str] | None = None
    decimal: str | None = None
    day_first: bool | None = None
    time_format: str | None = None
    merge_case: bool | None = None
    tidy: bool | None = None
    format: str | Reader | None = None
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    item_separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    partitions: Sequence[str] = ()

    def __post_init__(self) -> None:
        for one in fields(self):
            given, check = getattr(self, one.name), getattr(ARGUMENTS.get(one.name), "check", None)
            if check is not None:
                object.__setattr__(self, one.name, one.default if given is None else check(one.name, given))
        object.__setattr__(self, "layout", self._implied_layout())
        self._check_columns()
        # A slip in the SQL should not wait until the file has been read.
        _ = self.condition

    def _implied_layout(self) -> Layout | None:
        layout, layouts = self.layout, get_args(Layout)
        if layout is not None and layout not in layouts:
            raise InputError(
                f"There is no layout {layout!r}.{did_you_mean(layout, layouts)} The layouts are {some_of(layouts)}."
            )
        owners: list[tuple[str, bool, Layout]] = [
            ("item", self.item is not None and layout != "onehot", "long"),
            ("basket", self.basket is not None and layout != "sequences", "baskets"),
            ("items", bool(self.items), "onehot"),
            ("bins", self.bins is not None, "table"),
            ("flags", bool(self.flags), "table"),
            ("missing", self.missing is not None, "table"),
            ("present", self.present is not None and not self.flags, "onehot"),
        ]
        reason: Hint = Arguments(layout=layout)
        for argument, owner in ((argument, owner) for argument, is_given, owner in owners if is_given):
            if layout is None:
                layout, reason = owner, Argument(argument)
            elif owner != layout:
                raise InputError(
                    "{} is for {}, and cannot be used with {}.", Argument(argument), Arguments(layout=owner), reason
                )
        return layout

    def _check_columns(self) -> None:
        if self.is_transposed and len(self.used) > 1:
            raise InputError(
                "With {}, {} means that rows are items and columns are transactions, so no other column can have a "
                "role. For a row per line item, leave out {}.",
                Arguments(layout="onehot"),
                Argument("item"),
                Argument("layout"),
            )
        is_unfit = {
            "value": self.value is not None and self.layout in ("table", "onehot", "sequences"),
            "label": self.catalogue.label and self.layout == "table",
            "hierarchy": self.catalogue.hierarchy and self.layout == "table",
            "time": self.time and self.layout == "sequences",
            "frequency": self.frequency and self.layout == "sequences",
        }
        if unfit := [name for name, is_given in is_unfit.items() if is_given]:
            raise InputError("{} cannot be used with {}.", Argument(unfit[0]), Arguments(layout=self.layout))
        if both := {self.item, self.basket} & set(self.roles.keys):
            raise InputError(f"The column {both.pop()!r} cannot hold both the transaction ids and the items.")
        if needed := set(self.drop) & set(self.used):
            raise InputError(f"The column {needed.pop()!r} is in drop, but another argument needs it.")

    @cached_property
    def roles(self) -> Roles:
        """The columns that describe transactions. Several columns of `time` give one, whose name joins theirs."""
        time, transaction = " ".join(self.time) if self.time else None, self.transaction
        is_stream = self.layout == "long" and (self.session_gap, self.window) != (None, None) and self.customer is None
        if is_stream and transaction is None and time is not None:
            transaction = [time]
        return Roles.named(transaction, self.frequency, self.attributes, self.customer, time)

    @cached_property
    def condition(self) -> Formula | None:
        """`where` as a formula."""
        return None if self.where is None else as_formula(self.where, "where")

    @property
    def notation(self) -> Notation:
        """The options that resolve ambiguous cells."""
        return Notation(self.decimal, self.day_first, self.time_format, self.missing)

    @property
    def naming(self) -> Naming:
        """How the items get their labels."""
        return Naming(self.merge_case, self.catalogue, trim=self.is_tidy)

    @property
    def is_tidy(self) -> bool:
        """Whether the clean-ups are on."""
        return self.tidy is not False

    @property
    def is_transposed(self) -> bool:
        """Whether the data is one-hot, with a row for each item."""
        return self.layout == "onehot" and self.item is not None

    @property
    def used(self) -> list[str]:
        """The columns of the data that have a role."""
        described = [name for name in self.roles.columns if name != self.roles.time]
        single = [name for name in (self.item, self.basket) if name is not None]
        return list(dict.fromkeys([*described, *self.time, *single, *self.items, *self.catalogue.of_lines]))

    @property
    def named(self) -> list[str]:
        """Every column of the file itself that an argument seems to name, before the file's own names are known."""
        computed = [] if self.condition is None else self.condition.expression.meta.root_names()
        if self.value is not None:
            try:
                computed += as_formula(self.value, "value").expression.meta.root_names()
            except InputError:
                computed.append(str(self.value))
        return self.of_file([*self.used, *self.drop, *self.flags, *computed])

    def of_file(self, names: Sequence[str]) -> list[str]:
        """The names that are not partition columns, without duplicates."""
        outside = set(map(folded, self.partitions))
        return [name for name in dict.fromkeys(names) if not outside or folded(name) not in outside]
