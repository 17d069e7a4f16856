"""Write measures.md from the registry. Run this after changing a built-in measure."""

from pathlib import Path

import basketry as bk
import polars as pl

OPENING = """\
# Measures

<!-- Written by generate_measures.py. Edit the measures, not this page. -->

Name any of these in `measures=`, in `score`, or in `score_tables`. `list_measures()` gives this page as a frame, with
the measures of installed plugins too. [Choosing a measure](choosing-a-measure.md) says which to use.

A rule X → Y divides the transactions into four cells. Δ = f11·f00 − f10·f01 is 0 just when X and Y are independent.

| | with Y | without Y | all |
|---|---|---|---|
| **with X** | f11 | f10 | x |
| **without X** | f01 | f00 | x̄ |
| **all** | y | ȳ | n |

0/0 is NaN, any other number over 0 is ±∞, and 0·ln 0 is 0. Polars sorts NaN above every number, so use `fill_nan(None)`
before ranking or filtering by a measure that can be undefined.

| property | the measure stays the same when |
|---|---|
| **S** symmetric | X and Y change places |
| **N** null-invariant | transactions with neither side are added |
| **I** inversion-invariant | presence and absence change places on both sides |
| **K** scaling-invariant | a row or a column is multiplied by a constant |

A measure marked **M** is monotone: where the sides go together, it rises with f11 and falls with f10, or with the
expected count. Such a measure [prunes discovery](discovery.md#ranking).

The properties are found by trying each measure on seeded random tables. A source is where the measure was proposed
or is described.
"""
LETTERS = {
    "symmetric": "S",
    "null_invariant": "N",
    "inversion_invariant": "I",
    "scaling_invariant": "K",
    "monotone": "M",
}
OF_RULES, IS_INTERVAL = pl.col("of") == "rules", pl.col("name").str.ends_with("_interval")
SECTIONS = {
    "Rules, from their table": (OF_RULES & ~pl.col("needs_data") & ~IS_INTERVAL, "These need no data."),
    "Intervals": (
        IS_INTERVAL,
        "Each adds the columns `…_low` and `…_high`, with 95% coverage; z is the normal quantile. For another level "
        "use\n"
        '`bk.get_measure("odds_ratio_interval").with_parameters(level=0.99)`.',
    ),
    "Rules, among similar transactions": (
        pl.col("adjusted"),
        "The strata are [size, period and `adjust_for`](discovery.md#similar-transactions). "
        "`score` needs\n`transactions=`, which must be able to give its baskets.",
    ),
    "Rules, against their generalisations": (
        pl.col("needs_data") & ~pl.col("adjusted"),
        "These count other itemsets, so `score` needs `transactions=`. See [Judging rules](judging.md).",
    ),
    "Itemsets": (
        pl.col("of") == "itemsets",
        "s is the support of the itemset and s₁ to sₖ are those of its items. The properties are those on two items.",
    ),
    "Subgroups": (
        pl.col("of") == "subgroups",
        "The subgroup has n of the N rows, and its mean is d above the overall one, or below it if a low mean was "
        "sought.\nAs `rank_by`, one of these [steers the search](subgroups.md#other-qualities).",
    ),
}


def row(measure: dict) -> str:
    """One measure as a row of a Markdown table."""
    cells = [
        f"`{measure['name']}`",
        measure["description"],
        measure["formula"],
        measure["range"],
        "" if measure["independence"] is None else f"{measure['independence']:g}",
        measure["direction"],
        " ".join(letter for name, letter in LETTERS.items() if measure[name]),
        measure["source"],
    ]
    return f"| {' | '.join(cells)} |"


def page() -> str:
    """The whole text."""
    ours = bk.list_plugins().filter(pl.col("plugin") == "basketry", pl.col("kind").str.ends_with("measure"))
    measures = bk.list_measures(
        bk.get_measure(name, kind.split()[0] + "s") for name, kind in ours["name", "kind"].rows()
    )
    header = "| name | meaning | formula | range | if independent | stronger when | properties | source |"
    lines = [OPENING]
    for title, (is_member, lead) in SECTIONS.items():
        lines += [f"## {title}\n\n{lead}\n", header, "|---" * 8 + "|"]
        lines += [*map(row, measures.filter(is_member).iter_rows(named=True)), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("measures.md").write_text(page(), encoding="utf-8")
