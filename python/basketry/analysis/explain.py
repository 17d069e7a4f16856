"""Explain a single rule in full."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from basketry.analysis import page, prose
from basketry.analysis.contingency import subsets
from basketry.analysis.mantel_haenszel import combine, explained
from basketry.analysis.stratum_tables import BASKET_SIZE
from basketry.control import Control, Limits, flag, fraction, limited
from basketry.data import Baskets, Counter, Transactions, as_source, in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.codes import code_column
from basketry.data.frames import AnyFrame, is_frame
from basketry.data.ids import to_labels
from basketry.data.labels import Item, Items, as_item_list
from basketry.data.sources import ID_LISTS
from basketry.errors import InputError, some_of
from basketry.hints import Name
from basketry.mining.constraints import named_items
from basketry.mining.discovery.search import design_with_nulls
from basketry.plugin import engine
from basketry.plugin.completion import with_labels
from basketry.plugin.schema import SIDES
from basketry.results.counting import Matched, as_rules, match_patterns, with_groups_of
from basketry.results.expectation import ADJUSTED_MEASURES, expectation_of
from basketry.results.measuring import Measures, resolve_measures, tables_of, with_measures
from basketry.results.nulls import Missing, populations
from basketry.results.stratified import (
    as_tables,
    counts_by_stratum,
    design_of,
    has_customers,
    plain_design_effects,
    with_customers,
)
from basketry.results.validation import as_patterns, checked_associations, negation, refuse_sequential

if TYPE_CHECKING:
    from rich.text import Text

MAX_LISTED_SIZE = 12
_CODES = [code_column(side) for side in SIDES]
_INTERVALS = ("confidence_interval", "odds_ratio_interval", "relative_risk_interval")
_EFFECTS = ("leverage", "conviction", "odds_ratio", "relative_risk", "phi", "cosine", "kulczynski", "imbalance_ratio")
_TESTS = ("fisher_p", "fisher_p_less", "improvement", "productivity_p", "productivity_log_p")


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The explanation of one rule. Print it, or leave it as the last line of a notebook cell.

    Attributes:
        rule: One row: the standard columns of a rule, and its measures.
        generalisations: A row for each W → Y, where W is the antecedent with some or all of its items removed, hardest
            to beat first. It has `antecedent` (W), its `confidence`, the rule's cells `f11` to `f00` among the
            transactions with W, and that table's `p_value` and `log_p`. If the antecedent has more than 12 items, only
            the empty W and those that lack one item are listed; the measures still cover all of them.
        left_out: The number of table rows that were not counted because of a null in the consequent or in `adjust_for`.
        level: The confidence level of the intervals.
        alike: What the strata are based on, such as `month` and `basket size`; empty if there are no strata.
    """

    rule: pl.DataFrame
    generalisations: pl.DataFrame
    left_out: int
    level: float
    alike: tuple[str, ...] = ()

    @property
    def antecedent(self) -> list[Item]:
        """The items of X."""
        return list(self.rule["antecedent"][0])

    @property
    def consequent(self) -> list[Item]:
        """The items of Y."""
        return list(self.rule["consequent"][0])

    @property
    def negated(self) -> bool:
        """Whether the rule is X → not Y."""
        return "negated" in self.rule.columns

    @property
    def table(self) -> dict[str, int]:
        """`f11`, `f10`, `f01` and `f00`."""
        overall = self.generalisations.filter(pl.col("antecedent").list.len() == 0)
        return overall["f11", "f10", "f01", "f00"].row(0, named=True)

    @property
    def measures(self) -> dict[str, Any]:
        """The value of each measure, by name."""
        return self.rule[:, self.rule.get_column_index("support") :].drop(_CODES, strict=False).row(0, named=True)

    @property
    def sentence(self) -> str:
        """What the counts say, and whether chance, a shorter rule or the attributes could account for it."""
        row = self.rule.row(0, named=True)
        sentences = [prose.rule_sentence(row), prose.evidence_sentence(row)]
        if self.alike and row["lift"] > 1:
            sentences += [prose.expected_sentence(row, alike=self.alike), prose.adjustment_sentence(row, self.alike)]
        if "customers" in row:
            sentences.append(prose.customers_sentence(row))
        return " ".join(filter(None, sentences))

    def to_frame(self) -> pl.DataFrame:
        """Return `rule`, the part of an explanation that is saved."""
        return self.rule

    def __repr__(self) -> str:
        return page.as_text(self._page())

    def _repr_html_(self) -> str:
        return page.as_html(self._page())

    def __rich__(self) -> "Text":
        from rich.text import Text

        return Text(repr(self))

    def _page(self) -> page.Page:
        row = self.rule.row(0, named=True)
        grids = [
            page.counts(row, self.table, self.left_out),
            page.measures(self.measures, self.level),
            page.rivals(row, self.generalisations),
        ]
        return page.Page(prose.rule_text(row), self.sentence, grids)


