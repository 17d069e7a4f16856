"""Text that repeats, stored once.

The cells of order lines repeat many times over. As a Categorical, such a column takes a quarter of the memory, and
whatever is done to each cell, such as trimming it or parsing a date, is done to each distinct text instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl

from basketry import _core
from basketry.control import Control

# This tells our Categoricals from a user's, which keep their dtype.
_NAMESPACE = "basketry"
# Measured: what Polars keeps for a category, besides its text.
_CATEGORY_BYTES = 48
_PIECE_CELLS = 1 << 18


def is_categorical(dtype: pl.DataType) -> bool:
    """Whether a column of this dtype stores its texts as codes."""
    return isinstance(dtype, pl.Categorical | pl.Enum)


def is_interned(column: pl.Series) -> bool:
    """Whether a column was strings until an `Interner` got it."""
    return isinstance(column.dtype, pl.Categorical) and column.dtype.categories.namespace() == _NAMESPACE


def is_string(column: pl.Series) -> bool:
    """Whether a column is strings, interned or not."""
    return column.dtype == pl.String or is_interned(column)


def plain(column: pl.Series) -> pl.Series:
    """An interned column as strings again. Any other is unchanged."""
    return column.cast(pl.String) if is_interned(column) else column


def numbered(cells: pl.Series, control: Control) -> tuple[pl.Series, pl.Series]:
    """The number of each cell's value, null for a null, and those values in order of first appearance.

    >>> [one.to_list() for one in numbered(pl.Series(["b", None, "a", "b"], dtype=pl.Categorical), Control())]
    [[0, None, 1, 0], ['b', 'a']]
    """
    cells = cells.rechunk()
    numbers, firsts = _core.number_rows([cells.to_physical()], control)
    values = cells.gather(firsts)
    return numbers, values.cast(pl.String) if is_categorical(cells.dtype) else values


def distinct(cells: pl.Series, control: Control) -> pl.Series:
    """The values of a Categorical in order of first appearance, in its own dtype and without a null."""
    # Numbering a long column in pieces takes little memory, and so less time.
    pieces = (cells[start : start + _PIECE_CELLS] for start in range(0, len(cells) or 1, _PIECE_CELLS))
    return _firsts(pl.concat([_firsts(piece, control) for piece in pieces]), control)


def _firsts(cells: pl.Series, control: Control) -> pl.Series:
    cells = cells.rechunk()
    return cells.gather(_core.number_rows([cells.to_physical()], control)[1])


def each_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series], control: Control) -> pl.Series:
    """Convert a Categorical cell by cell, by converting each of its texts once.

    >>> each_distinct(pl.Series(["b", None, "a", "b"], dtype=pl.Categorical), lambda s: s + "!", Control()).to_list()
    ['b!', None, 'a!', 'b!']
    """
    values = distinct(cells, control)
    codes = values.to_physical()
    places = pl.Series(dtype=pl.UInt32).clear(int(codes.max() or 0) + 1)  # type: ignore[arg-type]
    places.scatter(codes, pl.int_range(len(codes), dtype=pl.UInt32, eager=True))
    return convert(values.cast(pl.String)).gather(places).gather(cells.to_physical()).alias(cells.name)


@dataclass
class Interner:
    """Interns the chunks of some columns, from any thread, so that the chunks of one column can be concatenated."""

    _dtypes: dict[str, pl.Categorical] = field(default_factory=dict)
    _sizes: list[int] = field(default_factory=list)

    @property
    def size(self) -> int:
        """At least the bytes that the distinct texts take."""
        return sum(self._sizes)

    def interned(self, texts: pl.Series) -> pl.Series:
        """These distinct texts, in the dtype that columns of their name have."""
        dtype = self._dtypes.setdefault(texts.name, pl.Categorical(pl.Categories.random(_NAMESPACE)))
        self._sizes.append(int(texts.estimated_size()) + _CATEGORY_BYTES * len(texts))
        return texts.cast(dtype)
