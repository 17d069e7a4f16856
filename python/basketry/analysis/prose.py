"""Describe rules and verdicts in plain words, without claiming causation.

Each function takes a result row from `iter_rows(named=True)` and returns one line of text with no control characters.
The text contains labels, so it must still be escaped for HTML or Rich markup.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from basketry.analysis.mantel_haenszel import MOSTLY
from basketry.analysis.stratum_tables import BASKET_SIZE
from basketry.results.cells import counted, number_text, p_text, percent_text, printable, set_text

Row = Mapping[str, Any]
# A smaller share of an association is not worth a mention.
_NOTABLE = 0.05


def rule_text(rule: Row) -> str:
    """A rule in symbols.

    >>> rule_text({"antecedent": ["jam", "tea"], "consequent": ["gin"], "negated": True})
    '{jam, tea} → not {gin}'
    """
    return f"{set_text(rule['antecedent'])} → {'not ' if rule.get('negated') else ''}{set_text(rule['consequent'])}"


def rule_sentence(rule: Row, unit: str = "transactions") -> str:
    """Describe a rule's counts, compared with the transactions that it does not apply to.

    `unit` is what a transaction is called, in the plural.

    >>> counts = {"count": 150, "antecedent_count": 200, "consequent_count": 800, "total": 1000}
    >>> rule_sentence({"antecedent": ["tea"], "consequent": ["coffee"], **counts})
    'Of the 200 transactions with tea, 150 (75%) have coffee: a smaller share than the 81% among the other 800.'
    """
    count, x, y, total = (rule[name] for name in ("count", "antecedent_count", "consequent_count", "total"))
    antecedent = _listed(rule["antecedent"])
    if x == 0:
        return f"No transaction has {antecedent}, so the data says nothing about this rule."
    own, others = _percents(count / x, (y - count) / max(total - x, 1))
    opening = f"Of the {counted(x, unit)} with {antecedent}, {count:,} ({own}) {_outcome(rule, plural=count != 1)}"
    if x == total:
        return f"{opening}; there are no others to compare them with."
    excess = count * total - x * y
    relation = "a larger share than" if excess > 0 else "a smaller share than" if excess < 0 else "the same share as"
    return f"{opening}: {relation} the {others} among the other {total - x:,}."


def evidence_sentence(rule: Row, alpha: float = 0.05) -> str:
    """Whether chance, or a shorter rule, could account for a rule's confidence. Empty if there is nothing to test.

    Besides its counts the rule needs `fisher_p` and `fisher_p_less`, and if its antecedent has several
    items, `improvement` and `productivity_p`.
    """
    x, y, total = rule["antecedent_count"], rule["consequent_count"], rule["total"]
    excess = rule["count"] * total - x * y
    if excess == 0:
        return ""
    p = rule["fisher_p" if excess > 0 else "fisher_p_less"]
    odds = "would seldom give" if p <= alpha else "could well give"
    sentence = f"Chance alone {odds} such a difference (one-sided p {p_text(p, '= ')}, not corrected for any search)."
    if excess < 0 or len(rule["antecedent"]) < 2:
        return sentence
    if rule["improvement"] <= 0:
        return f"{sentence} The rule is redundant: one with fewer items is at least as confident."
    p = rule["productivity_p"]
    if p <= alpha:
        return f"{sentence} The rule is significantly more confident than every shorter one (p {p_text(p, '= ')})."
    return f"{sentence} But its lead over a rule with fewer items could be chance (p {p_text(p, '= ')})."


def verdict_sentence(row: Row) -> str:
    """Describe a row of `simpson`. A reversal is mentioned only if it is `significant`."""
    attribute, verdict = printable(row["attribute"]), row["verdict"]
    if verdict == "uninformative":
        return (
            f"Splitting by {attribute} says nothing about this rule: fewer than two of its groups have transactions "
            "both with and without each side."
        )
    figures = _odds_ratios(row)
    within = f"within the groups of {attribute}"
    if verdict == "mostly_explained":
        rest = "is unlikely to be chance" if row["significant"] else "could be chance"
        return f"{_accounted(attribute, row['explained'], figures)} What is left {rest}."
    if verdict.startswith("reversed") and row["significant"]:
        every = "both" if row["strata"] == 2 else f"all {row['strata']:,}"
        groups = every if verdict == "reversed" else f"{row['reversed_strata']:,} of the {row['strata']:,}"
        return (
            f"The association reverses {within}, in {groups} that can be compared: {figures}. "
            f"Which figure to trust depends on how {attribute} affects the two sides, which counts cannot show."
        )
    if verdict == "no_association":
        return f"There is no clear association, either overall or {within}: {figures}."
    if verdict != "holds":
        return f"The association is not supported {within}: {figures}. That does not prove that there is none."
    return _holding(row, f"{within}: {figures}")


def _odds_ratios(row: Row) -> str:
    pooled, adjusted = row["odds_ratio"], row["adjusted_odds_ratio"]
    low, high = row["adjusted_odds_ratio_low"], row["adjusted_odds_ratio_high"]
    interval = f"interval {number_text(low)} to {number_text(high)}; " if math.isfinite(low * high) else ""
    return (
        f"the odds ratio is {number_text(pooled)} overall and {number_text(adjusted)} within the groups "
        f"({interval}p {p_text(row['cautious_p'], '= ')})"
    )


def _holding(row: Row, where: str) -> str:
    """For the verdict `holds`."""
    caution = "" if row["significant"] else " Given the counts and the number of checks, that could be chance."
    claim = "holds" if row["odds_ratio"] != 1 else "appears only"
    sign = "" if row["adjusted_odds_ratio"] > 1 else "negative "
    share = f" The groups account for {percent_text(row['explained'])} of it." if row["explained"] >= _NOTABLE else ""
    return f"The {sign}association {claim} {where}.{share}{caution}"


def _accounted(attribute: str, share: float, figures: str) -> str:
    """How much of an association is due to an attribute."""
    if share >= 1:
        return f"The association is wholly explained by {attribute}: {figures}."
    if share > MOSTLY:
        return f"The association is mostly explained by {attribute} ({percent_text(share)} of it): {figures}."
    amount = percent_text(share) if share >= _NOTABLE else "next to none"
    return f"Of the association, {amount} is explained by {attribute}: {figures}."


def expected_sentence(rule: Row, unit: str = "transactions", alike: Sequence[str] = ()) -> str:
    """Compare a rule's count with its `expected_count`, and with any `expected_at_any_size`.

    `alike` is what the transactions that were compared have in common, if that is known. For X → not y, the counts are
    those of X and y together.

    >>> expected_sentence({"count": 677, "antecedent_count": 764, "expected_count": 584.9, "negated": True})
    'They are seen together 87 times, where chance among similar transactions would give 179.'
    """

    def together(count: float) -> float:
        return float(rule["antecedent_count"] - count if rule.get("negated") else count)

    seen = round(together(rule["count"]))
    opening = f"They are seen together {'once' if seen == 1 else f'{seen:,} times'}"
    expected = number_text(together(rule["expected_count"]))
    if (any_size := rule.get("expected_at_any_size")) is None:
        among = _among(unit, alike) if alike else f"among similar {unit}"
        return f"{opening}, where chance {among} would give {expected}."
    groups = [name for name in alike if name != BASKET_SIZE]
    return (
        f"{opening}. Chance would give {number_text(together(any_size))} {_among(unit, groups)}, and {expected} "
        f"among those {'that also have' if groups else 'with'} about as many other items."
    )


def _among(unit: str, groups: Sequence[str]) -> str:
    return f"among {unit} with the same {_listed(groups)}" if groups else f"among all {unit}"


def customers_sentence(rule: Row) -> str:
    """How many people a rule rests on."""
    whose = counted(rule["customers"], "customers")
    return f"It is seen with {whose}, and the tests and intervals allow for repeat visits."


def adjustment_sentence(rule: Row, alike: Sequence[str]) -> str:
    """What is left of a rule among transactions that are `alike`. Size is compared, and never said to explain it."""
    groups, pooled = [name for name in alike if name != BASKET_SIZE], number_text(rule["odds_ratio"])
    adjusted, sentences = rule.get("adjusted_odds_ratio", math.nan), []
    if not math.isnan(rule.get("explained", math.nan)):
        within = number_text(rule.get("odds_ratio_at_any_size", adjusted))
        figures = f"the odds ratio is {pooled} overall and {within} within those groups"
        sentences.append(_accounted(_listed(groups), rule["explained"], figures))
    if BASKET_SIZE in alike and not math.isnan(adjusted):
        opening = "It is" if sentences else f"The odds ratio is {pooled} overall, and"
        sentences.append(
            f"{opening} {number_text(adjusted)} among transactions {'that also have' if sentences else 'with'} about "
            "as many other items. Counts cannot show which comparison is the fairer."
        )
    return " ".join(sentences)


def _percents(first: float, second: float) -> tuple[str, str]:
    """Two shares, with enough digits to tell them apart."""
    texts = [(percent_text(first, decimals), percent_text(second, decimals)) for decimals in range(5)]
    return next((pair for pair in texts if float(pair[0][:-1]) != float(pair[1][:-1])), texts[0])


def _listed(items: Iterable[object]) -> str:
    *firsts, final = (f"item {item}" if str(item).removeprefix("-").isdecimal() else printable(item) for item in items)
    return f"{', '.join(firsts)} and {final}" if firsts else final


def _outcome(rule: Row, *, plural: bool) -> str:
    items = rule["consequent"]
    if not rule.get("negated"):
        return f"{'have' if plural else 'has'} {_listed(items)}"
    return f"{'do' if plural else 'does'} not have {'all of ' if len(items) > 1 else ''}{_listed(items)}"


def left_to_right(line: str) -> str:
    r"""Insert a left-to-right mark before each arrow and number, so that right-to-left labels do not reorder them.

    >>> left_to_right("א → ב: 3 of 4") == "א \u200e→ ב\u200e: 3 of 4"
    True
    """
    if not any(unicodedata.bidirectional(char) in ("R", "AL") for char in line):
        return line
    return re.sub(r"(?=→|[,:] \d)", "\u200e", line)
