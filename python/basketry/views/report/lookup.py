"""The data behind the report's search box, as `lookup.js` reads it.

It is three tables, a column at a time: every item, the commonest first; the rules of one item on each side; and the
changes. An item's id is its row. The JSON is compressed, so that half a million rules still fit in an e-mail.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.codes import as_labelled_in, code_column
from basketry.plugin.schema import SIDES, TABLE_COLUMNS
from basketry.results.cells import printable
from basketry.results.kinds import kind_of
from basketry.views.report.checks import OUTCOMES, Checks
from basketry.views.report.table import packed
from basketry.views.rules import with_negated

# The rest of a page takes up to 3 MB.
_MOST_BYTES = 7_000_000
_MOST_PARTNERS = 50
_CHANGE_FIGURES = ("ratio", "excess_value")


@dataclass(frozen=True)
class Lookup:
    """The search box.

    Attributes:
        data: The JSON, in gzip and base 64.
        items: How many items it can find.
        partnered: How many of those have a partner.
    """

    data: str
    items: int
    partnered: int
    has_codes: bool
    has_rules: bool
    has_changes: bool
    are_tested: bool


def lookup_of(
    results: Sequence[pl.DataFrame], checks: Checks | None, source: Counter | None, control: Control
) -> Lookup | None:
    """The search box for these results, if any are rules or changes. `checks` are of the first."""
    rules, are_tested = _rules_among(results, checks)
    changes = next((one for one in results if kind_of(one).name == "changes"), None)
    if not rules and changes is None:
        return None
    known = pl.DataFrame(schema={"item": pl.String}) if source is None else source.items.cast({"item": pl.String})
    pairs = [_spelt_as(known, one, SIDES) for one in rules]
    changed = [] if changes is None else [_spelt_as(known, changes, ["itemset"])]
    levels = list(getattr(source, "hierarchy", ()))
    # Without the data, an item that is only in larger rules is known from those.
    larger = results[:1] if source is None else []
    items = _items(known, levels, [*pairs, *changed, *larger])
    if items.is_empty():
        return None
    partners, tables = _partners(pairs, items["item"]), {"items": items}
    if changed:
        tables["changes"] = _changes(changed[0], items["item"])
    facts = {
        "levels": list(map(printable, levels)),
        "hasRules": bool(rules),
        "areTested": are_tested,
        "compared": _compared(changes),
    }
    most = _MOST_PARTNERS
    while True:
        control.check()
        kept = partners.filter(pl.int_range(pl.len()).over("item") < most)
        data = _packed(tables | {"partners": kept}, facts | {"most": most if kept.height < partners.height else None})
        if len(data) <= _MOST_BYTES or most == 1 or kept.is_empty():
            break
        longest = kept["item"].unique_counts().sort()[-1]
        most = max(int(longest * _MOST_BYTES / len(data)), 1)
    partnered = pl.concat([partners["item"], partners["partner"]]).n_unique()
    return Lookup(data, items.height, partnered, "code" in items, bool(rules), changes is not None, are_tested)


def _rules_among(results: Sequence[pl.DataFrame], checks: Checks | None) -> tuple[list[pl.DataFrame], bool]:
    """The rules of one item on each side, with any `doubt`, and whether they were tested. Tested ones are preferred."""
    rules = [one for one in results if kind_of(one).name == "rules" and set(TABLE_COLUMNS) <= set(one.columns)]
    if rules and checks is not None:
        doubts = checks.gravest.filter(pl.col("outcome").is_in(OUTCOMES[:3]))
        texts = doubts.select(
            pl.format("{} within {}", "outcome", "attribute").str.replace("explained within", "explained by")
        )
        none = pl.repeat(None, rules[0].height, dtype=pl.String, eager=True)
        rules[0] = rules[0].with_columns(doubt=none.scatter(doubts["row"], texts.to_series()))
    tested = [one for one in rules if "adjusted_p_value" in one.columns]
    is_pair = pl.all_horizontal(pl.col(*SIDES).list.len() == 1)
    return [with_negated(one.filter(is_pair)) for one in tested or rules[:1]], bool(tested)


def _spelt_as(known: pl.DataFrame, result: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """A result with its items as the data spells them, since it may be from another extract."""
    codes = [result.get_column(code_column(name), default=None) for name in names]
    labels = [result[name].cast(pl.List(pl.String)) for name in names]
    return result.with_columns(as_labelled_in(known, *pair) for pair in zip(labels, codes, strict=True))


def _items(known: pl.DataFrame, levels: Sequence[str], results: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The items of the data, and then any others that the results name, such as groups."""
    groups = [pl.col(level).alias(f"level{number}") for number, level in enumerate(levels)]
    own = known.select(pl.selectors.by_name("item", "code", "count", require_all=False), *groups)
    own = own.sort("count", descending=True, maintain_order=True) if "count" in own.columns else own
    named = [kind_of(one).items(one) for one in results if one.height]
    texts = [one.cast({name: pl.String for name in one.columns if name != "count"}) for one in (own, *named)]
    return pl.concat(texts, how="diagonal").unique("item", keep="first", maintain_order=True)


