"""Discover statistically significant rules, with no thresholds to guess."""

import builtins
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, flag, limited, whole_number
from basketry.data import Baskets, Counter, Transactions, as_source, require_in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.holdout import Holdout
from basketry.data.labels import Items
from basketry.data.partitioned import Partitioned
from basketry.errors import InputError, LimitError
from basketry.hints import Argument, Arguments, Function, Message, Name
from basketry.mining import driver
from basketry.mining.constraints import Selection, without_blank_rows
from basketry.mining.discovery.hypotheses import Hypotheses, Negative
from basketry.mining.discovery.known import Known, resolve_known, to_leave_out, unexpected
from basketry.mining.discovery.ranking import Ranking
from basketry.mining.discovery.search import Search, first_of_each
from basketry.mining.thresholds import resolve_threshold
from basketry.plugin.measures import Measure
from basketry.plugin.registry import get_measure
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.expectation import ADJUSTED_MEASURES
from basketry.results.filters import Bounds, filters_of
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures, check_values, measure_giving, resolve_measures
from basketry.results.ranking import Refinement
from basketry.results.stratified import has_customers

# The memory needed to list the hypotheses and set up the search, regardless of the result.
_BYTES_PER_ITEM = 110
_FAR_MORE_VISITS = 10
_OWN_COLUMNS = {"seen_together", "expected_together", "customers", "p_value", "adjusted_p_value", "unexpected"}


