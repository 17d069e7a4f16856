"""Whether `discover_subgroups` passes over the proxies of what it adjusts for, and finds small slices. Prints Markdown.

The tables are synthetic.
"""

import argparse
import warnings

import basketry as bk
import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.harness import print_row


def cohort(rng, rows=3000, *, effect=0.0, target="yes or no", visits=1, unknown=0.0):
    """Age and sex raise the target. So does being `exposed`, which the old more often are, by `effect`."""
    people = rows // visits
    age, sex = rng.uniform(20, 85, people), rng.integers(2, size=people)
    columns = {
        "age": np.where(rng.random(people) < unknown, np.nan, age),
        "sex": sex,
        "proxy_years": age - 18 + rng.normal(0, 3, people),
        "proxy_retired": age + rng.normal(0, 2, people) > 65,
        "proxy_height": 165 + 13 * sex + rng.normal(0, 6, people),
        "exposed": rng.random(people) < expit((age - 60) / 20),
        "noise": rng.normal(size=people),
        "town": rng.choice(list("abcd"), people),
    }
    own = rng.normal(size=people) if visits > 1 else 0
    who = np.arange(people).repeat(visits)
    level = ((age - 65) / 10 + 0.6 * sex + effect * columns["exposed"] + own)[who]
    targets = {
        "yes or no": rng.random(rows) < expit(level),
        "number": level + rng.normal(size=rows),
        "skewed": np.exp(level / 2 + rng.normal(size=rows)),
    }
    table = {name: column[who] for name, column in columns.items()} | {"y": targets[target]}
    return bk.Transactions.from_table(table | {"who": who}, customer="who") if visits > 1 else pl.DataFrame(table)


COHORTS = {
    "Yes or no; 3,000 rows": {},
    "Yes or no; 600 rows": {"rows": 600},
    "Yes or no; 20,000 rows": {"rows": 20_000},
    "A fifth of the ages missing": {"unknown": 0.2},
    "A number": {"target": "number"},
    "A skewed number": {"target": "skewed"},
    "1,000 customers of 5 rows": {"rows": 5000, "visits": 5},
    "The same, and a number": {"rows": 5000, "visits": 5, "target": "number"},
}


def proxies(runs, **options):
    print_row(f"runs of {runs} with", "a proxy, if nothing else matters", "beside a cause", "that cause", header=True)
    for name, shape in COHORTS.items():
        counts = []
        for effect in (0, 0.8):
            tables = (cohort(np.random.default_rng(seed), effect=effect, **shape) for seed in range(runs))
            results = (bk.discover_subgroups(table, "y", adjust_for=["age", "sex"], **options) for table in tables)
            found = [str(result["conditions"].to_list()) for result in results]
            counts.append(sum("proxy" in one for one in found))
        print_row(name, *counts, sum("exposed=true" in one for one in found))


def errors(rng, causes, *, base=0.05, broad=0.0, rows=30_000):
    """A model's errors, and the slice in which 70% are: 60 rows, chosen by one to three of 12 independent columns.

    Each of the `causes` is a `value`, a `tail` or a `band`. Two other conditions each add `broad` to the error rate.
    """
    share = (60 / rows) ** (1 / len(causes))
    columns = {f"x{place}": rng.random(rows) for place in range(6)}
    columns |= {f"c{place}": rng.integers(3 + 2 * place, size=rows) for place in range(6)}
    is_inside = np.ones(rows, dtype=bool)
    for place, cause in enumerate(causes):
        start = 0.4 if cause == "band" else 1 - share
        holds = (columns[f"x{place}"] > start) & (columns[f"x{place}"] <= start + share)
        if cause == "value":
            holds = rng.random(rows) < share
            columns[f"c{place}"] = np.where(holds, 99, columns[f"c{place}"])
        is_inside &= holds
    rate = np.where(is_inside, 0.7, base + broad * (columns["x5"] > 0.6) + broad * (columns["c3"] == 0))
    return pl.DataFrame(columns | {"error": rng.random(rows) < rate}).cast({pl.Int64: pl.String}), is_inside


SLICES = {
    "One value": (["value"], {}),
    "A value and a tail": (["value", "tail"], {}),
    "Two bands": (["band", "band"], {}),
    "Three values": (["value"] * 3, {}),
    "Two values and a tail": (["value", "value", "tail"], {}),
    "Three tails": (["tail"] * 3, {}),
    "Two values and a tail; 15% errors elsewhere": (["value", "value", "tail"], {"base": 0.15}),
    "The same at 5%, and two broad groups at 15%": (["value", "value", "tail"], {"broad": 0.1}),
}


def overlap(found, table, is_inside):
    """The best Jaccard index of the slice and a subgroup."""
    rows = bk.covers(found, table)
    rows = rows.with_columns(inside=is_inside[rows["transaction"].to_numpy()])
    shared = pl.col("inside").sum()
    return rows.group_by("pattern").agg(shared / (pl.len() + is_inside.sum() - shared))["inside"].max() or 0


def slices(runs, methods):
    print_row(f"runs of {runs} that find a slice of", *methods, header=True)
    for name, (causes, shape) in SLICES.items():
        hits = np.zeros(len(methods), dtype=int)
        for seed in range(runs):
            table, is_inside = errors(np.random.default_rng(seed), causes, **shape)
            tx = bk.Transactions.from_table(table)
            found = (bk.discover_subgroups(tx, "error", **options) for options in methods.values())
            hits += [overlap(one, tx, is_inside) >= 0.5 for one in found]
        print_row(name, *hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", bk.BasketryWarning)
    proxies(runs)
    print()
    slices(runs, {"defaults": {}, 'the first by `rank_by="mean"`': {"rank_by": "mean", "top_k": 1}})


if __name__ == "__main__":
    main()
