"""Count patterns in a dataset. Patterns from other data are first mapped to its ids, as `Matched`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any, Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, as_source, in_memory, require_in_memory
from basketry.data.bins import check_same_bins
from basketry.data.codes import as_labelled_in, code_column, codes_of, flattened, nested_like
from basketry.data.conditions import covered_rows, table_for, with_ranges
from basketry.data.features import Descriptions, Features
from basketry.data.frames import is_frame, take
from basketry.data.groups import as_grouped_in
from basketry.data.ids import to_ids
from basketry.data.labels import inner_dtype
from basketry.data.levels import with_levels_of
from basketry.data.sources import is_table
from basketry.errors import InputError
from basketry.hints import Function
from basketry.plugin.rule_counts import rule_counts, rule_requests
from basketry.results.kinds import Kind, kind_of
from basketry.results.spellings import check_same_codes, in_case_of_data


@dataclass(frozen=True)
class Matched:
    """Patterns, matched to the items of the data in which they are to be counted.

    Attributes:
        kind: The kind of the patterns.
        source: The data.
        labels: The columns that say what each pattern is, as they were given.
        items: The same, with each item as the data spells it.
        ids: The same, with ids instead of items. Each list is ascending, and leaves out the items that the data lacks.
            A lone item that it lacks is a null. Conditions are not items, and stay as they are.
        found: For each column of ids, whether the data has all the items of each row.
        rows: The position of each pattern in its original frame.
    """

    kind: Kind
    source: Counter
    labels: pl.DataFrame
    items: pl.DataFrame
    ids: pl.DataFrame
    found: pl.DataFrame
    rows: pl.Series

    @property
    def is_known(self) -> pl.Series:
        """Whether the data has every item of each pattern."""
        return self._has(self.found.columns)

    def setting(self, name: str) -> Any:
        """Return the value that all the patterns have in one of the kind's `settings`; None if there is none."""
        values = self.labels.get_column(name, default=pl.Series()).unique()
        if len(values) > 1:
            raise InputError(f"These {self.kind.name} differ in {name!r}. Take those with each value on their own.")
        return values.first()

    def count_together(self, groups: Sequence[Sequence[str]], control: Control) -> list[pl.Series]:
        """For each group of columns, count the transactions that have all of a pattern's items in them. One pass."""
        requests, height = [self._together(names, control) for names in groups], self.rows.len()
        counts = self.source.count_ids(pl.concat(requests), control).cast(pl.Int64)
        return [counts.slice(place * height, height) * self._has(names) for place, names in enumerate(groups)]

    def rows_with(self, names: Sequence[str], control: Control) -> pl.DataFrame:
        """List each `pattern` and `transaction`, by row number, where that has all its items in these columns."""
        tx, is_known = require_in_memory(self.source, Function("covers")), self._has(names)
        return covered_rows(Features.of(tx, []), Descriptions.of_ids(self._together(names, control)), is_known, control)

    def take(self, rows: pl.Series) -> Self:
        """Return some of the patterns."""
        labels, items, ids, found = (take(frame, rows) for frame in (self.labels, self.items, self.ids, self.found))
        return replace(self, labels=labels, items=items, ids=ids, found=found, rows=self.rows.gather(rows))

    def counted(self, control: Control) -> pl.DataFrame:
        """Return the patterns with the figures that their kind counts."""
        kind = self.kind
        if kind.count is None:
            raise InputError(f"These are {kind.name}, which cannot be counted in other data.")
        with kind.blamed():
            figures = kind.count(self, control)
        if not isinstance(figures, pl.DataFrame) or figures.height != len(self.rows):
            raise kind.breach("must count a Polars DataFrame with a row for each pattern")
        # As in a result that was mined: the items come first, and the settings and the codes last.
        first = [column for column in self.labels if column.name in kind.key and kind.key[column.name] != "mark"]
        columns = {column.name: column for column in (*first, *figures)}
        return pl.DataFrame(columns | {column.name: column for column in self.labels if column.name not in columns})

    def requests(self, control: Control) -> pl.Series:
        """The id lists that rules need counted: both sides of each, then each antecedent, then each consequent."""
        return rule_requests(self.ids, control)

    def rule_counts(
        self, both: pl.Series, x: pl.Series, y: pl.Series, total: pl.Series | int, rules: pl.Series | None = None
    ) -> pl.DataFrame:
        """The counts of all rules, or of the rules at positions `rules`, from the counts of their `requests`."""
        flags = self.found.hstack([column for column in self.ids if column.name == "negated"])
        flags = flags if rules is None else take(flags, rules)
        has_x, has_y = flags["antecedent"], flags["consequent"]
        return rule_counts(
            both * (has_x & has_y), x * has_x, y * has_y, total, flags.get_column("negated", default=None)
        )

    def _has(self, names: Sequence[str]) -> pl.Series:
        return reduce(and_, (self.found[name] for name in names), pl.Series([True]).new_from_index(0, len(self.rows)))

    def _together(self, names: Sequence[str], control: Control) -> pl.Series:
        lists = [_as_lists(self.ids[name]) for name in names]
        return lists[0] if len(lists) == 1 else _core.unite(lists, control)


def _as_lists(ids: pl.Series) -> pl.Series:
    return ids if ids.dtype == pl.List else _core.nest(ids.drop_nulls(), ids.is_not_null().cast(pl.Int64).to_list())


