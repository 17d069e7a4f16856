"""A writer of rules as an `AssociationModel` in PMML 4.4, which arules and other tools read."""

import html
from pathlib import Path

import basketry as bk
import polars as pl

_SIDES = ["antecedent", "consequent"]
_NEEDED = [*_SIDES, "total", "support", "confidence", "lift"]
# XML has no way to write these.
_ILLEGAL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
# A parser would turn the white space in an attribute into blanks.
_ESCAPES = {**{char: html.escape(char) for char in '&<>"'}, **{char: f"&#{ord(char)};" for char in "\t\n\r"}}

_OPENING = """\
<?xml version="1.0" encoding="UTF-8"?>
<PMML version="4.4" xmlns="http://www.dmg.org/PMML-4_4">
<Header><Application name="basketry"/></Header>
<DataDictionary numberOfFields="2">
<DataField name="transaction" optype="categorical" dataType="string"/>
<DataField name="item" optype="categorical" dataType="string"/>
</DataDictionary>
<AssociationModel functionName="associationRules" numberOfTransactions="{total}" minimumSupport="{support}" \
minimumConfidence="{confidence}" numberOfItems="{items}" numberOfItemsets="{itemsets}" numberOfRules="{rules}">
<MiningSchema>
<MiningField name="transaction" usageType="group"/>
<MiningField name="item" usageType="active"/>
</MiningSchema>
"""
_CLOSING = "</AssociationModel>\n</PMML>\n"


@bk.writer(extensions=[".pmml"])
def pmml(rules: pl.DataFrame, path: Path) -> None:
    """Rules as PMML, with their support, confidence and lift."""
    _check(rules)
    rules = rules.with_columns(pl.col(_SIDES).cast(pl.List(pl.String)).list.sort())
    itemsets = pl.concat([rules[side] for side in _SIDES]).unique(maintain_order=True).to_frame("items")
    itemsets = itemsets.with_row_index("itemset", offset=1)
    items = (
        itemsets["items"].explode(empty_as_null=False).unique().sort().to_frame("label").with_row_index("id", offset=1)
    )
    if items["label"].str.contains(_ILLEGAL).any():
        raise bk.InputError("An item has a control character, which PMML cannot store. Use another format.")
    for side in _SIDES:
        numbered = itemsets.rename({"items": side, "itemset": f"{side}_id"})
        rules = rules.join(numbered, on=side, how="left", maintain_order="left")

    least = rules.select(pl.col("total", "support", "confidence").min().fill_null(0)).row(0, named=True)
    with path.open("wb") as file:
        file.write(_OPENING.format(**least, items=items.height, itemsets=itemsets.height, rules=rules.height).encode())
        for elements in (_items(items), _itemsets(itemsets, items), _rules(rules)):
            elements.write_csv(file, include_header=False, quote_style="never")
        file.write(_CLOSING.encode())


def _check(rules: pl.DataFrame) -> None:
    if bk.kind_of(rules).is_ordered:
        raise bk.InputError("PMML's association rules have no order, and these would lose theirs. Use another format.")
    if missing := [name for name in _NEEDED if name not in rules.columns]:
        raise bk.InputError(f"PMML stores rules with their measures, and this table has no column {missing[0]!r}.")
    if "negated" in rules.columns and rules["negated"].any():
        raise bk.InputError("PMML has no rules X → not y. Leave those out, or use another format.")
    if rules["total"].n_unique() > 1:
        raise bk.InputError("PMML has one number of transactions, and these rules were counted on different rows.")


def _items(items: pl.DataFrame) -> pl.DataFrame:
    return items.select(pl.format('<Item id="{}" value="{}"/>', "id", pl.col("label").str.replace_many(_ESCAPES)))


def _itemsets(itemsets: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    members = itemsets.explode("items", empty_as_null=False).join(
        items, left_on="items", right_on="label", maintain_order="left"
    )
    references = pl.format('<ItemRef itemRef="{}"/>', "id").str.join("")
    grouped = members.group_by("itemset", maintain_order=True).agg(size=pl.len(), references=references)
    return grouped.select(
        pl.format('<Itemset id="{}" numberOfItems="{}">{}</Itemset>', "itemset", "size", "references")
    )


def _rules(rules: pl.DataFrame) -> pl.DataFrame:
    element = '<AssociationRule support="{}" confidence="{}" lift="{}" antecedent="{}" consequent="{}"/>'
    return rules.select(pl.format(element, "support", "confidence", "lift", "antecedent_id", "consequent_id"))
