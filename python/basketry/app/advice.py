"""What `describe` and `init` suggest for the unused columns of line items, and for placeholder items.

These are only suggestions, which the user sees before they take effect. So unlike the guesses of `read`, they may rely
on column names.
"""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from basketry.app.settings import Settings, limits_in, open_data
from basketry.control import Control
from basketry.data import Counter
from basketry.data.sources import is_table
from basketry.data.text.columns import as_names, find_column, folded, is_named_as
from basketry.data.text.types import is_text, kind_of_dtype, kind_of_text
from basketry.data.text.values import MISSING, to_either_numbers, without_unit
from basketry.errors import BasketryWarning, InputError
from basketry.reading.guess.sample import Reading
from basketry.reading.pipeline import read_columns
from basketry.views.report.checks import MOST_GROUPS

_OF_FILE = ("where", "format", "header", "skip_rows", "separator", "encoding", "sheet", "decimal", "day_first", "tidy")
_ROLES = ("transaction", "item", "frequency", "customer", "time", "label", "hierarchy", "drop")
_PLACEHOLDERS = {*map(str.casefold, MISSING), "none", "nil", "unknown", "missing", "undefined", "(blank)", "-", "--"}
# Real files have a few products with two names, and a few receipts that span two minutes.
_NEARLY_ALL = 0.9
# A column with more distinct values than this share of the items is a label; one with fewer is a grouping.
_AS_MANY = 0.5
_MOST = 0.75
_DEEPEST_HIERARCHY = 4


@dataclass(frozen=True)
class Suggestion:
    """An argument of `read` with its value, and a sentence that says what it is for."""

    name: str
    value: Any
    reason: str


def likeliest(readings: Sequence[Reading], data: Settings) -> Reading:
    """The first reading, unless the file is a log of what customers did over time."""
    by_customer = (one for one in readings if is_named_as(str(one.arguments.get("transaction")), "customer"))
    first, log = readings[0], next(by_customer, None)
    if log is None or (first != log and first.arguments != {"layout": "table"}):
        return first
    with warnings.catch_warnings(action="ignore", category=BasketryWarning), suppress(InputError):
        if time := _Lines.of({**data, **log.arguments}).time_within_transactions():
            others = {name: value for name, value in log.arguments.items() if name != "transaction"}
            return Reading({"customer": log.arguments["transaction"], "time": time, **others}, "an event log")
    return first


def suggestions(data: Settings) -> tuple[list[Suggestion], Counter | None]:
    """Suggest more arguments for the line items in `data`. Also returns the resulting transactions, if any."""
    if "item" not in data or data.get("scan") or data.get("layout") == "onehot":
        return [], None
    with warnings.catch_warnings(action="ignore", category=BasketryWarning), suppress(InputError):
        found = [one for one in _Lines.of(data).suggestions() if one.name not in data]
        if found and (tx := _tried(data, found)) is not None:
            return found, tx
        return [one for one in found if _tried(data, [one]) is not None], None
    return [], None


def placeholders(source: Counter) -> dict[str, int]:
    """The items that look like placeholders, such as `NONE`, with their counts."""
    items = source.items
    if is_table(source) or items.schema["item"] != pl.String:
        return {}
    return dict(items.filter(pl.col("item").str.to_lowercase().is_in(_PLACEHOLDERS))["item", "count"].rows())


def _tried(data: Settings, found: Sequence[Suggestion]) -> Counter | None:
    with suppress(InputError):
        tx = open_data({**data, **{one.name: one.value for one in found}})
        return tx if tx.total else None
    return None


