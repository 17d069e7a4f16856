"""Further roles for the columns that a reading leaves unused. `describe` shows them, and `init` writes them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from basketry.data.text.columns import as_names, folded
from basketry.data.text.sql import quoted
from basketry.data.text.words import YES
from basketry.reading.guess.line_items import SEPARATORS, times_among
from basketry.reading.guess.profile import Column
from basketry.reading.guess.vocabulary import CHARGES, GUEST, NO_SALE, VOIDED, Role

_ROLES = ("transaction", "item", "basket", "frequency", "customer", "time", "label", "hierarchy", "drop")
# A column with more distinct values than this share of the items is a label; one with fewer is a grouping.
_AS_MANY = 0.5
_MOST = 0.75
_DEEPEST_HIERARCHY, _MOST_ATTRIBUTES, _MOST_GROUPS = 4, 4, 50
_KINDS, _MOST_KINDS = {"type", "typ", "kind", "status", "state", "statut", "estado"}, 12


@dataclass(frozen=True)
class Suggestion:
    """An argument of `read` with its value, and a sentence that says what it is for."""

    name: str
    value: Any
    reason: str


def further_roles(columns: Sequence[Column], arguments: Mapping[str, Any], *, is_sample: bool) -> list[Suggestion]:
    """The arguments to add to those of a reading. With `is_sample`, the file has more rows than the columns."""
    return [one for one in _Lines(columns, arguments, is_sample).suggestions() if one.name not in arguments]


@dataclass(frozen=True)
class _Lines:
    columns: Sequence[Column]
    arguments: Mapping[str, Any]
    is_sample: bool

    def _named(self, *roles: str) -> list[Column]:
        names = [folded(name) for role in roles for name in as_names(self.arguments.get(role), role)]
        return [one for name in names for one in self.columns if folded(one.name) == name]

    @cached_property
    def _free(self) -> list[Column]:
        taken = self._named(*_ROLES)
        return [one for one in self.columns if one not in taken and one.examples]

    @property
    def _is_log(self) -> bool:
        return not self._named("transaction", "basket")

    @cached_property
    def _key(self) -> Column:
        """What tells the transactions apart. With a basket in each row, that is the row."""
        keys = self._named("transaction") or self._named("customer", "time")
        return Column.joining(*keys) if keys else Column("", list(map(str, range(len(self.columns[0].cells)))))

    def suggestions(self) -> Iterator[Suggestion]:
        found = [*self._of_items(), *self._of_transactions(), *self._of_amounts(), *self._of_rows()]
        yield from found
        suggested = [one.value for one in found if one.name == "time"]
        times = self._named("time") or [one for one in self._free if one.name in suggested]
        if len(times) == 1 and times[0].time_format:
            yield Suggestion("time_format", times[0].time_format, "These numbers are dates and times.")
        taken = [name for one in found if one.name in _ROLES for name in as_names(one.value, one.name)]
        if attributes := self._attributes([*taken, *(one.name for one in self._kinds_left_out)]):
            yield Suggestion("attributes", attributes, "Findings can be checked within the values of these columns.")

    def _attributes(self, taken: Sequence[str]) -> list[str]:
        """Columns with a few values that describe the order, such as its store. Never who made it, or an amount."""
        scopes = () if self._is_log else self._key.parts[:-1]
        few = [
            one for one in (*scopes, *self._free) if 2 <= len(one.examples) <= _MOST_GROUPS and one.name not in taken
        ]
        few = [
            one
            for one in few
            if one.meaning.role in (None, "detail", "group") and not one.is_time and not one.is_amount
        ]
        few = [
            one
            for one in few
            if "name" not in one.meaning.words or {"store", "shop", "branch", "location"} & {*one.meaning.words}
        ]
        # What changes from one event to the next, such as the clerk, is no group of a log.
        key = self._named("customer")[0] if self._is_log and self._named("customer") else self._key
        fixed = [one for one in few if key.fixes(one) and key.share_with(one) > _MOST]
        best = sorted(fixed, key=lambda one: -one.meaning.says("detail"))[:_MOST_ATTRIBUTES]
        return [one.name for one in fixed if one in best]

    def _of_items(self) -> Iterator[Suggestion]:
        for item in self._named("item")[:1]:
            fitting = (
                one
                for one in self._free
                if one.meaning.role in (None, "item", "group") and one.has_words and not one.is_flag
            )
            described = [one for one in fitting if item.share_with(one) > _AS_MANY and item.determines(one)]
            items = len({value.casefold() for value in item.distinct})
            labels = [
                one for one in described if len(one.distinct) > _AS_MANY * items and not one.meaning.says("group")
            ]
            label = (
                item
                if item.has_words
                else max(labels, key=lambda one: (one.meaning.says("item"), len(one.distinct)), default=None)
            )
            if label is not None and label is not item:
                yield Suggestion("label", label.name, "Show the items by name.")
            if label is not None and (twins := _case_twins(item, label)):
                yield Suggestion("merge_case", True, f"{twins[0]!r} and {twins[1]!r} are one item.")
            if levels := _levels(
                [
                    one
                    for one in described
                    if one not in labels and not one.are_lists(SEPARATORS) and 2 <= len(one.examples) < items
                ]
            ):
                yield Suggestion("hierarchy", levels, "The items' groups, from fine to coarse.")

    def _of_transactions(self) -> Iterator[Suggestion]:
        # One of several keys may be the customer or the day.
        key, free = self._key, [*(self._key.parts if self._named("transaction") else ()), *self._free]
        people = [one for one in free if _customer_points(one) and len(one.examples) > 1 and key.fixes(one)]
        if people:
            customer = max(people, key=lambda one: (key.share_with(one) > _AS_MANY, _customer_points(one)))
            reason = "Who made each transaction, so that one person's habit is not mistaken for a pattern."
            yield Suggestion("customer", customer.name, reason)
        times = [one for one in times_among(free) if key.share_with(one) > _AS_MANY and key.determines(one)]
        # Times in a format that is not known are suggested too, so that the user learns how to read them.
        times = times or [
            one
            for one in free
            if one.meaning.says("time") == 2 and one.is_coded and not one.is_time and key.determines(one)
        ]
        if times:
            time = max(times, key=lambda one: round(key.share_with(one), 2))
            yield Suggestion("time", time.argument, "When each transaction took place.")

    def _of_amounts(self) -> Iterator[Suggestion]:
        if not (items := self._products):
            return
        quantity, amounts = next(iter(self._of_lines("quantity")), None), self._amounts
        costs = [one for one in self._of_lines("charge") if one.meaning.words[-1] == "cost"]
        money = [*amounts, *self._of_lines("price"), *costs]
        totals = [one for one in money if quantity is None or _is_line_total(one, quantity, items[0])]
        if totals and (totals[0] not in costs or totals[0] is money[0]):
            yield Suggestion("value", totals[0].name, "What each line is worth.")
        elif money and quantity:
            yield Suggestion("value", f"{quoted(quantity.name)} * {quoted(money[0].name)}", "What each line is worth.")

    @property
    def _products(self) -> list[Column]:
        return [one for one in self._named("item") if not one.meaning.says("event")]

    @property
    def _amounts(self) -> list[Column]:
        return [one for one in self._of_lines("amount") if one.meaning.strength == 2 and not self._key.fixes(one)]

    def _of_rows(self) -> Iterator[Suggestion]:
        """One condition for all the rows that are to be left out."""
        found = [*self._of_lifecycle(), *self._of_returns(), *self._of_kinds()]
        if found:
            conditions = [f"({one.value})" if found[1:] and " OR " in one.value else one.value for one in found]
            yield Suggestion("where", " AND ".join(conditions), " ".join(one.reason for one in found))

    @cached_property
    def _sign(self) -> Column | None:
        """The column whose numbers are 0 or less on some lines, which are returns."""
        sign = next(iter([*self._of_lines("quantity"), *self._amounts]), None) if self._products else None
        return sign if sign and 0 < (sign.numbers <= 0).sum() < len(sign.values) / 2 else None

    def _counted(self, lines: int) -> str:
        among = f", among the first {len(self.columns[0].cells):,}" if self.is_sample else ""
        return f"{lines:,} line{'s' * (lines > 1)} that sold nothing{among}"

    def _of_returns(self) -> Iterator[Suggestion]:
        if (sign := self._sign) is not None:
            condition = _or_blank(f"{quoted(sign.name)} > 0", sign, sign.numbers)
            yield Suggestion("where", condition, f"Leave out returns: {self._counted(int((sign.numbers <= 0).sum()))}.")

    @cached_property
    def _kinds_left_out(self) -> dict[Column, pl.Series]:
        """The columns that tell sales from other lines or orders, each with its cells that mark the others."""
        found = {}
        for column in [] if self._is_log else self._free:
            cells = column.series if self._sign is None else column.series.filter(self._sign.numbers.fill_null(1) > 0)
            others = cells.filter(cells.is_in(self._values_of_no_sale(column)))
            # Most lines are sales, whatever a word may mean elsewhere.
            if 0 < len(others) < len(cells) / 2:
                found[column] = others
        return found

    def _values_of_no_sale(self, column: Column) -> list[str]:
        words = set(column.meaning.words)
        if len(column.examples) > _MOST_KINDS or "customer" in column.meaning.roles:
            return []
        if words and words - {"is"} <= VOIDED and column.is_flag:
            return [value for value in column.examples if value.lower() in (*YES, "1")]
        if words.isdisjoint(_KINDS):
            return []
        # A whole order of the type Delivery is a sale, and one line of that type among others is not.
        marks = NO_SALE if self._key.fixes(column) else NO_SALE | CHARGES
        return [value for value in column.examples if value.casefold().removeprefix("wc-") in marks]

    def _of_kinds(self) -> Iterator[Suggestion]:
        for column, others in self._kinds_left_out.items():
            listed = ", ".join(f"'{word}'" for word in others.unique().sort())
            condition = f"NOT {quoted(column.name)}" if column.is_flag else f"{quoted(column.name)} NOT IN ({listed})"
            reason = f"By {column.name!r}, leave out {self._counted(len(others))}."
            yield Suggestion("where", _or_blank(condition, column, column.series), reason)

    def _of_lines(self, role: Role) -> list[Column]:
        """The columns with this role that have a number on each line, the likeliest first."""
        named = [
            one for one in self._free if one.meaning.says(role) and one.kind == "number" and one.filled_share > 0.9
        ]
        return sorted(named, key=lambda one: (-one.meaning.strength, "net" not in one.meaning.words))

    def _of_lifecycle(self) -> Iterator[Suggestion]:
        for column in self._free if self._is_log else ():
            words = {value.casefold(): value for value in column.examples}
            if {"start", "complete"} <= words.keys() and 4 * column.values.count(words["complete"]) > len(column.cells):
                reason = "Each activity has a row for its start too, which would make it follow itself."
                yield Suggestion("where", f"{quoted(column.name)} = '{words['complete']}'", reason)


def _or_blank(condition: str, column: Column, values: pl.Series) -> str:
    return f"{condition} OR {quoted(column.name)} IS NULL" if values.has_nulls() else condition


def _is_line_total(money: Column, quantity: Column, item: Column) -> bool:
    """Whether a column grows with the quantity of an item, whatever its name. Without such lines, that decides."""
    lines = pl.DataFrame({"item": item.series, "money": money.numbers, "quantity": quantity.numbers})
    for_one = pl.col("money").filter(pl.col("quantity") == 1).median().over("item")
    growth = lines.select((pl.col("money") / for_one).filter(pl.col("quantity") >= 2).fill_nan(None).median()).item()
    return bool(money.meaning.says("amount")) if growth is None else bool(growth > 1.4)


def _customer_points(column: Column) -> float:
    """An id is best, and a name or an e-mail address will do."""
    meaning = column.meaning
    if meaning.says("customer") == 2 and not column.is_flag:
        return 2 + meaning.is_numbered
    are_addresses = all("@" in value or GUEST.fullmatch(value) for value in column.examples[:20])
    return float(bool({"email", "mail"} & {*meaning.words}) and are_addresses)


def _levels(groups: Sequence[Column]) -> list[str]:
    """Groups of which each lies within the next. Those that are named as groups are taken first."""
    chosen = list[Column]()
    for one in sorted(groups, key=lambda one: (-one.meaning.says("group"), len(one.distinct))):
        pairs = [sorted([one, other], key=lambda level: -len(level.distinct)) for other in chosen]
        if all(len(fine.distinct) > len(coarse.distinct) and fine.determines(coarse) for fine, coarse in pairs):
            chosen.append(one)
    return [one.name for one in sorted(chosen[:_DEEPEST_HIERARCHY], key=lambda level: -len(level.distinct))]


def _case_twins(item: Column, label: Column) -> list[str]:
    """Two items that differ only in case, if nearly all such items have the same label."""
    named = pl.DataFrame({"item": item.series, "label": label.series}).drop_nulls()
    commonest = named.group_by("item").agg(pl.col("label").str.to_lowercase().mode().min()).sort("item")
    by_case = commonest.group_by(pl.col("item").str.to_lowercase().alias("folded"), maintain_order=True)
    twins = by_case.agg("item", is_one=pl.n_unique("label") == 1).filter(pl.col("item").list.len() > 1)
    agreeing = twins.filter("is_one")["item"]
    return agreeing[0].to_list() if len(agreeing) > _MOST * twins.height else []
