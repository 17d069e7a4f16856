"""The standard result formats. Each round-trips a frame, including its dtypes."""

from basketry import Writer
from basketry.builtin.writers import delimited, excel, jsonl, parquet, sqlite, tables

WRITERS = [
    Writer(function=parquet.write, name="parquet", extensions=[".parquet", ".pq"], load=parquet.read),
    Writer(
        function=delimited.write,
        name="csv",
        extensions=[".csv"],
        load=delimited.read,
        to_stream=delimited.pieces,
        from_stream=delimited.parse,
    ),
    Writer(function=jsonl.write, name="jsonl", extensions=[".jsonl", ".ndjson"], load=jsonl.read),
    Writer(
        function=excel.write,
        name="xlsx",
        extensions=[".xlsx"],
        load=excel.read,
        check_replaceable=excel.check_replaceable,
    ),
    Writer(
        function=sqlite.write,
        name="sqlite",
        extensions=[".sqlite", ".sqlite3", ".db"],
        load=sqlite.read,
        check_replaceable=sqlite.check_replaceable,
        to_tables=tables.flattened,
        from_tables=tables.restored,
    ),
]
