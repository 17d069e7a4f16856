"""Rules within each value of an attribute."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source, require_in_memory
from basketry.data.frames import take
from basketry.data.strata import BASKET_SIZE, by_attribute, check_strata, has_sizes, with_basket_size
from basketry.data.text.columns import as_names, find_column, folded
from basketry.errors import InputError, PluginError, some_of
from basketry.hints import Argument, Arguments, Function, InPython, Message
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.counting import Located, in_order
from basketry.results.measuring import Measures, resolve_measures, with_measures
from basketry.results.nulls import Missing, populations
from basketry.results.validation import checked_rules

By = str | Iterable[str | tuple[str, ...]] | None
FEW_VALUES = 20
_ROW_BYTES = 200


@limited
def stratify(
    rules: pl.DataFrame,
    tx: Counter | Baskets,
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
        rules: The rules; their item columns are enough.
        tx: The transactions, with attributes.
        by: An attribute, or a list of attributes to use one at a time. A tuple in the list combines its attributes, as
            in `[("sex", "age")]`. The default is every attribute with 2 to 20 values. Baskets in memory also have
            `"basket size"`.
        measures: Measures of a rule's 2×2 table to add.
        missing: How to treat table rows where the consequent's column is null; see `score`.
        **limits: See `Limits`.

    >>> import basketry as bk
    >>> lines = {"receipt": [1, 1, 2, 3, 3], "item": ["tea", "jam", "tea", "tea", "jam"], "store": list("NNNSS")}
    >>> tx = bk.Transactions.from_long(lines, transaction="receipt", item="item", attributes="store")
    >>> rule = pl.DataFrame({"antecedent": [["tea"]], "consequent": [["jam"]]})
    >>> stratify(rule, tx, by="store")["stratum", "count", "confidence"].rows()
    [('N', 1, 0.5), ('S', 1, 1.0)]
    """
    checked, wanted = checked_rules(rules, "stratify"), resolve_measures(measures, "rules")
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
        for strata in stratified(checked, as_source(tx, control), by, missing, control):
            rules_here, width = strata.rules, len(strata.values)
            size += width * (_ROW_BYTES * rules_here.ids.height + 2 * rules_here.labels.estimated_size())
            control.require(size)
            rule, stratum = strata.positions(0, rules_here.ids.height)
            keys = take(rules_here.labels, rule).with_columns(
                attribute=pl.lit(strata.attribute), stratum=strata.values.gather(stratum)
            )
            counted = _with_shares(keys.hstack(strata.tables(rule, stratum)), control)
            counted = counted.with_columns(left_out=pl.lit(strata.left_out, pl.Int64))
            parts.append((rules_here.rows.gather(rule), counted))
        if len({frame.schema["stratum"] for _, frame in parts}) > 1:
            parts = [(rows, frame.with_columns(_as_text(frame["stratum"]))) for rows, frame in parts]
        return with_measures(in_order(parts), wanted, None, control)


@dataclass(frozen=True)
class Strata:
    """Some rules, counted within each value of one attribute.

    Attributes:
        rules: The rules, and the transactions that they are judged on.
        attribute: The name of the attribute.
        values: The strata that have a transaction, ascending.
        counts: For each stratum in turn: the counts of the rules' `requests`, then the stratum's size.
        left_out: The transactions that are in no stratum.
    """

    rules: Located
    attribute: str
    values: pl.Series
    counts: pl.Series
    left_out: int

    def positions(self, start: int, stop: int) -> tuple[pl.Series, pl.Series]:
        """The rule and the stratum of each table of these rules, rule by rule."""
        width = len(self.values)
        index = pl.int_range(start * width, stop * width, eager=True)
        return index // max(width, 1), index % max(width, 1)

    def tables(self, rule: pl.Series, stratum: pl.Series) -> pl.DataFrame:
        """`count`, `antecedent_count`, `consequent_count` and `total` of each rule in its stratum."""
        height = self.rules.ids.height
        start = stratum * (3 * height + 1)
        both, x, y = (self.counts.gather(start + part * height + rule) for part in range(3))
        total = self.counts.gather(start + 3 * height).alias("total")
        return self.rules.rule_counts(both, x, y, total, rule).hstack([total])


def stratified(rules: pl.DataFrame, source: Counter, by: By, missing: Missing, control: Control) -> Iterator[Strata]:
    """The valid `rules` counted by each attribute in turn, with one pass over the data for each."""
    named = None if by is None else _named(by)
    if has_sizes(source) and any(folded(name) == folded(BASKET_SIZE) for names in named or () for name in names):
        source = with_basket_size(require_in_memory(source, BASKET_SIZE))
    chosen = _attributes(named, source, control)
    for part in populations(rules, source, missing, control):
        requests = part.requests(control)
        requests = pl.concat([requests, pl.Series([[]], dtype=requests.dtype)], rechunk=True)
        for attributes in chosen:
            yield _count(part, requests, attributes, control)


def _named(by: str | Iterable[str | tuple[str, ...]]) -> list[Sequence[str]]:
    listed = by if isinstance(by, Iterable) and not isinstance(by, str | bytes) else [by]
    return [as_names(one, "by") for one in listed]


def _attributes(by: list[Sequence[str]] | None, source: Counter, control: Control) -> list[tuple[str, ...]]:
    sizes = by_attribute(source).attribute_sizes(control)
    if not sizes:
        sizes_too = Message(", or pass {}", Arguments(by=BASKET_SIZE)) if has_sizes(source) else ""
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
    chosen = [tuple(dict.fromkeys(find_column(name, list(sizes)) for name in names)) for names in by]
    if not chosen or not all(chosen):
        raise InputError(f"by names no attribute. There are {some_of(sizes, 20)}.")
    for name in {name for names in chosen for name in names}:
        check_strata(sizes[name], [name])
    return list(dict.fromkeys(chosen))


def _count(rules: Located, requests: pl.Series, attributes: Sequence[str], control: Control) -> Strata:
    values, counts = by_attribute(rules.source).count_ids_by(requests, attributes, control)
    if (
        values.columns != list(attributes)
        or len(counts) != values.height
        or any(len(one) != len(requests) for one in counts)
    ):
        raise PluginError(
            "count_ids_by must return a frame with a column for each attribute, and for each of its rows a series "
            "with a count for each itemset."
        )
    ranks = pl.DataFrame({str(place): column.rank("dense") for place, column in enumerate(values)})
    order = [row for row in ranks.select(pl.arg_sort_by(ranks.columns)).to_series() if counts[row][-1]]
    values = take(values, pl.Series(order, dtype=pl.UInt32))
    names = values.to_series()
    if values.width > 1:
        names = pl.select(pl.concat_str(map(_as_text, values), separator=", ")).to_series()
    flat = pl.concat([pl.Series(dtype=pl.Int64), *(counts[row].cast(pl.Int64) for row in order)], rechunk=True)
    return Strata(
        rules, " × ".join(attributes), names, flat, rules.source.total - sum(counts[row][-1] for row in order)
    )


def _with_shares(counted: pl.DataFrame, control: Control) -> pl.DataFrame:
    count, x, y, total = (counted[name] for name in TABLE_COLUMNS)
    return counted.with_columns(
        support=_core.quotients(count, total, control),
        confidence=_core.quotients(count, x, control),
        lift=_core.lifts(count, x, y, total, control),
    )


def _as_text(values: pl.Series) -> pl.Series:
    return values.dt.to_string("polars") if values.dtype == pl.Duration else values.cast(pl.String)
