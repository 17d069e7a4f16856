"""Filters on any measure, and ranking: what a config and the command line add to the mining functions."""

from collections.abc import Mapping
from typing import TypedDict, Unpack

import polars as pl

from basketry.analysis.merit import merit
from basketry.control import Control, whole_number
from basketry.plugin.measures import Measure
from basketry.plugin.ordering import best_first
from basketry.results.filters import filters_of, passing


class Refinement(TypedDict, total=False):
    """Which of the patterns to keep, and in which order.

    Attributes:
        min: The minimum value of a measure or column, such as `lift=2`. The measure is added if needed.
        max: The maximum value of a measure or column, such as `fisher_p=0.001`.
        rank_by: The measure or column to sort by, best first.
        top_k: The maximum number of patterns to keep, after filtering and ranking.
    """

    min: Mapping[str, float]
    max: Mapping[str, float]
    rank_by: str | Measure
    top_k: int


def compared(**refinement: Unpack[Refinement]) -> list[str]:
    """The columns that a refinement looks at."""
    ranking = refinement.get("rank_by")
    names = [*([ranking] if isinstance(ranking, str) else []), *refinement.get("min", ()), *refinement.get("max", ())]
    return list(dict.fromkeys(names))


def refine(patterns: pl.DataFrame, control: Control, **refinement: Unpack[Refinement]) -> pl.DataFrame:
    """The patterns that pass, in order. NaN and null pass no filter, and rank last."""
    for name in compared(**refinement):
        values, _ = merit(patterns, name, control)
        patterns = patterns if name in patterns.columns else patterns.hstack([values])
    patterns = passing(patterns, filters_of(refinement.get("min"), refinement.get("max")))
    if "rank_by" in refinement:
        values, is_descending = merit(patterns, refinement["rank_by"], control)
        patterns = best_first(patterns, values, higher=is_descending)
    return patterns.head(whole_number("top_k", refinement["top_k"])) if "top_k" in refinement else patterns