def _ids(lists: pl.Expr, labels: pl.Series) -> pl.Expr:
    return lists.cast(pl.Enum(labels)).to_physical().cast(pl.UInt32)


def _figure(result: pl.DataFrame, name: str) -> pl.Expr:
    is_there = result.schema.get(name, pl.Null()).is_numeric()
    return (pl.col(name) if is_there else pl.lit(None)).cast(pl.Float64).alias(name)


def _partners(rules: Sequence[pl.DataFrame], labels: pl.Series) -> pl.DataFrame:
    """Each item's rules in their given order. A negated rule counts where its sides are apart, so it is turned."""

    def together(count: pl.Expr) -> pl.Expr:
        return pl.when("negated").then(pl.col("antecedent_count") - count).otherwise(count)

    by_chance = pl.col("antecedent_count").cast(pl.Float64) * pl.col("consequent_count") / pl.col("total")
    parts = [
        one.select(
            _figure(one, "excess_value"),
            item=_ids(pl.col("antecedent").list.first(), labels),
            partner=_ids(pl.col("consequent").list.first(), labels),
            seen=together(pl.col("count")).cast(pl.Int64),
            expected=together(_figure(one, "expected_count").fill_null(by_chance)),
            doubt=pl.col("doubt") if one.schema.get("doubt") == pl.String else pl.lit(None, pl.String),
        )
        for one in rules
    ]
    every = pl.concat(parts) if parts else pl.DataFrame(schema=dict.fromkeys(["item", "partner"], pl.UInt32))
    return every.unique(["item", "partner"], keep="first", maintain_order=True).sort("item", maintain_order=True)


def _changes(changes: pl.DataFrame, labels: pl.Series) -> pl.DataFrame:
    return changes.select(
        *(_figure(changes, name) for name in _CHANGE_FIGURES),
        count=_figure(changes, "count").cast(pl.Int64),
        unchanged=_figure(changes, "count") - _figure(changes, "excess_count"),
        change=pl.col("change").cast(pl.String),
        item=_ids(pl.col("itemset").list.first(), labels),
        partner=_ids(pl.col("itemset").list.get(1, null_on_oob=True), labels),
    )


def _compared(changes: pl.DataFrame | None) -> list[str] | None:
    """The two groups, in words."""
    if changes is None or changes.is_empty() or not {"group", "rest"} <= set(changes.columns):
        return None
    return [printable(changes[name][0]) for name in ("group", "rest")]


def _packed(tables: dict[str, pl.DataFrame], facts: dict[str, object]) -> str:
    columns = {name: {one.name: _as_shown(one).to_list() for one in table} for name, table in tables.items()}
    return packed(columns | facts)


def _as_shown(column: pl.Series) -> pl.Series:
    """Digits that the page does not show would be most of the file. JSON has no ∞ or NaN."""
    if column.dtype.is_float():
        finite = column.set(~column.is_finite().fill_null(False), None)
        return finite.round(0).zip_with((finite.abs() >= 100).fill_null(False), finite.round_sig_figs(3))
    if column.dtype != pl.String:
        return column
    odd = column.filter(column.str.contains(r"[\p{C}\p{Zl}\p{Zp}]")).unique()
    return column.replace(odd, pl.Series(map(printable, odd), dtype=pl.String))
