"""Where data is, if it is not simply the bytes of a file: a table of a database, a query, or a lake."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote, unquote_to_bytes

from basketry.errors import InputError
from basketry.hints import Argument, Name
from basketry.passwords import OPTIONS, VARIABLE, is_secret, public_uri, with_passwords

StorageOptions = Mapping[str, str | int | bool] | None
DATABASE_FILE = re.compile(r"(?i)^(sqlite|duckdb):///")
"""The start of a database file's URI. As in SQLAlchemy, an absolute path adds a fourth slash."""
TABLE_FORMATS = {
    "_delta_log/*.json": ("a Delta table", "Pass the table's own folder, to have its live rows."),
    "metadata/*.metadata.json": ("an Iceberg table", "Pass polars.scan_iceberg's frame to from_long or scan."),
    ".hoodie/*": ("a Hudi table", "Export its live rows with Hudi."),
    "_spark_metadata/*": ("the output of a Spark stream", "Export its live rows with Spark."),
}
"""Folders that keep the files of deleted rows, by the files that mark them, each with its name and the way on."""

_URI = re.compile(r"\s*(?:adbc:\w+:|(?:[A-Za-z][\w+.-]+:)+//|\$\{\w+\}$)")
_TABLE = re.compile(r"([?&])table=([^&]*)(&?)")
_SIGNATURES = {"sqlite": (0, b"SQLite format 3\0"), "duckdb": (8, b"DUCK")}
_EXTENSIONS = {".sqlite": "sqlite", ".sqlite3": "sqlite", ".db": "sqlite", ".duckdb": "duckdb", ".ddb": "duckdb"}
# The drivers read their own secrets from variables that start like this.
_DRIVER_VARIABLES = ("PG", "AWS_", "AZURE_", "GOOGLE_")


def is_uri(place: object) -> bool:
    """Whether `place` is a URI, or a variable that stands for one."""
    return isinstance(place, str) and bool(_URI.match(_TABLE.sub("", place)))


def is_address(place: object) -> bool:
    """Whether `place` is a URI, or a file followed by `?table=`."""
    if not isinstance(place, str | os.PathLike):
        return False
    return is_uri(place) or ("?table=" in str(place) and not os.path.exists(place))  # noqa: PTH110


def database_in(head: bytes) -> str | None:
    """The scheme of the database whose file starts with these bytes."""
    return next((name for name, (place, signature) in _SIGNATURES.items() if head.startswith(signature, place)), None)


@dataclass(frozen=True)
class Address:
    """What a connector is asked to read or write. `str()` and `repr()` show no password.

    Attributes:
        written: The URI or the path, as the user gave it.
        table: The `table` argument, or what followed `?table=`.
        query: The `query` argument.
        storage_options: That argument, as the user gave it.
    """

    written: str = field(repr=False)
    table: str | None = None
    query: str | None = field(default=None, repr=False)
    storage_options: StorageOptions = field(default=None, repr=False)

    @classmethod
    def of(
        cls, place: object, table: str | None = None, query: str | None = None, storage_options: StorageOptions = None
    ) -> "Address":
        """Check these arguments, and take any `?table=` off the place."""
        if not isinstance(place, str | os.PathLike) or "\0" in str(place):
            raise InputError(f"A database is given by its URI or the path of its file; got a {type(place).__name__}.")
        written = os.fsdecode(place).strip()
        if found := _TABLE.search(written):
            if table is not None:
                raise InputError("The address has ?table= already. Leave out {}.", Name("table"))
            written, table = _TABLE.sub(found[1] if found[3] else "", written, count=1), unquote(found[2])
        for name, text in {"table": table, "query": query}.items():
            if text is not None and not (isinstance(text, str) and text.strip() and "\0" not in text):
                raise InputError("{} must be some text; got {!r}.", Name(name), text)
        if table is not None and query is not None:
            raise InputError("Pass {} or {}, not both.", Argument("table"), Argument("query"))
        if not isinstance(storage_options, Mapping | None):
            raise InputError("{} must be a dict; got a {}.", Name(OPTIONS), type(storage_options).__name__)
        return cls(written, table, query, storage_options)

    def __str__(self) -> str:
        shown = public_uri(self.written)
        return shown if self.table is None else f"{shown}{'&' if '?' in shown else '?'}table={self.table}"

    @cached_property
    def uri(self) -> str:
        """What to connect to: with each `${NAME}` taken from the environment, and its passwords percent-encoded."""

        def looked_up(password: str) -> str:
            return quote(_expanded(password), safe="") if VARIABLE.fullmatch(password) else password

        whole = _expanded(with_passwords(self.written, looked_up))
        return with_passwords(whole, lambda password: quote(unquote_to_bytes(password), safe=""))

    @property
    def options(self) -> dict[str, str]:
        """The `storage_options` as text, with each `${NAME}` taken from the environment."""
        given = (self.storage_options or {}).items()
        return {str(name): str(one).lower() if isinstance(one, bool) else _expanded(str(one)) for name, one in given}

    @property
    def has_secret_options(self) -> bool:
        """Whether the `options` have credentials, so that none need be looked for elsewhere."""
        return any(map(is_secret, self.options))

    @property
    def path(self) -> Path | None:
        """The file or the folder, if it is on this machine."""
        local = DATABASE_FILE.sub("", self.uri)
        return None if is_uri(local) else Path(os.path.expanduser(local))  # noqa: PTH111

    @property
    def scheme(self) -> str:
        """That of the URI, in lower case. A path has `sqlite` or `duckdb` if it is such a file, and else `file`."""
        if is_uri(self.uri) or (path := self.path) is None:
            return self.uri.partition(":")[0].lower()
        if not os.path.isfile(path) or not path.stat().st_size:  # noqa: PTH113
            return _EXTENSIONS.get(path.suffix.lower(), "file")
        with path.open("rb") as file:
            return database_in(file.read(16)) or "file"

    def public(self, text: str) -> str:
        """`text`, such as a driver's error, without any secret of this address."""
        secrets = [
            value for name, value in os.environ.items() if name.startswith(_DRIVER_VARIABLES) and is_secret(name)
        ]
        secrets += [value for name, value in self.options.items() if is_secret(name)]
        for uri in (self.uri, *self.options.values()):
            with_passwords(uri, secrets.append)
        spellings = {spelt for one in secrets if one for spelt in (one, unquote(one), quote(one, safe=""))}
        for secret in sorted(spellings, key=len, reverse=True):
            # A short password, such as `a`, would otherwise be found in every word.
            edge = "" if len(secret) >= 8 else "[A-Za-z0-9]"
            text = re.sub(f"(?<!{edge}){re.escape(secret)}(?!{edge})" if edge else re.escape(secret), "***", text)
        return text


def _expanded(text: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise InputError(f"The environment variable {variable[1]} is not set.")
        return os.environ[variable[1]]

    return VARIABLE.sub(value, text)
