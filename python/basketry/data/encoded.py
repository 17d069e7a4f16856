"""The common form of every layout: rows of item ids, and their metadata."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.catalogue import Catalogue, Description
from basketry.data.clock import Clock, Span, are_days
from basketry.data.frames import take
from basketry.data.groups import group_labels
from basketry.data.labels import Item
from basketry.data.line_values import Amounts, as_lines, by_row
from basketry.data.text.interning import numbered
from basketry.data.text.spelling import respell
from basketry.data.text.typed import TypedColumns, Typing
from basketry.data.text.types import TextType
from basketry.errors import InputError
from basketry.hints import Argument

if TYPE_CHECKING:
    from basketry.reading.plan import ReadPlan

# Measured: what a line with a value takes while its item is renumbered.
_LINE_BYTES = 48
WRITTEN_TIME = "(time as written)"
"""While reading, the attribute that has the text of times with an offset."""


@dataclass(frozen=True)
class Naming:
    """How items get their labels: whether spellings are merged and trimmed, and what the catalogue calls them."""

    merge_case: bool | None = None
    catalogue: Catalogue = field(default_factory=Catalogue)
    trim: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Encoded:
    """The state of `Transactions`, and the steps that change its rows or its items."""

    _data: _core.Data
    _labels: pl.Series
    """The label of each id. Labels are in ascending order, and every one occurs in the data."""
    _ids: pl.Series | None = None
    """The id of each row, unless that is its position."""
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The attributes of the transactions, one row for each."""
    notes: tuple[str, ...] = ()
    """Everything that was guessed, merged or dropped while loading."""
    _absent: frozenset[Item] = frozenset()
    """Items that were in the data before it was filtered. Naming one is not an error."""
    _columns: pl.Series | None = None
    """For a table, the column that each item comes from."""
    _edges: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    _numbers: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The binned columns as they were before binning."""
    default_bins: frozenset[str] = frozenset()
    """The binned columns whose bins the user did not choose."""
    merges_case: bool = False
    """Whether items that differ only in letter case are one item."""
    customer: str | None = None
    """The name of the customer attribute, if there is one."""
    time: str | None = None
    """The name of the time attribute, if there is one."""
    sessions: pl.Series | None = None
    """The number of each row's session or window, if there is a `cut`; null for a row with no customer or no time."""
    cut: Mapping[str, str] | None = None
    """The argument that made the `sessions`, `session_gap` or `window`, with its value."""
    hierarchy: tuple[str, ...] = ()
    """The columns of `items` that hold their groups, from fine to coarse."""
    plan: "ReadPlan | None" = None
    """How the file (or the first of several) was read; None for data that came from memory."""
    _details: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The code and the groups of each id, if the items have those."""
    _groups: pl.DataFrame = field(default_factory=pl.DataFrame)
    """For each id and level, the label that its group has as an item."""
    _levels: tuple[str, ...] = ()
    """The levels whose groups are among the items."""
    _values: pl.Series | None = None
    """For each row, a list of the values of its items."""
    _typing: Typing = field(default_factory=Typing)
    """How the attributes that are text are read as numbers and dates."""
    _written_times: pl.Series | None = None
    """The times as they were written, if they had offsets. A condition sees their local time."""

    @property
    def native(self) -> _core.Data:
        """The rows of item ids, as the Rust module takes them."""
        return self._data

    @property
    def labels(self) -> pl.Series:
        """The label of each id, ascending."""
        return self._labels

    @property
    def absent(self) -> frozenset[Item]:
        """The items that were in the data before it was filtered."""
        return self._absent

    @property
    def groups(self) -> pl.DataFrame:
        """For each id and level, the label that its group has as an item."""
        return self._groups

    @property
    def mined_levels(self) -> tuple[str, ...]:
        """The levels whose groups are among the items."""
        return self._levels

    @property
    def unbinned(self) -> pl.DataFrame:
        """The binned columns as they were before binning."""
        return self._numbers

    @property
    def typing(self) -> Typing:
        """How the attributes that are text were typed."""
        return self._typing

    @property
    def ids(self) -> pl.Series | None:
        """The id of each row; None if that is its position."""
        return self._ids

    @property
    def line_values(self) -> pl.Series | None:
        """For each row, a list of the values of its items, if they have any."""
        return self._values

    @property
    def text_types(self) -> Mapping[str, TextType]:
        """The types that reading found for attributes that are text."""
        return self._typing.types

    def ids_of(self, rows: pl.Series) -> pl.Series:
        """The ids of the transactions at these positions."""
        return rows.cast(pl.Int64).alias("transaction") if self._ids is None else self._ids.gather(rows)

    def amounts(self, user: object) -> Amounts:
        """The values of the lines, for exact sums. Raise an error that names `user` if there are none."""
        return Amounts.of(self._data, self._value_lists(user))

    def flat_values(self, user: object) -> pl.Series:
        """The value of each item of each row, end to end. Raise an error that names `user` if there are none."""
        return self._value_lists(user).explode(empty_as_null=False)

    def _value_lists(self, user: object) -> pl.Series:
        if self._values is None:
            advice = "Name the column, or a formula such as Quantity * UnitPrice, with {} when reading."
            raise InputError("{} needs the value of each line. " + advice, user, Argument("value"))
        return self._values

    def typed_attributes(self, control: Control) -> TypedColumns:
        """The attributes as conditions see them: each column of text has the type that it got when it was read."""
        written = [] if self._written_times is None else [self._written_times.alias(str(self.time))]
        return TypedColumns(self.attributes.with_columns(written), self._typing, control, self._numbers)

    def clock(self, spans: Sequence[Span | None], control: Control) -> Clock:
        """The clock of the times, for measuring these spans. A day is a day of the calendar, and not 24 hours."""
        times = self.attributes[str(self.time)]
        if getattr(times.dtype, "time_zone", None) is None or not are_days(*spans):
            return Clock.of(times)
        local = self.typed_attributes(control).values(times.name, "time")
        return Clock.of(times).on_the_wall(local.dt.replace_time_zone(None))

    def with_typing(self, typing: Typing) -> Self:
        """A copy whose attributes have these types. The attribute `WRITTEN_TIME` is set aside."""
        written = self.attributes.get_column(WRITTEN_TIME, default=None)
        attributes = pl.DataFrame([column for column in self.attributes if column.name != WRITTEN_TIME])
        types = {**self._typing.types, **typing.types}
        return replace(self, attributes=attributes, _typing=replace(typing, types=types), _written_times=written)

    def with_ids(self, ids: pl.Series | None) -> Self:
        """A copy whose transactions have these ids."""
        return replace(self, _ids=ids)

    def with_values(self, values: pl.Series | None) -> Self:
        """A copy whose rows have these lists of values."""
        return replace(self, _values=values)

    def with_table(self, columns: pl.Series, edges: Mapping[str, tuple[float, ...]], unbinned: pl.DataFrame) -> Self:
        """A copy whose items come from these columns, some of which were binned."""
        return replace(self, _columns=columns, _edges=edges, _numbers=unbinned)

    def with_labels(self, labels: pl.Series, control: Control, *, are_sorted: bool = False) -> Self:
        """Replace the items, which are indices into `labels`, with those labels. The others are `absent`."""
        if are_sorted and len(labels) == len(self._labels):
            return replace(self, _labels=labels)
        labelled = self.relabelled(labels.gather(self._labels), control)
        return replace(labelled, _absent=frozenset(labels).difference(labelled._labels))

    def noting(self, *notes: str) -> Self:
        """A copy with these notes added."""
        return replace(self, notes=(*self.notes, *notes))

    def keeping_rows(self, rows: pl.Series, control: Control) -> Self:
        """The transactions at these UInt32 positions, with their ids and attributes."""
        return self.at_rows(rows, control).compacted(control)

    def at_rows(self, rows: pl.Series, control: Control) -> Self:
        """Like `keeping_rows`, but every item keeps its id, even if it no longer occurs."""
        return replace(
            self,
            _data=self._data.select(rows, control),
            _ids=self.ids_of(rows),
            attributes=take(self.attributes, rows),
            _numbers=take(self._numbers, rows),
            _values=None if self._values is None else self._values.gather(rows),
            sessions=None if self.sessions is None else self.sessions.gather(rows),
            _written_times=None if self._written_times is None else self._written_times.gather(rows),
        )

    def _keeping_items(self, is_kept: pl.Series, control: Control) -> Self:
        """The same transactions with only some of the items, whose ids are renumbered."""
        return replace(
            self._renumbered(renumbered(is_kept), self._labels.filter(is_kept), control),
            _details=take(self._details, is_kept.arg_true()),
            _groups=take(self._groups, is_kept.arg_true()),
            _absent=self._absent.union(self._labels.filter(~is_kept), self._codes_of(~is_kept)),
            _columns=None if self._columns is None else self._columns.filter(is_kept),
        )

    def _codes_of(self, is_chosen: pl.Series) -> list[Item]:
        """The codes of some items, as they are and as text."""
        codes = self._details["code"].filter(is_chosen).drop_nulls().to_list() if "code" in self._details else []
        return [*codes, *map(str, codes)]

    def compacted(self, control: Control) -> Self:
        """Drop the ids of items that occur in no transaction."""
        counts = self._data.item_counts()
        return self._keeping_items(counts > 0, control) if counts.min() == 0 else self

    def named(self, naming: Naming, tallies: Sequence[pl.DataFrame], control: Control) -> Self:
        """Give the items their final labels. `tallies` are the catalogue's tallies of the lines."""
        respelt, catalogue = self._respelt(naming, control), naming.catalogue
        if not catalogue.fields:
            return respelt
        description = catalogue.describe(respelt._labels, tallies, merge_case=bool(naming.merge_case))
        return respelt._described(description, catalogue.hierarchy, control)

    def _respelt(self, naming: Naming, control: Control) -> Self:
        """Tidy and sort the labels. Ids whose labels become equal are merged."""
        if self._labels.dtype != pl.String:
            return self.compacted(control)
        spelt, notes = respell(self._labels, self._data.item_counts(), naming.merge_case, trim=naming.trim)
        respelt = self.noting(*notes) if notes else self
        if naming.merge_case:
            respelt = replace(respelt, merges_case=True)
        if spelt is not self._labels:
            respelt = respelt.relabelled(spelt, control)
        return respelt.compacted(control)

    def relabelled(self, labels: pl.Series, control: Control) -> Self:
        """Give each id a new label. Labels may be in any order and may repeat; a null removes the item."""
        new_ids, distinct = ranked(labels, control)
        return self._renumbered(new_ids, distinct, control)

    def _renumbered(self, new_ids: pl.Series, labels: pl.Series, control: Control) -> Self:
        """Replace each id by its entry in `new_ids`, or remove it if that is null. Merged values are summed."""
        data, values = self._data.relabel(new_ids, len(labels), control), self._values
        if values is not None:
            control.require(_LINE_BYTES * int(self._data.sizes().cast(pl.Int64).sum()))
            lines = as_lines(self._data, values, 0, len(self._data))
            values = by_row(lines["row"], new_ids.gather(lines["item"]), lines["value"], data, control)
        return replace(self, _data=data, _labels=labels, _values=values)

    def _described(self, description: Description, hierarchy: Sequence[str], control: Control) -> Self:
        """Apply the labels and details from a catalogue."""
        new_ids, labels = ranked(description.labels, control)
        # Without names the items keep their order, and renumbering the lines would only copy them.
        is_same = labels.equals(self._labels, check_dtypes=True) and labels.equals(description.labels)
        described = (self if is_same else self._renumbered(new_ids, labels, control)).noting(*description.notes)
        return described._with_details(take(description.details, new_ids.arg_sort()), hierarchy)

    def _with_details(self, details: pl.DataFrame, hierarchy: Sequence[str]) -> Self:
        return replace(self, _details=details, _groups=group_labels(details, hierarchy), hierarchy=tuple(hierarchy))


def renumbered(is_kept: pl.Series) -> pl.Series:
    """By old id, the new id of each item that is kept, and a null for the others."""
    return (is_kept.cum_sum() - 1).cast(pl.UInt32).set(~is_kept, None)


def ranked(values: pl.Series, control: Control) -> tuple[pl.Series, pl.Series]:
    """Return the dense rank of each value (null for a null), and the distinct values in ascending order."""
    codes, distinct = numbered(values, control)
    data, labels = _core.Data.from_baskets(_core.nest(distinct, [1] * len(distinct)), None, control)
    places = data.slice(0, len(data))[0].explode(empty_as_null=False)
    return places.gather(codes), labels
