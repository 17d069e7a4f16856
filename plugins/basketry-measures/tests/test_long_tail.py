import csv
import os
import subprocess
import sys
from fractions import Fraction
from itertools import accumulate
from math import comb
from pathlib import Path

import basketry as bk
import pytest
from basketry.testing import check_measure
from basketry_measures import basketry_measures, hyper_lift

NAMES = [measure.name for measure in basketry_measures()]
PROPERTIES = ["symmetric", "null_invariant", "inversion_invariant", "scaling_invariant"]


def reference(name):
    path = Path(os.environ.get("BASKETRY_SHARED", Path(__file__).parents[4] / "shared"), "reference", name)
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no {path}; set BASKETRY_SHARED")
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", NAMES)
def test_keeps_the_contract(name):
    assert check_measure(name) is None


def test_every_measure_of_the_reference_on_every_table():
    rows = reference("measures.csv")
    names = list(rows[0])[5:]
    assert set(NAMES) <= set(names)
    scored = bk.score_tables([[int(row[cell]) for cell in ("f11", "f10", "f01", "f00")] for row in rows], names)
    for name in names:
        expected = [float(row[name]) for row in rows]
        assert scored[name].to_list() == pytest.approx(expected, rel=1e-9, abs=1e-300, nan_ok=True), name


def test_properties_match_the_reference():
    rows = [row for row in reference("measure_properties.csv") if row["measure"] in NAMES]
    found = bk.list_measures(row["measure"] for row in rows)[PROPERTIES].rows()
    assert found == [tuple(row[name] == "true" for name in PROPERTIES) for row in rows] != []


@pytest.mark.parametrize("level", ["0.01", "0.5", "0.9", "0.99"])
def test_hyper_lift_equals_exact_sums(level):
    def expected(f11, x, y, n):
        ways = accumulate(comb(x, k) * comb(n - x, y - k) for k in range(y + 1))
        return f11 / next(k for k, below in enumerate(ways) if below >= Fraction(level) * comb(n, y))

    # Many of these have a tail that is exactly the level.
    margins = [(x, y, n) for n in (2, 4, 10, 25, 100) for x in range(1, n + 1) for y in range(1, x + 1, 3)]
    tables = [(y, x - y, 0, n - x) for x, y, n in margins]
    found = bk.score_tables(tables, hyper_lift.with_parameters(level=float(level)))["hyper_lift"]
    for value, (x, y, n) in zip(found, margins, strict=True):
        is_zero = comb(n - x, y) >= Fraction(level) * comb(n, y)
        assert value == (float("inf") if is_zero else pytest.approx(expected(y, x, y, n))), (x, y, n)


@pytest.mark.parametrize("level", [0, 1.0, 99, "high"])
def test_a_bad_level(level):
    with pytest.raises(bk.InputError, match="between 0 and 1"):
        bk.score_tables([(1, 2, 3, 4)], hyper_lift.with_parameters(level=level))


CONFIG = """
version = 1
data = { path = "baskets.csv" }
rules = { min_count = 3, measures = ["sebag", { name = "hyper_lift", level = 0.5 }] }
output = { directory = "out", formats = ["parquet"] }
"""


def test_by_name_from_the_command_line_and_a_config(tmp_path):
    (tmp_path / "baskets.csv").write_text("jam,tea\n" * 3 + "tea\njam\njam\n" + "gin\n" * 4)
    (tmp_path / "analysis.toml").write_text(CONFIG)
    for line in ["rules baskets.csv --min-count 3 --measures sebag -o rules.parquet", "run analysis.toml"]:
        subprocess.run([Path(sys.executable).with_name("basketry"), *line.split()], check=True, cwd=tmp_path)
    assert bk.load(tmp_path / "rules.parquet")["sebag"].to_list() == [3, 1.5]
    assert bk.load(tmp_path / "out/rules.parquet")["sebag", "hyper_lift"].rows() == [(3, 1.5), (1.5, 1.5)]