@limited
def explain(
    tx: Counter | Baskets | pl.DataFrame,
    antecedent: Items | Counter | AnyFrame,
    consequent: Items | None = None,
    *,
    negated: bool = False,
    measures: Measures = (),
    level: float = 0.95,
    missing: Missing = "auto",
    adjust_size: bool | None = None,
    adjust_for: str | Sequence[str] | None = None,
    adjust_time: bool | None = None,
    **limits: Unpack[Limits],
) -> Explanation:
    """Explain any rule, mined or not: its table, its measures, a test against each generalisation, and a summary.

    Name its sides, as in `explain(tx, "tea", "coffee")`. Or pass one row of a result and then the data, as to `score`:
    `explain(rules[0], tx)`. That may also be a subgroup with a yes-or-no target. A row keeps its own strata, unless you
    ask for others.

    Args:
        antecedent: The item or items of X.
        consequent: The item or items of Y.
        negated: Whether the rule is X → not Y.
        measures: Measures to add to the usual ones.
        level: The confidence level of the intervals.
        missing: How to treat table rows where a column of the consequent is null. They are left out by default; `keep`
            counts them as lacking the consequent.
        adjust_size: Whether to also evaluate the rule among baskets of similar size, as it is by default in memory.
        adjust_for: Attributes to control for: the rule is also evaluated within their values, as in `discover_rules`.

    >>> baskets = [["tea", "coffee"]] * 150 + [["tea"]] * 50 + [["coffee"]] * 650 + [[]] * 150
    >>> explanation = explain(baskets, "tea", "coffee")
    >>> explanation.table, explanation.measures["lift"]
    ({'f11': 150, 'f10': 50, 'f01': 650, 'f00': 150}, 0.9375)
    """
    negated = flag("negated", negated)
    level, further = fraction("level", level, ends=False), resolve_measures(measures, "rules")
    with Control(**limits) as control:
        rule, source = _given_rule(tx, antecedent, consequent, control)
        row = as_patterns(tx) if consequent is None and in_memory(source) is not None else pl.DataFrame()
        asked = {"adjust_size": adjust_size, "adjust_for": adjust_for, "adjust_time": adjust_time}
        adjustment = Adjustment.of_rules(row, source, control, **asked)
        # The sizes of baskets on disk or on a cluster would take another pass over them.
        adjusted = ADJUSTED_MEASURES if in_memory(source) is not None else ()
        wanted = [
            measure.with_parameters(level=level) if measure.name in _INTERVALS else measure
            for measure in resolve_measures((*adjusted, *_EFFECTS, *_INTERVALS, *_TESTS, *further), "rules")
        ]
        x, y = (named_items(rule[side][0], side, source, control)["item"] for side in SIDES)
        negated = negated or negation(rule)[0]
        if shared := sorted(set(x) & set(y)):
            raise InputError(f"{some_of(shared)} cannot be on both sides of a rule.")
        rule = pl.DataFrame({"antecedent": x.sort().implode(), "consequent": y.sort().implode()})
        rule = adjustment.recorded_in(rule.with_columns(negated=True) if negated else rule)
        (matched,) = populations(rule, source, missing, control)
        matched = with_customers(matched, control)
        counted = matched.counted(control)
        measured = with_measures(counted, wanted, matched, control, adjustment)
        alike: tuple[str, ...] = ()
        if adjusted and (judged := in_memory(matched.source)) is not None:
            alike = (*(one.name for one in adjustment.groupings), *([BASKET_SIZE] if adjustment.by_size else []))
            measured = _with_comparisons(measured, matched, judged, adjustment, control)
            measured = measured.hstack(_by_customer(matched, adjustment, control))
        left_out = source.total - matched.source.total
        coded = with_labels(matched.ids, matched.source, control)
        measured = measured.hstack(coded.select(pl.selectors.by_name(_CODES, require_all=False)))
        return Explanation(measured, _generalisations(matched, counted, control), left_out, level, alike)