@limited
def discover_rules(
    tx: Counter | Baskets,
    *,
    top_k: int | None = 100,
    per_item: int | None = None,
    rank_by: MeasureLike = "adjusted_leverage",
    alpha: float = 0.05,
    adjust_size: bool = True,
    adjust_for: str | Sequence[str] = (),
    adjust_time: bool | None = None,
    distinct: bool = True,
    max_antecedent_size: int = 4,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    contains: Items = (),
    exclude: Items = (),
    across: str | None = None,
    same: str | None = None,
    levels: str | Sequence[str] = (),
    negative: Negative = False,
    min_count: int = 1,
    min_confidence: float = 0.0,
    min: Bounds | None = None,
    max: Bounds | None = None,
    known: Known | None = None,
    holdout: float | None = None,
    seed: int = 0,
    measures: Measures = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the best rules X → y that hold among like transactions, beyond chance, however rare they are.

    A rule is accepted only if every item of X contributes: an exact test must reject each generalisation of the rule,
    both overall and among baskets of similar size from the same period, at a level corrected for all the rules that
    could have been found. The probability of accepting even one false rule is then at most `alpha`. If the data has
    customers, repeat purchases by the same customer count for less.

    The result has the columns of `mine_rules`; `expected_count`, `adjusted_lift` and `adjusted_leverage`; the
    ranking measure; `customers` if the data has them; `p_value` and `adjusted_p_value`; `unexpected` if `known`
    is given; and the other measures, with `excess_value` if the data has values. Strata other than the default ones
    are recorded in `adjust_size`, `adjust_time` and `adjust_for`. The best rule comes first. On a table, each rule is
    tested and counted on the rows where its consequent's column is not null.

    Args:
        top_k: The maximum number of rules to return, or None for all accepted rules.
        per_item: Return, item by item, this many of the best rules that have that item alone as X. `top_k` and
            `distinct` then do not apply.
        rank_by: The measure or column to rank rules by. A `monotone` measure also prunes the search.
        adjust_size: Whether a rule must hold among baskets of similar size. Does not apply to tables.
        adjust_for: Attributes to control for, such as the store: a rule must hold within their values. Numbers are
            cut finely. On a table, these columns are not mined, and rows with a null in one are left out.
        distinct: Whether to return only the best rule for each set of items, which removes mirror images.
        max_antecedent_size: The maximum number of items in X. Choose it before looking at results.
        consequent: The items allowed as y. The name of a table column stands for all its items.
        levels: Levels of the `hierarchy` whose groups are also mined as items, written as `category=FRUIT`. A rule must
            then beat every version of itself in which an item is replaced by its group.
        negative: Whether to also look for rules X → not y. With `only`, no other rules are returned, and
            `seen_together` and `expected_together` say how often X and y occur together.
        known: Rules to leave out, along with any equivalent rules: a frame, or (antecedent, consequent) pairs.
        holdout: The share of transactions, or of customers, to hold out. Rules are then searched for in the rest,
            tested on the holdout with Holm's correction, and reported with the holdout's counts. This finds more rules
            when there are many items. A `scan` always has a holdout: by default all but a sample that fits in memory,
            and at least half.

    >>> baskets = [["vodka", "caviar"]] * 20 + [["bread", "milk"], ["bread"], ["milk"], []] * 245
    >>> discover_rules(baskets)["antecedent", "consequent", "lift"].rows()
    [(['caviar'], ['vodka'], 50.0)]
    """
    if per_item is not None:
        per_item, top_k, distinct = whole_number("per_item", per_item), None, False
    # A column that is no measure cannot guide the search, so every accepted rule is found, and then they are sorted.
    later = Refinement(get_kind("rules"), [])
    if isinstance(rank_by, str) and rank_by in (*TABLE_COLUMNS, *_OWN_COLUMNS):
        later, rank_by, top_k = replace(later, rank_by=rank_by, top_k=top_k), "adjusted_leverage", None
    ranking, wanted, filters = get_measure(rank_by), resolve_measures(measures, "rules"), filters_of(min, max)
    filtered = (measure_giving(one.column, [ranking, *wanted], "rules") for one in filters)
    wanted = resolve_measures([*ADJUSTED_MEASURES, ranking, *wanted, *filter(None, filtered)], "rules")
    if taken := [measure.name for measure in wanted if measure.name in _OWN_COLUMNS]:
        raise InputError(f"There would be two columns called {taken[0]!r}. Give the measure another name.")
    with Control(**limits) as control:
        whole = _searchable(tx, control)
        control.require(_BYTES_PER_ITEM * whole.items.height)
        adjustment_of = partial(
            Adjustment.named, control=control, adjust_size=adjust_size, adjust_for=adjust_for, adjust_time=adjust_time
        )
        # The strata of data in parts are known only after a pass, which waits until all the arguments are checked.
        adjustment = Adjustment() if isinstance(whole, Partitioned) else adjustment_of(whole)
        adjusted = [grouping.column for grouping in adjustment.attributes]
        known_strata = without_blank_rows(whole, adjusted, control)
        selection = Selection(
            known_strata, exclude, control, consequent=consequent, adjusted=adjusted, by_column=True, levels=levels
        )
        source, required = _searchable(selection.source, control), selection.required(contains)
        taxonomy = selection.taxonomy(across, same)
        left, right = selection.side_ids(antecedent, taxonomy)
        wanted = _with_values(wanted, source)
        old = None if known is None else resolve_known(known, selection, control)
        least_counts = [math.ceil(one.least) for one in filters if one.column == "count" and math.isfinite(one.least)]
        search = Search(
            source=source,
            holdout=None,
            adjustment=adjustment,
            # If a required item does not occur, no rule can contain it.
            hypotheses=Hypotheses(
                left.clear() if required is None else left,
                right,
                max_antecedent_size,
                _sign(negative),
                taxonomy,
                pairs_only=per_item is not None,
            ),
            ranking=Ranking(ranking, filters, wanted, source.total, control, has_customers=has_customers(source)),
            alpha=alpha,
            distinct=flag("distinct", distinct),
            per_item=per_item if later.rank_by is None else None,
            min_count=builtins.max([resolve_threshold(None, min_count, source.total), *least_counts]),
            min_confidence=min_confidence,
            contains=required or (),
            known=to_leave_out(old, distinct=bool(distinct)),
            taxonomy=taxonomy,
            control=control,
        )
        search.ranking.check()
        if isinstance(source, Partitioned):
            with_values = search.ranking.needs_values
            sides = Holdout.of(
                source, holdout, seed, control, adjust_for=adjust_for, adjust_time=adjust_time, with_values=with_values
            )
            search, holdout = replace(search, holdout=sides, adjustment=adjustment_of(sides.outline)), sides.split.share
        rules = first_of_each(_Request(search, top_k, holdout, seed, wanted, old).answer(later), per_item)
        return search.adjustment.recorded_in(rules)


def _searchable(tx: Counter | Baskets, control: Control) -> Transactions | Partitioned:
    source = as_source(tx, control)
    return source if isinstance(source, Partitioned) else require_in_memory(source, Function("discover_rules"))


def _with_values(measures: list[Measure], source: Transactions | Partitioned) -> list[Measure]:
    """The measures, plus `excess_value` if the data has values."""
    has_values = "value" in source.carries
    # The test adds up each rule's value, wherever the data is. Other measures of value read the data themselves.
    check_values((one for one in measures if not (has_values and one.of_counts)), source)
    is_named = any(measure.name == "excess_value" for measure in measures)
    return measures if is_named or not has_values else [*measures, get_measure("excess_value")]


def _about_customers(ids: pl.Series) -> str:
    """One id for all the guests would make them one piece of evidence."""
    counts = ids.drop_nulls().alias("id").value_counts(sort=True)
    text = f", as {ids.name!r} has {counts.height:,} customers"
    if counts.height < 2 or counts["count"][0] < _FAR_MORE_VISITS * counts["count"][1]:
        return text
    commonest, count = counts.row(0)
    return f"{text}, of whom {commonest!r} has {count:,} transactions (if that id stands for guests, make it null)"


def _sign(negative: object) -> Negative:
    if isinstance(negative, str) and negative == "only":
        return "only"
    with suppress(InputError):
        return flag("negative", negative)
    raise InputError(f"negative must be True, False or 'only'; got {negative!r}.")


@dataclass(frozen=True)
class _Request:
    """A search, and the options that turn its rules into a result."""

    search: Search
    top_k: int | None
    holdout: float | None
    seed: int
    measures: list[Measure]
    known: pl.DataFrame | None

    def answer(self, later: Refinement) -> pl.DataFrame:
        """The result, with advice if there are too many rules or none. `later` is what the search cannot apply."""
        template = "{}.{} {} lists the frequent rules without testing them."
        search = driver.Search(
            self.search.source,
            self._rules,
            advise=lambda error: LimitError("{} {}", error, self._remedies()),
            why_none=lambda: Message(template, self._why_none(), self._unadjusted(), Function("mine_rules")),
            verb="discovered",
        )
        return driver.drive(search, later, self.search.control)

    def _rules(self) -> pl.DataFrame:
        search = self.search
        if self.holdout is None:
            return self._result(search.accepted(self.top_k), search)
        return self._result(*search.confirmed(self.top_k, self.holdout, self.seed))

    def _result(self, found: pl.DataFrame, search: Search) -> pl.DataFrame:
        rules, own = search.measured(found, self.measures), search.evidence(found)
        if self.known is not None:
            own.append(unexpected(found, self.known, search.source))
        # The evidence columns go after the ranking measure and before the extra measures.
        place = builtins.max(map(rules.get_column_index, [*ADJUSTED_MEASURES, search.ranking.measure.name])) + 1
        return pl.DataFrame([*rules.get_columns()[:place], *own, *rules.get_columns()[place:]])

    def _remedies(self) -> str:
        if self.search.hypotheses.pairs_only:
            return Message("Raise {}, or name the {} of interest.", Name("min_count"), Argument("antecedent"))
        if self.search.ranking.falls_with is None:
            first = Message(
                "Rank by a monotone measure, which prunes the search, and add this one with {}", Argument("measures")
            )
        else:
            first = Message("Set {}", Name("top_k")) if self.top_k is None else Message("Lower {}", Name("top_k"))
        return Message(
            "{}; or raise {}, lower {}, or name the {} of interest.",
            first,
            Name("min_count"),
            Name("max_antecedent_size"),
            Argument("consequent"),
        )

    def _why_none(self) -> str:
        search, has_holdout = self.search, self.holdout is not None
        total, items = round(search.source.total * (self.holdout or 1)), search.source.items.height
        # The strongest evidence that any data of this size could give: half the transactions contain both sides.
        least_log_p = math.lgamma(total // 2 + 1) + math.lgamma(total - total // 2 + 1) - math.lgamma(total + 1)
        if least_log_p > math.log(search.alpha / (1 if has_holdout else builtins.max(items * (items - 1), 1))):
            subject = f"{'held-out ' if has_holdout else ''}{'transaction is' if total == 1 else 'transactions are'}"
            return f"{total:,} {subject} too few for any rule to be significant"
        is_filtered = search.ranking.filters or search.contains or search.min_count > 1 or search.min_confidence
        reason = Message(
            "None {}is significant at {}",
            "that passes the filters " if is_filtered else "",
            Arguments(alpha=search.alpha),
        )
        reason += " after correcting for the search"
        if (customer := search.source.customer) is not None:
            reason += " and for repeat visits"
            if isinstance(search.source, Transactions):
                reason += _about_customers(search.source.attributes[customer])
        if self.known is not None:
            reason += Message(", apart from any that {} left out", Argument("known"))
        if not has_holdout:
            reason += Message(
                " ({}, or a narrower {}, has more power when there are many items)",
                Arguments(holdout=0.5),
                Name("consequent"),
            )
        return reason

    def _unadjusted(self) -> Message:
        """Sentences on what the same request finds without the size classes, and without the periods."""
        adjustment, sentences = self.search.adjustment, Message("")
        if self.search.holdout is not None:
            # Each would take more passes over the data.
            return sentences
        if adjustment.by_size and self.search.source.total:
            sentences += self._finds(adjustment.without_size(), Arguments(adjust_size=False), "baskets of all sizes")
        if (period := adjustment.period) is not None:
            without = replace(adjustment, period=None)
            sentences += self._finds(without, Arguments(adjust_time=False), f"all {period.name}s")
        return sentences

    def _finds(self, adjustment: Adjustment, argument: Arguments, compared: str) -> Message:
        try:
            passed = replace(self, search=replace(self.search, adjustment=adjustment))._rules().height
        except LimitError:
            return Message("")
        least = "at least " if passed == self.top_k else ""
        number = f"{least}{passed:,} {'rule passes' if passed == 1 else 'rules pass'}"
        return Message(" With {}, which compares {} together, {}.", argument, compared, number)
