"""How one file is to be read: all that was given or guessed, settled before its rows are parsed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from basketry.data.layouts.roles import Roles
from basketry.data.text.cells import Splitting
from basketry.data.text.conditions import Formula
from basketry.errors import some_of
from basketry.io.footer import Footer
from basketry.plugin.readers import Layout

ITEMS = "(items)"
"""The column that the items of a row are gathered in, where the file has them side by side."""

LAYOUTS: dict[Layout, str] = {
    "baskets": "a basket per row",
    "long": "a row per line item",
    "onehot": "a column per item",
    "table": "a table of attributes",
}


@dataclass(frozen=True, kw_only=True)
class CleanUps:
    """What is done to the rows for having been made for the eye. The defaults do nothing, as with `tidy=False`.

    Attributes:
        blank_rows: Which rows with nothing in them are skipped: `all`, or only the `lines` that have no separator.
        other_rows: The numbers of the rows below the header that are no data, such as one of units.
        header: Copies of this are skipped.
        footer: The rule for the last rows.
        total_row: Whether the last row was found to sum the others.
        subtotals: Whether a line with a total in place of an id, and no item, is skipped.
        padding: The word that fills up short baskets.
        whole_floats: Whether the item 7.0 is the item 7.
        trimmed: The columns of ids and attributes whose padding is taken off.
        missing_ids: The columns of ids in which a word such as NULL is no id.
        filled_down: The columns of ids that are written only in the first line of each transaction.
    """

    blank_rows: Literal["all", "lines"] | None = None
    other_rows: Sequence[int] = ()
    header: Sequence[str] = ()
    footer: Footer | None = None
    total_row: bool = False
    subtotals: bool = False
    padding: str | None = None
    whole_floats: bool = False
    trimmed: Sequence[str] = ()
    missing_ids: Sequence[str] = ()
    filled_down: Sequence[str] = ()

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
        }
        skipped = ", ".join(phrase for phrase, is_on in phrases.items() if is_on)
        steps = [f"leave out, where there are any, {skipped}"] * bool(skipped)
        steps += [f"trim {some_of(self.trimmed)}"] * bool(self.trimmed)
        steps += [f"fill down {some_of(self.filled_down)}"] * bool(self.filled_down)
        return "; ".join(steps) or "none"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReadPlan:
    """How a file is read. Printing it shows the whole of it.

    Attributes:
        format: The name of the reader.
        encoding: That of a text file.
        dialect: What the reader settled about the file, such as its `separator`.
        layout: `baskets`, `long`, `onehot` or `table`.
        skip_rows: How many rows stand above the header, or above the data if there is none.
        header: Whether a row of the file names the columns.
        names: Those of all the file's columns.
        columns: The columns that are kept: for the name that the arguments give each, the file's own.
        roles: The columns that say which `transaction` a row belongs to, and its `frequency`, `attributes`,
            `customer` and `time`.
        item: The column of items.
        basket: The column whose cells each hold a basket.
        flags: The columns of a table that only say whether an item is there.
        decimal: The decimal mark of the numbers that leave it open.
        wrapper: The separator to split each row at again, if it was quoted whole.
        nested: The column of lists of objects, each of which is a line item.
        not_items: If the cells of a row are gathered into its `basket`, the positions of those that are not.
        splitting: How a `basket` in a text is taken apart.
        where: The condition, with the type of each column that it uses. Likewise `value` and `time`.
        cleanups: What is left out or mended.
        notes: The guesses, in words.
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
    decimal: str | None = None
    wrapper: str | None = None
    nested: str | None = None
    not_items: frozenset[int] | None = None
    splitting: Splitting | None = None
    where: Formula | None = None
    value: Formula | None = None
    time: Formula | None = None
    cleanups: CleanUps = field(default_factory=CleanUps)
    notes: Sequence[str] = ()
    loaded: Sequence[str] = ()
    """The file's names of the columns that are kept, or that `where` or `value` looks at."""
    has_guessed_ids: bool = False
    """Whether the column of `transaction` was guessed, so that its ids must not repeat."""

    @property
    def described_layout(self) -> str:
        """The layout in words."""
        return "a row per item" if self.layout == "onehot" and self.item else LAYOUTS[self.layout]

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
        formulas = filter(None, [self.where, self.value, self.time])
        types = {f"{view.column!r} as {kind}": None for formula in formulas for view, kind in formula.types.items()}
        if types:
            yield "types", ", ".join(types)
        yield "clean-ups", str(self.cleanups)

    def _roles(self) -> dict[str, list[str]]:
        roles = self.roles
        single = {"item": self.item, "basket": self.basket, "frequency": roles.frequency}
        single |= {"customer": roles.customer, "time": roles.time}
        return {
            "transaction": roles.keys,
            **{role: [name] for role, name in single.items() if name is not None},
            "value": [view.column for view in self.value.views] if self.value else [],
            "attributes": [name for name in roles.attributes if name not in (roles.customer, roles.time)],
        }
