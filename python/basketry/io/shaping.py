"""From what a reader found to a frame with named columns and a known layout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from basketry.data.frames import AnyFrame
from basketry.data.notes import rows_text
from basketry.data.text.cells import guess_separator, is_list_text
from basketry.data.text.columns import find_column, folded
from basketry.data.text.spelling import tidy, tidy_column
from basketry.io import headers
from basketry.io.body import data_rows, plain_baskets, plain_lines
from basketry.io.evidence import has_row_names
from basketry.io.grid import SAMPLE_ROWS, Grid, Row, sample_height, shown
from basketry.io.guessing import check_orientation, guess_layout, non_items
from basketry.io.readings import header_in_doubt, plausible_readings, undecided
from basketry.io.request import Request, found_columns
from basketry.io.tabulating import rejoined, tabulate
from basketry.plugin.readers import Contents, InputFile

ITEMS = "(items)"
"""The column that the items of a row are gathered in, where the file has them side by side."""


@dataclass(frozen=True)
class Shaped:
    """The data of one file, and the request with all that was guessed filled in."""

    frame: AnyFrame
    request: Request


def shape(file: InputFile, contents: Contents, request: Request, *, is_cut: bool = False) -> Shaped:
    """Settle the layout and the columns. What is guessed or dropped goes to the file's notes.

    With `is_cut` the rows stop before the file does, so the last of them is no footer.
    """
    if request.layout is None and contents.layout is not None:
        request = replace(request, layout=contents.layout)
    data = contents.data
    if contents.raw:
        assert not isinstance(data, pl.LazyFrame)
        return _shape_rows(file, Grid.of(data)[request.skip_rows or 0 :], request, is_cut)
    assert not isinstance(data, pl.Series)
    if contents.layout == "baskets" and isinstance(data, pl.DataFrame) and data.dtypes == [pl.List]:
        data = _below_header(file, data[request.skip_rows or 0 :], request, is_cut)
    elif request.header is False or request.skip_rows:
        raise file.error("its format names the columns itself, so header= and skip_rows= do not apply")
    return _shape_frame(file, data, request)


def _below_header(file: InputFile, baskets: pl.DataFrame, request: Request, is_cut: bool) -> pl.DataFrame:
    """The baskets of a format with no header of its own. Some programs write the size of the data first."""
    lists = baskets.to_series()
    if request.header is None and request.skip_rows is None and lists.dtype == pl.List(pl.Int64) and len(lists) > 1:
        items = lists[1:SAMPLE_ROWS].explode(empty_as_null=False)
        if headers.gives_sizes(lists[0].to_list(), len(lists) - 1, items.to_list(), is_cut=is_cut):
            raise header_in_doubt(file.name, "its first line may give its size", _as_rows(lists.head().to_list()))
    return baskets[1:] if request.header else baskets


def _as_rows(rows: Iterable[Iterable[object]]) -> list[Row]:
    return [["" if cell is None else tidy(str(cell)) for cell in row] for row in rows]


def _first_rows(frame: AnyFrame) -> list[Row]:
    """The names of the columns, and some rows as text."""
    names = frame.collect_schema().names()
    return [names, *_as_rows(frame.lazy().head(sample_height(len(names))).collect().rows())]


def _unnested(file: InputFile, frame: AnyFrame, request: Request) -> AnyFrame:
    """A row per line item, where each row is an order with a list of its lines and `item` names a field of these."""
    schema = frame.collect_schema()
    present = set(map(folded, schema))
    is_open = request.layout is None or (request.layout == "long" and folded(request.item or "") not in present)
    for name, dtype in schema.items():
        is_wanted = is_open or folded(name) == folded(request.basket or "")
        if is_wanted and name not in request.drop and isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct):
            fields = [f"{name}.{one.name}" if folded(one.name) in present else one.name for one in dtype.inner.fields]
            lines = frame.explode(name, empty_as_null=True).with_columns(pl.col(name).struct.rename_fields(fields))
            lines = lines.unnest(name)
            if request.item is None:
                rows = _first_rows(lines)
                readings = plausible_readings(rows, True, "long") or [({"drop": [name]}, "without that column")]
                raise undecided(file.name, f"{name!r} holds lists of objects, as of line items", rows, readings)
            if folded(request.item) in map(folded, fields):
                return lines
    return frame


def _shape_frame(file: InputFile, frame: AnyFrame, request: Request) -> Shaped:
    frame = _unnested(file, frame, request)
    schema = frame.collect_schema()
    if not schema:
        raise file.error("it has no data")
    is_onehot = request.layout == "onehot" and request.used
    if request.basket or request.layout == "table" or is_onehot or (request.item and request.transaction):
        return Shaped(frame, request)
    lists = [
        name for name, dtype in schema.items() if isinstance(dtype, pl.List | pl.Array) and name not in request.drop
    ]
    if len(lists) == 1 and request.layout in (None, "baskets"):
        return Shaped(frame, replace(request, basket=lists[0]))
    rows, names = _first_rows(frame), schema.names()
    request = guess_layout(file, rows, replace(request, header=True))
    if request.layout != "baskets":
        check_orientation(file, rows, request)
        return Shaped(frame, request)
    request, taken = non_items(file, names, rows[0], rows[1:], request)
    rest = [name for position, name in enumerate(names) if position not in taken]
    if len(rest) == 1:
        return Shaped(frame, replace(request, basket=rest[0]))
    return Shaped(
        frame.with_columns(pl.concat_list(pl.nth([names.index(name) for name in rest])).alias(ITEMS)), request
    )


def _shape_rows(file: InputFile, grid: Grid, request: Request, is_cut: bool) -> Shaped:
    grid = _unwrapped(file, grid, request)
    rows = grid.sample()
    if not any(map(any, rows)):
        grid = grid.keeping(grid.has_cells_from(0))
        rows = grid.sample()
    if not rows:
        raise file.error("it has no data")
    if request.header is not False and has_row_names(rows):
        rows[0] = ["", *rows[0]]
    request = guess_layout(file, rows, request)
    are_baskets = request.layout == "baskets" and request.basket is None
    start, has_header = _start(file, rows, request, are_baskets=are_baskets)
    if titles := [row for row in rows[:start] if any(row)]:
        file.notes.append(f"Skipped {rows_text(len(titles))} above the data, starting with {shown(titles[0])!r}.")
    header = rows[start] if has_header else []
    body = data_rows(file, grid[start + has_header :], header, is_cut=is_cut)
    if not are_baskets:
        frame = tabulate(file, body, header, request)
        found_columns(file, request, frame.columns)
        if request.layout == "onehot":
            check_orientation(file, [header, *body[:100].sample()], request)
        is_long = request.layout == "long"
        return Shaped(plain_lines(file, frame, request, is_cut=is_cut) if is_long else frame, request)
    body = plain_baskets(file, body)
    sample = body.sample()
    names = headers.column_names(header, max(map(len, [header, *sample])))
    request, taken = non_items(file, names, header, sample, request)
    wanted = {names.index(find_column(name, names)) for name in request.named}
    columns = [body.column(position).alias(names[position]) for position in sorted(wanted)]
    return Shaped(pl.DataFrame([*columns, _items(file, body, taken, request).alias(ITEMS)]), request)


def _unwrapped(file: InputFile, grid: Grid, request: Request) -> Grid:
    """The grid with its cells split again, if each row was quoted whole or put in one cell of a sheet."""
    if request.basket or request.item_separator == "" or any(any(row[1:]) for row in grid[:20].sample()):
        return grid
    if not len(grid) or grid.has_cells_from(1).any():
        return grid
    cells = tidy_column(grid.column(0).alias(file.name))
    separator = None if is_list_text(cells) else request.item_separator or guess_separator(cells)
    if separator is None:
        return grid
    if request.item_separator is None:
        if 4 * cells.str.contains(separator, literal=True).sum() < cells.count():
            readings = [
                ({"item_separator": separator}, "several items"),
                ({"layout": "baskets", "item_separator": ""}, "one item"),
            ]
            raise undecided(file.name, f"a few quoted lines have {separator!r} in them", grid.sample(), readings)  # type: ignore[arg-type]
        file.notes.append(f"Each row was one cell, and was split at {separator!r}.")
    return replace(grid, cells=cells.str.split(separator).to_frame())


def _start(file: InputFile, rows: Sequence[Row], request: Request, *, are_baskets: bool) -> tuple[int, bool]:
    """The first row after the titles, and whether it is a header."""
    names = [name for name in request.named if not headers.is_generic(name)]
    found = None if request.header is False else headers.row_with_names(rows, names or request.named)
    if are_baskets and names and request.header is None and headers.recurring_share(rows[found or 0], rows) > 0.5:
        raise file.error(
            f"it has no header, so there is no column {names[0]!r}. Its columns are 'column_1', 'column_2' and so on. "
            "To leave out an item, pass exclude= when mining"
        )
    if found is not None:
        return found, True
    is_headerless = request.header is False or (request.header is None and bool(request.named) and not names)
    if request.skip_rows is not None:
        start = next(number for number, row in enumerate(rows) if any(row))
    else:
        start = headers.baskets_start(rows) if are_baskets or is_headerless else headers.table_start(rows)
    data = [row for row in rows[start:] if any(row)]
    if request.header is not None or names:
        return start, request.header is not False
    if are_baskets or (is_headerless and (request.item or request.basket)):
        return start, _baskets_have_header(file, data)
    is_data = request.layout == "table" and headers.has_measurements(data[0], data[1:])
    if is_data or headers.own_column_share(data[0], data[1:]) >= 0.5:
        raise header_in_doubt(file.name, "its first row looks like the others", data)
    return start, True


def _baskets_have_header(file: InputFile, rows: Sequence[Row]) -> bool:
    texts = pl.Series([row[0] for row in rows], dtype=pl.String)
    if headers.is_header(rows) or (is_list_text(texts[1:]) and not is_list_text(texts[:1])):
        file.notes.append(f"Took the first row to be a header: {shown(rows[0])!r}.")
        return True
    if not is_list_text(texts) and headers.may_be_header(rows):
        raise header_in_doubt(file.name, "nothing in its first row occurs in the next rows", rows)
    return False


def _items(file: InputFile, body: Grid, taken: set[int], request: Request) -> pl.Series:
    """The items of each row. Where they are all in one cell, that cell, to be split later."""
    first = min(set(range(len(taken) + 1)) - taken)
    if max(taken, default=0) <= first and not any(any(row[first + 1 :]) for row in body[:20].sample()):
        cells = tidy_column(body.column(first).alias(file.name))
        is_cell = (
            request.item_separator
            or is_list_text(cells)
            or (taken and guess_separator(cells))
            or not (taken or file.separator)
        )
        if is_cell and not body.has_cells_from(first + 1).any():
            return cells
    return rejoined(body.lists(taken))
