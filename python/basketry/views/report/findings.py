"""The few rules that the report spells out: the best, and those that it warns about."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import polars as pl

from basketry.analysis.prose import (
    Row,
    evidence_sentence,
    expected_sentence,
    left_to_right,
    rule_sentence,
    verdict_sentence,
)
from basketry.control import Control
from basketry.data import Counter
from basketry.data.adjustment import STRATA_COLUMNS
from basketry.data.sources import is_table
from basketry.errors import InputError
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.cells import p_text
from basketry.results.score import score
from basketry.views.report.checks import OUTCOMES, Checks
from basketry.views.report.sizes import Sizes, sizes_of
from basketry.views.rules import KEYS, unmirrored

_BEST = 10
_WARNED = 5
_ALPHA = 0.05
_ORDERS = ["adjusted_leverage", "adjusted_lift", "leverage", "lift", "confidence", "count"]
_AGAINST_SHORTER = ["improvement", "productivity_p"]


@dataclass(frozen=True)
class Finding:
    """A rule in words.

    Attributes:
        rule: Its row, with its position as `row`.
        sentence: What its counts say.
        expected: Its count compared with the count expected among similar transactions, if the rule has one and the
            strata change it.
        compared: The same in words, with size allowed for and not, if baskets were or can be compared by size.
        mirror: The counts of its mirror image, if that is among the rules too, or if they were discovered.
        evidence: Whether it could be chance; said only of the best rules.
        checks: Its rows of `simpson`, most serious first, each with its `sentence`.
    """

    rule: Row
    sentence: str
    expected: str
    compared: str
    mirror: Row | None
    evidence: str
    checks: list[Row]

    @property
    def doubt(self) -> Row | None:
        """The check, if any, that must be shown alongside the rule's lift."""
        return next((check for check in self.checks if check["outcome"] in OUTCOMES[:3]), None)

    @property
    def ratio(self) -> float:
        """How many times as often as expected the items are seen together."""
        seen, expected = self.rule["count"], self.rule["expected_count"]
        if self.rule["negated"]:
            seen, expected = self.rule["antecedent_count"] - seen, self.rule["antecedent_count"] - expected
        return float(seen / expected) if expected else math.nan

    @property
    def others(self) -> float | None:
        """The confidence among the transactions that lack the antecedent, if there are any."""
        count, x, y, total = (self.rule[name] for name in TABLE_COLUMNS)
        return (y - count) / (total - x) if total > x else None


@dataclass(frozen=True)
class Findings:
    """The rules that are spelt out, a mirrored pair once.

    Attributes:
        best: The first rules.
        warned: The first of those that are not supported within strata.
        more_warned: How many more of them there are.
        are_tested: Whether the rules have p-values that are corrected for the search.
        order: The column that they are sorted by (descending), if it can be described in plain words.
        sizes: What difference the size of the baskets makes, if the report speaks of it.
    """

    best: list[Finding]
    warned: list[Finding]
    more_warned: int
    are_tested: bool
    order: str | None
    sizes: Sizes | None


def findings_of(rules: pl.DataFrame, checks: Checks, source: Counter | None, unit: str, control: Control) -> Findings:
    """The findings among the prepared `rules`, in sentences that call the transactions `unit`."""
    sortable = [name for name in _ORDERS if name in rules.columns]
    orders = {name.removeprefix("adjusted_") for name in sortable if rules[name].is_sorted(descending=True)}
    rules = _spoken_columns(rules).with_row_index("row")
    are_tested = "adjusted_p_value" in rules.columns
    doubted = rules[checks.warnings["row"]]
    best, warned = unmirrored(rules, _BEST), unmirrored(doubted)
    sizes = sizes_of(best, rules.height, source, control)

    is_of_table = source is not None and is_table(source)
    # The consequent of a table's rule is often an outcome, which is not read backwards.
    reads_both_ways = are_tested and not is_of_table

    def spelt_out(rule: Row, among: pl.DataFrame, evidence: str = "") -> Finding:
        mirror: Row | None = None if rule["mirror"] is None else among.row(rule["mirror"], named=True)
        if mirror is None and reads_both_ways:
            mirror = _implied_mirror(rule)
        worded: list[Row] = [{**check, "sentence": verdict_sentence(check)} for check in checks.of(rule["row"])]
        by_size = None if sizes is None else sizes.expected.get(rule["row"])
        compared = "" if sizes is None or by_size is None else expected_sentence({**rule, **by_size}, unit, sizes.alike)
        # A table has no classes of size, so the attributes are all that there is to name.
        alike = list(rule.get("adjust_for") or ()) if is_of_table else []
        sentence = left_to_right(rule_sentence(rule, unit))
        return Finding(rule, sentence, _expected(rule, unit, alike), compared, mirror, evidence, worded)

    evidence = map(_tested, best["adjusted_p_value"]) if are_tested else _untested(best, source, control)
    return Findings(
        [spelt_out(rule, rules, text) for rule, text in zip(best.iter_rows(named=True), evidence, strict=True)],
        [spelt_out(rule, doubted) for rule in warned.head(_WARNED).iter_rows(named=True)],
        max(warned.height - _WARNED, 0),
        are_tested,
        orders.pop() if len(orders) == 1 else None,
        sizes,
    )


def _spoken_columns(rules: pl.DataFrame) -> pl.DataFrame:
    """The columns that a finding's text is built from. The user may have put anything in the optional ones."""
    wanted = [*KEYS, *TABLE_COLUMNS, "confidence", "lift"]
    if rules.schema.get("adjusted_p_value", pl.Null()).is_float() and not rules["adjusted_p_value"].has_nulls():
        wanted.append("adjusted_p_value")
    if rules.schema.get("expected_count", pl.Null()).is_float():
        wanted += ["expected_count", *(name for name in STRATA_COLUMNS if name in rules.columns)]
    is_unexpected = pl.col("unexpected") if rules.schema.get("unexpected") == pl.Boolean else pl.lit(False)
    return rules.select(*wanted, unexpected=is_unexpected)


def _implied_mirror(rule: Row) -> Row | None:
    """Discovery gives only one rule of a mirrored pair, but the counts of the other follow from it."""
    count, y = rule["count"], rule["consequent_count"]
    return None if rule["negated"] or not y else {"count": count, "antecedent_count": y, "confidence": count / y}


def _expected(rule: Row, unit: str, alike: Sequence[str]) -> str:
    expected, plain = (
        rule.get("expected_count"),
        rule["antecedent_count"] * rule["consequent_count"] / max(rule["total"], 1),
    )
    return expected_sentence(rule, unit, alike) if expected and not math.isclose(expected, plain) else ""


def _tested(p: float) -> str:
    return f"This {'is unlikely to' if p <= _ALPHA else 'could'} be chance (adjusted p {p_text(p, '= ')})."


def _untested(rules: pl.DataFrame, source: Counter | None, control: Control) -> list[str]:
    """What the bare p-values say. A rule is compared with shorter ones only on the data that it was counted on."""
    rows = score(rules, ["fisher_p", "fisher_p_less"]).to_dicts()
    recounted: list[dict[str, Any]] = []
    if source is not None and (rules["antecedent"].list.len() > 1).any():
        with suppress(InputError):
            recounted = score(rules, _AGAINST_SHORTER, source).to_dicts()
    sentences = []
    for row, again in zip_longest(rows, recounted):
        is_comparable = again and again["improvement"] is not None and all(row[n] == again[n] for n in TABLE_COLUMNS)
        # With no antecedent to shorten, the sentence covers only the rule's own table.
        sentences.append(evidence_sentence(row | (again if is_comparable else {"antecedent": []})))
    return sentences
