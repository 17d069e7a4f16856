"""The error for a file whose layout is in doubt: its first rows, and the arguments for each way to read it."""

from collections.abc import Iterator, Sequence

from basketry.data.text.columns import suggests
from basketry.errors import InputError
from basketry.io.evidence import Column, columns_of, is_transposed
from basketry.io.grid import Row, filled, shown
from basketry.io.headers import (
    baskets_start,
    column_names,
    is_header,
    is_number,
    is_set_apart,
    novel_rows,
    own_column_share,
    table_start,
)

Reading = tuple[dict[str, object], str]
_SHOWN_ROWS = 5
_FEW_ROWS = 10
_TABLE: Reading = {"layout": "table"}, "a table of attributes, with items such as column=value"


class UndecidedError(InputError):
    """A file could be read in several ways, which `readings` lists, the likeliest first."""

    readings: Sequence[Reading] = ()


def undecided(name: str, reason: str, rows: Sequence[Row], readings: Sequence[Reading]) -> InputError:
    """The error that offers `readings`, each with its arguments and what it takes the file to be."""
    calls = [", ".join(f"{key}={value!r}" for key, value in arguments.items()) for arguments, _ in readings]
    error = UndecidedError(
        "\n".join(
            [
                f"Cannot tell how to read {name!r}: {reason}. It begins:",
                *(f"    {shown(row)}" for row in [row for row in rows if any(row)][:_SHOWN_ROWS]),
                "Add the arguments that fit:",
                *(f"    {call}  # {meaning}" for call, (_, meaning) in zip(calls, readings, strict=True)),
            ]
        )
    )
    error.readings = readings
    return error


def header_in_doubt(name: str, reason: str, rows: Sequence[Row]) -> InputError:
    """The error for a first row that may or may not be data."""
    return undecided(name, reason, rows, [({"header": False}, "it is data"), ({"header": True}, "it is a header")])


def plausible_readings(rows: Sequence[Row], header: bool | None, layout: str | None = None) -> list[Reading]:
    """The ways to read these rows, the likeliest first; only those of `layout`, if that is known."""
    table = [row for row in rows[table_start(rows) :] if any(row)]
    first, below = table[0], table[1:]
    is_data = own_column_share(first, below) > 0.3 or any(map(is_number, first))
    named = columns_of(first, below)
    is_data = is_data or any(one.holds_baskets and Column("", [one.name]).holds_baskets for one in named)
    is_data = is_data and not (is_transposed(named) and len(set(first)) == len(first))
    has_header = header if header is not None else is_header(table) or not is_data
    columns = named if has_header else columns_of([], table)
    stated: dict[str, object] = {} if has_header or header is False else {"header": False}
    if layout == "long":
        return [(arguments | stated, meaning) for arguments, meaning in _line_items(columns, forced=True)]
    is_rectangle = 5 * sum(len(row) >= len(first) and not any(row[len(first) :]) for row in table) >= 4 * len(table)
    readings = list(_by_column(columns)) if is_rectangle and len(columns) > 1 else []
    readings = [(arguments | stated, meaning) for arguments, meaning in readings]
    # Baskets of one length are plausible only where values move between the columns.
    values = [column.distinct for column in columns if not column.is_numeric and not column.is_flag] or [
        column.distinct for column in columns
    ]
    is_shared = 1.2 * len(frozenset().union(*values)) < sum(map(len, values)) or len(table) < _FEW_ROWS
    # A survey tool gives each choice a column, and writes the choice in it.
    are_choices = 2 * sum(len(column.distinct) == 1 and not column.is_flag for column in named) > len(named)
    return readings + (list(_baskets(rows, columns, header)) if is_shared or are_choices or not readings else [])


def orientations(first: str) -> list[Reading]:
    """The two ways to read one-hot data whose first column, of this name, says what each row is."""
    return [
        ({"layout": "onehot", "item": first}, "a row per item, and a column per transaction"),
        ({"layout": "onehot", "transaction": first}, "a column per item"),
    ]