def _given_rule(first: Any, second: Any, consequent: Items | None, control: Control) -> tuple[pl.DataFrame, Counter]:
    """The rule that the positional arguments name, with the data's own labels if it came with codes, and the data."""
    if consequent is not None:
        sides = (as_item_list(items, side).implode() for items, side in zip((second, consequent), SIDES, strict=True))
        rule = pl.DataFrame(dict(zip(SIDES, sides, strict=True)))
        return rule, with_groups_of(rule, as_source(first, control), control)
    if not is_frame(first):
        raise InputError("explain needs the {} too.", Name("consequent"))
    pattern = checked_associations(first, "explain")
    # A test against a shorter rule would have to take the order into account.
    refuse_sequential(pattern)
    if pattern.height != 1:
        raise InputError(f"explain takes one row, as in explain(rules[0], tx); got {pattern.height:,}.")
    matched = match_patterns(*as_rules(pattern, second, control), control)
    return matched.items, matched.source


def _with_comparisons(
    measured: pl.DataFrame, rule: Matched, tx: Transactions, adjustment: Adjustment, control: Control
) -> pl.DataFrame:
    """Add the odds ratio within the strata, how much of it the groups explain, and the figures with size left aside.

    The size of a basket may be a result of its items as well as a cause, so it is never said to explain anything.
    """

    def odds_ratio(adjustment: Adjustment) -> pl.Series | None:
        strata, counts = counts_by_stratum(tx.native, design_of(tx, adjustment, control), rule.ids, control)
        within = combine(tables_of(as_tables(rule, counts), control), strata.height, level=0.95)
        return within["adjusted_odds_ratio"] if within["strata"][0] > 1 else None

    any_size = adjustment.without_size()
    within_groups = odds_ratio(any_size)
    adjusted = odds_ratio(adjustment) if adjustment.by_size else within_groups
    columns: dict[str, pl.Series | pl.Expr | None] = {"adjusted_odds_ratio": adjusted}
    if within_groups is not None:
        columns["explained"] = explained(pl.lit(within_groups))
    if adjustment.by_size:
        columns["expected_at_any_size"] = expectation_of(rule, measured, any_size, control).frame["expected"]
        columns["odds_ratio_at_any_size"] = within_groups
    return measured.with_columns(**{name: column for name, column in columns.items() if column is not None})


def _by_customer(rule: Matched, adjustment: Adjustment, control: Control) -> list[pl.Series]:
    """`customers` and discovery's p-value, which allows for repeat buyers; empty if they are unavailable."""
    tx, (left, right) = in_memory(rule.source), (len(rule.ids[side][0]) for side in SIDES)
    if tx is None or tx.customer is None or left > MAX_LISTED_SIZE or right > 1:
        return []
    ids = rule.ids.with_columns(negated=pl.lit("negated" in rule.ids.columns))
    tested = engine.test_rules(tx, design_with_nulls(tx, adjustment, control), ids, control)
    return [tested["customers"], tested["log_p"].exp().alias("p_by_customer")]


def _generalisations(rule: Matched, counted: pl.DataFrame, control: Control) -> pl.DataFrame:
    ids, source = rule.ids["antecedent"][0].to_list(), rule.source
    if len(ids) <= MAX_LISTED_SIZE:
        shorter = subsets(ids, source, control).head(-1)
    else:
        shorter = pl.Series([[], *([other for other in ids if other != gap] for gap in ids)], dtype=ID_LISTS)
    rules = rule.labels.drop("antecedent")[[0] * len(shorter)].with_columns(
        antecedent=to_labels(shorter, source, control)
    )
    general = match_patterns(rules, source, control).counted(control)
    hits, size = general["count"], general["antecedent_count"]
    # Among the transactions with W, the rule's own counts are unchanged, and W → Y gives the margins.
    within = general.with_columns(
        count=counted["count"][0], antecedent_count=counted["antecedent_count"][0], consequent_count=hits, total=size
    )
    cells = tables_of(within, control).cells
    log_p = engine.fisher_log_p(cells, control)
    if has_customers(source):
        copies = rule.take(pl.zeros(len(shorter), pl.UInt32, eager=True))
        log_p /= plain_design_effects(copies, control, among=shorter)["design_effect"]
    tests = pl.DataFrame(
        {
            "antecedent": general["antecedent"],
            "confidence": hits / size,
            **dict(zip(("f11", "f10", "f01", "f00"), cells, strict=True)),
            "p_value": log_p.exp(),
            "log_p": log_p,
        }
    )
    return tests.sort("log_p", pl.col("antecedent").list.len(), descending=[True, False], maintain_order=True)
