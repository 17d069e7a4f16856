"""The first rows of a file, on which most guesses are based. They do not depend on how the file is chunked."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

import polars as pl

from basketry.data.frames import AnyFrame
from basketry.data.text.columns import check_width
from basketry.data.text.dtypes import is_scalar
from basketry.data.text.spelling import tidy
from basketry.errors import InputError
from basketry.reading.grid import Grid, Row
from basketry.reading.rows import SAMPLE_BYTES, Rows


@dataclass(frozen=True)
class Size:
    """The maximum size of a sample. At least `least_rows` rows are taken, however many cells they have."""

    rows: int
    cells: int
    least_rows: int = 4


FOR_GUESSES = Size(2_000, 200_000)
FOR_ADVICE = Size(100_000, 1_000_000)
"""In a large unsorted file, it takes many rows to find two from the same transaction."""
_STEP_ROWS = 500


@dataclass(frozen=True)
class Reading:
    """One way to read a file: the `arguments` of `read`, their `meaning`, and the `outcome` of trying them.

    Attributes:
        score: The points that the evidence gives it; see `line_items`.
        is_named: Whether the name of its column of items says so.
    """

    arguments: Mapping[str, object]
    meaning: str
    outcome: str = ""
    score: float = 0
    is_named: bool = False


class DoubtError(InputError):
    """An ambiguous sample. `readings` are the alternatives, or None if they must be inferred from the columns."""

    def __init__(self, reason: str, rows: Sequence[Row], readings: Sequence[Reading] | None = None) -> None:
        super().__init__(reason)
        self.reason, self.rows, self.readings = reason, rows, readings


def header_in_doubt(reason: str, rows: Sequence[Row]) -> DoubtError:
    """The error for a first row that may or may not be data."""
    return DoubtError(
        reason, rows, [Reading({"header": False}, "it is data"), Reading({"header": True}, "it is a header")]
    )


def raw_rows(rows: Rows, skipped: int, size: Size) -> list[Row]:
    """The first raw rows after `skipped` rows. Blank rows do not count toward the size, up to a point."""
    sample, filled, cells = list[Row](), 0, 0
    with closing(rows.chunks(SAMPLE_BYTES)) as chunks:
        for chunk in chunks:
            step = _STEP_ROWS if isinstance(chunk, pl.Series) else max(1, 20 * _STEP_ROWS // max(chunk.width, 1))
            for start in range(min(skipped, len(chunk)), len(chunk), step):
                rows.file.control.check()
                for row in Grid.of(chunk[start : start + step]).rows():
                    sample.append(row)
                    filled, cells = filled + any(row), cells + max(len(row), 1)
                    if filled >= size.rows or (cells >= size.cells and len(sample) >= size.least_rows):
                        return sample
            skipped = max(skipped - len(chunk), 0)
    return sample


def first_frame(rows: Rows, selected: Callable[[AnyFrame], AnyFrame], width: int, size: Size) -> pl.DataFrame:
    """The first rows of a file with named columns, of which `selected` keeps `width`."""
    check_width(width)
    height = min(size.rows, max(size.least_rows, size.cells // max(width, 1)))
    frames = [frame for frame in rows.first(height).chunks(SAMPLE_BYTES, selected) if isinstance(frame, pl.DataFrame)]
    return (pl.concat(frames, how="vertical_relaxed") if frames[1:] else frames[0]).head(height)


def as_rows(frame: pl.DataFrame) -> list[Row]:
    """The names of a frame's columns, and then its rows, as they would be in a CSV file."""
    columns = [_as_texts(column) for column in frame]
    return [frame.columns, *map(list, zip(*columns, strict=True))]


def _as_texts(column: pl.Series) -> Iterable[str]:
    is_plain = is_scalar(column.dtype) and column.dtype != pl.Duration
    cells = (column.cast(pl.String) if is_plain else column).to_list()
    return ["" if cell is None else tidy(str(cell)) for cell in cells]
