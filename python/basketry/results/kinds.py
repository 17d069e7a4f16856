"""The contract of a kind of result, and the one place where a frame's kind is decided.

Results are plain frames, which users edit, store and write by hand. So a frame is not tagged with its kind: it has the
kind with the most specific key, whatever other columns it has.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.codes import code_column, coded_items
from basketry.data.frames import AnyFrame, as_frame
from basketry.errors import some_of
from basketry.plugin.completion import with_labels
from basketry.plugin.component import Component
from basketry.plugin.measures import Measure
from basketry.plugin.registry import find, registered
from basketry.plugin.schema import SIDES
from basketry.plugin.sections import Column, Section

if TYPE_CHECKING:
    from basketry.results.counting import Matched

Holds = Literal["item", "items", "path", "sequence", "conditions", "value", "mark", "figure"]
# How deep in lists the items of a column are.
DEPTHS: dict[Holds, int] = {"item": 0, "items": 1, "path": 1, "conditions": 1, "sequence": 2}
# The formats of the columns that no kind declares, such as a plugin's measures, by the last words of their names.
_BY_ENDING = {
    **dict.fromkeys(["p", "p_value"], Column(format="p")),
    **dict.fromkeys(["support", "leverage"], Column(decimals=4)),
    **dict.fromkeys(["lift", "ratio"], Column(decimals=2)),
    **dict.fromkeys(["item", "code", "transaction", "customer", "session"], Column(format="id")),
    "memory": Column(format="bytes"),
}


@dataclass(frozen=True, kw_only=True)
class Kind(Component):
    """A kind of result. Scoring, `covers`, `select`, saving, the terminal's table and the report all follow from it.

    Attributes:
        name: What its rows are called, in the plural. A step `gives` it, and a measure is `of` it, by this name.
        description: A sentence about it, which is also the default text of its section.
        key: The columns that a frame of this kind must have, and what each holds: an `"item"`, a list of `"items"`, a
            `"sequence"` of such lists, a `"path"` of items that may repeat or be empty, a list of `"conditions"`, any
            other `"value"` that identifies a row, a Boolean `"mark"` that is true, or a `"figure"` that is counted.
        settings: Optional columns that also say what a row means, such as `within`. They stay when it is recounted.
        columns: How its columns are shown, in the order of the report.
        unit: What is counted, in the plural.
        order: The columns that give its canonical order. A `-` before a name means descending.
        count: Takes the `Matched` patterns and a `Control`, and returns a frame of their figures in that data, with a
            row for each. A kind that has this is a kind of *pattern*, and `score` takes it.
        covers: Takes the same, and returns `pattern` and `transaction` as row numbers, in that order, with any further
            columns. `covers` then takes the kind.
        table: If a row has a 2×2 table, the columns with the counts of both sides, of X, of Y and of all. The rule
            measures that need only that table then apply.
        as_rules: If its rows can be put as rules X → Y, takes the `Matched` patterns and a `Control`, and returns those
            rules and the data to count them in. `stratify` and `simpson` then take the kind.
        is_ordered: Whether a row says that some items come before others.
        section: Takes a result and its data, or None, and returns its `Section` of the report. The table and the chart
            that it leaves out are made from `columns` and `plot`.
        plot: Takes a result and a `width` in pixels, and returns an Altair chart.
    """

    role: ClassVar[str] = "kind"
    key: Mapping[str, Holds]
    settings: Sequence[str] = ()
    columns: Mapping[str, Column] = field(default_factory=dict)
    unit: str = "transactions"
    order: Sequence[str] = ()
    count: "Callable[[Matched, Control], pl.DataFrame] | None" = None
    covers: "Callable[[Matched, Control], pl.DataFrame] | None" = None
    table: Sequence[str] = ()
    as_rules: "Callable[[Matched, Control], tuple[pl.DataFrame, Counter]] | None" = None
    is_ordered: bool = False
    section: Callable[[pl.DataFrame, Counter | None], Section] | None = None
    plot: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise self.breach("needs a name in the plural, such as 'pairs'")
        if not isinstance(self.key, Mapping) or not set(self.key.values()) <= set(get_args(Holds)):
            raise self.breach(f"needs a key that maps each column to one of {some_of(get_args(Holds), 9)}")
        if not self.key and self.name != "rows":
            raise self.breach("needs a column in its key")
        if not all(isinstance(column, Column) for column in self.columns.values()):
            raise self.breach("must describe each of its columns with a Column")
        if len(self.table) not in (0, 4):
            raise self.breach("must name four columns as its table: the counts of both sides, of X, of Y and of all")

    @property
    def item_columns(self) -> list[str]:
        """The columns of the key that hold items."""
        return [name for name, holds in self.key.items() if holds in DEPTHS]

    @property
    def is_pattern(self) -> bool:
        """Whether its rows can be counted in data."""
        return self.count is not None

    @property
    def has_sides(self) -> bool:
        """Whether each row is about an antecedent and a consequent."""
        return set(SIDES) <= self.key.keys()

    @property
    def has_conditions(self) -> bool:
        """Whether its rows describe those of a table by conditions."""
        return "conditions" in self.key.values()

    def column(self, name: str) -> Column:
        """Return how a column is shown, whether or not the kind declares it."""
        if name in self.columns:
            return self.columns[name]
        if name in map(code_column, self.item_columns):
            return Column(hidden=True)
        if self.key.get(name) == "item":
            return Column(format="id")
        return next((column for ending, column in _BY_ENDING.items() if f"_{name}".endswith(f"_{ending}")), Column())

    def identity(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the columns of `frame` that say what each row is, without those that were counted."""
        names = [name for name, holds in self.key.items() if holds != "figure"]
        names += [*self.settings, *map(code_column, self.item_columns)]
        return pl.DataFrame([frame[name] for name in dict.fromkeys(names) if name in frame.columns])

    def items(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return each distinct `item` of `frame`, ascending, and its `code` if the frame has codes."""
        names = self.item_columns
        codes = [frame.get_column(code_column(name), default=None) for name in names]
        return coded_items([frame[name] for name in names], codes)

    def sorted(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return `frame` in the canonical order."""
        if not self.order:
            return frame
        names, descending = [name.removeprefix("-") for name in self.order], [name[0] == "-" for name in self.order]
        return frame.sort(names, descending=descending, nulls_last=True, maintain_order=True)

    def result(self, found: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
        """Turn rows with item ids into a result: in the canonical order, with the labels and any codes of the items."""
        return with_labels(self.sorted(found), source, control, self.item_columns)


ROWS = Kind(name="rows", key={}, columns={"count": Column(importance=1)})
"""The kind of any frame that has no other."""


def get_kind(kind: str | Kind) -> Kind:
    """Return the registered kind of result with this name."""
    return find("kind", kind, Kind)


def kind_called(name: str) -> Kind | None:
    """The kind that a step `gives`, if that is the name of one."""
    for whole in (False, True) if name != ROWS.name else ():
        for kind in registered(Kind, whole=whole):
            if kind.name == name:
                return kind
    return None


def kind_of(frame: AnyFrame) -> Kind:
    """Return the kind of a result: the one with the most specific key, or else a plain kind called `rows`.

    >>> kind_of(pl.DataFrame({"antecedent": [["tea"]], "consequent": [["jam"]], "rank": [1]})).name
    'rules'
    """
    frame = frame if isinstance(frame, pl.DataFrame) else as_frame(frame)
    schema = frame.schema
    kind = _most_specific(frame, schema, registered(Kind, whole=False))
    # The installed plugins are imported only if a column might be part of the key of one of their kinds.
    others = schema.keys() - {*kind.key, *kind.columns, *kind.settings, *map(code_column, kind.item_columns)}
    if others and not others <= {measure.name for measure in registered(Measure, whole=False)}:
        return _most_specific(frame, schema, registered(Kind))
    return kind


def _most_specific(frame: pl.DataFrame, schema: pl.Schema, kinds: list[Kind]) -> Kind:
    def has_key(kind: Kind) -> bool:
        marks = [name for name, holds in kind.key.items() if holds == "mark"]
        return kind.key.keys() <= schema.keys() and all(_is_marked(frame[name]) for name in marks)

    def fit(kind: Kind) -> tuple[bool, int]:
        # A frame whose items are not lists still has its kind, so that the error can say what is wrong with them.
        lists = [name for name, holds in kind.key.items() if DEPTHS.get(holds)]
        return all(schema[name] in (pl.List, pl.Array) for name in lists), len(kind.key)

    return max(filter(has_key, kinds), key=fit, default=ROWS)


def _is_marked(column: pl.Series) -> bool:
    return column.dtype == pl.Boolean and (column.is_empty() or bool(column.any()))
