"""Which transactions are comparable: those of like size, from one period, with the same values of some attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from basketry.control import Control
from basketry.data.grouping import Grouping, attribute_groupings, check_groupings, number_groups, period_grouping
from basketry.data.levels import basket_sizes
from basketry.data.sources import Counter, carries, in_memory, is_table, require_in_memory
from basketry.data.text.columns import as_names, find_column
from basketry.data.transactions import Transactions
from basketry.errors import InputError, warn
from basketry.hints import Argument, Arguments, Name

STRATA_COLUMNS = ("adjust_size", "adjust_time", "adjust_for")
"""The arguments that rules record as columns, if their strata are not the default ones."""


class MissingStrataError(InputError):
    """The data cannot give the strata that some rules record."""


@dataclass(frozen=True)
class Adjustment:
    """How strata are defined.

    Attributes:
        by_size: Whether baskets are compared with those of like size. A table's rows never are.
        by_time: Whether periods are wanted.
        attributes: The groups of the attributes that were named.
        period: The groups of the times, if the data is in memory and has enough of them.
        arguments: Those that were given to `named` and differ from what the data has by default.
    """

    by_size: bool = False
    by_time: bool = False
    attributes: tuple[Grouping, ...] = ()
    period: Grouping | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def named(
        cls,
        source: Counter,
        control: Control,
        adjust_size: bool = True,
        adjust_for: str | Sequence[str] = (),
        adjust_time: bool | None = None,
    ) -> Self:
        """The adjustment that these arguments ask for on `source`."""
        if adjust_time and "time" not in carries(source):
            raise InputError(
                "{} needs the time of each transaction. Name its column with {} when reading.",
                Arguments(adjust_time=True),
                Argument("time"),
            )
        tx = require_in_memory(source, Arguments(adjust_time=True)) if adjust_time else in_memory(source)
        by_time = adjust_time is not False and "time" in carries(source)
        period = period_grouping(tx, cut_numbers=bool(adjust_time)) if by_time and tx is not None else None
        if adjust_time and period is None:
            warn(
                "{} found no periods: it needs 2 to 36 months, quarters or years with 500 transactions each on "
                "average. Keep a column of your own periods, and name it in {}.",
                Arguments(adjust_time=True),
                Argument("adjust_for"),
            )
        attributes = named_groupings(source, as_names(adjust_for, "adjust_for"), "adjust_for", control)
        arguments: dict[str, Any] = {}
        if not adjust_size and not is_table(source):
            arguments["adjust_size"] = False
        if adjust_time is not None and "time" in carries(source):
            arguments["adjust_time"] = adjust_time
        if attributes:
            arguments["adjust_for"] = [grouping.column for grouping in attributes]
        return cls(adjust_size and not is_table(source), by_time, attributes, period, arguments)

    @classmethod
    def of_rules(cls, rules: pl.DataFrame, source: Counter, control: Control, **asked: Any) -> Self:
        """The strata that the first of `rules` records, but for the arguments that are `asked` and not None."""
        asked = {name: value for name, value in asked.items() if value is not None}
        first = {name: rules[name].head(1).to_list() for name in STRATA_COLUMNS if name in rules.columns}
        recorded = {name: own[0] for name, own in first.items() if own and own[0] is not None and name not in asked}
        try:
            return cls.named(source, control, **asked, **recorded)
        except InputError as error:
            # This raises if the fault is in what was asked.
            cls.named(source, control, **asked)
            without: dict[str, Any] = {
                name: [] if name == "adjust_for" else False for name in recorded if recorded[name]
            }
            raise MissingStrataError(
                "These rules were found with {}. {} Or do without, with {}.",
                Arguments(**recorded),
                error,
                Arguments(**without),
            ) from None

    def recorded_in(self, rules: pl.DataFrame) -> pl.DataFrame:
        """`rules` with the `STRATA_COLUMNS` of these strata, in place of any that they had."""
        columns = {name: pl.lit(value) for name, value in self.arguments.items()}
        return rules.drop(set(STRATA_COLUMNS) - columns.keys(), strict=False).with_columns(**columns)

    @property
    def groupings(self) -> list[Grouping]:
        """All that transactions must share, size aside."""
        return [*self.attributes, *filter(None, [self.period])]

    def without_size(self) -> Self:
        """The same with baskets of all sizes together."""
        return replace(self, by_size=False)

    def groups(self, tx: Transactions, control: Control) -> pl.Series | None:
        """The UInt32 number of each row's group; None if all are in one."""
        columns = [grouping.values(tx, control) for grouping in self.groupings]
        return number_groups(columns, control, keep_nulls=True)[0] if columns else None

    def sizes(self, tx: Transactions, control: Control) -> pl.Series | None:
        """The UInt32 size of each row, if it matters."""
        if not self.by_size:
            return None
        sizes = basket_sizes(tx, control)
        # If all have one size, the size without an item tells whether it is there, and would leave nothing to test.
        return sizes * 0 if sizes.min() == sizes.max() else sizes


def by_strata(rules: pl.DataFrame) -> list[pl.Series]:
    """The positions of the rules that record the same strata. Only results that were stacked have several."""
    rows, names = pl.int_range(rules.height, dtype=pl.UInt32, eager=True), rules.columns
    recorded = [rules[name] for name in STRATA_COLUMNS if name in names]
    if not recorded or rules.is_empty():
        return [rows]
    parts = pl.DataFrame([*recorded, rows.alias("row")]).partition_by([one.name for one in recorded])
    return [part["row"] for part in parts]


def named_groupings(source: Counter, names: Sequence[str], argument: str, control: Control) -> tuple[Grouping, ...]:
    """The groupings of the attributes that an `argument` names."""
    if not names:
        return ()
    tx = require_in_memory(source, Name(argument))
    if not tx.attributes.width:
        raise InputError(
            "These transactions have no attributes to adjust for. Name columns to keep in {}.", Argument("attributes")
        )
    try:
        columns = dict.fromkeys(find_column(name, tx.attributes.columns) for name in names)
    except InputError as error:
        if is_table(tx):
            raise
        raise InputError("{} To keep others when reading, name them in {}.", error, Argument("attributes")) from None
    groupings = attribute_groupings(tx, list(columns), control)
    check_groupings(tx, groupings, control)
    return tuple(groupings)
