"""How to read one file: everything that was given or guessed, decided before its rows are parsed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from basketry.data.text.conditions import Formula
from basketry.data.text.typed import Typing
from basketry.errors import some_of
from basketry.plugin.readers import Layout
from basketry.reading.grid import Row
from basketry.reading.layouts.cells import Splitting
from basketry.reading.layouts.roles import Roles

ITEMS = "(items)"
"""The column that collects a row's items when the file has one item per cell."""

FOOTER_ROWS = 5
"""The most rows that a footer can have."""

LAYOUTS: dict[Layout, str] = {
    "baskets": "a basket per row",
    "long": "a row per line item",
    "onehot": "a column per item",
    "table": "a table of attributes",
    "sequences": "a sequence per row",
}


@dataclass(frozen=True, kw_only=True)
class CleanUps:
    """Clean-ups for files formatted for people to read. The defaults do nothing, as with `tidy=False`.

    Attributes:
        blank_rows: Which blank rows to skip: `all`, or only the `lines` that have no separator.
        other_rows: The numbers of the non-data rows below the header, such as a row of units.
        header: The header row. Copies of it are skipped.
        footer: The rule that detects footer rows.
        total_row: Whether the last row was found to sum the others.
        subtotals: Whether a line with a total instead of an id, and no item, is skipped.
        padding: The word that pads short baskets.
        whole_floats: Whether the item 7.0 is the same as the item 7.
        trimmed: The id and attribute columns to trim.
        missing_ids: The id columns in which a word such as NULL means a missing id.
        guest: The id that stands for every customer who is not known.
        filled_down: The columns of ids that are written only in the first line of each transaction.
        may_be_order_fields: The columns whose blanks would make `where` drop part of a transaction.
        has_order_fields: Whether the first rows have any column that is written only on first lines.
    """

    blank_rows: Literal["all", "lines"] | None = None
    other_rows: Sequence[int] = ()
    header: Sequence[str] = ()
    footer: Callable[[Row], bool] | None = None
    total_row: bool = False
    subtotals: bool = False
    padding: str | None = None
    whole_floats: bool = False
    trimmed: Sequence[str] = ()
    missing_ids: Sequence[str] = ()
    guest: str | None = None
    filled_down: Sequence[str] = ()
    may_be_order_fields: Sequence[str] = ()
    has_order_fields: bool = False

    def __str__(self) -> str:
        phrases = {
            "blank rows" if self.blank_rows == "all" else "empty lines": self.blank_rows,
            f"row {some_of(self.other_rows)}": self.other_rows,
            "copies of the header": self.header,
            "a footer": self.footer,
            "the row of totals": self.total_row,
            "subtotals": self.subtotals,
            f"padding with {self.padding!r}": self.padding,
            "the .0 of whole numbers": self.whole_floats,
            f"words such as NULL in {some_of(self.missing_ids)}": self.missing_ids,
            f"the customer {self.guest!r}": self.guest,
        }
        skipped = ", ".join(phrase for phrase, is_on in phrases.items() if is_on)
        steps = {
            f"remove if present: {skipped}": skipped,
            f"trim {some_of(self.trimmed)}": self.trimmed,
            f"fill down {some_of(self.filled_down)}": self.filled_down,
        }
        return "; ".join(step for step, is_on in steps.items() if is_on) or "none"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReadPlan:
    """How a file is read. Printing it shows the whole plan.

    Attributes:
        format: The name of the reader.
        encoding: The encoding, for a text file.
        dialect: What the reader detected about the file, such as its `separator`.
        layout: The layout: `baskets`, `long`, `onehot`, `table` or `sequences`.
        skip_rows: The number of rows above the header, or above the data if there is none.
        header: Whether a row of the file names the columns.
        names: The names of all the file's columns.
        columns: The kept columns, as a mapping from the name in the arguments to the name in the file.
        roles: The columns that say which `transaction` a row belongs to, and its `frequency`, `attributes`,
            `customer` and `time`.
        item: The column of items.
        basket: The column whose cells each contain a basket.
        flags: The one-hot columns of a table.
        wrapper: The separator for splitting each row again, if whole rows were quoted.
        nested: The column of lists of objects, each of which is a line item.
        not_items: If a row's cells are collected into its `basket`, the positions of the cells that are not items.
        splitting: How a `basket` string is split into items.
        where: The row filter.
        value: The expression for the value of a line.
        time: The file's names of the columns that make up the time.
        typing: The type of each column of text that is used as a value, which is the same for all the files.
        order_fields: The ids of the transactions, and the fields that are written on just one of their lines.
        cleanups: What is skipped or fixed.
        notes: A description of each guess.
    """

    format: str
    encoding: str | None = None
    dialect: Mapping[str, str] = field(default_factory=dict)
    layout: Layout
    skip_rows: int = 0
    header: bool = False
    names: Sequence[str]
    columns: Mapping[str, str]
    roles: Roles
    item: str | None = None
    basket: str | None = None
    flags: Sequence[str] = ()
    wrapper: str | None = None
    nested: str | None = None
    not_items: frozenset[int] | None = None
    splitting: Splitting | None = None
    where: Formula | None = None
    value: Formula | None = None
    time: Sequence[str] = ()
    typing: Typing = field(default_factory=Typing)
    order_fields: pl.DataFrame | None = None
    cleanups: CleanUps = field(default_factory=CleanUps)
    notes: Sequence[str] = ()
    loaded: Sequence[str] = ()
    """The file's names of the columns that are kept, or that `where` or `value` uses."""
    typed: Sequence[str] = ()
    """Those of them, and the `time_column`, that get a type if they are text."""
    has_guessed_ids: bool = False
    """Whether the column of `transaction` was guessed, so that its ids must not repeat."""

    @property
    def described_layout(self) -> str:
        """The layout in words."""
        return "a row per item" if self.layout == "onehot" and self.item else LAYOUTS[self.layout]

    @property
    def time_column(self) -> str | None:
        """The name of the column of times among the cells."""
        return " ".join(self.time) if self.time else None

    def __repr__(self) -> str:
        return "\n".join(
            [f"ReadPlan: {self.described_layout}", *(f"  {name:<12} {text}" for name, text in self._lines())]
        )

    def _lines(self) -> Iterator[tuple[str, str]]:
        dialect = (f"{name} {setting!r}" for name, setting in self.dialect.items())
        yield "format", ", ".join([self.format, *filter(None, [self.encoding]), *dialect])
        if self.header or self.skip_rows:
            header = (
                f"row {self.skip_rows + 1:,}" if self.header else f"none; the data starts in row {self.skip_rows + 1:,}"
            )
            yield "header", header
        yield "columns", some_of(self.names, 12)
        for role, names in self._roles().items():
            if spelt := [self.columns.get(name, name) for name in names if name not in (None, ITEMS)]:
                yield role, some_of(spelt, 10)
        if self.splitting is not None:
            yield "cells", str(self.splitting)
        if types := [f"{name!r} as {one}" for name, one in self.typing.types.items() if one.kind != "text"]:
            yield "types", ", ".join(types)
        yield "clean-ups", str(self.cleanups)

    def _roles(self) -> dict[str, list[str]]:
        roles = self.roles
        single = {"item": self.item, "basket": self.basket, "frequency": roles.frequency}
        single |= {"customer": roles.customer, "time": roles.time}
        return {
            "transaction": roles.keys,
            **{role: [name] for role, name in single.items() if name is not None},
            "value": self.value.columns(self.loaded) if self.value else [],
            "attributes": [name for name in roles.attributes if name not in (roles.customer, roles.time)],
        }