@dataclass(frozen=True)
class _Lines:
    """All the columns of a file, and the arguments that give some of them a role."""

    frame: pl.DataFrame
    data: Settings

    @classmethod
    def of(cls, data: Settings) -> "_Lines":
        with Control(**limits_in(data)) as control:
            return cls(read_columns(data["path"], control, **{key: data[key] for key in _OF_FILE if key in data}), data)

    def time_within_transactions(self) -> str | None:
        """The first column of dates, if it varies within what was taken for one transaction."""
        times = ((name, share) for name, share in self._agreement(self._keys).items() if self._has_dates(name))
        return next((name for name, share in times if share < _NEARLY_ALL), None)

    def _named(self, *roles: str) -> list[str]:
        names = (name for role in roles for name in as_names(self.data.get(role), role))
        present = set(map(folded, self.frame.columns))
        return [find_column(name, self.frame.columns) for name in names if folded(name) in present]

    @cached_property
    def _free(self) -> list[str]:
        """The columns that have no role yet."""
        return [one.name for one in self.frame if one.name not in self._named(*_ROLES) and not one.dtype.is_nested()]

    @cached_property
    def _keys(self) -> list[str]:
        return self._named("transaction") or self._named("customer", "time")

    def _agreement(self, keys: list[str]) -> dict[str, float]:
        """For each unused column, the share of lines that have the most common value for their `keys`."""

        def share(name: str) -> float:
            sizes = self.frame.group_by(*keys, name).len("\0lines").group_by(keys).agg(pl.max("\0lines"))
            return float(sizes["\0lines"].sum()) / max(self.frame.height, 1)

        return {name: share(name) for name in self._free} if keys else {}

    def _distinct(self, name: str) -> int:
        return self.frame[name].drop_nulls().n_unique()

    def suggestions(self) -> Iterator[Suggestion]:
        """Every suggestion that applies, including arguments that were already given."""
        by_transaction = self._agreement(self._keys)
        of_items = list(self._of_items(by_transaction))
        of_transactions = list(self._of_transactions(by_transaction))
        yield from (*of_items, *of_transactions, *self._of_amounts())
        roles = (one for one in (*of_items, *of_transactions) if one.name in _ROLES)
        taken = [name for one in roles for name in as_names(one.value, one.name)]
        constant = (name for name, share in by_transaction.items() if share == 1 and name not in taken)
        if few := [name for name in constant if 2 <= self._distinct(name) <= MOST_GROUPS and not self._is_amount(name)]:
            yield Suggestion("attributes", few, "Rules can be checked within the values of these columns.")

    def _of_items(self, by_transaction: dict[str, float]) -> Iterator[Suggestion]:
        items = self._named("item")
        if not items or self.frame.schema[items[0]].is_nested():
            return
        agreeing = (name for name, share in self._agreement(items).items() if share >= _NEARLY_ALL)
        worded = [name for name in agreeing if self._has_words(name) and by_transaction.get(name) != 1]
        enough = _AS_MANY * self.frame[items[0]].cast(pl.String).str.to_lowercase().n_unique()
        labels = [name for name in worded if self._distinct(name) > enough]
        label = items[0] if self._has_words(items[0]) else max(labels, key=self._distinct, default=None)
        if label not in (None, items[0]):
            yield Suggestion("label", label, "Show the items by name.")
        if label is not None and (twins := self._case_twins(items[0], label)):
            yield Suggestion("merge_case", True, f"{twins[0]!r} and {twins[1]!r} are one item.")
        groups = sorted((name for name in worded if 2 <= self._distinct(name) <= enough), key=self._distinct)
        if groups:
            yield Suggestion("hierarchy", groups[:_DEEPEST_HIERARCHY][::-1], "The items' groups, from fine to coarse.")

    def _case_twins(self, item: str, label: str) -> list[str]:
        """Two items that differ only in case, if nearly all such items have the same label."""
        named = self.frame.select(item=pl.col(item).cast(pl.String), label=pl.col(label).cast(pl.String)).drop_nulls()
        commonest = named.group_by("item").agg(pl.col("label").str.to_lowercase().mode().min()).sort("item")
        by_case = commonest.group_by(pl.col("item").str.to_lowercase().alias("folded"), maintain_order=True)
        twins = by_case.agg("item", is_one=pl.n_unique("label") == 1).filter(pl.col("item").list.len() > 1)
        agreeing = twins.filter("is_one")["item"]
        return agreeing[0].to_list() if len(agreeing) > _MOST * twins.height else []

    def _of_transactions(self, agreement: dict[str, float]) -> Iterator[Suggestion]:
        # One of several keys may be the customer or the day.
        agreement = dict.fromkeys(self._keys if len(self._keys) > 1 else [], 1.0) | agreement
        customers = [name for name, share in agreement.items() if share == 1 and is_named_as(name, "customer")]
        if customers:
            reason = "Who made each transaction, so that one person's habit is not mistaken for a pattern."
            yield Suggestion("customer", customers[0], reason)
        if times := [name for name, share in agreement.items() if share >= _NEARLY_ALL and self._has_dates(name)]:
            yield Suggestion("time", times[0], "When each transaction took place.")

    def _of_amounts(self) -> Iterator[Suggestion]:
        quantity, price, amount = (
            next((name for name in self._free if is_named_as(name, role) and self._numbers(name).count()), None)
            for role in ("quantity", "price", "amount")
        )
        if amount or (quantity and price):
            yield Suggestion("value", amount or f"{_sql(quantity)} * {_sql(price)}", "What each line is worth.")
        sign = quantity or amount
        if sign and (returns := int((self._numbers(sign) <= 0).sum())):
            lines = f"{returns:,} line{'s' * (returns > 1)}"
            has_gaps = self._numbers(sign).has_nulls()
            condition = f"{_sql(sign)} > 0" + f" OR {_sql(sign)} IS NULL" * has_gaps
            yield Suggestion("where", condition, f"Leave out returns and cancellations: {lines} that sold nothing.")

    def _numbers(self, name: str) -> pl.Series:
        column = self.frame[name]
        if column.dtype.is_numeric():
            return column
        texts = column.cast(pl.String).unique()
        return column.cast(pl.String).replace_strict(texts, to_either_numbers(without_unit(texts)))

    def _is_amount(self, name: str) -> bool:
        return any(is_named_as(name, role) for role in ("quantity", "price", "amount"))

    def _has_words(self, name: str) -> bool:
        """Whether most values have a word, and are not codes such as 85123A or SKU-001."""
        values = self.frame[name].drop_nulls().unique().cast(pl.String)
        is_code = values.str.contains(r"^\S*\d\S*$") | ~values.str.contains(r"\pL")
        return 2 * is_code.sum() < len(values)

    def _has_dates(self, name: str) -> bool:
        column = self.frame[name]
        kind = kind_of_text(column.cast(pl.String)) if is_text(column.dtype) else kind_of_dtype(column.dtype)
        return kind in ("time", "instant")


def _sql(column: str | None) -> str:
    """The name of a column as SQL spells it."""
    name = str(column)
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) else '"{}"'.format(name.replace('"', '""'))
