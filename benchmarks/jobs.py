"""A call of every public function beside its floor, on a synthetic shop of any size.

A floor is the same bytes through Polars or another library, or else the plainest call of basketry that gives as much.
"""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import SimpleNamespace

import basketry as bk
import numpy as np
import polars as pl

from benchmarks.quest import quest_lines

ROLES = {"transaction": "receipt", "item": "product"}
STORES, CATEGORIES = 5, 100


@dataclass(frozen=True)
class Job:
    name: str
    call: Callable[[], object]
    floor_name: str
    floor: Callable[[], object]


@dataclass
class Shop:
    """Receipts of about ten lines. The threshold gives about as many rules as there are receipts."""

    receipts: int
    min_count: int
    folder: Path

    @cached_property
    def lines(self):
        return self.drawn(0, self.receipts)

    def drawn(self, first, receipts):
        lines = quest_lines(first + receipts).filter(pl.col("basket") >= first)
        return lines.select(
            receipt="basket",
            product=pl.format("product {}", "item"),
            store=pl.format("store {}", pl.col("basket") % STORES),
            category=pl.format("category {}", pl.col("item") % CATEGORIES),
        )

    @cached_property
    def baskets(self):
        return self.lines.group_by("receipt", maintain_order=True).agg("product")["product"]

    @cached_property
    def tx(self):
        return bk.Transactions.from_long(self.lines, **ROLES, attributes="store", hierarchy="category")

    def mine(self, **options):
        return bk.mine_rules(self.tx, min_count=self.min_count, max_consequent_size=1, **options)

    @cached_property
    def rules(self):
        return self.mine()

    def file(self, extension):
        if not (path := self.folder / f"lines.{extension}").exists():
            getattr(self.lines, f"write_{extension}")(path)
        return path

    def stored(self, extension):
        if not (path := self.folder / f"rules.{extension}").exists():
            bk.save(self.rules, path)
        return path


def grouped(lines):
    return lines.group_by("receipt").agg("product")


def reading(shop):
    for extension in ("csv", "parquet", "ndjson"):
        path, read = shop.file(extension), getattr(pl, f"read_{extension}")
        floor = partial(lambda read, path: grouped(read(path)), read, path)
        yield Job(f"read {extension}", partial(bk.read, path, **ROLES), "Polars: read, group", floor)
    path = shop.file("parquet")
    yield Job("scan", lambda: bk.scan(path, **ROLES).items, "read", lambda: bk.read(path, **ROLES))


