"""The report sections that steps provide, as plain strings for the template to escape."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from markupsafe import Markup

from basketry.errors import InputError
from basketry.plugin.steps import Section
from basketry.results.cells import duration_text, number_text, printable, set_text
from basketry.views.report.figures import Figures

_ROWS = 100


@dataclass(frozen=True)
class LaidOut:
    """A `Section`. Each column has its name and whether it holds numbers; `more` rows were left out."""

    title: str
    paragraphs: list[str]
    columns: list[tuple[str, bool]]
    rows: list[list[str]]
    more: int
    drawings: dict[str, Markup]


def laid_out(section: Section, figures: Figures) -> LaidOut:
    """`section`, ready for the template."""
    if not isinstance(section, Section):
        raise InputError(f"Each of the sections must be a Section; got a {type(section).__name__}.")
    paragraphs = [printable(" ".join(one.split())) for one in str(section.text).split("\n\n") if one.strip()]
    table, drawings = section.table, {} if section.chart is None else figures.of_chart(section.chart)
    if table is None:
        return LaidOut(printable(section.title), paragraphs, [], [], 0, drawings)
    columns = [(printable(column.name), column.dtype.is_numeric()) for column in table]
    rows = [list(map(_cell, row)) for row in table.head(_ROWS).rows()]
    return LaidOut(printable(section.title), paragraphs, columns, rows, table.height - len(rows), drawings)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return set_text(value)
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, float):
        return number_text(value)
    return "" if value is None else printable(value)
