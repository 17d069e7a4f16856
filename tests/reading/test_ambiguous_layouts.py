"""Files that resemble baskets or one-hot data are refused with the right arguments, and true ones are not."""

import json
import random

import basketry as bk
import pandas as pd
import pytest

SIX = [["tea", "jam"], ["jam", "gin", "tea"], ["gin"], ["ale", "tea", "jam"], ["tea", "gin"], ["jam", "ale"]]
SETS = list(map(set, SIX))
NUMBERS = [[1, 3, 4], [2, 3, 5], [1, 2, 3, 5], [2, 5], [1, 8], [3]]


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def offered(read, *file):
    with pytest.raises(bk.InputError, match="Cannot tell how") as caught:
        read(*file)
    return [one.arguments for one in caught.value.readings]


@pytest.mark.parametrize(
    "rows",
    [
        [["Groceries"], *SIX],
        [["x"], *SIX],
        *(
            [[first, *basket] for first, basket in zip(column.split(), SIX, strict=True)]
            for column in ["north south north north south north", "C1 C2 C1 C3 C2 C1", "ann bob cy di ed flo"]
        ),
    ],
)
def test_a_heading_or_a_first_column_among_six_baskets(rows, read, baskets_of):
    text = text_of(rows)
    assert SETS in [baskets_of(read(text, **one)) for one in offered(read, text) if one.get("layout") == "baskets"]


@pytest.mark.parametrize("column", ["north south north north south north", "3 1 1 2 9 4"])
def test_a_last_column_among_six_baskets(column, read):
    assert offered(read, text_of([*basket, last] for last, basket in zip(column.split(), SIX, strict=True)))


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.dat", " ")])
def test_row_numbers_among_six_baskets_of_numbers(name, separator, read):
    text = text_of(([at, *basket] for at, basket in enumerate(NUMBERS, 1)), separator)
    assert {"layout": "baskets", "header": False, "drop": ["column_1"]} in offered(read, text, name)


@pytest.mark.parametrize("first", ["6 6", "6 9", "8 6", "6", "6 8 15"])
def test_a_line_of_sizes_above_fimi(first, read, baskets_of):
    text = f"{first}\n{text_of(NUMBERS, ' ')}"
    assert offered(read, text, "a.dat") == [{"header": False}, {"header": True}]
    assert baskets_of(read(text, "a.dat", header=True)) == list(map(set, NUMBERS))
    assert [read(text, "a.dat", **one).total for one in ({"header": False}, {"skip_rows": 1})] == [7, 6]


@pytest.mark.parametrize(
    "baskets",
    [
        "I1 I2 I5,I2 I4,I2 I3,I1 I2 I4,I1 I3,I2 I3,I1 I3,I1 I2 I3 I5,I1 I2 I3",
        "1 3 4,2 3 5,1 2 3 5,2 5",
        "A B C,A C,A D,B E F",
        "A C T W,C D W,A C T W,A C D W,A C D T W,C D T",
        "milk bread,butter,beer diapers,milk bread butter,bread",
        "bread milk,bread butter,bread milk butter,bread jam,bread",
    ],
)
def test_textbook_baskets_need_no_arguments(baskets, read, baskets_of):
    rows = [basket.split() for basket in baskets.split(",")]
    assert baskets_of(read(text_of(rows))) == list(map(set, rows))


def test_few_random_baskets_are_seldom_refused_and_never_misread(read, baskets_of):
    rng, refused = random.Random(0), 0
    for _ in range(100):
        rows = [rng.sample(["ale", "bun", "gin", "ham", "jam", "oil", "tea"], rng.randint(1, 4)) for _ in range(6)]
        try:
            assert baskets_of(read(text_of(rows))) == list(map(set, rows))
        except bk.InputError:
            refused += 1
    assert refused <= 10


@pytest.mark.parametrize("items", [4, 24])
@pytest.mark.parametrize("corner", ["Product", None])
@pytest.mark.parametrize("margins", [False, True])
def test_a_row_per_item(margins, corner, items, read, baskets_of):
    baskets = [*SETS, {"tea", *(f"{chr(97 + at)}cake" for at in range(items - 4))}]
    lines = pd.DataFrame([(item, f"T{at}") for at, basket in enumerate(baskets) for item in basket])
    text = pd.crosstab(lines[0], lines[1], margins=margins).rename_axis(corner).to_csv()
    arguments = offered(read, text)[0]
    assert arguments == {"layout": "onehot", "item": corner or "column_1"}
    assert baskets_of(tx := read(text, **arguments)) == baskets
    assert tx.matching("ale").to_list() == ["T3", "T5"]
    with pytest.raises(bk.InputError, match="may be the items"):
        read(text, layout="onehot")


@pytest.mark.parametrize("top", ["Cart\n\nid,cart\n", "Cart,\nMay 2024,\nid,cart\n"])
def test_a_title_that_is_the_name_of_the_column(top, read, baskets_of):
    text = top + "".join(f'{at},"{",".join(basket)}"\n' for at, basket in enumerate(SIX))
    assert baskets_of(read(text, basket="cart")) == SETS


def test_json_lists_that_are_line_items(read, baskets_of):
    text = json.dumps([[f"T{at}", item] for at, basket in enumerate(SIX) for item in basket])
    assert baskets_of(read(text, "a.json", **offered(read, text, "a.json")[0])) == SETS


def test_orders_with_lists_of_lines(read, baskets_of):
    orders = [{"id": at, "lines": [{"id": 0, "sku": item} for item in basket]} for at, basket in enumerate([*SIX, []])]
    text = json.dumps({"page": 1, "orders": orders}, indent=1)
    assert {"transaction": "id", "item": "sku"} in offered(read, text, "a.json")
    assert baskets_of(read(text, "a.json", transaction="id", item="sku")) == [*SETS, set()]
