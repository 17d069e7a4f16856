"""How `rank_by` steers the search for subgroups, which can only maximise size^a × difference.

The ranking is tried on three made-up subgroups: one, a larger one, and one that differs more. That shows how it
trades size for difference, whichever plugin it comes from.
"""

import math
from dataclasses import replace

import polars as pl

from basketry.control import Control
from basketry.errors import InputError
from basketry.plugin.engine.subgroups import TargetRows
from basketry.results.ranking import Refinement

# With a lower power of the size, the best subgroups would be single rows.
_LEAST_EXPONENT = 0.05
# For a ranking that ignores size. A diverse search by it would find the luckiest fragments of a subgroup. With this
# power it finds each one whole, and they are then ranked.
_SLICE_EXPONENT = 0.5
# The columns that rise with the mean, whatever the size.
_ESTIMATES = ("mean", "odds_ratio", "adjusted_odds_ratio", "adjusted_difference")
_LEVELS = [f"{name}{end}" for name in _ESTIMATES for end in ("", "_low", "_high")]


def steered(rows: TargetRows, refinement: Refinement, control: Control, *, diverse: bool) -> tuple[float, Refinement]:
    """The power a that best matches the ranking, and `refinement` with the end that is sought first.

    For the qualities of that family the match is exact.
    """
    usual = 1.0 if rows.is_binary else 0.5
    if refinement.rank_by is None:
        return usual, refinement
    try:
        ranked = replace(refinement, filters=(), top_k=None).applied(_probes(rows), None, control)
    except InputError:
        # It needs the data, or a column that only the result has.
        return usual, refinement
    name = refinement.rank_by if isinstance(refinement.rank_by, str) else refinement.rank_by.name
    plain, larger, further = ranked.sort("probe")[name].cast(pl.Float64).fill_null(math.nan)
    if not (plain * larger > 0 and plain * further > 0 and further != plain):
        return usual, refinement
    order = ranked["probe"].to_list()
    refinement = replace(refinement, is_reversed=rows.is_turned and order.index(0) < order.index(2))
    exponent = round(abs(math.log10(larger / plain) / math.log2(further / plain)), 9)
    if diverse and exponent < _LEAST_EXPONENT:
        return _SLICE_EXPONENT, refinement
    return min(max(exponent, _LEAST_EXPONENT), 1.0), refinement


def _probes(rows: TargetRows) -> pl.DataFrame:
    """The second has ten times the rows of the first, and the third twice its difference."""
    counts, means = pl.Series([1000, 10_000, 1000]), pl.Series([0.4, 0.4, 0.3] if rows.is_turned else [0.6, 0.6, 0.7])
    probes = pl.DataFrame({"conditions": [["x"]] * 3, "count": counts, **dict.fromkeys(_LEVELS, means)})
    direction = pl.lit("lower" if rows.is_turned else "higher")
    probes = probes.with_row_index("probe").with_columns(total=1_000_000, overall_mean=0.5, direction=direction)
    if rows.is_binary:
        return probes.with_columns(events=(counts * means).round().cast(pl.Int64), total_events=500_000)
    return probes
