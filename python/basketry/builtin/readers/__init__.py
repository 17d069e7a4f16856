"""The standard file formats."""

import csv

import polars as pl

from basketry.plugin.readers import Contents, InputFile, reader


@reader(extensions=[".csv", ".tsv", ".txt"])
def delimited(file: InputFile) -> Contents:
    """A basket a line."""
    separator = file.separator or ("\t" if ".tsv" in file.path.suffixes else ",")
    rows = [
        [cell.strip() for cell in row if cell.strip()]
        for row in csv.reader(file.text().splitlines(), delimiter=separator)
        if row
    ]
    return Contents(pl.DataFrame({"basket": rows}))


@reader(extensions=[".dat"])
def fimi(file: InputFile) -> Contents:
    """A basket of integers a line."""
    lists = pl.Series("basket", file.text().splitlines()).str.extract_all(r"\S+")
    return Contents(lists.filter(lists.list.len() > 0).cast(pl.List(pl.Int64)).to_frame())


READERS = [delimited, fimi]
