"""SQLite: a table of the rows, and an indexed table of their items, for plain SQL.

SQLite has no NaN, and a string in its place would pass `lift > 2`. So a NaN is a NULL that `nans` lists.
Nor does it have decimals or integers beyond 64 bits. As strings they would compare lexically, so they are REAL,
and `exact` stores the digits of any that this rounds.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl

from basketry import InputError, hints, parsing
from basketry.builtin.writers.cells import as_string, from_text, parsed, row_noun, unnamed
from basketry.builtin.writers.stamp import VERSION, check_version, read_stamp
from basketry.builtin.writers.tables import flattened

_APPLICATION_ID = int.from_bytes(b"BSKT")
_TABLE = hints.InPython("table=", "?table=NAME after its name")
_NOUNS = ("rule", "itemset", "result")
_NANS = {"id": pl.Int64, "name": pl.String}
_EXACT = {**_NANS, "value": pl.String}
_TABLES = {"basketry", "nans", "exact", *(f"{noun}{end}" for noun in _NOUNS for end in ("s", "_items"))}


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    # Not `as_uri`, which turns the server in \\server\share into a host. SQLite refuses a URI with a host.
    uri = f"file:{quote(os.fsencode(path.absolute()), safe='')}?mode={mode}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise OSError(None, f"SQLite says: {error}") from error


def check_replaceable(path: Path) -> None:
    """Raise `InputError` if `path` is a database with anything in it that `write` did not put there."""
    with _connected(path, "ro") as database:
        found = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")}
        is_ours = database.execute("PRAGMA application_id").fetchone() == (_APPLICATION_ID,)
    if others := sorted(name for name in found - (_TABLES if is_ours else set()) if not name.startswith("sqlite_")):
        raise InputError(
            "Saving replaces the whole database {!r}, which also contains {}. Choose another name, or add a table to "
            "it with {}.",
            str(path),
            parsing.some_of(others),
            _TABLE,
        )
    if any(Path(f"{path}{end}").is_file() and Path(f"{path}{end}").stat().st_size for end in ("-wal", "-journal")):
        raise InputError(f"Another program is writing to {str(path)!r}. Close it, or choose another name.")


def write(frame: pl.DataFrame, path: Path) -> None:
    """A SQLite database, for SQL."""
    rows, items, stamp = flattened(frame)
    noun, ids = row_noun(frame), rows.to_series()
    with _connected(path, "rwc") as database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION};"
        )
        _create(database, "basketry", pl.DataFrame({"name": [f"{noun}s"], "stamp": [stamp]}))
        columns = {column.name: unnamed(column) for column in frame}
        _create(database, f"{noun}s", pl.DataFrame({one.name: _storable(one) for one in rows}), is_keyed=True)
        nans = [
            ids.filter(column.is_nan()).to_frame("id").with_columns(name=pl.lit(name))
            for name, column in columns.items()
            if column.dtype.is_float()
        ]
        _create(database, "nans", pl.concat([pl.DataFrame(schema=_NANS), *nans]))
        if rounded := [_rounded(name, column, ids) for name, column in columns.items() if _is_wide(column)]:
            _create(database, "exact", pl.concat(rounded))
        if items is not None:
            _create(
                database,
                f"{noun}_items",
                items.with_columns(_storable(one, is_label=True).alias(one.name) for one in items[:, 2:]),
            )
            database.execute(f"CREATE INDEX items_by_item ON {noun}_items (item, side, {ids.name})")
            database.execute(f"CREATE INDEX items_by_{noun} ON {noun}_items ({ids.name})")
        for name in ("support", "confidence", "lift"):
            if name in frame.columns:
                database.execute(f"CREATE INDEX {noun}s_by_{name} ON {noun}s ({name})")


def _is_wide(column: pl.Series) -> bool:
    """Whether a column has numbers that SQLite has no exact type for."""
    if column.dtype.is_integer():
        return column.cast(pl.Int64, strict=False).count() < column.count()
    return column.dtype.is_decimal()


def _storable(column: pl.Series, *, is_label: bool = False) -> pl.Series:
    column = unnamed(column)
    if _is_wide(column):
        return column.cast(pl.String) if is_label else column.cast(pl.String).cast(pl.Float64)
    if column.dtype.is_float() or column.dtype == pl.Boolean:
        return column
    return column.cast(pl.Int64) if column.dtype.is_integer() else as_string(column)


def _rounded(name: str, column: pl.Series, ids: pl.Series) -> pl.DataFrame:
    """The rows of `exact` for a column that is wide."""
    is_rounded = _narrowed(_storable(column), column.dtype).ne_missing(column)
    cells = pl.DataFrame({"id": ids, "value": column.cast(pl.String)}).filter(is_rounded)
    return cells.select("id", pl.lit(name).alias("name"), "value")


def _narrowed(reals: pl.Series, dtype: pl.DataType) -> pl.Series:
    """REAL numbers as decimals or integers; null where they do not fit."""
    return (reals.cast(pl.String) if dtype.is_decimal() else reals).cast(dtype, strict=False)


def _create(database: sqlite3.Connection, table: str, frame: pl.DataFrame, *, is_keyed: bool = False) -> None:
    columns = [
        f"{_identifier(name)} {'REAL' if dtype.is_float() else 'TEXT' if dtype == pl.String else 'INTEGER'}"
        for name, dtype in frame.schema.items()
    ]
    columns[0] += " PRIMARY KEY" if is_keyed else ""
    database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
    database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * frame.width)})", frame.iter_rows())


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read(path: Path) -> pl.DataFrame:
    """Load a frame that `write` saved."""
    with _connected(path, "ro") as database:
        if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise InputError("It is not a database that basketry saved. To load one of its tables, use {}.", _TABLE)
        check_version(*database.execute("PRAGMA user_version").fetchone())
        table, stamp = database.execute("SELECT name, stamp FROM basketry").fetchone() or ("", "")
        dtypes, rows = read_stamp(str(stamp)), database.execute(f"SELECT * FROM {_identifier(str(table))} ORDER BY 1")
        types = dict(database.execute("SELECT name, type FROM pragma_table_info(?)", [table]).fetchall())
        names = [name for name, *_ in rows.description]
        schema = [(str(place), pl.Float64 if types[name] == "REAL" else pl.String) for place, name in enumerate(names)]
        found = pl.DataFrame(rows.fetchall(), schema=schema, orient="row", strict=False)
        nans, exact = _side_table(database, "nans", _NANS), _side_table(database, "exact", _EXACT)
    ids, columns = found.to_series().cast(pl.Int64), {}
    for name, cells in zip(names[1:], found[:, 1:], strict=True):
        dtype = dtypes.get(name, pl.String())
        if dtype.is_float():
            is_nan = ids.is_in(nans.filter(name=name)["id"].implode()) & cells.is_null()
            column = cells.set(is_nan, float("nan")).cast(dtype)
        elif cells.dtype == pl.Float64 and dtype.is_numeric():
            digits = exact.filter(name=name)
            texts = ids.replace_strict(digits["id"], digits["value"], default=None, return_dtype=pl.String)
            column = parsed(texts, dtype).zip_with(texts.is_not_null(), _narrowed(cells, dtype))
        else:
            texts = cells.cast(pl.String).alias(name)
            column = from_text(texts, dtype) if dtype == pl.List else parsed(texts, dtype)
        columns[name] = column
    return pl.DataFrame(columns)


def _side_table(database: sqlite3.Connection, table: str, schema: Mapping[str, Any]) -> pl.DataFrame:
    """Read a table of values that the main table cannot represent. `exact` exists only if it is needed."""
    exists = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
    rows = database.execute(f"SELECT {', '.join(schema)} FROM {table}").fetchall() if exists else []
    return pl.DataFrame(rows, dict(schema), orient="row")
