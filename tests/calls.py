"""A call of each public function that takes limits, on a synthetic shop and table of any size."""

import inspect
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path

import basketry as bk
import numpy as np
import polars as pl
from basketry.plugin.registry import registered

ROLES = {"transaction": "id", "item": "item"}


def limited_functions():
    """The names of the public functions, methods and built-in steps that take limits."""
    found = {name: getattr(bk, name) for name in bk.__all__ if name != "Control"}
    found |= {f"plot.{name}": getattr(bk.plot, name) for name in bk.plot.__all__}
    for owner in (bk.Transactions, bk.Partitioned, bk.Recommender):
        found |= {f"{owner.__name__}.{name}": getattr(owner, name) for name in dir(owner) if not name.startswith("_")}
    found["Recommender"] = bk.Recommender.__init__
    steps = (step for step in registered(bk.Step) if step.function.__module__.startswith("basketry."))
    found |= {f"step {step.name}": step.function for step in steps if step.function not in found.values()}
    functions = {name: one for name, one in found.items() if inspect.isfunction(one) or inspect.ismethod(one)}
    return sorted(name for name, one in functions.items() if "limits" in inspect.signature(one).parameters)


@dataclass
class Inputs:
    """Each is made when it is first used."""

    orders: int
    folder: Path

    @cached_property
    def lines(self):
        rng, ids = np.random.default_rng(0), np.arange(self.orders).repeat(6)
        # The items of an order are near each other, so that there are rules.
        items = (rng.integers(self.orders // 20, size=self.orders).repeat(6) + rng.integers(8, size=len(ids))) % 5000
        return pl.DataFrame({"id": ids, "number": items}).with_columns(
            item=pl.format("p{}", "number"),
            aisle=pl.format("a{}", pl.col("number") // 4),
            price=pl.col("number") % 7 + 0.5,
            who=pl.col("id") // 5,
            store=pl.format("s{}", pl.col("id") % 3),
            at=datetime(2024, 1, 1) + pl.duration(hours=pl.col("id") % 5000),
        )

    @cached_property
    def file(self):
        self.lines.write_parquet(path := self.folder / "lines.parquet")
        return path

    @cached_property
    def tx(self):
        roles = {"customer": "who", "time": "at", "value": "price", "hierarchy": "aisle", "attributes": "store"}
        return bk.Transactions.from_long(self.lines, **ROLES, **roles)

    @cached_property
    def scanned(self):
        return bk.scan(self.file, **ROLES, attributes="store")

    @cached_property
    def baskets(self):
        return self.lines.group_by("id", maintain_order=True).agg("item")["item"].to_list()

    @cached_property
    def table(self):
        numbers = np.random.default_rng(0).normal(size=(self.orders, 20))
        return pl.DataFrame(numbers).with_columns(
            y=pl.col("column_0") > 0, kind=(pl.col("column_1") > 0).cast(pl.String)
        )

    @cached_property
    def flags(self):
        return self.table.select(pl.col(pl.Float64) > 1)

    @cached_property
    def itemsets(self):
        return bk.mine_itemsets(self.tx, min_count=2)

    @cached_property
    def closed(self):
        return bk.mine_itemsets(self.tx, min_count=2, miner="closed")

    @cached_property
    def rules(self):
        return bk.mine_rules(self.tx, min_count=4, min_confidence=0.3, max_antecedent_size=2, max_consequent_size=1)

    @cached_property
    def sequences(self):
        return bk.mine_sequences(self.tx, top_k=self.orders, min_size=2)

    @cached_property
    def subgroups(self):
        return bk.discover_subgroups(self.table, "y", holdout=None, diverse=False, max_conditions=1)

    @cached_property
    def recommender(self):
        return bk.Recommender(self.tx)

    @cached_property
    def few(self):
        return bk.Transactions.from_baskets([["a", "b", "c"], ["a", "b"], ["b"]] * self.orders)


def run_step(name, tx, arguments, **limits):
    return bk.get_step(name).run(tx, None, arguments, limits)


# For each function, the call with everything but its limits.
CALLS = {
    "Partitioned.count": lambda x: partial(x.scanned.count, x.itemsets["itemset"]),
    "Recommender": lambda x: partial(bk.Recommender, x.tx),
    "Recommender.evaluate": lambda x: partial(x.recommender.evaluate, x.tx),
    "evaluate": lambda x: partial(bk.evaluate, {"first": x.recommender, "second": x.recommender}, x.tx),
    "Recommender.recommend": lambda x: partial(x.recommender.recommend, x.baskets),
    "Transactions.at_level": lambda x: partial(x.tx.at_level, "aisle"),
    "Transactions.count": lambda x: partial(x.tx.count, x.itemsets["itemset"]),
    "Transactions.filter": lambda x: partial(x.tx.filter, "store != 's1'"),
    "Transactions.from_baskets": lambda x: partial(bk.Transactions.from_baskets, x.baskets),
    "Transactions.from_long": lambda x: partial(
        bk.Transactions.from_long, x.lines, **ROLES, value="price", hierarchy="aisle"
    ),
    "Transactions.from_onehot": lambda x: partial(bk.Transactions.from_onehot, x.flags),
    "Transactions.from_sequences": lambda x: partial(bk.Transactions.from_sequences, x.baskets),
    "Transactions.from_table": lambda x: partial(bk.Transactions.from_table, x.table),
    "Transactions.matching": lambda x: partial(x.tx.matching, "p3"),
    "Transactions.split": lambda x: partial(x.tx.split, 0.5),
    "apriori_trace": lambda x: partial(bk.apriori_trace, x.tx, min_count=4),
    "chi_squared_test": lambda x: partial(bk.chi_squared_test, x.lines, "store", "aisle"),
    "compare": lambda x: partial(bk.compare, x.tx, "store = 's1'"),
    "contingency": lambda x: partial(bk.contingency, x.tx, ["p3", "p4"]),
    "covers": lambda x: partial(bk.covers, x.rules, x.tx),
    "discover_precursors": lambda x: partial(bk.discover_precursors, x.tx, "p3", adjust_for="store"),
    "discover_rules": lambda x: partial(bk.discover_rules, x.tx),
    "discover_sequences": lambda x: partial(bk.discover_sequences, x.tx),
    "discover_subgroups": lambda x: partial(bk.discover_subgroups, x.table, "y"),
    "explain": lambda x: partial(bk.explain, x.tx, "p3", "p4"),
    "families": lambda x: partial(bk.families, x.rules),
    "forecast": lambda x: partial(bk.forecast, x.tx),
    "funnel": lambda x: partial(bk.funnel, x.tx, ["p3", "p4"], by="store"),
    "mine_high_utility": lambda x: partial(bk.mine_high_utility, x.tx, top_k=10 * x.orders),
    "mine_itemsets": lambda x: partial(bk.mine_itemsets, x.tx, min_count=1),
    "mine_rules": lambda x: partial(bk.mine_rules, x.tx, min_count=2, min_confidence=0.1),
    "mine_sequences": lambda x: partial(bk.mine_sequences, x.tx, top_k=10 * x.orders),
    "mine_sequential_rules": lambda x: partial(bk.mine_sequential_rules, x.tx, min_count=8, min_confidence=0),
    "next_steps": lambda x: partial(bk.next_steps, x.tx),
    "plot.changes": lambda x: partial(bk.plot.changes, bk.compare(x.tx, "store = 's1'")),
    "plot.flows": lambda x: partial(bk.plot.flows, x.sequences),
    "plot.funnel": lambda x: partial(bk.plot.funnel, bk.funnel(x.tx, ["p3", "p4"])),
    "plot.items": lambda x: partial(bk.plot.items, x.tx),
    "plot.lattice": lambda x: partial(bk.plot.lattice, x.few, min_count=1),
    "plot.matrix": lambda x: partial(bk.plot.matrix, x.rules),
    "plot.network": lambda x: partial(bk.plot.network, x.rules),
    "plot.scatter": lambda x: partial(bk.plot.scatter, x.rules),
    "plot.strata": lambda x: partial(bk.plot.strata, x.rules.head(1), x.tx, by="store"),
    "plot.subgroups": lambda x: partial(bk.plot.subgroups, x.subgroups),
    "prune_redundant": lambda x: partial(bk.prune_redundant, x.rules, x.tx),
    "read": lambda x: partial(bk.read, x.file, **ROLES, customer="who", time="at"),
    "recommend": lambda x: partial(bk.recommend, x.rules, x.baskets),
    "report": lambda x: partial(bk.report, x.rules, x.folder / "report.html", transactions=x.tx),
    "rules_from_itemsets": lambda x: partial(bk.rules_from_itemsets, x.itemsets),
    "scan": lambda x: partial(bk.scan, x.file, **ROLES),
    "score": lambda x: partial(bk.score, x.rules, ["fisher_p", "improvement", "adjusted_lift"], x.tx),
    "score_tables": lambda x: partial(
        bk.score_tables, x.rules.select(f11="count", f10="antecedent_count", f01="consequent_count", f00="total")
    ),
    "select": lambda x: partial(bk.select, x.rules, rank_by="conviction"),
    "simpson": lambda x: partial(bk.simpson, x.rules, x.tx, by="store"),
    "step evaluate": lambda x: partial(run_step, "evaluate", x.tx, {}),
    "step offers": lambda x: partial(run_step, "offers", x.tx, {"having": "p3"}),
    "stratify": lambda x: partial(bk.stratify, x.rules, x.tx, by="store"),
    "support_from_closed": lambda x: partial(bk.support_from_closed, x.closed, x.itemsets["itemset"]),
}
