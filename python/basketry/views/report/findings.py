"""The few rules that the report spells out: the best, and those that it warns about."""

from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from basketry.analysis.prose import Row, evidence_sentence, p_text, rule_sentence, verdict_sentence
from basketry.control import Control
from basketry.data import Counter
from basketry.errors import InputError
from basketry.mining.located import TABLE_COLUMNS
from basketry.mining.score import score
from basketry.views.report.checks import Checks
from basketry.views.rules import KEYS, limits_left, unmirrored

_BEST = 10
_WARNED = 5
_ALPHA = 0.05
_AGAINST_SHORTER = ["improvement", "productivity_p"]


@dataclass(frozen=True)
class Finding:
    """A rule in words.

    Attributes:
        rule: Its row, with its position as `row`.
        sentence: What its counts say.
        mirror: The row of its mirror image, if that is among the rules too.
        evidence: Whether it could be chance.
        checks: Its rows of `simpson`, the gravest first, each with its `sentence`.
    """

    rule: Row
    sentence: str
    mirror: Row | None
    evidence: str
    checks: list[Row]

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
    """

    best: list[Finding]
    warned: list[Finding]
    more_warned: int
    are_tested: bool


def findings_of(rules: pl.DataFrame, checks: Checks, source: Counter | None, control: Control) -> Findings:
    """The findings among the prepared `rules`."""
    are_tested = (
        rules.schema.get("adjusted_p_value", pl.Null()).is_float() and not rules["adjusted_p_value"].has_nulls()
    )
    wanted = [*KEYS, *TABLE_COLUMNS, "confidence", "lift"] + (["adjusted_p_value"] if are_tested else [])
    is_unexpected = pl.col("unexpected") if rules.schema.get("unexpected") == pl.Boolean else pl.lit(False)
    rules = rules.select(*wanted, unexpected=is_unexpected).with_row_index("row")
    warned = unmirrored(rules[checks.warnings["row"]])

    def spelt_out(chosen: pl.DataFrame, among: pl.DataFrame) -> list[Finding]:
        return [
            Finding(
                rule,
                rule_sentence(rule),
                None if rule["mirror"] is None else among.row(rule["mirror"], named=True),
                _evidence(chosen.slice(place, 1), source, control),
                [{**check, "sentence": verdict_sentence(check)} for check in checks.of(rule["row"])],
            )
            for place, rule in enumerate(chosen.iter_rows(named=True))
        ]

    return Findings(
        spelt_out(unmirrored(rules, _BEST), rules),
        spelt_out(warned.head(_WARNED), rules[checks.warnings["row"]]),
        max(warned.height - _WARNED, 0),
        are_tested,
    )


def _evidence(rule: pl.DataFrame, source: Counter | None, control: Control) -> str:
    p = rule["adjusted_p_value"][0] if "adjusted_p_value" in rule.columns else None
    if p is not None and 0 <= p <= 1:
        odds = "would seldom give" if p <= _ALPHA else "could give"
        return f"Chance alone {odds} such a difference (adjusted p {p_text(p, '= ')})."
    row = score(rule, ["fisher_p", "fisher_p_less"], **limits_left(control)).row(0, named=True)
    return evidence_sentence(row | _against_shorter(rule, source, control))


def _against_shorter(rule: pl.DataFrame, source: Counter | None, control: Control) -> dict[str, object]:
    """The figures that compare a rule with shorter ones, if `source` is the data that it was counted on."""
    if source is not None and len(rule["antecedent"][0]) > 1:
        with suppress(InputError):
            again = score(rule, _AGAINST_SHORTER, source, **limits_left(control))
            if again.select(TABLE_COLUMNS).equals(rule.select(TABLE_COLUMNS)) and again["improvement"][0] is not None:
                return again.select(_AGAINST_SHORTER).row(0, named=True)
    # With no antecedent to shorten, the sentence keeps to the rule's own table.
    return {"antecedent": []}
