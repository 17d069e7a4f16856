"""Random baskets, written by the csv module in random dialects, come back the same."""

import csv
import gzip
import io
import json
import random
import unicodedata

import basketry as bk
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:Guessed that")

# The accents are of one language: a code page cannot be told from a few words of several.
PLAIN = ["whole milk", "bread", "Müsli", "NA", "None", "00123", "123", "Brötchen", "rolls/buns", "Käse", "tea"]
AWKWARD = ["a,b", "x;y", "it's", '12" pizza', '"big" mac', "=1+1", "<b>", "p|q", "two\nlines", "back\\slash"]


def random_baskets(rng, labels):
    return [rng.sample(labels, rng.randint(1, 6)) for _ in range(rng.randint(30, 60))]


def written(rng, rows, *, has_header, blanks_are_data=False):
    separator, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n"])
    if rng.random() < 0.3:
        rows = [[cell and f" {cell} " for cell in row] for row in rows]
    if rng.random() < 0.3:
        rows = [[*row, *[""] * (max(map(len, rows)) - len(row))] for row in rows]
    if rng.random() < 0.3:
        rows = [*rows[:5], [], *rows[5:], [""] * len(rows[0]) * (not blanks_are_data), []]
    if has_header and rng.random() < 0.3:
        rows = [["Sales report"], [], *rows]
    text = io.StringIO(newline="")
    text.write(f"sep={separator}{end}" if rng.random() < 0.2 else "")
    csv.writer(
        text, delimiter=separator, lineterminator=end, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ).writerows(rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    form = "NFC" if encoding == "cp1252" else rng.choice(["NFC", "NFD"])
    data = unicodedata.normalize(form, text.getvalue().removesuffix(rng.choice(["", end]))).encode(encoding)
    return io.BytesIO(gzip.compress(data) if rng.random() < 0.2 else data)


@pytest.mark.parametrize("seed", range(60))
def test_a_basket_per_line(seed, baskets_of):
    rng = random.Random(seed)
    baskets = random_baskets(rng, PLAIN + rng.sample(AWKWARD, 2))
    has_ids, has_header = rng.random() < 0.4, rng.random() < 0.4
    rows = [[f"T{number}"] * has_ids + basket for number, basket in enumerate(baskets)]
    header = ["id"] * has_ids + [f"Item {number}" for number in range(1, 7)]
    file = written(rng, [header] * has_header + rows, has_header=has_header)
    assert baskets_of(bk.read(file, layout="baskets")) == list(map(set, baskets))


@pytest.mark.parametrize("seed", range(30))
def test_plain_baskets_need_no_arguments(seed, baskets_of):
    rng = random.Random(seed)
    baskets = random_baskets(rng, PLAIN)
    assert baskets_of(bk.read(written(rng, baskets, has_header=False))) == list(map(set, baskets))


@pytest.mark.parametrize("seed", range(60))
def test_line_items(seed, baskets_of):
    rng = random.Random(seed)
    baskets = {f"{number:03}": basket for number, basket in enumerate(random_baskets(rng, PLAIN + AWKWARD))}
    lines = [[key, "1,5", item] for key, basket in baskets.items() for item in basket]
    rng.shuffle(lines)
    file = written(rng, [["Receipt No", "Price", "PRODUCT"], *lines], has_header=True)
    tx = bk.read(file, transaction="receipt_no", item="product")
    assert dict(zip(tx.matching([]), baskets_of(tx), strict=True)) == {key: set(one) for key, one in baskets.items()}
    file.seek(0)
    assert baskets_of(bk.read(file)) == baskets_of(tx)


@pytest.mark.parametrize("seed", range(40))
def test_a_basket_in_a_cell(seed, baskets_of):
    rng = random.Random(seed)
    as_text = rng.choice([json.dumps, repr, ",".join, "; ".join, "|".join])
    baskets = random_baskets(rng, PLAIN + AWKWARD * (as_text in (json.dumps, repr)))
    rows = [["id", "basket"], *([str(number), as_text(basket)] for number, basket in enumerate(baskets))]
    assert baskets_of(bk.read(written(rng, rows, has_header=True), basket="basket")) == list(map(set, baskets))


@pytest.mark.parametrize("seed", range(30))
def test_onehot(seed, baskets_of):
    rng = random.Random(seed)
    baskets = random_baskets(rng, PLAIN)
    yes, no = rng.choice([("1", "0"), ("TRUE", "False"), ("Yes", "no"), ("t", ""), ("t", "?")])
    rows = [PLAIN, *([yes if item in basket else no for item in PLAIN] for basket in baskets)]
    assert baskets_of(bk.read(written(rng, rows, has_header=True, blanks_are_data=not no))) == list(map(set, baskets))
