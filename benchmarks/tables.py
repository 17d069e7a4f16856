"""Subgroups beside pysubgroup, the rule list beside a tree and FIGS, and the rule score. Prints Markdown."""

import argparse
import time

import numpy as np
import polars as pl

from benchmarks.harness import alternate, hardware, print_row
from benchmarks.workloads import SHARED

# The table, the columns that are left out, the target, and the most conditions.
SEARCHES = [
    ("sg-adult", ["hours"], "y", 4),
    ("sg-mushrooms", [], "y", 5),
    ("sg-adult", ["y", "hours_per_week"], "hours", 3),
]
MORE = [f"more-{name}" for name in ("contraceptive", "german", "ionosphere", "pima", "vehicle")]


def table(name):
    return pl.read_csv(SHARED / f"data/tables/{name}.csv.gz")


def run_basketry(measurement, name, dropped, target, options):
    from basketry import discover_subgroups

    data = table(name).drop(dropped).rechunk()
    with measurement.timing():
        found = discover_subgroups(data, target, **options)
    measurement.facts = {"sum": found["quality"].sum(), "best": found["quality"].max()}


def run_pysubgroup(measurement, name, dropped, target, longest):
    """With its quickest exact search for each kind of target."""
    import pysubgroup as ps

    data = table(name).drop(dropped).to_pandas()
    data = data.astype({column: object for column in data if column != target})
    np.seterr(invalid="ignore")
    with measurement.timing():
        selectors = ps.create_selectors(data, ignore=[target])
        if target == "y":
            task, search = (ps.BinaryTarget(target, 1), selectors, ps.WRAccQF()), ps.DFS(ps.BitSetRepresentation)
        else:
            task, search = (ps.NumericTarget(target), selectors, ps.StandardQFNumeric(0.5)), ps.DFSNumeric()
        found = search.execute(ps.SubgroupDiscoveryTask(data, *task, result_set_size=100, depth=longest))
    measurement.facts = {"sum": sum(result[0] for result in found.results)}


def subgroups(options):
    print_row(
        "the exact top 100", "sum of qualities", "basketry ms", *["pysubgroup ms", "×"] * options.peers, header=True
    )
    for name, dropped, target, longest in SEARCHES:
        exact = {"top_k": 100, "max_conditions": longest, "holdout": None, "diverse": False}
        peer = {"peer": (run_pysubgroup, name, dropped, target, longest)} if options.peers else {}
        ours, *theirs = alternate(options.runs, ours=(run_basketry, name, dropped, target, exact), **peer).values()
        if any(abs(one.facts["sum"] / ours.facts["sum"] - 1) > 1e-6 for one in theirs):
            raise SystemExit(f"The sums differ on {name}: {ours.facts} and {theirs[0].facts}")
        cells = [
            cell for one in theirs for cell in (f"{1e3 * one.seconds:,.0f}", f"**{one.seconds / ours.seconds:.0f}**")
        ]
        print_row(
            f"{name}, {target}, {longest} conditions", f"{ours.facts['sum']:.6f}", f"{1e3 * ours.seconds:.0f}", *cells
        )
    print()
    print_row("Adult with its numbers", "best quality", "ms", header=True)
    cases = {"exact": {"holdout": None, "diverse": False}, "diverse, no holdout": {"holdout": None}, "defaults": {}}
    results = alternate(
        options.runs, **{name: (run_basketry, "clf-adult", ["fold"], "y", one) for name, one in cases.items()}
    )
    for name, one in results.items():
        print_row(name, f"{one.facts['best']:.6f}", f"{1e3 * one.seconds:.0f}")


