"""Whether `discover_precursors` finds nothing in synthetic noise, and finds what is planted."""

import argparse
import warnings

import basketry as bk
import numpy as np
import polars as pl

from benchmarks.harness import print_row

VISITS, PAGES, OUTCOME = 3000, 20, 99


def visits(rng, *, lengths=False, tastes=False, risk=None, people=VISITS, cause=None):
    """Visits to random pages. `risk` gives the chance that the outcome comes next, from the step and a proneness.

    With fewer `people`, the visits are sessions, and each person keeps their tastes and their proneness.
    """
    who = np.arange(VISITS) % people
    sizes = 1 + rng.lognormal(1.5, 1, VISITS).astype(int).clip(0, 150) if lengths else np.full(VISITS, 8)
    usual = 1 / np.arange(1, PAGES + 1)
    liking = rng.dirichlet(usual, people) if tastes else np.tile(usual / usual.sum(), (people, 1))
    visit = np.arange(VISITS).repeat(sizes)
    step = np.arange(len(visit)) - (sizes.cumsum() - sizes).repeat(sizes)
    page = (liking.cumsum(axis=1)[who[visit]] < rng.random((len(visit), 1))).sum(axis=1).clip(0, PAGES - 1)
    frame = pl.DataFrame({"who": who[visit], "visit": visit, "at": 1000 * visit + step, "page": page})
    chance = np.full(len(visit), 0.03) if risk is None else risk(step, rng.gamma(1, 1, people)[who[visit]])
    if cause is not None:
        chance = chance * frame.select(cause.shift(fill_value=1).over("visit")).to_series().to_numpy()
    frame = frame.with_columns(page=np.where(rng.random(len(visit)) < chance, OUTCOME, page))
    return bk.Transactions.from_long(
        frame, customer="who", time="at", item="page", session_gap=500 if people < VISITS else None
    )


def seen(page):
    return (pl.col("page") == page).cum_max()


def prone(_, proneness):
    return 0.03 * proneness


UNEQUAL = {"lengths": True, "tastes": True}
NULLS = {
    "Equal visits": {},
    "Unequal lengths and tastes": UNEQUAL,
    "The same, and a risk that grows with each step": UNEQUAL | {"risk": lambda step, _: 0.01 + 0.003 * step},
    "The same, and some visitors more prone": UNEQUAL | {"risk": prone},
    "The same, in the sessions of 60 people": UNEQUAL | {"risk": prone, "people": 60},
}
PLANTED = {
    "A page doubles the risk": (1 + seen(3), ([3], False)),
    "An order of two quadruples it": (1 + 3 * (seen(1) & (pl.col("page") == 2)).cum_max(), ([1, 2], True)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore", bk.BasketryWarning)

    def found(**options):
        logs = (visits(np.random.default_rng(seed), **options) for seed in range(runs))
        return [bk.discover_precursors(tx, OUTCOME)["antecedent", "in_order"].rows() for tx in logs]

    print_row(f"runs of {runs}", "with any precursor", header=True)
    for name, options in NULLS.items():
        print_row(name, sum(map(bool, found(**options))))
    print()
    print_row(f"runs of {runs}", "find it", "rank it first", header=True)
    for name, (cause, planted) in PLANTED.items():
        results = found(lengths=True, cause=cause)
        print_row(name, sum(planted in rows for rows in results), sum(rows[:1] == [planted] for rows in results))


if __name__ == "__main__":
    main()
