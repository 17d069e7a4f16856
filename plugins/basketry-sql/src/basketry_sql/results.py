"""Save results as tables, and load them.

A result has the tables of a saved `.sqlite` file: its rows, and `NAME_items`. The table `basketry_tables`, in the same
schema, records each table that was made, with its columns. A table is basketry's only if it is recorded there and still
has those columns. No other is ever changed.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import basketry as bk
import polars as pl

from basketry_sql.database import Database, Table, enclosed, quoted
from basketry_sql.drivers import connected

_RECORDS = "basketry_tables"
_RECORD = dict.fromkeys(["name", "result", "columns", "stamp"], pl.String)
_ITEMS, _SAVED_AT = "_items", "saved_at"


def save(address: bk.Address, results: Mapping[str, pl.DataFrame], append: bool) -> None:
    """Replace the tables of these results, or add to them, in one transaction."""
    now = datetime.now(UTC)
    flat = {name: _flattened(frame, now) for name, frame in results.items()}
    with connected(address, is_writing=True) as database:
        for name, (frames, stamp) in flat.items():
            _Stored(database, name).write(frames, stamp, append)
        database.commit()


def check(address: bk.Address, names: Sequence[str]) -> None:
    """Raise `InputError` if the database cannot be reached, or has tables of these names that are not basketry's."""
    if address.path is not None and not address.path.exists() and address.path.parent.is_dir():
        return
    with connected(address, is_writing=True) as database:
        for name in names:
            stored = _Stored(database, name)
            stored.check_replaceable()
            # Only a trial shows that the schema exists, and that the user may write in it. It is never committed.
            if database.can_undo_tables:
                stored.record([])


def load(address: bk.Address) -> pl.DataFrame:
    """The result that was saved as the address's table, with all the rows that were appended."""
    with connected(address, is_writing=False) as database:
        stored = _Stored(database, str(address.table))
        if (record := stored.own.get(stored.main.name)) is None:
            raise bk.InputError("It has no such table that basketry saved as a result of its own.")
        rows = database.frame(database.sql(stored.main)).sort(pl.first())
    restored = bk.get_writer("sqlite").from_tables
    assert restored is not None
    try:
        return restored(rows, record["stamp"])
    except pl.exceptions.PolarsError as error:
        raise bk.InputError(f"The table was changed after it was saved: {bk.parsing.first_line(error)}") from None


def _flattened(frame: pl.DataFrame, now: datetime) -> tuple[dict[str, pl.DataFrame], str]:
    """The tables of a result, by what follows its name, and its stamp."""
    if _SAVED_AT in frame.columns:
        raise bk.InputError(f"The SQL table has its own column {_SAVED_AT!r}. Rename that column in this frame.")
    flattened = bk.get_writer("sqlite").to_tables
    assert flattened is not None
    rows, items, stamp = flattened(frame)
    frames = {"": pl.DataFrame({one.name: _portable(one, pl.Float64()) for one in rows}).with_columns(saved_at=now)}
    if items is not None:
        frames[_ITEMS] = pl.DataFrame({one.name: _portable(one, pl.String()) for one in items})
    return frames, stamp


def _portable(column: pl.Series, wide: pl.DataType) -> pl.Series:
    """A column in a type that every database has. Decimals, and integers past 64 bits, become `wide`."""
    column, dtype = column.alias("cells"), column.dtype
    if dtype.is_integer() and (whole := column.cast(pl.Int64, strict=False)).count() == column.count():
        return whole
    if dtype.is_float():
        # SQLite has no NaN, and in the others it would pass `lift > 2`.
        return column.cast(pl.Float64).fill_nan(None)
    if dtype.is_numeric():
        return column.cast(pl.String).cast(wide)
    if dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if isinstance(dtype, pl.Datetime):
        return column.cast(pl.Datetime("us", dtype.time_zone and "UTC"))
    return column if dtype in (pl.Boolean, pl.Date) else column.cast(pl.String)


