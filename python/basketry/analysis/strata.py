"""Rules within each value of an attribute."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Unpack

import polars as pl

from basketry.analysis.stratum_tables import BASKET_SIZE, Strata, as_text, count_strata, virtual_attributes
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, in_memory
from basketry.data.frames import AnyFrame, take
from basketry.data.strata import by_attribute, check_strata
from basketry.data.text.columns import as_names, find_column
from basketry.errors import InputError, some_of
from basketry.hints import Argument, Arguments, Function, InPython, Message
from basketry.plugin.completion import rule_shares
from basketry.plugin.schema import DESIGN_EFFECTS
from basketry.results.counting import as_rules, in_order
from basketry.results.kinds import kind_of
from basketry.results.measuring import Measures, resolve_measures, with_measures
from basketry.results.nulls import Missing, populations
from basketry.results.validation import checked_associations

By = str | Iterable[str | tuple[str, ...]] | None
FEW_VALUES = 20
_ROW_BYTES = 200


@limited
def stratify(
    rules: pl.DataFrame,
    tx: Counter | AnyFrame | Baskets,
    by: By = None,
    *,
    measures: Measures = (),
    missing: Missing = "auto",
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Count each rule within each value of an attribute, such as each store or month.

    The result has a row for each rule, attribute and stratum, with exact counts however low. Its columns are the rule's
    items, `attribute`, `stratum`, the standard rule columns within that stratum, `left_out`, and one for each measure.
    `left_out` counts the transactions that are in no stratum because the attribute is null. Rules keep their order, and
    strata are in ascending order. `stratum` has the attribute's dtype, or is a string if the attributes have different
    dtypes.

    Args:
        rules: Rules, sequential rules or subgroups with a yes-or-no target; their item columns are enough.
        tx: The transactions, with attributes.
        by: An attribute, or a list of attributes to use one at a time. A tuple in the list combines its attributes, as
            in `[("sex", "age")]`. The default is every attribute with 2 to 20 values. Data in memory also has the
            `"basket size"` and the `"time period"` of `discover_rules`, and its numbers are cut as in `adjust_for`.
        measures: Measures of a rule's 2×2 table to add. Tests and intervals allow for repeat customers.

    >>> import basketry as bk
    >>> lines = {"receipt": [1, 1, 2, 3, 3], "item": ["tea", "jam", "tea", "tea", "jam"], "store": list("NNNSS")}
    >>> tx = bk.Transactions.from_long(lines, transaction="receipt", item="item", attributes="store")
    >>> rule = pl.DataFrame({"antecedent": [["tea"]], "consequent": [["jam"]]})
    >>> stratify(rule, tx, by="store")["stratum", "count", "confidence"].rows()
    [('N', 1, 0.5), ('S', 1, 1.0)]
    """
    checked, wanted = checked_associations(rules, "stratify"), resolve_measures(measures, "rules")
    for measure in wanted:
        if measure.needs_data:
            raise InputError(
                "stratify adds measures of a rule's own table, and {!r} needs the data. Use {} for one stratum.",
                measure.name,
                InPython(
                    "score(rules, …, transactions=tx.filter(…))",
                    Message("{} with {}", Function("score"), Argument("where")),
                ),
            )
    with Control(**limits) as control:
        parts, size = [], 0.0
        for strata in stratified(checked, tx, by, missing, control, clustered=any(one.clustered for one in wanted)):
            rules_here, width = strata.rules, len(strata.values)
            size += width * (_ROW_BYTES * rules_here.ids.height + 2 * rules_here.labels.estimated_size())
            control.require(size)
            # The strata by size depend on the consequent, so one may be empty for some rules.
            places = (strata.tables["total"] > 0).arg_true()
            rule, stratum, tables = places // max(width, 1), places % max(width, 1), take(strata.tables, places)
            keys = take(rules_here.labels, rule).with_columns(
                attribute=pl.lit(strata.attribute), stratum=strata.values.gather(stratum)
            )
            counted = keys.hstack(tables).with_columns(**rule_shares(tables, tables["total"], control))
            counted = counted.with_columns(left_out=pl.lit(strata.left_out, pl.Int64))
            parts.append((rules_here.rows.gather(rule), counted))
        if len({frame.schema["stratum"] for _, frame in parts}) > 1:
            parts = [(rows, frame.with_columns(as_text(frame["stratum"]))) for rows, frame in parts]
        return with_measures(in_order(parts), wanted, None, control).drop(DESIGN_EFFECTS, strict=False)


def stratified(
    patterns: pl.DataFrame, data: object, by: By, missing: Missing, control: Control, *, clustered: bool
) -> Iterator[Strata]:
    """Valid patterns, as rules, counted by each attribute in turn. If `clustered`, with design effects."""
    kind, (rules, source) = kind_of(patterns), as_rules(patterns, data, control)
    chosen = _attributes(None if by is None else _named(by), source, control)
    for part in populations(rules, source, missing, control):
        # Patterns that have sides of their own are shown by those, and not by the items that stand for them.
        named = replace(part, labels=take(kind.identity(patterns), part.rows)) if kind.has_sides else part
        yield from count_strata(named, source, chosen, control, clustered=clustered)


def _named(by: str | Iterable[str | tuple[str, ...]]) -> list[Sequence[str]]:
    listed = by if isinstance(by, Iterable) and not isinstance(by, str | bytes) else [by]
    return [as_names(one, "by") for one in listed]


def _attributes(by: list[Sequence[str]] | None, source: Counter, control: Control) -> list[tuple[str, ...]]:
    sizes, virtual = by_attribute(source).attribute_sizes(control), virtual_attributes(source)
    if not sizes and not (by and virtual):
        sizes_too = Message(", or pass {}", Arguments(by=BASKET_SIZE)) if BASKET_SIZE in virtual else ""
        raise InputError(
            "These transactions have no attributes to stratify by. Name columns to keep in {}{}.",
            Argument("attributes"),
            sizes_too,
        )
    if by is None:
        items = source.items
        # A table's ids and frequencies are attributes too, but they yield no items and are useless as strata.
        mined = {*items["column"], *items["item"]} if "column" in items.columns else sizes.keys()
        if few := [(name,) for name, size in sizes.items() if 2 <= size <= FEW_VALUES and name in mined]:
            return [*few]
        raise InputError(
            "No attribute has 2 to {} values, so name one in {}. There are {}.",
            FEW_VALUES,
            Argument("by"),
            some_of(sizes, 20),
        )
    chosen = [tuple(dict.fromkeys(find_column(name, [*sizes, *virtual]) for name in names)) for names in by]
    if not chosen or not all(chosen):
        raise InputError(f"by names no attribute. There are {some_of(sizes, 20)}.")
    if in_memory(source) is None:
        # Before a pass over the data. In memory, numbers are cut first.
        for name in {name for names in chosen for name in names}:
            check_strata(sizes[name], [name])
    return list(dict.fromkeys(chosen))
