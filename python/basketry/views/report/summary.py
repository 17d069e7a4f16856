"""What the report opens with: the families of the first rules, each with its best rule and what it is worth."""

from dataclasses import dataclass

import polars as pl

from basketry.analysis.prose import Row
from basketry.control import Control
from basketry.data import Counter, in_memory
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.kinds import kind_of
from basketry.results.measuring import has_values
from basketry.results.score import score
from basketry.views.colours import family_colour
from basketry.views.report.checks import OUTCOMES, Checks
from basketry.views.rules import KEYS, with_families

_LISTED = 12


@dataclass(frozen=True)
class Summary:
    """The families of the first rules.

    Attributes:
        rules: How many rules that is.
        families: The first families. Each has `family`, `family_name`, `colour`, its number of `rules`, its `value`
            if there is money, and its first rule with how often its sides are `seen` together and are `expected`.
        more: The number of other families.
        value: The excess value of all the rules, if there is money.
        richest: The family with the most excess value.
        is_adjusted: Whether the expected counts allow for strata.
    """

    rules: int
    families: list[Row]
    more: int
    value: float | None
    richest: Row | None
    is_adjusted: bool

    @property
    def highest(self) -> float:
        """The largest count that gets a bar."""
        return max([1.0, *(family[name] for family in self.families for name in ("seen", "expected"))])


def summary_of(rules: pl.DataFrame, checks: Checks, source: Counter | None, control: Control) -> Summary:
    """The summary of the prepared `rules`."""
    first = _with_values(with_families(rules, control), source, control)
    by_chance = pl.col("antecedent_count") * (pl.col("consequent_count") / pl.col("total")).fill_nan(0)
    expected = (
        pl.col("expected_count").fill_nan(None).fill_null(by_chance) if _has(first, "expected_count") else by_chance
    )
    is_adjusted = not first.select(expected.is_close(by_chance).all()).item()
    doubted = checks.gravest.filter(pl.col("outcome").is_in(OUTCOMES[:2]))["row"]
    first = first.with_row_index("place").select(
        *KEYS,
        "family",
        "family_name",
        seen=_together(pl.col("count")),
        expected=_together(expected),
        is_doubted=pl.col("place").is_in(doubted.implode()),
        value=pl.col("excess_value").fill_nan(None) if _has(first, "excess_value") else pl.lit(None, pl.Float64),
    )
    # A rule that does not hold within groups has no reliable value.
    sound = first.filter(~pl.col("is_doubted"), ~pl.col("negated"), pl.col("value") > 0)
    families = first.group_by("family", maintain_order=True).agg(pl.exclude("value").first(), rules=pl.len())
    families = families.join(_sum_once(sound, ["family"]), on="family", how="left", maintain_order="left")
    rows: list[Row] = [row | {"colour": family_colour(row["family"])} for row in families.to_dicts()]
    richest = max((row for row in rows if row["value"]), key=lambda row: row["value"], default=None)
    value = None if richest is None else _sum_once(sound.with_columns(all=0), ["all"])["value"][0]
    return Summary(first.height, rows[:_LISTED], len(rows[_LISTED:]), value, richest, is_adjusted)


def total_value(source: Counter | None, control: Control) -> float | None:
    """What all the lines of the data are worth, if it has values."""
    tx = in_memory(source)
    if tx is None or not has_values(tx):
        return None
    if tx.total == len(tx.native):
        return float(tx.flat_values("The report").cast(pl.Float64).sum())
    worth = (pl.col("value").cast(pl.Float64) * pl.col("frequency")).sum()
    return float(sum(lines.select(worth).item() for lines in tx.lines(control)))


def _has(rules: pl.DataFrame, column: str) -> bool:
    return rules.schema.get(column, pl.Null()).is_float()


def _together(count: pl.Expr) -> pl.Expr:
    """A negated rule counts the transactions in which its sides are apart."""
    return pl.when("negated").then(pl.col("antecedent_count") - count).otherwise(count)


def _with_values(rules: pl.DataFrame, source: Counter | None, control: Control) -> pl.DataFrame:
    """Add `excess_value` and the expected counts behind it, if the rules lack it but their data has values."""
    if _has(rules, "excess_value") or not has_values(source) or rules.is_empty():
        return rules
    scored = score(kind_of(rules).identity(rules), ["expected_count", "excess_value"], source)
    if not scored[TABLE_COLUMNS].equals(rules[TABLE_COLUMNS]):
        return rules
    return rules.with_columns(scored["expected_count"], scored["excess_value"])


def _sum_once(rules: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The `value` by `keys`. Rules may cover the same sales, so each item counts only in the first that predicts it."""
    ranked = rules.sort("value", descending=True, maintain_order=True).with_row_index("rank")
    items = ranked.explode("consequent", empty_as_null=False)
    has_only_new_items = (pl.col("rank") == pl.col("rank").min().over(*keys, "consequent")).alias("is_new")
    counted = items.with_columns(has_only_new_items).filter(pl.col("is_new").all().over("rank"))
    return counted.unique("rank", maintain_order=True).group_by(keys, maintain_order=True).agg(pl.sum("value"))
