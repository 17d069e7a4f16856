"""Rules within strata: their 2×2 tables, and the design effects that allow for repeat customers.

A frame with a row for each rule and stratum has all the strata of its first rule first.
"""

from dataclasses import replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, Transactions, in_memory, require_in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.levels import ancestors
from basketry.data.partitioned import Partitioned
from basketry.data.sources import carries
from basketry.plugin import engine
from basketry.plugin.schema import DESIGN_EFFECTS, TABLE_COLUMNS
from basketry.plugin.taxonomy import Taxonomy
from basketry.results.counting import Matched


def design_of(tx: Transactions, adjustment: Adjustment, control: Control) -> engine.Design:
    """The strata and the customers of `tx`, as the native tests take them."""
    taxonomy = Taxonomy(ancestors(tx)) if tx.mined_levels else None
    groups, sizes = adjustment.groups(tx, control), adjustment.sizes(tx, control)
    return engine.Design(groups, tx.known_customers(), taxonomy=taxonomy, sizes=sizes)


def counts_by_stratum(
    data: _core.Data, design: engine.Design, ids: pl.DataFrame, control: Control
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `group` and `size_class` of each stratum; and in each, the four counts of the rules, with none negated."""
    strata, counts = _core.stratified_counts((data, design, ids["antecedent"], ids["consequent"]), control)
    return pl.DataFrame(strata, schema=["group", "size_class"]), pl.DataFrame(counts, schema=TABLE_COLUMNS)


def as_tables(rules: Matched, counts: pl.DataFrame) -> pl.DataFrame:
    """Apply the negations and the unknown items of `rules` to the counts of their ids in each stratum."""
    width = counts.height // max(rules.ids.height, 1)
    rule = pl.int_range(counts.height, eager=True) // max(width, 1)
    both, x, y, total = counts[TABLE_COLUMNS]
    return rules.rule_counts(both, x, y, total, rule).hstack([total])


def has_customers(source: Counter) -> bool:
    """Whether tests on `source` must allow for repeat customers."""
    return "customer" in carries(source)


def with_customers(rules: Matched, control: Control) -> Matched:
    """`rules` on data in memory, if it has customers. Of data that is on disk, only the rules' items are loaded."""
    if not has_customers(rules.source) or in_memory(rules.source) is not None:
        return rules
    if not isinstance(rules.source, Partitioned):
        return replace(rules, source=require_in_memory(rules.source, "A test that allows for repeat customers"))
    itemsets = pl.concat([rules.ids["antecedent"], rules.ids["consequent"]])
    return replace(rules, source=rules.source.loaded(itemsets, control))


def design_effects(
    tx: Transactions, design: engine.Design, ids: pl.DataFrame, control: Control, among: pl.Series | None = None
) -> tuple[pl.Series, pl.DataFrame]:
    """Each rule's design effect over all the strata; and in each stratum, its `DESIGN_EFFECTS`.

    `among` has a generalisation of each rule, whose transactions are then the only ones compared.
    """
    overall, *each = _core.design_effects((tx.native, design, ids["antecedent"], ids["consequent"]), among, control)
    return overall, pl.DataFrame(each, schema=DESIGN_EFFECTS)


def plain_design_effects(rules: Matched, control: Control, among: pl.Series | None = None) -> pl.DataFrame:
    """The `DESIGN_EFFECTS` of each rule, with no strata, in data that has customers."""
    tx = require_in_memory(with_customers(rules, control).source, "A design effect")
    return design_effects(tx, engine.Design(customers=tx.known_customers()), rules.ids, control, among)[1]
