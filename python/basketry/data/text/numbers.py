"""Numbers as people write them: with a decimal point or comma, in groups, with a sign and a unit.

A unit is whatever text stands before or after the digits, so there is no list of currencies.
"""

from collections.abc import Collection

import polars as pl

from basketry.data.notes import RowError

# The dot of "Rs.500" belongs to the unit.
_PARTS = r"^(?<head>\D*\pL\.|\D*?)(?<digits>[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d+)?)(?<tail>\D*)$"
# Groups have three digits, or in India two before the last three.
_GROUPED = r"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
_DIGITS = r"^(?:\d*(?:[{point}]\d+)?(?:[eE].*)?|(?:" + _GROUPED + r")(?:[{point}]\d+)?)$"
# Leading zeros, more digits than a double holds, letters around a whole number or joined to any: 007, Group 2, E11.9.
_CODE = r"^(?:0\d+|\d{16,}|[^\d\p{Sc}]*\pL[^\d\p{Sc}]*\d+\D*|[A-Za-z]+\d.*|\d+[A-Za-z]+)$"
_PLAIN = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e-[0-9]+)?$"
_THOUSANDS = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"


def to_numbers(texts: pl.Series, decimal: str) -> pl.DataFrame:
    """The Float64 `value` and the `unit` of trimmed `texts`. The value is null for a text that is not a number.

    >>> to_numbers(pl.Series(["1.234,5", "(R$ 2,25)", "3-", "10%", "tea"]), ",").rows()
    [(1234.5, ''), (-2.25, 'R$'), (-3.0, ''), (0.1, '%'), (None, None)]
    """
    group = f"[{',' if decimal == '.' else '.'} '’]"
    plain = texts.str.replace_all(r"(\pL)[²³]", "${1}").str.normalize("NFKC").str.replace_all("[−–]", "-")
    # "12,-" is a round price, and not a negative one.
    around = pl.col("head") + pl.col("tail").str.replace(r"^(?:[.,]-+|,$|\.)", "")
    in_brackets = pl.col("head").str.contains("(", literal=True) & pl.col("tail").str.contains(")", literal=True)
    minuses = around.str.count_matches("-", literal=True) + in_brackets
    unit = pl.when(in_brackets).then(around.str.replace_all(r"[()]", "")).otherwise(around)
    unit = unit.str.replace_all(r"^\+|[- ]", "")
    is_number = (
        pl.col("digits").str.contains(_DIGITS.format(point=decimal, group=group))
        & ~unit.str.contains(r"[<>=≤≥~()\[\],]")
        & (minuses <= 1)
    )
    digits = pl.col("digits").str.replace_all(group, "").str.replace(decimal, ".", literal=True)
    # An exponent moves the point exactly, which a division by 100 would not.
    size = pl.when(unit == "%").then(digits + "e-2").otherwise(digits).cast(pl.Float64, strict=False)
    infinite = pl.when(pl.col("text").str.contains(r"(?i)^[-+]?inf")).then(
        pl.col("text").cast(pl.Float64, strict=False)
    )
    value = pl.when(is_number).then(pl.when(minuses == 1).then(-size).otherwise(size)).otherwise(infinite)
    parts = plain.str.extract_groups(_PARTS).struct.unnest().with_columns(text=plain)
    return parts.select(value=value, unit=unit)


def to_either_numbers(texts: pl.Series, *, with_units: bool = False) -> pl.Series:
    """The values by whichever decimal mark fits. Use it only for signs, or to tell numbers from words."""
    point, comma = to_numbers(texts, "."), to_numbers(texts, ",")
    values = point["value"].fill_null(comma["value"])
    return values if with_units else values.set((point["unit"] != "").fill_null(False), None)


def plain_numbers(texts: pl.DataFrame, missing: Collection[str]) -> list[pl.Series]:
    """The columns of text that have only `missing` words and numbers as a program writes them, as numbers.

    They can be read in no other way, so they need none of the work that `to_numbers` does for each column.

    >>> texts = pl.DataFrame({"a": ["1.5", "NA"], "b": ["1.500", "2"], "c": ["007", "8"], "d": ["2.0", "3"]})
    >>> [(column.name, column.to_list()) for column in plain_numbers(texts, ["NA"])]
    [('a', [1.5, None]), ('d', [2, 3])]
    """
    if not texts.width or texts.is_empty():
        return []
    cells = pl.concat(texts.get_columns())
    is_missing = cells.is_in(list(missing)).fill_null(True)
    numbers = cells.cast(pl.Float64, strict=False).set(is_missing, None)
    has_point = cells.str.contains(".", literal=True) & ~is_missing
    tests = {
        "is_other": ~cells.str.contains(_PLAIN) & ~is_missing,
        "has_point": has_point,
        "settles": has_point & ~cells.str.contains(_THOUSANDS),
        "is_fraction": (numbers != numbers.cast(pl.Int64, strict=False)).fill_null(True) & ~is_missing,
    }
    by_column = (test.fill_null(False).reshape((texts.width, texts.height)).arr.any() for test in tests.values())
    found = []
    for place, (name, is_other, has_points, is_settled, has_fractions) in enumerate(
        zip(texts.columns, *by_column, strict=True)
    ):
        column = numbers.slice(place * texts.height, texts.height).alias(name)
        if not is_other and (is_settled or not has_points) and column.count():
            found.append(column if has_fractions else column.cast(pl.Int64))
    return found


def are_codes(texts: pl.Series) -> pl.Series:
    """Whether each text is more likely a code than an amount, though it can be read as a number.

    >>> are_codes(pl.Series(["007", "Group 2", "12B", "R$ 12", "CHF 1.50", "12 kg"])).to_list()
    [True, True, True, False, False, False]
    """
    return texts.str.contains(_CODE)


def narrowed(numbers: pl.Series) -> pl.Series:
    """Floats as Int64 if all are whole, and otherwise as they are."""
    whole = numbers.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(numbers).all() else numbers


def number_text(number: float) -> str:
    """The shortest text that reads back as `number`.

    >>> number_text(30.0), number_text(0.25), number_text(-0.0), number_text(float("-inf"))
    ('30', '0.25', '0', '-inf')
    """
    return repr(float(number) + 0.0).removesuffix(".0")


def as_frequencies(values: pl.Series, what: str) -> pl.Series:
    """`values` as Int64, if each is a whole number and none is negative."""
    numbers = values
    if values.dtype == pl.String:
        # A frequency has no decimals, so a mark before three digits separates thousands.
        grouped = values.str.strip_chars().str.replace_all(r"[,. '’](\d{3})\b", "${1}")
        numbers = to_either_numbers(grouped.zip_with(values.str.contains(r"^\s*[1-9]"), values.str.strip_chars()))
    if not numbers.dtype.is_numeric():
        numbers = pl.Series(dtype=pl.Int64).clear(len(values))
    whole = numbers.cast(pl.Int64, strict=False)
    is_bad = whole.is_null() | (whole < 0) | (whole != numbers)
    if is_bad.any():
        row = int(is_bad.arg_true()[0])
        raise RowError(
            "A frequency is how many times a whole transaction occurred, a whole number from 0 up, "
            f"but {what} has {values[row]!r} in row",
            row + 1,
            "of the data.",
        )
    return whole.alias(values.name)