def with_groups_of(patterns: pl.DataFrame, source: Counter, control: Control) -> Counter:
    """`source`, with further items for what the patterns name: the groups of its hierarchy, or ranges of a table."""
    tx, kind = in_memory(source), kind_of(patterns)
    if tx is None or not (tx.hierarchy or is_table(tx)) or not kind.item_columns:
        return source
    named = kind.items(patterns)["item"]
    if tx.hierarchy:
        return with_levels_of(tx, named, control)
    return tx if kind.has_conditions else with_ranges(tx, named, control)


def match_patterns(patterns: pl.DataFrame, source: Counter, control: Control) -> Matched:
    """Look up patterns whose item columns are valid. Items of a column that was binned differently are an error."""
    kind = kind_of(patterns)
    labels = kind.identity(patterns)
    control.require_for(patterns)
    items = {column.name: column for column in labels if column.name not in map(code_column, kind.item_columns)}
    names = [name for name in kind.item_columns if kind.key[name] != "conditions"]
    looked_up = _as_they_are(labels, names, source, control) if names == kind.item_columns else None
    if looked_up is None:
        source = with_groups_of(patterns, source, control)
        spelt = in_case_of_data(labels, kind, source)
        for name in kind.item_columns:
            items[name] = as_labelled_in(source.items, spelt[name], spelt.get_column(code_column(name), default=None))
        items |= _regrouped(kind, items, source)
        looked_up = {name: _looked_up(items[name], source.items["item"], control) for name in names}
        has_codes = all(code_column(name) in spelt.columns for name in names)
        if has_codes and not all(is_known.all() for _, is_known in looked_up.values()):
            check_same_codes(kind.items(spelt), source.items)
    for name, (_, is_known) in looked_up.items():
        if not is_known.all():
            check_same_bins(flattened(items[name].filter(~is_known)), source)
    ids = pl.DataFrame(items | {name: ids for name, (ids, _) in looked_up.items()})
    found = pl.DataFrame({name: is_known for name, (_, is_known) in looked_up.items()})
    rows = pl.int_range(labels.height, dtype=pl.UInt32, eager=True)
    return Matched(kind, source, labels, pl.DataFrame(items), ids, found, rows)


def _regrouped(kind: Kind, items: dict[str, pl.Series], source: Counter) -> dict[str, pl.Series]:
    """The item columns whose groups `source` spells otherwise."""
    tx, columns = in_memory(source), dict[str, pl.Series]()
    if tx is None or len(tx.hierarchy) < 2 or tx.labels.dtype != pl.String:
        return columns
    for name in kind.item_columns:
        labels = flattened(items[name])
        if labels.dtype == pl.String and (spelt := as_grouped_in(source.items, tx.hierarchy, labels.unique())):
            columns[name] = nested_like(labels.replace(spelt), items[name])
    return columns


def _as_they_are(
    patterns: pl.DataFrame, names: list[str], source: Counter, control: Control
) -> dict[str, tuple[pl.Series, pl.Series]] | None:
    """The ids of patterns all of whose items the data has, with the same labels and codes; otherwise None.

    That is the usual case, and needs no list of their distinct items.
    """
    items, looked_up = source.items, {}
    codes = codes_of(items)
    for name in names:
        if patterns.schema[name] != pl.List(items.schema["item"]):
            return None
        ids, is_known = looked_up[name] = _core.find_ids(patterns[name], items["item"], control)
        if not is_known.all():
            return None
        given = patterns.get_column(code_column(name), default=None)
        if given is not None and (codes is None or not codes.gather(flattened(ids)).equals(flattened(given))):
            return None
    return looked_up


def _looked_up(items: pl.Series, labels: pl.Series, control: Control) -> tuple[pl.Series, pl.Series]:
    """`to_ids` for lone items, lists of them, or sequences."""
    if items.dtype != pl.List:
        ids, is_known = to_ids(_core.nest(items, [1] * len(items)), labels, control)
        return ids.list.first(), is_known
    if inner_dtype(items) != pl.List:
        return to_ids(items, labels, control)
    sizes = items.list.len().to_list()
    ids, is_known = to_ids(items.explode(empty_as_null=False), labels, control)
    return _core.nest(ids, sizes), _core.nest(is_known, sizes).list.all()


def as_rules(patterns: pl.DataFrame, data: Any, control: Control) -> tuple[pl.DataFrame, Counter]:
    """Valid patterns as rules, if their kind has `as_rules`, and the data to count those in."""
    kind, source = kind_of(patterns), data_for(patterns, data, control)
    if kind.as_rules is None:
        return patterns, source
    with kind.blamed():
        return kind.as_rules(match_patterns(patterns, source, control), control)


def in_order(parts: list[tuple[pl.Series, pl.DataFrame]]) -> pl.DataFrame:
    """Merge parts into one frame, ordered by the `Matched.rows` given with each. Ties keep their order."""
    if len(parts) == 1:
        return parts[0][1]
    rows = pl.concat([rows for rows, _ in parts]).alias("row").to_frame()
    order = rows.select(pl.arg_sort_by("row", maintain_order=True)).to_series()
    return take(pl.concat([frame for _, frame in parts], how="diagonal_relaxed"), order)


def data_for(patterns: pl.DataFrame, data: Any, control: Control, *, tables: bool = False) -> Counter:
    """The data that valid patterns are applied to. For conditions, or with `tables`, a frame is taken as a table."""
    kind = kind_of(patterns)
    if (tables or kind.has_conditions) and (is_frame(data) or isinstance(data, Mapping)):
        return table_for(data, kind.items(patterns)["item"], control)
    return as_source(data, control)
