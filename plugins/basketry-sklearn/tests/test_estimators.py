import os
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from basketry_sklearn import RuleFeatures, RuleListClassifier, RuleScoreClassifier
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks


@pytest.fixture(scope="module")
def patients():
    """Synthetic: the old and those of unknown age are ill, and other smokers cough."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {"age": rng.integers(20, 90, 900), "smokes": rng.random(900) < 0.4, "town": rng.choice(list("abc"), 900)}
    )
    table = table.with_columns(
        age=pl.when(pl.int_range(900) % 10 > 0).then("age"), town=pl.col("town").replace("c", None)
    )
    outcome = pl.when(pl.col("age").fill_null(99) > 70).then(pl.lit("ill")).when("smokes").then(pl.lit("cough"))
    return table, table.select(outcome.otherwise(pl.lit("well"))).to_series().to_numpy()


@parametrize_with_checks([RuleListClassifier(), RuleScoreClassifier(max_rules=4), RuleFeatures(max_rules=4)])
def test_scikit_learn_accepts_them(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["polars", "pandas", "nullable"])
def test_the_planted_rules_are_printed(patients, kind):
    table, y = patients
    data = {
        "polars": table,
        "pandas": table.to_pandas(),
        "nullable": table.to_pandas().convert_dtypes().astype({"town": "category"}),
    }
    model = RuleListClassifier().fit(data[kind], y)
    lines = [line.rpartition(" (")[0] for line in str(model).splitlines()]
    assert lines == ["if age > 70 (or missing) then ill", "else if smokes = true then cough", "else well"]
    assert model.predict(table).tolist() == y.tolist()
    assert model.predict(pl.DataFrame({"age": [None, 30], "smokes": [None, None], "town": ["new", None]})).tolist() == [
        "ill",
        "well",
    ]


def test_the_cap_holds_and_noise_gives_no_rule(patients):
    assert RuleListClassifier(max_rules=2).fit(*patients).rules_.height == 2
    assert RuleListClassifier().fit(patients[0], np.random.default_rng(1).random(900) < 0.3).rules_.height == 1


def test_features_are_their_names(patients):
    table, y = patients
    features = RuleFeatures(max_rules=6).fit(table.to_pandas(), y)
    names = features.get_feature_names_out().tolist()
    column = features.transform(table).toarray()[:, names.index("age > 70")]
    assert len(names) <= 6
    assert column.tolist() == (table["age"] > 70).fill_null(False).to_list()


def test_they_work_in_a_parallel_grid_search(patients):
    pipeline = make_pipeline(RuleFeatures(), LogisticRegression())
    assert GridSearchCV(pipeline, {"rulefeatures__max_rules": [1, 9]}, cv=2, n_jobs=2).fit(*patients).best_score_ > 0.85
    search = GridSearchCV(RuleListClassifier(), {"max_rules": [1, 3]}, cv=2, n_jobs=2).fit(*patients)
    assert search.best_params_ == {"max_rules": 3}


@pytest.mark.parametrize(("name", "accuracy"), [("adult", 0.855), ("mushrooms", 0.999), ("cancer", 0.94)])
def test_accuracy_on_public_tables(name, accuracy):
    shared = Path(os.environ.get("BASKETRY_SHARED", Path(__file__).parents[4] / "shared"))
    if not shared.is_dir() and os.environ.get("CI") != "true":
        pytest.skip(f"no reference data in {shared}; set BASKETRY_SHARED")
    table = pl.read_csv(shared / f"data/tables/clf-{name}.csv.gz")
    folds, scoring = PredefinedSplit(table["fold"]), ["accuracy", "roc_auc"]
    scores = cross_validate(
        RuleListClassifier(), table.drop("y", "fold"), table["y"].to_numpy(), cv=folds, scoring=scoring
    )
    assert scores["test_accuracy"].mean() >= accuracy
    assert scores["test_roc_auc"].mean() >= 0.9


def test_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 2))
    y = rng.random(40_000) < 1 / (1 + np.exp(-x[:, 0] - x[:, 1] ** 2 + 1))
    model = RuleListClassifier().fit(x[:20_000], y[:20_000])
    held = pl.DataFrame({"p": model.predict_proba(x[20_000:])[:, 1], "y": y[20_000:]})
    assert held.select((pl.col("p") - pl.col("y").mean().over("p")).abs().mean()).item() < 0.025


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.DataFrame.to_pandas], ids=["polars", "pandas"])
def test_dates_are_ordered_and_booleans_may_come_as_numbers(convert):
    days = pl.date_range(date(2024, 1, 1), date(2024, 4, 30), eager=True).sample(2000, with_replacement=True, seed=0)
    table = pl.DataFrame({"day": days, "flag": [True, False] * 1000})
    y = (table["flag"] & (days > date(2024, 3, 9))).to_numpy()
    as_numbers = table.cast({"flag": pl.Int64, "day": pl.Datetime})
    for fitted, later in [(table, as_numbers), (as_numbers, table)]:
        model = RuleListClassifier().fit(convert(fitted), y)
        assert "2024-03-09" in str(model)
        assert model.score(convert(later), y) == 1
        features = RuleFeatures(sparse_output=False).set_output(transform="polars").fit(convert(fitted), y)
        assert any((column.to_numpy() == y).all() for column in features.transform(convert(later)))
    with pytest.raises(ValueError, match="had Booleans"):
        RuleListClassifier().fit(convert(table), y).predict(convert(table.with_columns(flag=2)))


AS_TABLES = {
    "polars": lambda cells: pl.DataFrame({"x0": cells}),
    "pandas": lambda cells: pd.DataFrame({"x0": cells}),
    "pandas objects": lambda cells: pd.DataFrame({"x0": cells}, dtype=object),
    "arrow": lambda cells: pl.DataFrame({"x0": cells}).to_pandas(use_pyarrow_extension_array=True),
    "array": lambda cells: pd.DataFrame({"x0": cells}).to_numpy(),
    "lists": lambda cells: [[cell] for cell in cells],
}


@pytest.mark.parametrize("table", AS_TABLES.values(), ids=AS_TABLES)
@pytest.mark.parametrize("kind", [Decimal, timedelta])
def test_decimals_and_durations_are_numbers(kind, table):
    numbers = list(range(0, 400, 2))
    cells, y = [*map(kind, numbers), None], [number > 100 for number in numbers] + [False]
    unseen = table([kind(7), kind(333)])
    assert RuleListClassifier().fit(table(cells), y).predict(unseen).tolist() == [False, True]
    features = RuleFeatures().fit(table(cells), y)
    assert features.transform(unseen).toarray()[
        :, list(features.get_feature_names_out()).index("x0 > 100")
    ].tolist() == [0, 1]


@pytest.mark.parametrize("later", ["category", "float64", "float32"])
@pytest.mark.parametrize("fitted", ["float64", "float32"])
def test_a_category_that_is_a_number_has_one_spelling(fitted, later):
    table = pd.DataFrame({"dose": [0.1, 2.0, 3.0, 1e-7] * 30})
    y = table["dose"].isin([2, 1e-7])
    categories = table.astype(fitted).astype("category")
    assert RuleListClassifier().fit(categories, y).score(table.astype(later), y) == 1
    assert make_pipeline(RuleFeatures(), LogisticRegression()).fit(categories, y).score(table.astype(later), y) == 1


def test_the_names_of_an_arrays_columns_reach_the_features():
    table = pd.DataFrame({"noise": [0, 1] * 50, "x0 ratio": np.arange(100) / 99})
    pipeline = make_pipeline(MaxAbsScaler(), RuleFeatures()).fit(table, table["x0 ratio"] > 0.5)
    assert pipeline.get_feature_names_out().tolist() == ["x0 ratio <= 0.5", "x0 ratio > 0.5"]


def test_weights_count_as_rows_and_small_ones_are_scaled_up(patients):
    table, y = patients
    times = np.arange(len(y)) % 3
    repeated = table[np.arange(len(y)).repeat(times)], y.repeat(times)
    assert str(RuleListClassifier().fit(table, y, times)) == str(RuleListClassifier().fit(*repeated))
    assert RuleFeatures().fit(table, y, times).rules_.equals(RuleFeatures().fit(*repeated).rules_)
    assert str(RuleListClassifier().fit(table, y, np.full(len(y), 1 / len(y)))) == str(
        RuleListClassifier().fit(table, y)
    )
    x = np.random.default_rng(0).normal(size=(500, 2))
    assert (
        AdaBoostClassifier(RuleListClassifier(max_rules=2)).fit(x, x.sum(axis=1) > 0).score(x, x.sum(axis=1) > 0) > 0.9
    )


def test_a_sparse_matrix_is_as_its_array_or_is_refused(patients):
    table, y = patients
    matrix = RuleFeatures().fit_transform(table, y)
    assert str(RuleListClassifier().fit(matrix, y)) == str(RuleListClassifier().fit(matrix.toarray(), y))
    with pytest.raises(ValueError, match="would not fit in memory"):
        RuleListClassifier().fit(sparse.eye(10**6, format="csr"), np.arange(10**6) % 2)


def test_a_pipeline_goes_on_when_no_subgroup_is_found():
    x, y = np.zeros((30, 2)), np.arange(30) % 3 == 0
    with pytest.warns(UserWarning, match="No subgroup was found"):
        pipeline = make_pipeline(RuleFeatures(), LogisticRegression()).fit(x, y)
    assert pipeline[0].get_feature_names_out().tolist() == ["always"]
    assert pipeline.predict_proba(x)[:, 1] == pytest.approx(1 / 3, abs=0.01)
