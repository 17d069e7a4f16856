"""What every search goes through: threshold, search, advise, complete and refine.

A public function checks its arguments, selects its data and builds a query. The rest is here, so that a limit, an empty
result, `min`, `max`, `rank_by`, `top_k` and `measures` mean the same for all of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.labels import Items
from basketry.errors import LimitError, warn
from basketry.mining.constraints import Selection
from basketry.mining.thresholds import needs_threshold, resolve_threshold
from basketry.plugin.component import singular
from basketry.results.ranking import Refinement


@dataclass(frozen=True)
class Cutoff:
    """Where a search stops.

    Attributes:
        min_count: The least count. If no pattern can have all the required items, it is one that nothing reaches.
        contains: The ids of the required items.
        top_k: How many patterns to ask for, unless all are needed for the filters or the ranking.
        is_possible: Whether every required item occurs.
    """

    min_count: int
    contains: tuple[int, ...]
    top_k: int | None
    is_possible: bool

    @classmethod
    def of(
        cls,
        selection: Selection,
        contains: Items,
        refinement: Refinement,
        min_support: float | None,
        min_count: int | None,
        *,
        among: tuple[int, str] | None = None,
        has_top_k: bool = True,
    ) -> Self:
        """From a function's arguments.

        `among` is the number and the name of what is counted, if not the transactions. A search that `has_top_k` can
        find the first patterns with no threshold.
        """
        total, unit = among or (selection.source.total, "transactions")
        required = selection.required(contains)
        if min_support is None and min_count is None and has_top_k and refinement.top_k is not None:
            if refinement.needs_all:
                raise needs_threshold(refinement.kind.name)
            min_count = 1
        least = resolve_threshold(min_support, min_count, total, of=unit)
        top_k = None if refinement.needs_all else refinement.top_k
        return cls(total + 1 if required is None else least, required or (), top_k, required is not None)


@dataclass(frozen=True)
class Search:
    """One search, and what it has to say if it fails.

    Attributes:
        source: The data, for the measures that count in it.
        run: Finds the patterns, with their labels and their standard columns, best first.
        advise: Adds to the error of an exceeded limit the causes, and settings that would fit.
        why_none: A sentence on why nothing was found.
        verb: What the search does to a pattern, for that warning.
    """

    source: Counter
    run: Callable[[], pl.DataFrame]
    advise: Callable[[LimitError], LimitError]
    why_none: Callable[[], str]
    verb: str = "found"


def drive(search: Search, refinement: Refinement, control: Control, cutoff: Cutoff | None = None) -> pl.DataFrame:
    """The result of a search, with advice if there are too many patterns or none."""
    try:
        found = search.run()
    except LimitError as error:
        raise search.advise(error) from None
    if found.is_empty():
        kind = refinement.kind
        is_possible = cutoff is None or cutoff.is_possible
        reason = search.why_none() if is_possible else f"No {singular(kind.unit)} has all of `contains`."
        warn("No {} was {}. {}", singular(kind.name), search.verb, reason)
    if refinement.measures or refinement.needs_all:
        control.hold(found.estimated_size())
    return refinement.applied(found, search.source, control)
