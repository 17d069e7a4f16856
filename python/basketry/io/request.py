"""What the arguments of `read` say about the layout of a file, checked against each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import polars as pl

from basketry.control import whole_number
from basketry.data.layouts.long import with_customer
from basketry.data.layouts.table import TableOptions
from basketry.data.text.columns import as_name, as_names, find_column
from basketry.data.text.conditions import as_expression, tested_column
from basketry.errors import InputError, did_you_mean, some_of
from basketry.plugin.readers import InputFile, Layout, Reader


@dataclass(frozen=True)
class Request:
    """The arguments of `read` of the same names. `transaction` is None where it is left to be guessed."""

    layout: Layout | None
    transaction: list[str] | None
    item: str | None
    basket: str | None
    items: list[str]
    frequency: str | None
    attributes: list[str]
    where: pl.Expr | None
    drop: list[str]
    header: bool | None
    skip_rows: int | None
    item_separator: str | None
    table: TableOptions
    format: str | Reader | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    customer: str | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Request":
        """From the arguments of `read` or `scan`, by name. One that is not among them was not given."""
        given = arguments.get
        for name in ("item_separator", "encoding", "separator"):
            if not isinstance(given(name), str | None):
                raise InputError(f"{name} must be a text; got {given(name)!r}.")
        flags = as_names(given("flags"), "flags")
        customer = as_name(given("customer"), "customer")
        return cls(
            layout=given("layout"),
            transaction=None if given("transaction") is None else as_names(given("transaction"), "transaction"),
            item=as_name(given("item"), "item"),
            basket=as_name(given("basket"), "basket"),
            items=as_names(given("items"), "items"),
            frequency=as_name(given("frequency"), "frequency"),
            attributes=with_customer(as_names(given("attributes"), "attributes"), customer),
            where=None if given("where") is None else as_expression(arguments["where"], "where"),
            drop=as_names(given("drop"), "drop"),
            header=given("header"),
            skip_rows=given("skip_rows"),
            item_separator=given("item_separator"),
            table=TableOptions(given("bins"), flags, given("missing"), given("decimal"), given("merge_case")),
            format=given("format"),
            separator=given("separator"),
            encoding=given("encoding"),
            sheet=given("sheet"),
            customer=customer,
        )

    def file(self, name: str, source: Path | bytes) -> InputFile:
        """What a reader is given."""
        return InputFile(name, source, self.separator, self.encoding, self.sheet)

    def __post_init__(self) -> None:
        layouts = get_args(Layout)
        if self.layout is not None and self.layout not in layouts:
            raise InputError(
                f"There is no layout {self.layout!r}.{did_you_mean(self.layout, layouts)} There are {some_of(layouts)}."
            )
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"header is True or False; got {self.header!r}. To pass over title rows, use skip_rows=.")
        if self.skip_rows is not None:
            whole_number("skip_rows", self.skip_rows, least=0)
        reason = f"layout={self.layout!r}"
        for argument, layout in self._implied():
            if self.layout is None:
                object.__setattr__(self, "layout", layout)
                reason = f"{argument}="
            elif layout != self.layout:
                raise InputError(f"{argument}= is for layout={layout!r}, and does not go with {reason}.")
        if self.layout == "onehot" and self.item and len(self.used) > 1:
            raise InputError(
                "With layout='onehot', item= says that the rows are items and the columns transactions, so no other "
                "column has a role. For a row per line item, leave out layout=."
            )
        for name in {self.item, self.basket} & set(self.transaction or ()):
            raise InputError(f"The column {name!r} cannot hold both the transaction ids and the items.")
        for name in set(self.drop) & set(self.used):
            raise InputError(f"The column {name!r} is in drop, but another argument needs it.")

    def _implied(self) -> list[tuple[str, Layout]]:
        """The arguments that were given and belong to one layout."""
        owners: list[tuple[str, object, Layout]] = [
            ("item", None if self.layout == "onehot" else self.item, "long"),
            ("basket", self.basket, "baskets"),
            ("items", self.items or None, "onehot"),
            ("bins", self.table.bins, "table"),
            ("flags", self.table.flags or None, "table"),
            ("missing", self.table.missing, "table"),
        ]
        return [(argument, layout) for argument, value, layout in owners if value is not None]

    @property
    def used(self) -> list[str]:
        """The columns that have a role."""
        single = [name for name in (self.item, self.basket, self.frequency) if name is not None]
        return list(dict.fromkeys([*(self.transaction or ()), *single, *self.items, *self.attributes]))

    @property
    def tested(self) -> list[str]:
        """The columns that `where` looks at."""
        return [] if self.where is None else self.where.meta.root_names()

    @property
    def named(self) -> list[str]:
        """Every column that an argument names."""
        return list(dict.fromkeys([*self.used, *self.drop, *self.table.flags, *self.tested]))


def found_columns(file: InputFile, request: Request, present: list[str]) -> dict[str, str]:
    """How the file spells each column that an argument names."""
    try:
        return {
            name: (tested_column if name in request.tested else find_column)(name, present) for name in request.named
        }
    except InputError as error:
        raise file.error(f"{str(error)[0].lower()}{str(error)[1:]}") from None
