"""The contract of a writer: a format in which results are stored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NotRequired, TypedDict, Unpack

import polars as pl

from basketry.plugin.component import Component
from basketry.plugin.readers import InputFile

WriterFunction = Callable[[pl.DataFrame, Path], object]


@dataclass(frozen=True, kw_only=True)
class Writer(Component):
    """A format of results. Its function takes a frame and the path of an empty file, which it fills.

    The host puts that file in its place afterwards, so it appears whole or not at all. A writer raises
    `InputError` for a frame that its format cannot hold.

    Attributes:
        extensions: The ends of the file names that it writes, the usual one first.
        load: Gives back the frame in a file. With it, `load` and every command that takes a stored result work.
        check_replaceable: Raises `InputError` for an existing file that holds other work, which saving would destroy.
        to_stream: The text of a frame, in pieces, for standard output.
        from_stream: The frame in such a text.
    """

    role: ClassVar[str] = "writer"
    function: WriterFunction
    extensions: Sequence[str]
    load: Callable[[Path], pl.DataFrame] | None = None
    check_replaceable: Callable[[Path], None] | None = None
    to_stream: Callable[[pl.DataFrame], Iterator[str]] | None = None
    from_stream: Callable[[InputFile], pl.DataFrame] | None = None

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


class _Declaration(TypedDict):
    extensions: Sequence[str]
    name: NotRequired[str]
    description: NotRequired[str]
    load: NotRequired[Callable[[Path], pl.DataFrame]]
    check_replaceable: NotRequired[Callable[[Path], None]]
    to_stream: NotRequired[Callable[[pl.DataFrame], Iterator[str]]]
    from_stream: NotRequired[Callable[[InputFile], pl.DataFrame]]


def writer(**declared: Unpack[_Declaration]) -> Callable[[WriterFunction], Writer]:
    """Make a `Writer` of a function. This registers nothing."""
    return lambda function: Writer(function=function, **declared)
