"""Items that two extracts write differently. Taken as they are, they would be counted as items that never occur."""

from collections.abc import Iterable

import polars as pl

from basketry.data import Counter, in_memory
from basketry.data.codes import code_column, codes_of, flattened, nested_like
from basketry.data.sources import is_table
from basketry.data.text.words import NO, YES
from basketry.errors import InputError, some_of, warn
from basketry.results.kinds import Kind

_FLAGS = {*YES, *NO, "0", "1"}


def case_twins(given: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each of the `given` that is known only in another letter case, that spelling.

    >>> case_twins(["85123a", "gin", "tea"], ["85123A", "TEA", "tea"])
    {'85123a': '85123A'}
    """
    known = dict.fromkeys(known)
    unknown = [name for name in given if name not in known]
    folded = {name.casefold(): name for name in known} if unknown else {}
    return {name: folded[name.casefold()] for name in unknown if name.casefold() in folded}


def in_case_of(known: pl.Series, column: pl.Series) -> pl.Series:
    """A column of items, or of lists of them, in the letter case that they have in `known`."""
    given = flattened(column)
    if given.dtype != pl.String or known.dtype != pl.String:
        return column
    twins = case_twins(given.drop_nulls().unique(), known)
    return nested_like(given.replace(twins), column) if twins else column


def in_case_of_data(labels: pl.DataFrame, kind: Kind, source: Counter) -> pl.DataFrame:
    """Patterns in the letter case of data that was read with `merge_case`, which keeps its own commonest spelling."""
    if not getattr(source, "merges_case", False):
        return labels
    known, names = codes_of(source.items), [name for name in kind.item_columns if kind.key[name] != "conditions"]
    if known is None:
        known, names = source.items["item"], [*names, *map(code_column, names)]
    else:
        names = list(map(code_column, names))
    return labels.with_columns(in_case_of(known, labels[name]) for name in names if name in labels.columns)


def check_same_codes(ours: pl.DataFrame, theirs: pl.DataFrame) -> None:
    """Compare the items of some patterns with those of the data, which may have them under other codes.

    Codes that differ only in leading zeros, which a spreadsheet drops, are an error. A new product may take the name
    of an old one, so other codes for the same names are not. But if no code at all is shared, that gets a warning.
    """
    if "code" not in ours.columns:
        return
    has_names, codes = "code" in theirs.columns, codes_of(theirs)
    ours, theirs = _named(ours), _named(theirs.select("item", code="item" if codes is None else codes))
    lost, spare = ours.join(theirs, on="code", how="anti"), theirs.join(ours, on="code", how="anti")
    if (twins := lost.join(spare, on=["digits", "name"] if has_names else "digits")).height:
        raise InputError(f"{_difference(twins)} Read both with their leading zeros, or both without.")
    # A row that was added by hand has its labels for codes, and is matched by name.
    namesakes = lost.filter(pl.col("item") != pl.col("code")).join(spare, on="name")
    if has_names and lost.height == ours.height and namesakes.height:
        warn(f"{_difference(namesakes)} It has none of their codes. To match by name, drop the columns of codes.")


def warn_of_other_columns(labels: pl.Series, source: Counter) -> None:
    """Warn if a table lacks the column of one of these items, or has other words for its yes and no."""
    if (tx := in_memory(source)) is None or not is_table(tx) or labels.dtype != pl.String or not tx.total:
        return
    for label in labels.filter(~labels.is_in(tx.items["item"].implode())).unique().sort():
        column = max((name for name in tx.attributes.columns if label.startswith(f"{name}=")), key=len, default=None)
        if column is None and "=" in label:
            warn(f"The data has no column for {label!r}, so it counts 0.")
            return
        values = tx.items.filter(pl.col("column") == (column or ""))["item"]
        own, theirs = label.rpartition("=")[2].lower(), {item.rpartition("=")[2].lower() for item in values}
        if own in _FLAGS and len(theirs) > 1 and theirs <= _FLAGS:
            warn(f"The data has {some_of(values)}, so {label!r} counts 0. Write the column as it was before.")
            return


def _difference(pairs: pl.DataFrame) -> str:
    label, code, other = pairs.sort("code", "code_right")["item", "code", "code_right"].row(0)
    return f"These patterns give {label!r} the code {code!r}, but this data has it as {other!r}."


def _named(items: pl.DataFrame) -> pl.DataFrame:
    """Add each item's `name`, without a code that was added to it, and the `digits` of a code that is a number."""
    item, code = pl.col("item"), pl.col("code")
    return items.cast(pl.String).with_columns(
        name=item.str.strip_suffix(pl.format(" ({})", code)), digits=code.str.extract(r"^0*([0-9]+)$")
    )
