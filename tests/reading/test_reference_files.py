"""Public files as they were found, against figures computed with Python's csv module."""

import ast
import json
import re

import basketry as bk
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Some labels differ only in case", "ignore:Guessed that")


@pytest.fixture
def entries(shared):
    return [
        (shared / "data/files" / entry["file"], entry)
        for entry in json.loads((shared / "reference/files.json").read_text())
    ]


def agrees(tx, entry):
    found = [tx.total, tx.items.height, tx.items["count"].sum(), tx.count([entry["pair"]])[0]]
    return found == [entry[key] for key in ("total", "items", "occurrences", "pair_count")]


def offered(error):
    calls = re.findall(r"^    (\w+=.*?) +# ", str(error), re.MULTILINE)
    keywords = (ast.parse(f"read({call})").body[0].value.keywords for call in calls)
    return [{keyword.arg: ast.literal_eval(keyword.value) for keyword in call} for call in keywords]


def test_each_file_gives_its_figures(entries):
    assert [path.name for path, entry in entries if not agrees(bk.read(path, **entry["read"]), entry)] == []


def test_without_arguments_the_figures_are_the_same_or_the_right_reading_is_offered(entries):
    for path, entry in entries:
        try:
            readings = [bk.read(path)]
        except bk.InputError as error:
            readings = (bk.read(path, **arguments) for arguments in offered(error))
        assert any(agrees(tx, entry) for tx in readings), path.name


def test_adult_is_a_table_with_sensible_bins(shared):
    tx = bk.read(shared / "data/files/adult.csv.gz")
    ages = pd.read_csv(shared / "data/files/adult.csv.gz")["age"]
    assert (tx.total, tx.bins["age"]) == (len(ages), ages.quantile([0.25, 0.5, 0.75]).to_list())
    assert tx.bins["capital-gain"] == [0]
    assert set(tx.bins) == {"age", "fnlwgt", "education-num", "capital-gain", "capital-loss", "hours-per-week"}


def test_titanic_is_a_frequency_table(shared):
    tx = bk.read(shared / "data/files/titanic-counts.csv", layout="table", frequency="freq")
    assert (tx.total, tx.count([["Survived=Yes"], ["Class=Crew"]]).to_list()) == (2201, [711, 885])
