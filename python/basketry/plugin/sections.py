"""How a component says what it shows: the columns of a table, and a section of the report."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import polars as pl

from basketry.errors import PluginError, some_of

Format = Literal["number", "percent", "p", "bytes", "id", "conditions", "path"]


@dataclass(frozen=True)
class Column:
    """How a column is shown to people. Files keep its name and every digit.

    Attributes:
        heading: Its heading in the report. A kind's section leaves out the columns that have none.
        format: `percent` for a share, `p` for a p-value, `bytes` for a size, `id` for a number that is a name,
            `conditions` for a list that is read with "and", and `path` for one that is read with arrows. Anything else
            is shown as its dtype suggests.
        importance: A narrow terminal drops the least important columns first, and wraps labels only to make room for
            those above 0.
        decimals: The number of decimals in a terminal, where the numbers of a column line up.
        hidden: Whether a terminal leaves it out, unless the user filters or ranks by it.
        empty: What an empty `path` stands for.
    """

    heading: str = ""
    format: Format = "number"
    importance: int = 0
    decimals: int = 3
    hidden: bool = False
    empty: str = ""

    def __post_init__(self) -> None:
        if self.format not in get_args(Format):
            raise PluginError(f"A column's format must be one of {some_of(get_args(Format), 9)}; got {self.format!r}.")


@dataclass(frozen=True)
class Section:
    """A part of the report. All text is escaped, even if it looks like markup.

    Attributes:
        title: The heading.
        text: Paragraphs, with a blank line between them.
        table: A frame, whose first 100 rows are shown.
        chart: An Altair chart, or a function that makes one for a width in pixels. It is drawn if the extra
            `plot` is installed.
        columns: The heading and the format of some columns of `table`. A column `x_low` that is named here is shown
            with `x_high`, as one interval.
        summary: Its main finding, in a sentence or two. A page that is made of sections opens with these, and any
            other with the sections that have one.
        priority: Sections with a higher one come first.
    """

    title: str
    text: str = ""
    table: pl.DataFrame | None = None
    chart: Any = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    summary: str = ""
    priority: int = 0
