"""`scan` gives what `read` gives, or the same error, wherever the chunks end."""

import random
import warnings

import basketry as bk
import polars as pl
import pytest
from basketry.reading import cleaning, pipeline

ITEMS = ["tea", " jam", "crème", '"milk, 2%"', '12" pizza', '"two\nlines"', '"a ""b"""', "Total", ""]


def line_items(rng):
    """A report with some of every blemish, whose dates and numbers show their form only at the end."""
    rows, is_merged = [], rng.random() < 0.3
    for receipt in range(12):
        for line in range(rng.randint(2, 3)):
            id = "" if is_merged and line else "NULL" if rng.random() < 0.05 and not is_merged else f"{receipt:03}"
            day, amount = ("13/02/2024", '"2,5"') if receipt == 11 else (f"0{receipt % 3 + 1}/02/2024", '"1,250"')
            rows.append(f"{id},{rng.choice(ITEMS)},{day},{amount},{receipt % 4 or ''},g{receipt % 2}")
        rows += rng.choice([[], [], [""], [",,,,,"], ["id,item,day,amount,who,kind"], [f"{receipt} Total,,,1,,"]])
    if rng.random() < 0.2:
        rows.insert(rng.randrange(len(rows)), rng.choice(["7,tea", "7,a,b,c,d,e,f", '7,"tea" x,,,,']))
    rows += rng.choice([[], ["Total,,,9,,"], ["", "Total,,,9,,", "(30 rows)", ""]])
    carried = {"customer": "who", "time": "day", "value": "amount * 2", "label": "kind"}
    arguments = dict(rng.sample([*carried.items(), ("where", "day > '2024-02-01' AND amount > 1")], 3))
    return ["Sales report", "", "id,item,day,amount,who,kind", *rows], {
        "transaction": "id",
        "item": "item",
        **arguments,
    }


def baskets(rng):
    rows = [rng.sample(["tea", "jam", "gin", "ale", '"b,c"'], rng.randint(1, 4)) for _ in range(25)]
    form = rng.choice(["ragged", "padded", "ids", "cell", "list"])
    if form in ("cell", "list"):
        cells = ("|".join(row) if form == "cell" else str(row) for row in rows)
        return ["n,cart", *(f'{at % 3},"{cell.replace(chr(34), "")}"' for at, cell in enumerate(cells))], {
            "basket": "cart",
            "frequency": "n",
        }
    rows = [[*row, *["NA"] * (5 - len(row))] if form == "padded" else row for row in rows]
    lines = [",".join([f"T{at}"] * (form == "ids") + row) for at, row in enumerate(rows)]
    return [*lines, "", "Total transactions: 25"], {"layout": "baskets"}


def numbered(rng):
    def items():
        return " ".join(map(str, rng.sample(range(1, 7), 2)))

    line = rng.choice([items, lambda: f"{items()} -1 {items()} -1 -2", lambda: f"{items()}:9:4 5"])
    return ["@ITEM=1=tea", *(rng.choice([line(), line(), "# remark"]) for _ in range(25))], {}


def outcome(function, path, arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bk.BasketryWarning)
        try:
            tx = function(path, **arguments)
        except bk.InputError as error:
            return str(error)
    lines = pl.concat(tx.lines(bk.Control()))
    transactions = lines.group_by("transaction").agg(pl.all()).drop("transaction").rows()
    return tx.total, tx.items.rows(), sorted(map(repr, transactions)), sorted(tx.notes), str(tx.plan), len(caught)


@pytest.mark.parametrize("seed", range(36))
def test_any_chunk_size(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    lines, arguments = [line_items, line_items, baskets, numbered][seed % 4](rng)
    text = rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])
    (path := tmp_path / "data.txt").write_bytes(text.encode(rng.choice(["utf-8", "utf-8-sig"])))
    expected = outcome(bk.read, path, arguments)
    assert isinstance(expected, tuple) or " row " in expected or " line " in expected
    for size in (1, rng.randint(30, 400)) if seed < 12 else [rng.randint(30, 400)]:
        monkeypatch.setattr(pipeline, "block_size", lambda _, size=size: size)
        assert outcome(bk.scan, path, arguments) == expected
    monkeypatch.setattr(cleaning, "_FEW_ROWS", 0)
    assert outcome(bk.read, path, arguments) == expected
