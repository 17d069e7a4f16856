"""Full contingency tables, for k items or for two attributes."""

from dataclasses import dataclass, field
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source, require_in_memory
from basketry.data.frames import as_frame
from basketry.data.ids import to_labels
from basketry.data.labels import Items
from basketry.data.partitioned import Partitioned
from basketry.data.sources import ID_LISTS, carries
from basketry.data.strata import as_categories, by_attribute
from basketry.data.text.columns import as_name, find_column
from basketry.data.text.numbers import as_frequencies
from basketry.errors import InputError
from basketry.mining.constraints import named_items
from basketry.plugin import engine
from basketry.results.nulls import Missing, check_missing, columns_with_gaps, where_known

MAX_ITEMS = 20
MAX_CELLS = 10_000_000


@limited
def contingency(
    tx: Counter | Baskets, items: Items, *, missing: Missing = "auto", **limits: Unpack[Limits]
) -> pl.DataFrame:
    """Build the 2^k contingency table of k items, with a row for each combination of `present` and `absent`.

    `observed` counts the transactions with exactly that combination, and `expected` is the count if the items were
    independent. The first row has all the items and the last has none, so two items give f11, f10, f01, f00.

    Args:
        items: The items to tabulate, from 1 to 20.
        missing: How to treat table rows where an item's column is null. They are left out by default; `keep` counts the
            item as absent.

    >>> contingency([["tea", "jam"], ["tea", "jam"], ["tea"], []], ["tea", "jam"])["observed", "expected"].rows()
    [(2, 1.5), (1, 1.5), (0, 0.5), (1, 0.5)]
    """
    check_missing(missing)
    with Control(**limits) as control:
        source = as_source(tx, control)
        named = named_items(items, "items", source, control)
        if named.height > MAX_ITEMS:
            raise InputError(
                f"{named.height} items would make 2^{named.height} cells; at most {MAX_ITEMS} items are allowed."
            )
        cells = 1 << named.height
        control.require(cells * (100 + 30 * named.height), cells)
        if missing != "keep":
            source = where_known(source, list(columns_with_gaps(named["item"], source)), control)
        present = subsets(named["id"].to_list(), source, control).reverse()
        observed, row = source.count_ids(present, control).cast(pl.Int64), pl.int_range(cells, eager=True)
        expected = pl.repeat(float(source.total), cells, eager=True)
        for place, count in enumerate(source.items["count"].gather(named["id"]).reverse()):
            control.check()
            # One step of inclusion–exclusion: the count without an item is the total minus the count with it.
            is_absent = row // (1 << place) % 2
            observed -= observed.shift(1 << place, fill_value=0) * is_absent
            shares = pl.Series([part / max(source.total, 1) for part in (count, source.total - count)])
            expected *= shares.gather(is_absent)
        labels = to_labels(present, source, control)
        return pl.DataFrame({"present": labels, "absent": labels.reverse(), "observed": observed, "expected": expected})


def subsets(ids: list[int], source: Counter, control: Control) -> pl.Series:
    """Every subset of `ids`, each ascending, in the order of binary counting with the first id as the highest digit."""
    lists = pl.Series([[]], dtype=ID_LISTS)
    for one in reversed(ids):
        control.check()
        lists = pl.concat([lists, lists.list.concat(pl.Series([[one]], dtype=ID_LISTS))], rechunk=True)
    return _core.find_ids(lists, source.items["id"].cast(pl.UInt32), control)[0]


@dataclass(frozen=True, eq=False)
class ChiSquaredTest:
    """Pearson's test of whether two attributes are independent, with no continuity correction.

    Attributes:
        statistic: The sum of (observed − expected)²/expected, divided by the design effect if there are customers.
        degrees_of_freedom: (r − 1)(c − 1), for attributes with r and c values.
        p_value: The upper tail of χ² at the statistic.
        cramers_v: The strength of the association, from 0 to 1.
        smallest_expected: The smallest expected count. Below about 5, the p-value is a poor approximation.
        total: The number of rows tested, weighted by frequency.
        left_out: The number of rows with a null in either attribute.
        table: A row for each pair of values: `row`, `column`, `observed` and `expected`.
    """

    statistic: float
    degrees_of_freedom: int
    p_value: float
    cramers_v: float
    smallest_expected: float
    total: int
    left_out: int
    table: pl.DataFrame = field(repr=False)


