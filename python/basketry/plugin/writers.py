"""The contract of a writer: a format in which results are stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import polars as pl

from basketry.plugin.component import Decorator, FunctionComponent
from basketry.plugin.readers import InputFile

WriterFunction = Callable[[pl.DataFrame, Path], object]


@dataclass(frozen=True, kw_only=True)
class Writer(FunctionComponent):
    """An output format. Its function takes a frame and the path of an empty file to write to.

    The host then moves that file into place, so the result is written atomically. A writer raises `InputError` for a
    frame that its format cannot store.

    Attributes:
        extensions: The file extensions that it writes, the usual one first.
        load: Reads the frame back from a file. `load` and every command that takes a stored result need this.
        check_replaceable: Raises `InputError` for an existing file that contains other work, which saving would
            destroy.
        to_stream: Yields a frame as chunks of text, for standard output.
        from_stream: Parses a frame from the text that `to_stream` yields.
        to_tables: Returns a frame as flat tables for SQL: its rows, its items or None, and a stamp of its dtypes.
            Connectors use that of `sqlite`, so a result has the same tables in every database.
        from_tables: Returns the frame again, from those rows and that stamp.
    """

    role: ClassVar[str] = "writer"
    function: WriterFunction
    extensions: Sequence[str]
    load: Callable[[Path], pl.DataFrame] | None = None
    check_replaceable: Callable[[Path], None] | None = None
    to_stream: Callable[[pl.DataFrame], Iterator[str]] | None = None
    from_stream: Callable[[InputFile], pl.DataFrame] | None = None
    to_tables: Callable[[pl.DataFrame], tuple[pl.DataFrame, pl.DataFrame | None, str]] | None = None
    from_tables: Callable[[pl.DataFrame, str], pl.DataFrame] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_list = isinstance(self.extensions, list | tuple) and self.extensions
        if not is_list or not all(isinstance(one, str) and one.startswith(".") for one in self.extensions):
            raise self.breach(f"must have a list of extensions such as ['.md']; got {self.extensions!r}")

    def __call__(self, frame: pl.DataFrame, path: Path) -> None:
        """Write `frame` straight to `path`. `save` does so atomically."""
        # A full disk is not the writer's fault.
        with self.blamed(but=(OSError,)):
            self.function(frame, path)


writer = Decorator(Writer)