def constructing(shop):
    make, lines, baskets = bk.Transactions, shop.lines, shop.baskets
    yield Job("from_long", lambda: make.from_long(lines, **ROLES), "Polars: group", lambda: grouped(lines))
    counted = "Polars: count the items", lambda: baskets.explode(empty_as_null=False).value_counts()
    yield Job("from_baskets", lambda: make.from_baskets(baskets), *counted)
    lists = baskets.to_list()
    yield Job("from_sequences", lambda: make.from_sequences(lists), "Polars: a series", lambda: pl.Series(lists))
    rng = np.random.default_rng(0)
    marks = rng.random((shop.receipts, 200), dtype=np.float32) < 0.05
    dense = pl.DataFrame(marks).to_pandas()
    yield Job("from_onehot", lambda: make.from_onehot(dense), "NumPy: nonzero", lambda: np.nonzero(dense.to_numpy()))
    pl.DataFrame(rng.random((shop.receipts // 10, 200)).round(4)).write_csv(measured := shop.folder / "measured.csv")
    quartiles = "Polars: read, qcut", lambda: pl.read_csv(measured).select(pl.all().qcut(4))
    yield Job("read csv, a table of 200 numbers", partial(bk.read, measured, layout="table"), *quartiles)
    for name, shape in [("20 columns", (shop.receipts, 20)), ("2,000 columns", (shop.receipts // 100, 2000))]:
        table = pl.DataFrame(rng.integers(4, size=shape)).select(pl.all().replace_strict(range(4), list("abcd")))
        floor = partial(lambda table: table.unpivot().group_by("variable", "value").len(), table)
        yield Job(f"from_table, {name}", partial(make.from_table, table), "Polars: unpivot, count", floor)


def selecting(shop):
    tx, lines, baskets = shop.tx, shop.lines, shop.baskets
    (x, *_), (y,) = shop.rules["antecedent", "consequent"].row(0)
    kept = "Polars: filter, group", lambda: grouped(lines.filter(store="store 1"))
    yield Job("filter", lambda: tx.filter("store = 'store 1'"), *kept)
    yield Job("split", lambda: tx.split(0.2), *kept)
    levels = "Polars: distinct", lambda: lines.unique(["receipt", "category"])
    yield Job("at_level", lambda: tx.at_level("category"), *levels)
    both = "Polars: contains", lambda: (baskets.list.contains(x) & baskets.list.contains(y)).sum()
    yield Job("count", lambda: tx.count([[x, y]]), *both)
    yield Job("matching", lambda: tx.matching([x, y]), *both)
    yield Job("contingency", lambda: bk.contingency(tx, [x, y]), *both)
    crossed = "Polars: group", lambda: lines.group_by("store", "category").len()
    yield Job("chi_squared_test", lambda: bk.chi_squared_test(lines, "store", "category"), *crossed)
    yield Job("explain", lambda: bk.explain(tx, x, y), "mine_rules", shop.mine)


def mining(shop):
    itemsets = partial(bk.mine_itemsets, shop.tx, min_count=shop.min_count)
    for miner in ("closed", "maximal", "free", "apriori"):
        yield Job(f"mine_itemsets, {miner}", partial(itemsets, miner=miner), "frequent", itemsets)
    yield Job("apriori_trace", lambda: bk.apriori_trace(shop.tx, min_support=0.005), "frequent", itemsets)
    closed, frequent = itemsets(miner="closed"), itemsets()["itemset"]
    yield Job("support_from_closed", lambda: bk.support_from_closed(closed, frequent), "frequent", itemsets)
    yield Job("mine_rules", shop.mine, "mine_itemsets", itemsets)
    yield Job("rules_from_itemsets", partial(bk.rules_from_itemsets, itemsets()), "mine_rules", shop.mine)
    yield Job("mine_rules, minimal", partial(shop.mine, generator="minimal"), "mine_rules", shop.mine)
    yield Job("discover_rules", lambda: bk.discover_rules(shop.tx), "mine_rules", shop.mine)


def judging(shop):
    tx, rules, plain = shop.tx, shop.rules, ("mine_rules", shop.mine)
    later = bk.Transactions.from_long(shop.drawn(shop.receipts, shop.receipts), **ROLES)
    yield Job("score", lambda: bk.score(rules, ["phi", "conviction", "jaccard"]), *plain)
    yield Job("score, on new data", lambda: bk.score(rules, transactions=later), *plain)
    tables = rules.select(f11="count", f10="antecedent_count", f01="consequent_count", f00="total")
    yield Job("score_tables", lambda: bk.score_tables(tables, ["phi", "conviction", "jaccard"]), *plain)
    yield Job("prune_redundant", lambda: bk.prune_redundant(rules, tx), *plain)
    yield Job("stratify", lambda: bk.stratify(rules, tx, "store"), *plain)
    yield Job("simpson", lambda: bk.simpson(rules, tx, "store"), "stratify", lambda: bk.stratify(rules, tx, "store"))
    yield Job("families", lambda: bk.families(rules), *plain)
    yield Job("recommend", lambda: bk.recommend(rules, later), *plain)


def joined_steps(lines):
    """Each customer of this shop comes on consecutive days."""
    visits = lines.lazy().select("customer", "day", pl.col("product").cast(pl.Categorical))
    steps = visits.join(visits.with_columns(pl.col("day") - 1), on=["customer", "day"])
    return steps.group_by("product", "product_right").len().collect()


def asking(shop):
    """Sequences, money, categories, offers and subgroups."""
    receipt, least = pl.col("receipt"), shop.min_count
    price = pl.col("product").hash() % 900 + 100
    lines = shop.lines.with_columns(customer=receipt // 4, day=receipt % 4, price=price.cast(pl.Int64))
    roles = {"customer": "customer", "time": "day", "value": "price", "hierarchy": "category", "attributes": "store"}
    tx = bk.Transactions.from_long(lines, **ROLES, **roles)
    itemsets, plain = ("mine_itemsets", partial(bk.mine_itemsets, tx, min_count=least)), ("mine_rules", shop.mine)
    found = "discover_rules", partial(bk.discover_rules, tx)
    yield Job("mine_sequences", partial(bk.mine_sequences, tx, min_count=least), *itemsets)
    yield Job(
        "mine_sequential_rules", partial(bk.mine_sequential_rules, tx, min_count=least, min_confidence=0.05), *plain
    )
    yield Job("discover_sequences", partial(bk.discover_sequences, tx), *plain)
    steps = tx.items.top_k(3, by="count")["item"].to_list()
    yield Job("next_steps", partial(bk.next_steps, tx), "Polars: join, group", partial(joined_steps, lines))
    yield Job("funnel", partial(bk.funnel, tx, steps), *itemsets)
    yield Job("discover_precursors", partial(bk.discover_precursors, tx, steps[0]), *plain)
    yield Job("mine_high_utility", partial(bk.mine_high_utility, tx, min_value=2000 * least), *itemsets)
    yield Job("mine_rules, across", partial(shop.mine, across="category"), *plain)
    yield Job("discover_rules, by value", partial(bk.discover_rules, tx, rank_by="excess_value"), *found)
    yield Job("discover_rules, per item", partial(bk.discover_rules, tx, per_item=10), *found)
    yield Job("compare", partial(bk.compare, tx, last=2), *found)
    yield Job("discover_rules, levels", partial(bk.discover_rules, tx, levels="category"), *found)
    yield Job("Recommender", partial(bk.Recommender, tx), *plain)
    recommender = bk.Recommender(tx)
    yield Job(
        "Recommender.recommend", partial(recommender.recommend, tx), "recommend", partial(bk.recommend, shop.rules, tx)
    )
    yield Job(
        "Recommender.evaluate",
        partial(recommender.evaluate, tx),
        "its recommend",
        partial(recommender.recommend, tx, 10),
    )
    own = SimpleNamespace(recommend=lambda baskets, n: recommender.recommend(baskets, n))
    yield Job(
        "evaluate, a model of one's own", partial(bk.evaluate, own, tx), "ours", partial(recommender.evaluate, tx)
    )
    yield Job("discover_subgroups", partial(bk.discover_subgroups, tx, "store=store 1"), *found)
    yield Job("covers", partial(bk.covers, shop.rules.head(1000), tx), *plain)
    yield Job("forecast", partial(bk.forecast, tx, timeout=0.1), "its time limit", partial(time.sleep, 0.1))


def storing(shop):
    rules, draft = shop.rules, shop.folder / "draft"
    for extension, polars in [("parquet", "parquet"), ("csv", "csv"), ("jsonl", "ndjson")]:
        path, read = shop.stored(extension), getattr(pl, f"read_{polars}")
        write = partial(getattr(read(path), f"write_{polars}"), draft)
        yield Job(f"save {extension}", partial(bk.save, rules, path), "Polars", write)
        yield Job(f"load {extension}", partial(bk.load, path), "Polars", partial(read, path))
    database = shop.stored("sqlite")
    yield Job("save sqlite", partial(bk.save, rules, database), "sqlite3: copy its rows", partial(copied, database))
    yield Job("load sqlite", partial(bk.load, database), "sqlite3: fetch", partial(fetched, database, "rules"))
    # A sheet is slow in any library, so it gets a tenth of the rules.
    bk.save(tenth := rules.head(rules.height // 10), book := shop.folder / "rules.xlsx")
    yield Job("save xlsx", partial(bk.save, tenth, book), "Polars", partial(pl.read_excel(book).write_excel, draft))
    yield Job("load xlsx", partial(bk.load, book), "Polars", partial(pl.read_excel, book))


def fetched(path, table):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT * FROM {table}").fetchall()


def copied(path):
    with closing(sqlite3.connect(":memory:")) as database:
        for table in ("rules", "rule_items"):
            rows = fetched(path, table)
            database.execute(f"CREATE TABLE {table} ({', '.join(f'c{place}' for place in range(len(rows[0])))})")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def viewing(shop):
    import altair as alt
    import vl_convert

    tx, rules = shop.tx, shop.rules

    def dots():
        chart = alt.Chart(rules["support", "confidence", "lift"].head(1000)).mark_point()
        return chart.encode(x="support", y="confidence", color="lift").to_dict()

    plain = "Altair: 1,000 dots", dots
    for name in ("scatter", "matrix", "network"):
        yield Job(f"plot.{name}", partial(lambda plot: plot(rules).to_dict(), getattr(bk.plot, name)), *plain)
    yield Job("plot.items", lambda: bk.plot.items(tx).to_dict(), *plain)
    yield Job("plot.lattice", lambda: bk.plot.lattice(tx, min_count=shop.min_count).to_dict(), *plain)
    yield Job("plot.strata", lambda: bk.plot.strata(rules, tx, "store").to_dict(), *plain)
    log = bk.Transactions.from_sequences([list("abc"), list("acb"), list("ab")])
    steps, funnel = bk.next_steps(log), bk.funnel(log, list("abc"))
    yield Job("plot.flows", lambda: bk.plot.flows(steps).to_dict(), *plain)
    yield Job("plot.funnel", lambda: bk.plot.funnel(funnel).to_dict(), *plain)
    subgroups = bk.discover_subgroups(tx, "store=store 1", holdout=None, diverse=False, max_conditions=1)
    changes = bk.compare(tx, "store = 'store 1'")
    yield Job("plot.changes", lambda: bk.plot.changes(changes).to_dict(), *plain)
    yield Job("plot.subgroups", lambda: bk.plot.subgroups(subgroups).to_dict(), *plain)
    drawn = (
        "vl-convert: its 8 drawings, as dots",
        lambda: [vl_convert.vegalite_to_svg(dots()) for _ in range(8)],
    )
    yield Job("report", lambda: bk.report(rules, shop.folder / "report.html", transactions=tx), *drawn)


IN_PYTHON = [reading, constructing, selecting, mining, judging, asking, storing, viewing]
