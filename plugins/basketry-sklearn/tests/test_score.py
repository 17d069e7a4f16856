"""`RuleScoreClassifier`. The tables are synthetic, but for the public ones."""

import os
import re
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from basketry_sklearn import RuleScoreClassifier
from scipy.special import expit, softmax
from sklearn.model_selection import StratifiedKFold, cross_val_score


def patients(rows, classes=2, seed=0):
    """A table with every kind of column, and the true probabilities of its classes."""
    rng = np.random.default_rng(seed)
    age, dose, day = rng.integers(20, 90, rows), rng.lognormal(size=rows).round(2), rng.integers(300, size=rows)
    town, smokes, is_unknown = rng.integers(7, size=rows), rng.random(rows) < 0.3, rng.random(rows) < 0.15
    table = pl.DataFrame(
        {
            "age": age,
            "dose": np.where(is_unknown, np.nan, dose),
            "town": [[*"abcdef", None][one] for one in town],
            "smokes": smokes,
            "day": [date(2024, 1, 1) + timedelta(int(one)) for one in day],
        }
    )
    first = (age - 55) / 20 + np.where(is_unknown, 1, np.log(dose) / 2) + 1.5 * smokes * (age > 50)
    logits = np.column_stack([0 * first, first + (town % 3 == 0) - day / 200, town / 3 - day / 100])[:, :classes]
    chances = softmax(logits, axis=1)
    y = np.array(["a", "b", "c"])[(rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1)]
    return table.fill_nan(None), y, chances


def holds(condition, row):
    """A condition, as a person would read it."""
    if found := re.fullmatch(r"(\w+) is (missing|known)( or unknown)?", condition):
        return (row[found[1]] is None) == (found[2] == "missing")
    if found := re.fullmatch(r"(\w+) (=|!=|in|not in) \{?(.*?)\}?", condition):
        return (str(row[found[1]]).lower() in found[3].split(", ")) == (found[2] in ("=", "in"))
    low, name, sign, bound, or_missing = re.fullmatch(r"(?:(\S+) < )?(\w+) (<=|>) (\S+)( .*)?", condition).groups()
    if row[name] is None:
        return bool(or_missing)
    read = date.fromisoformat if name == "day" else float
    return (row[name] > read(bound)) == (sign == ">") and (low is None or row[name] > read(low))


def by_hand(printed, row):
    rules, table = printed.split("\n\n")
    lines = [re.fullmatch(r"([-+\d ]*\d)  (\S.*)", line) for line in rules.splitlines()]
    lines = [(np.array(line[1].split(), dtype=int), line[2]) for line in lines if line]
    met = [text == "always" or all(holds(one, row) for one in text.split(" and ")) for _, text in lines]
    totals = sum(points * is_met for (points, _), is_met in zip(lines, met, strict=True))
    entries = {int(key): float(value) for key, value in re.findall(r"(-?\d+): ([\d.]+)", table)}
    if len(totals) == 1:
        chance = entries[np.clip(totals[0], min(entries), max(entries))] / 100
        return [1 - chance, chance]
    weights = np.array([entries[min(behind, max(entries))] for behind in totals.max() - totals])
    return weights / weights.sum()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_printed_points_and_table_give_the_probability(classes):
    model = RuleScoreClassifier().fit(*patients(1500, classes)[:2])
    new = patients(300, seed=1)[0].with_columns(age=pl.when(pl.int_range(300) % 9 > 0).then("age"))
    expected = [by_hand(str(model), row) for row in new.iter_rows(named=True)]
    assert 10 < model.rules_.height <= 25
    assert model.predict_proba(new.to_pandas()) == pytest.approx(np.array(expected), abs=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_are_near_the_true_ones(classes):
    model, (new, _, chances) = RuleScoreClassifier().fit(*patients(4000, classes)[:2]), patients(4000, classes, 1)
    found = model.predict_proba(new)
    assert np.abs(found - chances).mean() < 0.05
    for tenth in np.array_split(np.argsort(found[:, 1]), 10):
        assert found[tenth, 1].mean() == pytest.approx(chances[tenth, 1].mean(), abs=0.04)


def test_a_rare_class_in_a_long_table_keeps_its_rate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 2))
    chances = expit(-6 + 1.2 * x[:, 0])
    y = rng.random(len(x)) < chances
    found = RuleScoreClassifier().fit(x, y).predict_proba(x)[:, 1]
    assert found.mean() == pytest.approx(y.mean(), rel=0.1)
    assert np.corrcoef(np.log(found), np.log(chances))[0, 1] > 0.9


def test_a_planted_rule_stands_alone_and_noise_gives_none():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.integers(100, size=2000) for name in "pqrstu"})
    is_met = table.select((pl.col("p") > 36) & (pl.col("q") <= 70) & (pl.col("r") > 22)).to_series().to_numpy()
    model = RuleScoreClassifier().fit(table, rng.random(2000) < np.where(is_met, 0.9, 0.1))
    assert model.rules_.rows() == [(["p > 36", "q <= 70", "r > 22"], 1)]
    assert model.table_["probability"].to_list() == pytest.approx([0.1, 0.9], abs=0.025)
    for data in (table, np.zeros((2000, 1)), pl.DataFrame({"empty": [None] * 2000})):
        assert RuleScoreClassifier().fit(data, np.arange(2000) % 4 == 0).table_.rows() == [(0, 0.25)]


def test_a_wide_table_of_noise_gives_no_confidence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(260, 300))
    found = RuleScoreClassifier().fit(x[:60], rng.random(60) < 0.5).predict_proba(x[60:])
    assert found[:, 1].std() < 0.1


def test_the_caps_hold_and_weights_count_as_rows():
    table, y, _ = patients(250)
    times = np.arange(len(y)) % 3
    model = RuleScoreClassifier(max_rules=4, max_conditions=1).fit(table, y, times)
    assert model.rules_["conditions"].list.len().to_list() == [1] * 4
    repeats = np.arange(len(y)).repeat(times)[::-1]
    assert str(model) == str(RuleScoreClassifier(max_rules=4, max_conditions=1).fit(table[repeats], y[repeats]))


def test_accuracy_on_public_tables():
    shared = Path(os.environ.get("BASKETRY_SHARED", Path(__file__).parents[4] / "shared"))
    if not shared.is_dir() and os.environ.get("CI") != "true":
        pytest.skip(f"no reference data in {shared}; set BASKETRY_SHARED")
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for name, least in [("german", 0.77), ("pima", 0.83)]:
        table = pl.read_csv(shared / f"data/tables/more-{name}.csv.gz")
        x, y = table.drop("y"), table["y"].to_numpy()
        assert cross_val_score(RuleScoreClassifier(), x, y, cv=folds, scoring="roc_auc_ovr").mean() >= least
