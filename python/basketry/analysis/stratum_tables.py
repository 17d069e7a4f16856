"""The 2×2 table of each rule within each value of an attribute, for `stratify` and `simpson`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, Transactions, in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.frames import take
from basketry.data.grouping import Grouping, attribute_groupings, check_groupings, number_groups, period_grouping
from basketry.data.levels import basket_sizes
from basketry.data.sources import is_table
from basketry.data.strata import by_attribute
from basketry.errors import InputError, PluginError
from basketry.hints import Arguments
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.counting import Matched
from basketry.results.stratified import as_tables, counts_by_stratum, design_effects, design_of, with_customers

BASKET_SIZE = "basket size"
PERIOD = "time period"


@dataclass(frozen=True)
class Strata:
    """Some rules, counted within each value of one attribute.

    Attributes:
        rules: The rules, and the transactions that they are judged on.
        attribute: The name of the attribute.
        values: The strata, ascending.
        tables: For each rule in turn, its four counts in each stratum, and its design effects there if any.
        left_out: The transactions that are in no stratum.
        effects: If there are design effects, each rule's `within` all the strata, and with the strata `pooled`.
    """

    rules: Matched
    attribute: str
    values: pl.Series
    tables: pl.DataFrame
    left_out: int
    effects: pl.DataFrame | None = None


def virtual_attributes(source: Counter) -> list[str]:
    """What `source` can be stratified by besides its own attributes, which have the first claim to a name."""
    if (tx := in_memory(source)) is None:
        return []
    has = {BASKET_SIZE: not is_table(tx), PERIOD: tx.time is not None}
    return [name for name in has if has[name] and name not in tx.attributes.columns]


def count_strata(
    rules: Matched, whole: Counter, chosen: Sequence[Sequence[str]], control: Control, *, clustered: bool
) -> Iterator[Strata]:
    """`rules` by each of the `chosen` combinations of attributes. Numbers and times are cut as in the `whole` data."""
    rules = with_customers(rules, control) if clustered else rules
    tx, whole_tx = in_memory(rules.source), in_memory(whole)
    for names in chosen:
        if tx is None:
            yield _from_counter(rules, names, control)
        else:
            groupings = [Grouping(name, name) for name in names]
            groupings = groupings if whole_tx is None else _groupings(whole_tx, names, control)
            yield _in_memory(rules, tx, names, groupings, control, clustered=clustered)


def _groupings(tx: Transactions, names: Sequence[str], control: Control) -> list[Grouping]:
    virtual = virtual_attributes(tx)
    groupings = attribute_groupings(tx, [name for name in names if name not in virtual], control)
    check_groupings(tx, groupings, control)
    if PERIOD in names and PERIOD in virtual:
        if (period := period_grouping(tx, cut_numbers=True)) is None:
            raise InputError(
                "{} needs 2 to 36 months, quarters or years with 500 transactions each on average. Keep a column of "
                "shorter periods as an attribute instead.",
                Arguments(by=PERIOD),
            )
        groupings.append(replace(period, name=PERIOD))
    return groupings


def _in_memory(
    rules: Matched,
    tx: Transactions,
    names: Sequence[str],
    groupings: Sequence[Grouping],
    control: Control,
    *,
    clustered: bool,
) -> Strata:
    columns = pl.DataFrame([grouping.values(tx, control) for grouping in groupings])
    groups, firsts = number_groups(columns.get_columns(), control, keep_nulls=False) if groupings else (None, None)
    # The one name without a grouping.
    sizes = basket_sizes(tx, control) if len(groupings) < len(names) else None
    design = replace(design_of(tx, Adjustment(), control), strata=groups, sizes=sizes)
    strata, counts = counts_by_stratum(tx.native, design, rules.ids, control)
    tables, effects = as_tables(rules, counts), None
    if clustered and design.customers is not None:
        within, each = design_effects(tx, design, rules.ids, control)
        one_stratum = replace(design, strata=None if groups is None else groups * 0, sizes=None)
        pooled = design_effects(tx, one_stratum, rules.ids, control)[0]
        tables, effects = tables.hstack(each), pl.DataFrame({"within": within, "pooled": pooled})

    values = pl.DataFrame()
    if firsts is not None:
        # If every row has a null, the one stratum is empty.
        strata = strata.head(strata.height if len(firsts) else 0)
        values = take(columns, firsts.gather(strata["group"]))
    if sizes is not None:
        values = pl.DataFrame([*values, _size_labels(sizes).gather(strata["size_class"])])
    order = _ascending(values.select(names))
    tables = take(tables, _positions(rules.ids.height, order, len(order), 1))
    left_out = 0 if groups is None else tx.native.select(groups.is_null().arg_true(), control).total
    return Strata(rules, " × ".join(names), _joined(take(values.select(names), order)), tables, left_out, effects)


def _size_labels(sizes: pl.Series) -> pl.Series:
    """By class, the sizes that it has, such as `13–15`."""
    every = pl.int_range(int(sizes.top_k(1).sum()) + 1, dtype=pl.UInt32, eager=True).alias("size")
    low, high = pl.col("size").min(), pl.col("size").max()
    label = pl.when(low == high).then(low.cast(pl.String)).otherwise(pl.format("{}–{}", low, high)).alias(BASKET_SIZE)
    by_class = every.to_frame().group_by(_core.size_classes(every).alias("class"), maintain_order=True)
    labels = by_class.agg(label)[BASKET_SIZE]
    return labels.cast(pl.Enum(labels))


def _from_counter(rules: Matched, names: Sequence[str], control: Control) -> Strata:
    """The same from an `AttributeCounter`, in one pass."""
    requests, height = rules.requests(control), rules.ids.height
    # The empty itemset counts the stratum itself.
    requests = pl.concat([requests, pl.Series([[]], dtype=requests.dtype)], rechunk=True)
    values, counts = by_attribute(rules.source).count_ids_by(requests, names, control)
    is_whole = len(counts) == values.height and all(len(one) == len(requests) for one in counts)
    if values.columns != list(names) or not is_whole:
        raise PluginError(
            "count_ids_by must return a frame with a column for each attribute, and for each of its rows a series "
            "with a count for each itemset."
        )
    order = pl.Series([row for row in _ascending(values) if counts[row][-1]], dtype=pl.UInt32)
    flat = pl.concat([pl.Series(dtype=pl.Int64), *(one.cast(pl.Int64) for one in counts)], rechunk=True)
    places = _positions(height, order, 1, len(requests))
    columns = [flat.gather(places + part * height) for part in range(3)]
    totals = flat.gather(_positions(height, order, 0, len(requests)) + 3 * height)
    tables = as_tables(rules, pl.DataFrame([*columns, totals], schema=TABLE_COLUMNS))
    left_out = rules.source.total - sum(one[-1] for one in counts)
    return Strata(rules, " × ".join(names), _joined(take(values, order)), tables, left_out)


def _ascending(values: pl.DataFrame) -> pl.Series:
    """The order of the rows of `values`."""
    ranks = pl.DataFrame({str(place): column.rank("dense") for place, column in enumerate(values)})
    return ranks.select(pl.arg_sort_by(ranks.columns)).to_series()


def _positions(rules: int, strata: pl.Series, rule_step: int, stratum_step: int) -> pl.Series:
    """For each rule in turn, its place in each of `strata`, in a series where those are so many places apart."""
    width = max(len(strata), 1)
    index = pl.int_range(rules * len(strata), eager=True)
    return index // width * rule_step + strata.cast(pl.Int64).gather(index % width) * stratum_step


def _joined(values: pl.DataFrame) -> pl.Series:
    if values.width == 1:
        return values.to_series()
    return pl.select(pl.concat_str(map(as_text, values), separator=", ")).to_series()


def as_text(values: pl.Series) -> pl.Series:
    """Strata as strings."""
    return values.dt.to_string("polars") if values.dtype == pl.Duration else values.cast(pl.String)