def _by_column(columns: list[Column]) -> Iterator[Reading]:
    if is_transposed(columns):
        yield from orientations(columns[0].name)
        yield _TABLE
        return
    ids = [
        column
        for column in columns
        if column.is_row_id or (column is columns[0] and column.is_unique and column.key_score)
    ]
    keyed: dict[str, object] = {"transaction": ids[0].name} if ids else {}
    cells = [column for column in columns if column.holds_baskets]
    for column in cells[:2]:
        yield {"basket": column.name} | keyed, "a whole basket in each cell of that column"
    counts = [column for column in columns if column.is_frequency]
    for column in counts[:1]:
        yield {"layout": "table", "frequency": column.name}, "a table with a count for each row"
    if not counts and (not cells or any(column.key_score and not column.is_unique for column in columns)):
        yield from _line_items(columns, forced=len(columns) <= 4)
    others = [column for column in columns if not column.is_quantity and column not in ids[:1]]
    if 2 * len(others) < len(columns) - len(ids[:1]):
        kept = {"attributes": [column.name for column in others]} if others else {}
        yield {"layout": "onehot"} | keyed | kept, "a column per item"
    yield _TABLE


def _line_items(columns: list[Column], *, forced: bool) -> Iterator[Reading]:
    """The readings as line items. If `forced`, there is one even where no column looks like a key."""
    key = max(columns, key=lambda column: column.key_score)
    others = [column for column in columns if column is not key]
    if not others or not ((key.key_score and not key.is_unique) or forced):
        return
    named = [column for column in others if suggests(column.name, "item")]
    items = named or [max(others, key=lambda column: _item_score(column, key))]
    for item in items[:2]:
        yield {"transaction": key.name, "item": item.name}, "a row per line item"
    if any(word in key.name.lower() for word in ("member", "customer", "user", "client")):
        for day in [column for column in others if "date" in column.name.lower()][:1]:
            yield (
                {"transaction": [key.name, day.name], "item": items[0].name},
                "the same, with a transaction for each date",
            )


def _item_score(column: Column, key: Column) -> tuple[bool, bool, bool, int]:
    """Items vary within a transaction, are more often words than numbers, recur, and are many."""
    varies = len(set(zip(key.cells, column.cells, strict=True))) > len(set(key.cells))
    return varies, not column.is_numeric, 2 * len(column.distinct) <= len(column.cells), len(column.distinct)


def _baskets(rows: Sequence[Row], columns: list[Column], header: bool | None) -> Iterator[Reading]:
    if len(columns) == 1 and any(" " in cell for row in rows for cell in row):
        yield {"layout": "baskets", "separator": " "}, "a basket per line, with spaces between the items"
        yield {"layout": "baskets", "item_separator": ""}, "one item per line"
        if len({len(row[0].split()) for row in rows if any(row)}) == 1:
            yield {"layout": "long", "separator": " "}, "a row per line item, with spaces between the columns"
        return
    data = [row for row in rows[baskets_start(rows) :] if any(row)]
    has_header = header if header is not None else is_header(data) or novel_rows(data) > 0
    cells = [cell for row in data for cell in filled(row)]
    for separator in ";|\t":
        if 4 * sum(separator in cell for cell in cells) > len(data) and not is_header(data):
            yield (
                {"layout": "baskets", "separator": separator},
                f"a basket per line, with {separator!r} between the items",
            )
    for value in [header] if header is not None else [has_header, not has_header]:
        below = ", below a header" if value else ""
        yield {"layout": "baskets", "header": value}, f"a basket per line{below}"
    if 1 < novel_rows(data) < len(data) / 2 or is_set_apart(rows):
        yield {"layout": "baskets", "skip_rows": novel_rows(rows)}, "a basket per line, below some titles"
    if len(columns) > 2 and len(columns[0].values) == len(columns[0].cells):
        base: dict[str, object] = {"layout": "baskets", "header": has_header}
        first = column_names(data[0] if has_header else [], 1)
        yield base | {"drop": first}, "a basket per line, after a first column that is no item"
