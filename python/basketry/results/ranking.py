"""Which patterns of a result are kept, and in which order: `measures`, `min`, `max`, `rank_by` and `top_k`.

They are applied in that order, and mean the same for every kind of result. NaN and null pass no filter, and rank last.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.errors import InputError, did_you_mean, warn
from basketry.hints import Argument, Function
from basketry.plugin.measures import Measure
from basketry.plugin.ordering import best_first
from basketry.plugin.registry import registered
from basketry.results.filters import Bounds, Filter, filters_of, passing
from basketry.results.kinds import Kind, kind_of
from basketry.results.measuring import (
    MeasureLike,
    Measures,
    measure_for,
    measure_giving,
    measure_of,
    resolve_measures,
    with_measures,
)
from basketry.results.validation import check_tables


@dataclass(frozen=True)
class Refinement:
    """The five arguments, checked, for one kind of result.

    It `is_reversed` if the search was for the low end of what `rank_by` measures.
    """

    kind: Kind
    measures: list[Measure]
    filters: Sequence[Filter] = ()
    rank_by: str | Measure | None = None
    top_k: int | None = None
    is_reversed: bool = False

    @classmethod
    def of(
        cls,
        kind: Kind,
        measures: Measures = (),
        min: Bounds | None = None,
        max: Bounds | None = None,
        rank_by: MeasureLike | None = None,
        top_k: int | None = None,
    ) -> Self:
        """Check the arguments. Call this before any work, so that a mistake costs no search."""
        ranking = rank_by if isinstance(rank_by, str | None) else measure_of(rank_by, kind)
        wanted = resolve_measures(measures, kind)
        if isinstance(ranking, Measure):
            wanted = resolve_measures([*wanted, ranking], kind)
        return cls(kind, wanted, filters_of(min, max), ranking, top_k)

    @property
    def needs_all(self) -> bool:
        """Whether the patterns that are kept may be anywhere in the canonical order, and not only at its start."""
        return bool(self.filters) or self.rank_by is not None

    @property
    def compared(self) -> list[str]:
        """The columns that the ranking and the filters name."""
        return [*([self.rank_by] if isinstance(self.rank_by, str) else []), *(one.column for one in self.filters)]

    def applied(self, patterns: pl.DataFrame, source: Counter | None, control: Control) -> pl.DataFrame:
        """`patterns`, which were counted in `source` if that is given, with their measures, filtered and ranked."""
        if not self.needs_all:
            return self._first(_measured(patterns, self.measures, source, control))
        patterns = _measured(patterns, [*self.measures, *self._further(patterns)], source, control)
        # Filtering and sorting each make a copy.
        control.require(patterns.estimated_size())
        kept = passing(patterns, self.filters)
        if patterns.height and not kept.height:
            warn(f"None of the {patterns.height:,} {self.kind.name} passes the filters.")
        if self.rank_by is not None:
            control.check()
            name = self.rank_by if isinstance(self.rank_by, str) else self.rank_by.name
            higher = _is_higher_better(name, self.measures, self.kind) != self.is_reversed
            kept = best_first(kept, _numbers(kept, name), higher=higher)
        return self._first(kept)

    def _first(self, patterns: pl.DataFrame) -> pl.DataFrame:
        return patterns if self.top_k is None else patterns.head(min(self.top_k, patterns.height))

    def _further(self, patterns: pl.DataFrame) -> list[Measure]:
        """The further measures that the filters and the ranking need."""
        found: list[Measure] = []
        for name in (name for name in self.compared if name not in patterns.columns):
            measure = measure_giving(name, self.measures, self.kind) or _to_compute(patterns, name, self.kind)
            if measure not in (*self.measures, *found):
                found.append(measure)
        return found


def _measured(
    patterns: pl.DataFrame, measures: list[Measure], source: Counter | None, control: Control
) -> pl.DataFrame:
    """Like `with_measures`, for patterns that may have been stored or edited."""
    needy = [measure for measure in measures if measure.needs_data or measure.of == "itemsets"]
    if needy and source is None:
        raise InputError(
            "The measure {!r} needs the data. Add it when mining, with {}, or with {}.",
            needy[0].name,
            Argument("measures"),
            Function("score"),
        )
    if source is None and any(measure.of == "rules" for measure in measures):
        check_tables(patterns)
    return with_measures(patterns, measures, source, control)


def merit(patterns: pl.DataFrame, rank_by: MeasureLike, control: Control) -> tuple[pl.Series, bool]:
    """The value of each pattern, and whether higher is better. A measure is computed unless it is a column."""
    kind = kind_of(patterns)
    if isinstance(rank_by, str) and rank_by in patterns.columns:
        return _numbers(patterns, rank_by), _is_higher_better(rank_by, [], kind)
    measure = _to_compute(patterns, rank_by, kind)
    name = rank_by if isinstance(rank_by, str) else measure.name
    return _numbers(_measured(patterns, [measure], None, control), name), measure.direction == "higher"


def _numbers(patterns: pl.DataFrame, name: str) -> pl.Series:
    if name not in patterns.columns:
        parts = [column for column in patterns.columns if column.startswith(f"{name}_")]
        raise InputError(f"There is no column {name!r}.{did_you_mean(name, parts or patterns.columns)}")
    dtype = patterns.schema[name]
    if not dtype.is_numeric() and dtype != pl.Duration:
        raise InputError(f"The column {name!r} is {dtype}, and only numbers can be compared.")
    return patterns[name].to_physical() if dtype == pl.Duration else patterns[name]


def _to_compute(patterns: pl.DataFrame, wanted: MeasureLike, kind: Kind) -> Measure:
    try:
        return measure_for(wanted, kind)
    except InputError:
        if not isinstance(wanted, str):
            raise
    kinds = {kind.name, "rules"} if kind.table else {kind.name}
    names = [*patterns.columns, *(one.name for one in registered(Measure) if one.of in kinds)]
    raise InputError(f"These {kind.name} have no column or measure {wanted!r}.{did_you_mean(wanted, names)}")


def _is_higher_better(column: str, chosen: list[Measure], kind: Kind) -> bool:
    if kind.column(column).format == "p":
        return False
    measure = measure_giving(column, chosen, kind)
    return measure is None or measure.direction == "higher"
