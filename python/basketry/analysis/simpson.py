"""Simpson's paradox: rules that hold overall but not within the values of an attribute."""

from typing import Unpack

import polars as pl

from basketry.analysis.mantel_haenszel import MOSTLY, combine, explained
from basketry.analysis.strata import By, stratified
from basketry.analysis.stratum_tables import Strata
from basketry.control import Control, Limits, fraction, limited
from basketry.data import Baskets, Counter
from basketry.data.frames import AnyFrame
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.counting import in_order
from basketry.results.evidence import holm
from basketry.results.measuring import resolve_measures, tables_of, with_measures
from basketry.results.nulls import Missing
from basketry.results.validation import checked_associations

_TABLES_AT_ONCE = 1 << 15
# Bytes per result row, including intermediate copies.
_ROW_BYTES = 800


@limited
def simpson(
    rules: pl.DataFrame,
    tx: Counter | AnyFrame | Baskets,
    by: By = None,
    *,
    alpha: float = 0.05,
    level: float = 0.95,
    missing: Missing = "auto",
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Check rules for Simpson's paradox: does each association still hold within the values of an attribute?

    The result has a row for each rule and attribute. After the rule's items and `attribute` come the pooled counts;
    `left_out`, the transactions where the attribute is null; the pooled `odds_ratio` and `chi_squared_p`; the
    Mantel–Haenszel `adjusted_odds_ratio` with `_low` and `_high`; `cmh_statistic`, `cmh_p` and `cautious_p`;
    `breslow_day_statistic` and `breslow_day_p`; the number of informative `strata` and of `reversed_strata`;
    `explained`, the share of the log odds ratio that the strata account for; `verdict` and `significant`.

    The verdict is the first of these that applies:

    - `uninformative`: fewer than two strata have transactions with and without each side.
    - `reversed`: every such stratum opposes the pooled direction.
    - `reversed_on_average`: the adjusted and the pooled odds ratio lie on opposite sides of 1.
    - `mostly_explained`: `cautious_p` and `chi_squared_p` are at most `alpha`, but `explained` is over one half.
    - `holds`: `cautious_p` is at most `alpha`.
    - `vanishes`: `chi_squared_p` is at most `alpha`, and `cmh_p` is not.
    - `no_association`: none is shown, perhaps because the counts are too small.

    A reversal depends only on signs, so it may be due to chance. It is `significant` only if `cautious_p` survives
    Holm's correction over all rows of the result. `cautious_p` is `cmh_p`, raised where the counts are too small for
    the χ² approximation. If the data has customers, every test and the interval allow for their repeat visits.

    Args:
        rules: Rules, sequential rules or subgroups with a yes-or-no target; their item columns are enough.
        tx: The transactions, with attributes.
        by: The attributes to stratify by, as in `stratify`. The default is every attribute with 2 to 20 values.
        alpha: The significance level of the tests.
        level: The confidence level of the interval.

    The kidney stones of Charig, Webb, Payne and Wickham (1986):

    >>> import basketry as bk
    >>> table = {"size": list("SSSSLLLL"), "treatment": list("AABBAABB"), "success": ["yes", "no"] * 4}
    >>> tx = bk.Transactions.from_table(table | {"n": [81, 6, 234, 36, 192, 71, 55, 25]}, frequency="n")
    >>> rule = pl.DataFrame({"antecedent": [["treatment=B"]], "consequent": [["success=yes"]]})
    >>> simpson(rule, tx, by="size")["verdict", "significant"].rows()
    [('reversed', False)]
    """
    checked = checked_associations(rules, "simpson")
    level = fraction("level", level, ends=False)
    with Control(**limits) as control:
        control.require(_ROW_BYTES * checked.height)
        parts, rows = [], 0
        for strata in stratified(checked, tx, by, missing, control, clustered=True):
            rows += len(strata.rules.rows)
            control.require(_ROW_BYTES * rows + strata.tables.estimated_size())
            parts.append((strata.rules.rows, _judge(strata, alpha, level, control)))
        judged = in_order(parts)
    return judged.with_columns(significant=holm(judged["cautious_p"]).fill_nan(1) <= alpha)


def _judge(strata: Strata, alpha: float, level: float, control: Control) -> pl.DataFrame:
    height, width = strata.rules.ids.height, max(len(strata.values), 1)
    step, pooled, within = max(_TABLES_AT_ONCE // width, 1), [], []
    for start in range(0, max(height, 1), step):
        control.check(start, height)
        stop = min(start + step, height)
        if len(strata.values):
            tables = strata.tables[start * width : stop * width]
        else:
            tables = pl.DataFrame(dict.fromkeys(TABLE_COLUMNS, pl.zeros(stop - start, pl.Int64, eager=True)))
        pooled.append(
            pl.DataFrame([column.reshape((stop - start, width)).arr.sum() for column in tables[TABLE_COLUMNS]])
        )
        effect = None if strata.effects is None else strata.effects["within"][start:stop]
        within.append(combine(tables_of(tables, control), width, level, effect))
    overall = pl.concat(pooled).with_columns(left_out=pl.lit(strata.left_out, pl.Int64))
    if strata.effects is not None:
        overall = overall.with_columns(design_effect=strata.effects["pooled"])
    overall = with_measures(overall, resolve_measures(["odds_ratio", "chi_squared_p"], "rules"), None, control)
    overall = overall.drop("design_effect", strict=False)
    sign = pl.lit(tables_of(overall, control).frame["delta"].sign())
    opposing = pl.when(sign > 0).then("falling").when(sign < 0).then("rising").otherwise(0)
    return (
        strata.rules.labels.with_columns(attribute=pl.lit(strata.attribute))
        .hstack([*overall, *pl.concat(within)])
        .with_columns(reversed_strata=opposing, explained=explained(pl.col("adjusted_odds_ratio")))
        .with_columns(verdict=_verdict(sign, opposing, alpha))
        .drop("rising", "falling", "direction")
    )


def _verdict(sign: pl.Expr, opposing: pl.Expr, alpha: float) -> pl.Expr:
    # Polars takes NaN to be above every number.
    is_mostly_explained = (pl.col("explained").fill_nan(0) > MOSTLY) & (pl.col("chi_squared_p") <= alpha)
    tests = {
        "uninformative": pl.col("strata") < 2,
        "reversed": opposing == pl.col("strata"),
        "reversed_on_average": sign * pl.col("direction") < 0,
        "mostly_explained": is_mostly_explained & (pl.col("cautious_p") <= alpha),
        "holds": pl.col("cautious_p") <= alpha,
        "vanishes": (pl.col("chi_squared_p") <= alpha) & (pl.col("cmh_p") > alpha),
    }
    return pl.coalesce(*(pl.when(test).then(pl.lit(name)) for name, test in tests.items()), pl.lit("no_association"))
