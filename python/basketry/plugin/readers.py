"""The contract of a file reader."""

import gzip
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import polars as pl

from basketry.plugin.component import Component


@dataclass(frozen=True)
class InputFile:
    """The file that a reader is asked to read."""

    path: Path
    separator: str | None = None

    def text(self) -> str:
        """The file's text, decompressed."""
        data = self.path.read_bytes()
        return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()


@dataclass(frozen=True)
class Contents:
    """What a reader found."""

    frame: pl.DataFrame


@dataclass(frozen=True, kw_only=True)
class Reader(Component):
    """A file format, chosen by the file's extension."""

    role: ClassVar[str] = "reader"
    function: Callable[[InputFile], Contents]
    extensions: Collection[str] = ()


def reader(*, extensions: Collection[str]) -> Callable[[Callable[[InputFile], Contents]], Reader]:
    """Make a `Reader` of a function. This registers nothing."""
    return lambda function: Reader(function=function, extensions=extensions)