def classifiers(options):
    from basketry_sklearn import RuleListClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.tree import DecisionTreeClassifier

    # How to make each model, and how to count its rules.
    models = {
        "RuleListClassifier": (RuleListClassifier, lambda model: model.rules_.height),
        "A tree of depth 4": (
            lambda: DecisionTreeClassifier(max_depth=4, random_state=0),
            lambda model: model.get_n_leaves(),
        ),
    }
    if options.peers:
        from imodels import FIGSClassifier

        models["FIGS"] = (lambda: FIGSClassifier(max_rules=20), lambda model: model.complexity_)
    names = ("adult", "mushrooms", "cancer")
    print()
    print_row("accuracy / AUC / rules / seconds", *names, header=True)
    for title, (make, size) in models.items():
        cells = []
        for name in names:
            data, figures = table(f"clf-{name}"), []
            x, y, folds = data.drop("y", "fold"), data["y"].to_numpy(), data["fold"].to_numpy()
            if make is not RuleListClassifier:
                x = x.to_dummies(pl.selectors.string()).to_numpy().astype(float)
            for fold in range(5):
                train, test, start = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold), time.perf_counter()
                model = make().fit(x[train], y[train])
                seconds, chances = time.perf_counter() - start, model.predict_proba(x[test])[:, 1]
                figures.append(
                    [(model.predict(x[test]) == y[test]).mean(), roc_auc_score(y[test], chances), size(model), seconds]
                )
            cells.append("{:.4f} / {:.3f} / {:.0f} / {:.2f}".format(*np.mean(figures, axis=0)))
        print_row(title, *cells)


def labelled(name):
    """A table's columns, and its classes as numbers."""
    if name == "digits":
        from sklearn.datasets import load_digits

        return load_digits(return_X_y=True)
    data, target = table(name).drop("fold", strict=False), {"nhefs": "death", "nafld": "stroke"}.get(name, "y")
    if name == "nafld":
        diagnoses = data["diagnosis"].drop_nulls().unique().sort()
        has = [(pl.col("diagnosis") == one).any().alias(one) for one in diagnoses]
        data = data.group_by("id", "age", "male", maintain_order=True).agg(has).drop("id")
    return data.drop(target), np.unique(data[target].to_numpy(), return_inverse=True)[1]


def cross_validated(make, x, y):
    """The mean AUC of five folds, the calibration slope over all of them, the most rules and the longest fit."""
    from scipy.special import logit
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedKFold

    # Each class against the rest, or the second of two.
    outcomes, figures = np.eye(y.max() + 1)[y][:, int(y.max() == 1) :], []
    chances = np.zeros_like(outcomes)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(y, y):
        start = time.perf_counter()
        model = make().fit(x[train], y[train])
        seconds = time.perf_counter() - start
        chances[test] = model.predict_proba(x[test])[:, -outcomes.shape[1] :]
        figures.append([roc_auc_score(outcomes[test], chances[test]), model.rules_.height, seconds])
    line = LogisticRegression(C=1e4).fit(logit(chances.clip(1e-4, 1 - 1e-4)).reshape(-1, 1), outcomes.ravel())
    return np.mean(figures, axis=0)[0], line.coef_[0, 0], *np.max(figures, axis=0)[1:]


def scores():
    from basketry_sklearn import RuleListClassifier, RuleScoreClassifier

    print()
    print_row("AUC / calibration slope / rules / seconds", "RuleScoreClassifier", "RuleListClassifier", header=True)
    results = {}
    for name in (*MORE, "nhefs", "clf-adult", "nafld", "clf-mushrooms", "digits"):
        results[name] = [cross_validated(make, *labelled(name)) for make in (RuleScoreClassifier, RuleListClassifier)]
        print_row(name, *("{:.3f} / {:.2f} / {:.0f} / {:.2f}".format(*one) for one in results[name]))
    print_row(
        "The mean AUC of more-*", *(f"{auc:.4f}" for auc in np.mean([results[one] for one in MORE], axis=0)[:, 0])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peers", action="store_true", help="also pysubgroup and FIGS")
    options = parser.parse_args()
    print(hardware(), end="\n\n")
    subgroups(options)
    classifiers(options)
    scores()


if __name__ == "__main__":
    main()