class _Stored:
    """What a database has of the result with one name.

    Attributes:
        own: The records of its tables that still exist, by their names.
    """

    def __init__(self, database: Database, name: str) -> None:
        *schemas, last = database.parts(name)
        if len(schemas) > 1:
            raise bk.InputError(f"{name!r} has too many parts. Give a table's name, or a schema's and a table's.")
        self.database, self.main = database, Table(schemas[0] if schemas else database.default_schema(), last)
        self.existing = set(database.tables(self.main.schema))
        self._records, records = self.main._replace(name=_RECORDS), []
        if _RECORDS in self.existing:
            if database.columns(self._records) != list(_RECORD):
                raise bk.InputError(f"It has a table {_RECORDS!r} that basketry did not make, and needs that name.")
            records = database.frame(database.sql(self._records)).to_dicts()
        self.own = {one["name"]: one for one in records if one["result"] == last and one["name"] in self.existing}
        self._others = [one for one in records if one["result"] != last and one["name"] in self.existing]

    def check_replaceable(self, endings: Sequence[str] = ("",)) -> None:
        """Raise `InputError` unless the tables with these endings, and those that it has already, may be written."""
        for name in dict.fromkeys([*(self.main.name + ending for ending in endings), *self.own]):
            self._check_length(name)
            if name == _RECORDS or (name in self.existing and name not in self.own):
                raise bk.InputError(
                    f"The table {name!r} is not a result that basketry saved under this name, and will not be changed. "
                    "Choose another name."
                )
            if name in self.own and self._columns(name) != list(json.loads(self.own[name]["columns"])):
                raise bk.InputError(
                    f"The table {name!r} no longer has the columns that basketry gave it, and will not be changed. "
                    "Drop it, or choose another name."
                )

    def write(self, frames: Mapping[str, pl.DataFrame], stamp: str, append: bool) -> None:
        """Write the tables, which are given by their endings."""
        self.check_replaceable(list(frames))
        database, tables = self.database, {self.main.name + ending: frame for ending, frame in frames.items()}
        records = {name: self._record_of(name, frame, stamp) for name, frame in tables.items()}
        if append and self.own:
            self._check_appendable(records)
            key = frames[""].columns[0]
            last = database.frame(enclosed(f"SELECT max({quoted(key)}) AS id FROM {database.sql(self.main)}")).item()
            tables = {name: frame.with_columns(pl.first() + (last or 0)) for name, frame in tables.items()}
            records = self.own
        # A table that keeps its columns is emptied and not dropped, so its grants, indexes and views stay.
        kept = {name for name in self.own if name in records and records[name]["columns"] == self.own[name]["columns"]}
        for name in () if append else self.own:
            database.execute(f"{'DELETE FROM' if name in kept else 'DROP TABLE'} {database.sql(self._table(name))}")
        for name, frame in tables.items():
            database.insert(self._table(name), frame, is_new=name not in kept)
        self.record(list(records.values()))

    def record(self, records: Sequence[Mapping[str, str]]) -> None:
        """Put these records in the place of the result's old ones."""
        if _RECORDS in self.existing:
            self.database.execute(f"DELETE FROM {self.database.sql(self._records)}")
        everything = pl.DataFrame([*self._others, *records], schema=_RECORD)
        self.database.insert(self._records, everything, is_new=_RECORDS not in self.existing)

    def _record_of(self, name: str, frame: pl.DataFrame, stamp: str) -> dict[str, str]:
        for column in frame.columns:
            self._check_length(column)
        columns = json.dumps({column: str(dtype.base_type()) for column, dtype in frame.schema.items()})
        return {"name": name, "result": self.main.name, "columns": columns, "stamp": stamp}

    def _check_appendable(self, records: Mapping[str, Mapping[str, str]]) -> None:
        if records.keys() != self.own.keys():
            odd = sorted(records.keys() ^ self.own.keys())[0]
            raise bk.InputError(f"Cannot append, since only one of the two results has the table {odd!r}.")
        for name, new in records.items():
            old = self.own[name]
            odd_columns = json.loads(old["columns"]).items() ^ json.loads(new["columns"]).items()
            odd_dtypes = set(old["stamp"].split("&")) ^ set(new["stamp"].split("&"))
            names = {column for column, _ in odd_columns} or {one.partition("=")[0] for one in odd_dtypes}
            if names:
                raise bk.InputError(
                    f"Cannot append, since the table {name!r} and these rows differ in the columns "
                    f"{bk.parsing.some_of(sorted(names))}. Replace it, or choose another name."
                )

    def _check_length(self, name: str) -> None:
        if (most := self.database.longest_name) is not None and len(name.encode()) > most:
            raise bk.InputError(f"The name {name!r} is longer than the {most} bytes that this database allows.")

    def _table(self, name: str) -> Table:
        return self.main._replace(name=name)

    def _columns(self, name: str) -> list[str]:
        return self.database.columns(self._table(name))
