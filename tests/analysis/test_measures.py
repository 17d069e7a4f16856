import runpy
from pathlib import Path

import basketry as bk
import numpy as np
import pandas as pd
import polars as pl
import pytest
from judging import CELLS, reference

PROPERTIES = ["symmetric", "null_invariant", "inversion_invariant", "scaling_invariant"]
DOCS = Path(__file__).parents[2] / "docs"


def test_properties_match_the_reference(shared):
    expected = {
        row["measure"]: tuple(row[name] == "true" for name in PROPERTIES)
        for row in reference(shared, "measure_properties.csv")
    }
    found = bk.list_measures().filter(pl.col("of") == "rules", pl.col("name").is_in(list(expected)))
    assert found.height >= 31
    for name, *properties in found["name", *PROPERTIES].rows():
        assert tuple(properties) == expected[name], name


def test_every_built_in_is_documented():
    ours = bk.list_plugins().filter(pl.col("plugin") == "basketry")["name"]
    catalogue = bk.list_measures().filter(pl.col("name").is_in(ours.implode()))
    for name in ["description", "formula", "range", "direction", "source"]:
        assert (catalogue[name].fill_null("") != "").all()
    assert (
        catalogue["symmetric"].is_null().to_list()
        == (catalogue["needs_data"] | (catalogue["of"] == "subgroups")).to_list()
    )


def test_a_third_partys_measure_is_tried_too():
    def log_odds(t):
        return (t.f11 * t.f00).log() - (t.f10 * t.f01).log()

    def goodman_kruskal(t):
        guessed = pl.max_horizontal(t.y, t.not_y)
        return (pl.max_horizontal(t.f11, t.f10) + pl.max_horizontal(t.f01, t.f00) - guessed) / (t.n - guessed)

    def mostly_right(t):
        return t.f11 > t.f10

    found = bk.list_measures([log_odds, goodman_kruskal, mostly_right])[PROPERTIES].rows()
    assert found == [(True, False, True, True), (False, False, True, False), (False, True, False, False)]


def test_a_broken_measure_does_not_break_the_list():
    def broken(t):
        return t.f12

    with pytest.warns(bk.BasketryWarning, match="'broken'"):
        assert bk.list_measures([broken, "cross_support"])["symmetric"].to_list() == [None, True]


def test_the_reference_page_is_current():
    page = runpy.run_path(str(DOCS / "generate_measures.py"))["page"]()
    assert (DOCS / "measures.md").read_text(encoding="utf-8") == page, "run docs/generate_measures.py"


@pytest.mark.parametrize(
    "tables",
    [
        [(150, 50, 650, 150)],
        [[[150, 50], [650, 150]]],
        np.array([[150.0, 50, 650, 150]]),
        {"tea": (150, 50, 650, 150)},
        {"f11": [150], "f10": [50], "f01": [650], "f00": [150]},
        pd.DataFrame([[150, 50, 650, 150]], columns=CELLS),
    ],
)
def test_ways_to_give_tables(tables):
    assert bk.score_tables(tables)[*CELLS, "lift"].rows() == [(150, 50, 650, 150, 0.9375)]


@pytest.mark.parametrize(
    ("tables", "measure", "message"),
    [
        ((1, 2, 3, 4), "lift", "single table in a list"),
        ([(1, 2, 3)], "lift", "four counts"),
        ([(1, 2, 3, 10**400)], "lift", "four counts"),
        ([(1, 2, 3, -4)], "lift", "four counts"),
        ([(1, 2, 3, 4), (0.1, 0.2, 0.3, 0.4)], "lift", "whole number"),
        ([(2**62,) * 4], "lift", "sum to less"),
        ({"f11": [1]}, "lift", "no column 'f10'"),
        ([(1, 2, 3, 4)], "improvement", "needs the data"),
    ],
)
def test_bad_tables(tables, measure, message):
    with pytest.raises(bk.InputError, match=message):
        bk.score_tables(tables, measure)


def test_no_tables():
    assert bk.score_tables([]).schema == bk.score_tables([(1, 2, 3, 4)]).schema
