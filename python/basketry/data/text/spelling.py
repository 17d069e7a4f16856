"""One spelling for each label: trimmed, in Unicode's NFC form and, if asked for, in one letter case.

All of this looks at the distinct labels, never at the cells that they came from. It is plain
Python, which is quicker than Polars on a few labels and needs no thread pool.
"""

import unicodedata
from collections.abc import Sequence

import polars as pl

from basketry.errors import InputError, some_of, warn

# Unicode's white space, and the invisible characters that exports leave around a text.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\x1a\u200b\ufeff"


def tidy(label: str) -> str:
    r"""A label trimmed and normalised.

    >>> tidy(" cre\u0300me\xa0") == "crème"
    True
    """
    return unicodedata.normalize("NFC", label.strip(_PADDING))


def tidy_column(texts: pl.Series) -> pl.Series:
    """As `tidy`, for a whole column of text, with a null for a blank."""
    if not texts.str.contains(r"^$|^ | $|[^ -~]").any():
        return texts
    return texts.str.strip_chars(_PADDING).str.normalize("NFC").replace("", None)


def is_blank(texts: pl.Expr) -> pl.Expr:
    """Where a column of text holds nothing that can be seen."""
    return texts.str.strip_chars_start(_PADDING).str.len_bytes().fill_null(0) == 0


def respell(labels: Sequence[str], counts: Sequence[int], merge_case: bool | None) -> tuple[list[str], list[str]]:
    """The spelling that each label gets, which is empty for a blank one, and notes on what was merged.

    Labels that differ only in case get the commonest of their spellings if `merge_case` is true.
    Otherwise they stay distinct, with a warning unless it is false.
    """
    if merge_case is not None and not isinstance(merge_case, bool):
        raise InputError(f"merge_case must be True or False; got {merge_case!r}.")
    spelt, notes = list(map(tidy, labels)), list[str]()
    if len(set(map(str.casefold, spelt))) == len(spelt):
        return spelt, notes
    totals: dict[str, int] = {}
    merged: dict[str, None] = {}
    for label, count in zip(spelt, counts, strict=True):
        if label and label in totals:
            merged[label] = None
        totals[label] = totals.get(label, 0) + count
    if merged:
        notes.append(f"Merged spellings that differ only in padding or Unicode form: {some_of(merged)}.")
    groups: dict[str, list[str]] = {}
    for label in sorted(totals, key=lambda label: (-totals[label], label)):
        groups.setdefault(label.casefold(), []).append(label)
    alike = [tuple(group) for group in groups.values() if len(group) > 1]
    if alike and merge_case:
        notes.append(f"Merged labels that differ only in case, each group into its first: {some_of(alike)}.")
        return [groups[label.casefold()][0] for label in spelt], notes
    if alike and merge_case is None:
        notes.append(
            f"Some labels differ only in case, and stay distinct: {some_of(alike)}. To merge them, read the data "
            "with merge_case=True; merge_case=False keeps them apart without this warning."
        )
        warn(notes[-1])
    return spelt, notes
