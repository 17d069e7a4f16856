"""The arguments of `read` and `scan`, checked against each other."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import polars as pl

from basketry.control import whole_number
from basketry.data.bins import Bins
from basketry.data.catalogue import Catalogue
from basketry.data.encoded import Naming
from basketry.data.text.columns import as_name, as_names, folded
from basketry.data.text.sql import Predicate, as_expression
from basketry.data.text.types import Notation
from basketry.errors import InputError, did_you_mean, some_of
from basketry.hints import Argument, Arguments, Hint
from basketry.plugin.readers import Layout, Reader
from basketry.reading.layouts.presence import Present
from basketry.reading.layouts.roles import Roles

_TYPES = {
    "item_separator": (str, "a string"),
    "encoding": (str, "a string"),
    "separator": (str, "a string"),
    "header": (bool, "True or False (title rows are skipped with skip_rows)"),
    "tidy": (bool, "True or False"),
    "value": (str | pl.Expr, "the name of a column, or an expression"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The arguments of `read`. Sniffing fills in `layout`, `transaction`, `basket` and `drop` as it goes.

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
    time: str | None = None
    value: Predicate | None = None
    catalogue: Catalogue = field(default_factory=Catalogue)
    where: Predicate | None = None
    drop: Sequence[str] = ()
    bins: Bins = None
    flags: Sequence[str] = ()
    missing: str | Sequence[str] | None = None
    decimal: str | None = None
    day_first: bool | None = None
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
        for name, (kind, expected) in _TYPES.items():
            if not isinstance(given := getattr(self, name), kind | None):
                raise InputError(f"{name} must be {expected}; got {given!r}.")
        for name in ("items", "attributes", "drop", "flags", *["transaction"] * (self.transaction is not None)):
            object.__setattr__(self, name, as_names(getattr(self, name), name))
        for name in ("item", "basket"):
            as_name(getattr(self, name), name)
        if self.skip_rows is not None:
            whole_number("skip_rows", self.skip_rows, least=0)
        object.__setattr__(self, "layout", self._implied_layout())
        self._check_columns()
        # These check their own arguments, which should not wait until the file has been read.
        _ = self.notation, self.condition

    def _implied_layout(self) -> Layout | None:
        layout, layouts = self.layout, get_args(Layout)
        if layout is not None and layout not in layouts:
            raise InputError(
                f"There is no layout {layout!r}.{did_you_mean(layout, layouts)} The layouts are {some_of(layouts)}."
            )
        owners: list[tuple[str, bool, Layout]] = [
            ("item", self.item is not None and layout != "onehot", "long"),
            ("basket", self.basket is not None, "baskets"),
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
        if self.layout in ("table", "onehot") and self.value is not None:
            raise InputError(
                "{} is for line items, and cannot be used with {}.", Argument("value"), Arguments(layout=self.layout)
            )
        if self.layout == "table" and self.catalogue.fields:
            raise InputError(
                "{} and {} describe products, and cannot be used with {}.",
                Argument("label"),
                Argument("hierarchy"),
                Arguments(layout="table"),
            )
        for name in {self.item, self.basket} & set(self.roles.keys):
            raise InputError(f"The column {name!r} cannot hold both the transaction ids and the items.")
        for name in set(self.drop) & set(self.used):
            raise InputError(f"The column {name!r} is in drop, but another argument needs it.")

    @cached_property
    def roles(self) -> Roles:
        """The columns that describe transactions."""
        return Roles.named(self.transaction, self.frequency, self.attributes, self.customer, self.time)

    @cached_property
    def condition(self) -> pl.Expr | None:
        """`where` as an expression."""
        return None if self.where is None else as_expression(self.where, "where")

    @property
    def notation(self) -> Notation:
        """The options that resolve ambiguous cells."""
        return Notation(self.decimal, self.day_first, self.missing)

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
        """The columns that have a role."""
        single = [name for name in (self.item, self.basket) if name is not None]
        return list(dict.fromkeys([*self.roles.columns, *single, *self.items, *self.catalogue.of_lines]))

    @property
    def tested(self) -> list[str]:
        """The columns that `where` uses."""
        return [] if self.condition is None else self.condition.meta.root_names()

    @property
    def valued(self) -> list[str]:
        """The columns that `value` uses. A string that does not parse as an expression must be a column name."""
        with suppress(InputError):
            return [] if self.value is None else as_expression(self.value, "value").meta.root_names()
        return [str(self.value)]

    @property
    def named(self) -> list[str]:
        """Every column of the file itself that an argument names."""
        return self.of_file([*self.used, *self.drop, *self.flags, *self.tested, *self.valued])

    def of_file(self, names: Sequence[str]) -> list[str]:
        """The names that are not partition columns, without duplicates."""
        outside = set(map(folded, self.partitions))
        return [name for name in dict.fromkeys(names) if not outside or folded(name) not in outside]
