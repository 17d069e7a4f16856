"""The contract of a file reader."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from basketry.data import Transactions
from basketry.plugin.component import Component


@dataclass(frozen=True, kw_only=True)
class Reader(Component):
    """A file format, chosen by the file's extension."""

    role: ClassVar[str] = "reader"
    function: Callable[[Path], Transactions]
    extensions: tuple[str, ...]