@limited
def chi_squared_test(
    frame: object, a: str, b: str, *, frequency: str | None = None, **limits: Unpack[Limits]
) -> ChiSquaredTest:
    """Test whether two columns are independent. Each may have any number of values.

    Args:
        frame: A Polars, pandas or Arrow frame with a row for each case, or transactions with attributes.
        a: The column whose values are the rows of the table.
        b: The column whose values are the columns of the table.
        frequency: A column of the frame with how many times each row occurred.

    >>> counts = {"tea": [1, 1, 0, 0], "coffee": [1, 0, 1, 0], "n": [150, 50, 650, 150]}
    >>> test = chi_squared_test(counts, "tea", "coffee", frequency="n")
    >>> test.statistic, round(test.p_value, 3)
    (3.90625, 0.048)
    """
    if None in (as_name(a, "a"), as_name(b, "b")) or len({a, b, as_name(frequency, "frequency")}) < 3:
        raise InputError(f"a, b and frequency must name different columns; got {a!r}, {b!r} and {frequency!r}.")
    with Control(**limits) as control:
        cases, everyone = _cases(frame, a, b, frequency, control)
        control.check()
        seen = cases.drop_nulls().group_by("row", "column").agg(pl.col("observed").sum()).filter(pl.col("observed") > 0)
        rows, columns = (
            seen.group_by(side).agg(pl.col("observed").sum().alias(f"{side}_total")).sort(side)
            for side in ("row", "column")
        )
        if min(rows.height, columns.height) < 2 or rows.height * columns.height > MAX_CELLS:
            raise InputError(
                f"{a!r} has {rows.height:,} values and {b!r} has {columns.height:,}, where both are known. The test "
                f"needs at least 2 of each, and at most {MAX_CELLS:,} pairs; bin a column of measurements first."
            )
        control.require(100 * rows.height * columns.height, rows.height * columns.height)
        table = rows.join(columns, how="cross", maintain_order="left_right")
        table = table.join(seen, on=["row", "column"], how="left", maintain_order="left")
        observed, total = table["observed"].fill_null(0), int(seen["observed"].sum())
        totals = _core.repeated(total, table.height, control).cast(pl.Int128)
        margins = table["row_total"].cast(pl.Int128) * table["column_total"].cast(pl.Int128)
        excess, n = (observed.cast(pl.Int128) * totals - margins).cast(pl.Float64), totals.cast(pl.Float64)
        expected = margins.cast(pl.Float64) / n
        plain = float((excess * excess / (margins.cast(pl.Float64) * n)).sum())
        statistic = plain / _design_effect(frame, a, b, control)
    freedom = (rows.height - 1) * (columns.height - 1)
    return ChiSquaredTest(
        statistic=statistic,
        degrees_of_freedom=freedom,
        p_value=engine.chi_squared_tail(pl.Series([statistic]), pl.Series([freedom])).item(),
        cramers_v=min(plain / (total * (min(rows.height, columns.height) - 1)), 1.0) ** 0.5,
        smallest_expected=expected.bottom_k(1).item(),
        total=total,
        left_out=everyone - total,
        table=table.select("row", "column", observed=observed, expected=expected),
    )


def _cases(data: object, a: str, b: str, frequency: str | None, control: Control) -> tuple[pl.DataFrame, int]:
    """The cases as `row`, `column` and `observed` (a pair may repeat), and their total including nulls."""
    if hasattr(type(data), "count_ids") and isinstance(data, Counter):
        if frequency is not None:
            raise InputError("Transactions already have frequencies; leave frequency= out.")
        counter = by_attribute(data)
        names = [find_column(name, list(counter.attribute_sizes(control))) for name in (a, b)]
        if names[0] == names[1]:
            raise InputError(f"a and b both name the attribute {names[0]!r}.")
        values, counts = counter.count_ids_by(pl.Series([[]], dtype=ID_LISTS), names, control)
        observed = pl.Series([one.item() for one in counts], dtype=pl.Int64)
        return pl.DataFrame({"row": values[names[0]], "column": values[names[1]], "observed": observed}), data.total
    frame = as_frame(data, [a, b] if frequency is None else [a, b, frequency])
    observed = pl.ones(frame.height, pl.Int64, eager=True)
    if frequency is not None:
        observed = as_frequencies(frame[frequency], f"column {frequency!r}").cast(pl.Int64)
    cases = pl.DataFrame({"row": as_categories(frame[a]), "column": as_categories(frame[b]), "observed": observed})
    if observed.cast(pl.Float64).sum() >= 2.0**63:
        raise InputError(f"The frequencies in {frequency!r} must sum to less than 2⁶³.")
    return cases, int(observed.sum())


def _design_effect(data: object, a: str, b: str, control: Control) -> float:
    """By how much repeat customers inflate χ² on average; at least 1. For a 2×2 table it is that of a rule.

    A transaction adds a residual to each cell, and each customer's sums of those are squared, as χ² weighs them.
    """
    if not isinstance(data, Counter) or "customer" not in carries(data):
        return 1.0
    whole = data.loaded(pl.Series(dtype=ID_LISTS), control) if isinstance(data, Partitioned) else data
    tx = require_in_memory(whole, "A test that allows for repeat customers")
    row, column = (as_categories(tx.attributes[find_column(name, tx.attributes.columns)]) for name in (a, b))
    frequencies = tx.native.slice(0, len(tx.native))[1].cast(pl.Float64)
    cases = pl.DataFrame({"customer": tx.known_customers(), "row": row, "column": column, "n": frequencies})
    n = pl.col("n")
    cases = cases.drop_nulls(["row", "column"]).with_columns(
        p=n.sum().over("row") / n.sum(), q=n.sum().over("column") / n.sum()
    )
    cases = cases.with_columns(alone=n * (1 / pl.col("p") - 1) * (1 / pl.col("q") - 1))
    known = cases.drop_nulls("customer")

    def squares(keys: list[str], share: pl.Expr) -> float:
        terms = known.group_by("customer", *keys, maintain_order=True).agg(term=n.sum() ** 2 / share.first())
        return float(terms["term"].sum())

    p, q = pl.col("p"), pl.col("q")
    together = squares(["row", "column"], p * q) - squares(["row"], p) - squares(["column"], q) + squares([], p / p)
    anonymous = float(cases.filter(pl.col("customer").is_null())["alone"].sum())
    return max((together + anonymous) / float(cases["alone"].sum()), 1.0)
