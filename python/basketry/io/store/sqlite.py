"""SQLite: a table of the rows, and an indexed table of their items, for plain SQL.

SQLite has no NaN, and a text in its place would pass `lift > 2`. So a NaN is a NULL that `nans` lists.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from basketry.errors import InputError, some_of
from basketry.io.store.cells import ITEM_COLUMNS, from_text, parsed, to_text
from basketry.io.store.stamp import VERSION, check_version, read_stamp, write_stamp

_APPLICATION_ID = int.from_bytes(b"BSKT")
_NOUNS = ("rule", "itemset", "result")
_NANS = {"id": pl.Int64, "name": pl.String}
_TABLES = {"basketry", "nans", *(f"{noun}{end}" for noun in _NOUNS for end in ("s", "_items"))}


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True)) as database, database:
            yield database
    except sqlite3.Error as error:
        raise OSError(None, f"SQLite says: {error}") from error


def check_replaceable(path: Path) -> None:
    """Raise `InputError` if `path` is a database with anything in it that `write` did not put there."""
    if not path.is_file():
        return
    with _connected(path, "ro") as database:
        found = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")}
        is_ours = database.execute("PRAGMA application_id").fetchone() == (_APPLICATION_ID,)
    if others := sorted(name for name in found - (_TABLES if is_ours else set()) if not name.startswith("sqlite_")):
        raise InputError(
            f"Saving replaces the whole database {str(path)!r}, which also holds {some_of(others)}. Choose another "
            "name."
        )
    if any(Path(f"{path}{end}").is_file() and Path(f"{path}{end}").stat().st_size for end in ("-wal", "-journal")):
        raise InputError(f"Another program is writing to {str(path)!r}. Close it, or choose another name.")


def write(frame: pl.DataFrame, path: Path) -> None:
    """See `Format`."""
    stamp = write_stamp(frame.schema)
    noun = "rule" if "antecedent" in frame.columns else "itemset" if "itemset" in frame.columns else "result"
    ids = pl.int_range(1, frame.height + 1, eager=True).alias(f"{noun}_id")
    if ids.name in frame.columns:
        raise InputError(f"SQLite's table has a column {ids.name!r} of its own. Rename this frame's.")
    with _connected(path, "rwc") as database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION};"
        )
        _create(database, "basketry", pl.DataFrame({"name": [f"{noun}s"], "stamp": [stamp]}))
        _create(database, f"{noun}s", pl.DataFrame([ids, *map(_storable, frame)]), is_keyed=True)
        nans = [
            ids.filter(column.is_nan()).to_frame("id").with_columns(name=pl.lit(column.name))
            for column in frame
            if column.dtype.is_float()
        ]
        _create(database, "nans", pl.concat([pl.DataFrame(schema=_NANS), *nans]))
        if sides := [_items(frame, ids, name) for name in ITEM_COLUMNS if frame.schema.get(name) == pl.List]:
            items = pl.concat(sides, how="vertical_relaxed").sort(ids.name, maintain_order=True)
            _create(database, f"{noun}_items", items.with_columns(_storable(items["item"])))
            database.execute(f"CREATE INDEX items_by_item ON {noun}_items (item, side, {ids.name})")
            database.execute(f"CREATE INDEX items_by_{noun} ON {noun}_items ({ids.name})")
        for name in ("support", "confidence", "lift"):
            if name in frame.columns:
                database.execute(f"CREATE INDEX {noun}s_by_{name} ON {noun}s ({name})")


def _items(frame: pl.DataFrame, ids: pl.Series, name: str) -> pl.DataFrame:
    side = pl.lit(name)
    if name == "consequent" and frame.schema.get("negated") == pl.Boolean:
        # A query for the rules that lead to an item must not find those that lead away from it.
        side = pl.when("negated").then(pl.lit("negated_consequent")).otherwise(side)
    return frame.select(ids, side=side, item=pl.col(name)).explode("item", empty_as_null=False, keep_nulls=False)


def _storable(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        return to_text(column)
    if column.dtype.is_float() or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_integer() and (narrow := column.cast(pl.Int64, strict=False)).count() == column.count():
        return narrow
    return column.cast(pl.String)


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
    """See `Format`."""
    with _connected(path, "ro") as database:
        if database.execute("PRAGMA application_id").fetchone() != (_APPLICATION_ID,):
            raise InputError("It is not a database that basketry saved.")
        check_version(*database.execute("PRAGMA user_version").fetchone())
        table, stamp = database.execute("SELECT name, stamp FROM basketry").fetchone() or ("", "")
        dtypes, rows = read_stamp(str(stamp)), database.execute(f"SELECT * FROM {_identifier(str(table))} ORDER BY 1")
        schema = {
            name: pl.Float64 if dtypes.get(name, pl.Null).is_float() else pl.String for name, *_ in rows.description
        }
        found = pl.DataFrame(rows.fetchall(), schema=schema, orient="row", strict=False)
        nans = pl.DataFrame(database.execute("SELECT id, name FROM nans").fetchall(), _NANS, orient="row")
    ids, columns = found.to_series().cast(pl.Int64), []
    for column in found[:, 1:]:
        dtype = dtypes.get(column.name, pl.String())
        if dtype.is_float():
            is_nan = ids.is_in(nans.filter(name=column.name)["id"].implode()) & column.is_null()
            columns.append(column.set(is_nan, float("nan")).cast(dtype))
        else:
            columns.append(from_text(column, dtype) if dtype == pl.List else parsed(column, dtype))
    return pl.DataFrame(columns)
