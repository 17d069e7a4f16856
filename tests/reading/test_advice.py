"""The readings on offer come from the values in the columns, and each has been tried."""

import random

import basketry as bk
import pytest


def refusal(read, text, **arguments):
    with pytest.raises(bk.InputError, match="Cannot tell how") as caught:
        read(text, **arguments)
    return caught.value


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (
            "userid,artistid,weight\n1,7,90\n1,8,40\n2,9,90\n2,6,40\n3,7,90\n3,5,12\n",
            [{"transaction": "userid", "item": "artistid"}, {"transaction": "userid", "item": "weight"}],
        ),
        (
            "id,no_faktur,nama_produk,qt\n1,1,teh,4\n2,1,roti,3\n3,2,teh,2\n4,2,gula,1\n5,3,roti,1\n6,3,teh,1\n",
            [{"transaction": "no_faktur", "item": "nama_produk"}],
        ),
        (
            'sale,goods\n1000000000007,"A1,B1"\n1000000000019,"A1,C1"\n1000000000023,"B1,C1"\n',
            [{"basket": "goods", "transaction": "sale"}],
        ),
        ("id,dairy,grain,fruit\n101,milk,rice,fig\n102,ghee,oats,fig\n103,milk,oats,plum\n", [{"layout": "table"}]),
        ("väri,koko,lkm\npun,iso,3\npun,pieni,5\nsin,iso,8\nsin,pieni,2\n", [{"layout": "table", "frequency": "lkm"}]),
        ("r,p,q\n7,tea,2\n8,tea,1\n7,jam,1\n8,gin,3\n", [{"transaction": "r", "item": "p"}]),
        ("a,b,c\n1,2,1\n2,2,1\n1,1,2\n", [{"layout": "onehot", "present": "1"}, {"layout": "onehot", "present": "2"}]),
        (
            "T1 tea\nT1 jam\nT2 tea\n",
            [{"transaction": "column_1", "item": "column_2", "header": False, "separator": " "}],
        ),
    ],
)
def test_the_first_advice(text, first, read):
    error = refusal(read, text)
    assert [one.arguments for one in error.readings[: len(first)]] == first
    for one in error.readings:
        tx = read(text, **one.arguments)
        assert tx.longest(1)["size"][0] > 1
        assert tx.items["count"].max() > 1
        assert f"{tx.total} transactions, mean size {tx.items['count'].sum() / tx.total:.1f}, top" in str(error)


@pytest.mark.parametrize("seed", range(8))
def test_the_values_are_enough_where_no_name_is_known(seed, read):
    rng = random.Random(seed)
    goods, rows = ["çay", "ekmek", "süt", "bal", "yağ", "tuz", "un"], []
    for receipt in range(60):
        for good in rng.sample(goods, rng.randint(1, 4)):
            cells = [len(rows), f"M{receipt // 20}", 500 + receipt, f"2024-01-{1 + receipt // 9:02}", good]
            rows.append([*cells, rng.choice([1, 1, 1, 2]), f"{rng.randint(1, 5)}.50"])
    order, names = rng.sample(range(7), 7), ["rivi", "kauppa", "kuitti", "päivä", "tuote", "määrä", "hinta"]
    text = "".join(",".join(str(row[at]) for at in order) + "\n" for row in [names, *rows])
    assert refusal(read, text).readings[0].arguments == {"transaction": "kuitti", "item": "tuote"}


def test_advice_keeps_to_the_arguments_that_were_given(read):
    text = "a,b,c\n1,x,p\n1,y,q\n2,x,q\n2,y,p\n"
    assert refusal(read, text, item="c").readings[0].arguments == {"transaction": "a", "item": "c"}
    assert all(one.arguments["item"] == "c" for one in refusal(read, text, item="c").readings)


def test_nothing_is_offered_that_has_nothing_to_mine(read):
    error = refusal(read, "a,b\nc,d\ne,f\n")
    assert (error.readings, "No reading" in str(error)) == ([], True)


def test_the_plan_can_be_seen(read):
    tx = read("Sales\n\nNo;Ware;Menge\n1;Tee;1,5\n", transaction="no", item="ware", where="menge > 1")
    assert (tx.plan.layout, tx.plan.dialect["separator"], tx.plan.skip_rows) == ("long", ";", 2)
    for line in ("header       row 3", "transaction  'No'", "'Menge' as number (decimal comma)"):
        assert line in str(tx.plan)
    with pytest.raises(AttributeError):
        tx.plan.layout = "table"
    assert bk.Transactions.from_baskets([["tea"]]).plan is None


def test_a_column_of_dates_that_is_the_item_is_not_offered_as_the_time(read):
    text = "who,day,at\n" + "".join(f"u{row // 4},2024-01-0{row % 5 + 1},{row % 24}:30\n" for row in range(24))
    assert all("time" not in one.arguments for one in refusal(read, text, item="day").readings)
