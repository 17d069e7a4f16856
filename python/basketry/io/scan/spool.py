"""Frames set aside on disk.

The file has no name from the moment that it exists. So no other user can open it, and the system
frees it when it is closed or the process ends, however that comes about.
"""

import io
import tempfile
import threading
import weakref
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import polars as pl

from basketry.errors import BasketryError, InputError


class Spool:
    """Frames by key, in one temporary file in `folder`."""

    def __init__(self, folder: Path) -> None:
        try:
            self._file = tempfile.TemporaryFile(dir=folder, prefix="basketry-", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise InputError(
                f"Cannot make a temporary file in {str(folder)!r}: {error.strerror}. Pass another folder as temp_dir=."
            ) from error
        self._folder, self._lock = folder, threading.Lock()
        self._places: dict[Hashable, list[tuple[int, int]]] = {}
        self.close = weakref.finalize(self, self._file.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, key: Hashable, frame: pl.DataFrame) -> None:
        """Put a frame after the others of its key."""
        buffer = io.BytesIO()
        frame.write_ipc_stream(buffer)
        data = buffer.getbuffer()
        with self._opened():
            self._places.setdefault(key, []).append((self._file.seek(0, io.SEEK_END), len(data)))
            while data:
                data = data[self._file.write(data) :]

    def frames(self, key: Hashable) -> Iterator[pl.DataFrame]:
        """The frames of a key, in order."""
        for start, size in self._places[key]:
            with self._opened():
                self._file.seek(start)
                data = self._file.read(size)
                while len(data) < size:
                    data += self._file.read(size - len(data))
            yield pl.read_ipc_stream(data)

    @contextmanager
    def _opened(self) -> Iterator[None]:
        with self._lock:
            if self._file.closed:
                raise InputError("This scan was closed. Call scan() again.")
            try:
                yield
            except OSError as error:
                raise BasketryError(
                    f"The temporary file in {str(self._folder)!r} failed: {error.strerror}. Make room there, or pass "
                    "another folder to scan as temp_dir=."
                ) from error
