"""Fetch the rows of a table or a query.

The driver runs in a thread of its own. So the caller converts one batch while the next arrives, and a timeout or Ctrl-C
takes effect even while the server says nothing.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from queue import Empty, SimpleQueue
from typing import Any

import basketry as bk

from basketry_sql.database import Database, enclosed, quoted
from basketry_sql.drivers import connected

_OTHER_STATEMENT = re.compile(r"(?i)\s*(insert|update|delete|merge|create|alter|drop|truncate|set|call)\b")
_POLL_SECONDS = 0.05
# A driver that cannot cancel its query is left to finish it alone.
_PATIENCE_SECONDS = 0.4


def fetched(address: bk.Address, control: bk.Control) -> Iterator[Any]:
    """Yield the rows as Arrow batches. Closing the generator cancels the query."""
    fetch = _Fetch(address)
    fetch.start()
    try:
        while True:
            control.check()
            try:
                batch = fetch.batches.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if batch is None:
                return
            if isinstance(batch, BaseException):
                raise batch
            fetch.room.release()
            yield batch
    finally:
        fetch.stop()


class _Fetch(threading.Thread):
    """Puts each batch in `batches`, when there is `room` for it, and then None or an exception."""

    def __init__(self, address: bk.Address) -> None:
        super().__init__(name="basketry-sql", daemon=True)
        self.address, self.batches, self.room = address, SimpleQueue[Any](), threading.Semaphore(2)
        self._is_wanted = True
        # The lock keeps the connection from being closed while it is cancelled.
        self._open: Database | None = None
        self._lock = threading.Lock()

    def run(self) -> None:
        try:
            with connected(self.address, is_writing=False) as self._open:
                try:
                    self._hand_over(self._open)
                finally:
                    with self._lock:
                        self._open = None
            self.batches.put(None)
        except BaseException as error:
            self.batches.put(error)

    def _hand_over(self, database: Database) -> None:
        with closing(database.batches(_source(database, self.address))) as batches:
            while self._is_wanted and (batch := next(batches, None)) is not None:
                self.room.acquire()
                self.batches.put(batch)

    def stop(self) -> None:
        self._is_wanted = False
        self.room.release()
        with self._lock:
            if self._open is not None:
                self._open.cancel()
        self.join(_PATIENCE_SECONDS)


def _source(database: Database, address: bk.Address) -> str:
    if address.query is not None:
        # The database would refuse these too, but with a syntax error that does not say why.
        if statement := _OTHER_STATEMENT.match(address.query):
            raise bk.InputError(f"Reading never changes a database, so the query must be a SELECT, not {statement[1]}.")
        return enclosed(address.query)
    if address.table is not None:
        return ".".join(map(quoted, database.parts(address.table)))
    tables = sorted(database.tables(database.default_schema()))
    raise bk.InputError(
        "It is a database, with {}. Pass {} or {}.",
        f"the table{'s' * (len(tables) > 1)} {bk.parsing.some_of(tables, 12)}" if tables else "no tables",
        bk.hints.Argument("table"),
        bk.hints.Argument("query"),
    )
