"""Choose the driver of an address, connect, and put its errors into plain words."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager

import basketry as bk

from basketry_sql.database import Database

# Any other scheme is taken for the name of an ADBC driver.
_NOT_DATABASES = {"file", "http", "https", "ftp"}
# What the drivers put before a server's message, and the query that they repeat after it.
_PREAMBLE = re.compile(r"(?s)^(?:[A-Z_]+: )?(?:\[\w+\] )?(?:.*?(?:ERROR|FATAL):  |Failed to prepare query: )?")
_REPEATED = re.compile(r"(?sm)^LINE \d+:.*?\^$|\n+[Qq]uery(?: was)?:.*|\.? SQLSTATE: .*")


def is_database(address: bk.Address) -> bool:
    """Whether an address is that of a database."""
    return address.scheme not in _NOT_DATABASES


@contextmanager
def connected(address: bk.Address, *, is_writing: bool) -> Iterator[Database]:
    """A connection that cannot change the database unless it `is_writing`. Its errors are `InputError`s."""
    kind, arguments = _driver(address, is_writing)
    try:
        with closing(kind(*arguments, is_writing=is_writing)) as database:  # type: ignore[call-arg]
            yield database
    except kind.errors as error:
        # The secrets go first, while they are still whole.
        message = _REPEATED.sub("", _PREAMBLE.sub("", address.public(str(error)), count=1))
        lines = (" ".join(line.split()) for line in message.splitlines() if line.strip())
        raise bk.InputError(" ".join(line if line[-1] in ".?!:" else f"{line}." for line in lines)) from None


def _driver(address: bk.Address, is_writing: bool) -> tuple[type[Database], tuple[object, ...]]:
    scheme, path, uri, options = address.scheme, address.path, address.uri, address.options
    if path is not None and not (path.is_file() or (is_writing and path.parent.is_dir())):
        raise bk.InputError(f"There is no folder {str(path.parent)!r}." if is_writing else "There is no such file.")
    if path is None and scheme in ("sqlite", "duckdb"):
        raise bk.InputError(f"Give the path of the file, alone or after three slashes, as in {scheme}:///shop.db.")
    if scheme == "duckdb":
        from basketry_sql.duck import DuckDb

        return DuckDb, (path, options)
    from basketry_sql.adbc import Adbc, PostgreSql, Sqlite

    if scheme == "adbc":
        _, driver, uri = uri.split(":", 2)
    else:
        # SQLAlchemy's URIs also name a Python library, as in postgresql+psycopg.
        driver = scheme.partition("+")[0]
        uri = driver + uri[len(scheme) :]
    if driver in ("postgresql", "postgres"):
        return PostgreSql, ("postgresql", uri, options)
    if scheme == "sqlite" and options:
        raise bk.InputError("A SQLite file takes no {}.", bk.hints.Name("storage_options"))
    return (Sqlite, (path,)) if scheme == "sqlite" else (Adbc, (driver, uri, options))
