"""From the chunks of a scan to parts that are `Transactions`, by the same steps as `read`."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import polars as pl

from basketry.control import Control
from basketry.data import Transactions
from basketry.data.labels import as_label_lists, as_labels, inner_dtype
from basketry.data.layouts.long import UNKEYED, Roles, comparable, encode_lines, trimmed
from basketry.data.notes import Tally, counting_from
from basketry.data.text.values import as_frequencies
from basketry.errors import InputError, warn
from basketry.io.building import blank_note, check_guessed_ids
from basketry.io.scan.chunks import Chunks
from basketry.io.scan.grouping import dealt
from basketry.io.shaping import ITEMS

# The position of a row in the data, which is its id if it has no other.
_POSITION = "(position)"


@dataclass
class Encoder:
    """Checks each chunk as it comes, and encodes each part once its lines are together.

    Attributes:
        is_file: Whether the rows are from files, in which ids in text are as they were typed, and must be trimmed.
        has_ids: Whether the caller named the transaction ids, rather than leave them to be guessed.
        rows: How many rows have passed `where`.
    """

    reading: Chunks
    is_file: bool
    has_ids: bool
    notes: list[str] = field(default_factory=list)
    rows: int = 0
    _unkeyed: int = 0
    _kinds: dict[str, pl.DataType] = field(default_factory=dict)

    def parts(
        self, chunks: Iterable[pl.DataFrame], size: int, folder: Path, control: Control
    ) -> Generator[Transactions]:
        """At least one part, each made from about `size` bytes of lines."""
        checked = map(self._checked, chunks)
        first = next(checked)
        keys = self.reading.request.transaction or [_POSITION]
        dealing = dealt(chain([first], checked), keys, size, folder, control)
        with closing(dealing):
            # Every chunk has been read by the time that the first part is dealt.
            lines: pl.DataFrame | None = next(dealing, first)
            if self._unkeyed:
                self.notes.append(Tally(UNKEYED, self._unkeyed))
                warn(self.notes[-1])
            while lines is not None:
                part, lines = self._encoded(lines, control), None
                yield part
                lines = next(dealing, None)

    @property
    def _items(self) -> str:
        return self.reading.request.item or self.reading.request.basket or ITEMS

    def _checked(self, chunk: pl.DataFrame) -> pl.DataFrame:
        request, items = self.reading.request, chunk[self._items]
        what = f"column {items.name!r}"
        if request.item and self.is_file:
            self.notes.append(blank_note(items))
        columns = [
            as_label_lists(items, what) if isinstance(items.dtype, pl.List | pl.Array) else as_labels(items, what)
        ]
        keys = [trimmed(chunk[key]) if self.is_file else chunk[key] for key in request.transaction or ()]
        columns += [key.cast(pl.String) if key.dtype in (pl.Categorical, pl.Enum) else key for key in keys]
        columns += [trimmed(chunk[name]) if self.is_file else chunk[name] for name in request.attributes]
        if request.frequency:
            with counting_from(self.rows):
                columns.append(as_frequencies(chunk[request.frequency], f"column {request.frequency!r}"))
        if not keys:
            columns.append(pl.int_range(self.rows, self.rows + chunk.height, eager=True).alias(_POSITION))
        self.rows += chunk.height
        lines = pl.DataFrame(list({column.name: self._of_one_kind(column) for column in columns}.values()))
        for key in keys:
            if (ids := comparable(lines[key.name])).has_nulls():
                lines = lines.filter(ids.is_not_null())
        self._unkeyed += chunk.height - lines.height
        return lines

    def _of_one_kind(self, column: pl.Series) -> pl.Series:
        """`column`, if it has the kind of values that it had in the other files."""
        is_list = isinstance(column.dtype, pl.List)
        dtype = inner_dtype(column) if is_list else column.dtype
        if column.null_count() == len(column) or (is_list and not column.list.len().sum()):
            return (
                column.cast(pl.List(pl.Null) if is_list else pl.Null)
                if self._kinds.get(column.name, dtype) != dtype
                else column
            )
        first = self._kinds.setdefault(column.name, dtype)
        if first != dtype and not (first.is_integer() and dtype.is_integer()):
            raise InputError(
                f"The files hold different kinds of values in the column {column.name!r}: {first} and {dtype}. Pass "
                "scan a lazy frame that casts them to one."
            )
        return column

    def _encoded(self, lines: pl.DataFrame, control: Control) -> Transactions:
        request = self.reading.request
        check_guessed_ids(lines, [] if self.has_ids else request.transaction or [])
        roles = Roles(request.transaction or (), request.frequency, request.attributes)
        encoded = encode_lines(lines, roles, lines[self._items], control)
        self.notes.extend(encoded.notes)
        if _POSITION in lines.columns:
            rows = pl.int_range(lines.height, eager=True) if encoded._ids is None else encoded._ids
            encoded = replace(encoded, _ids=lines[_POSITION].gather(rows))
        return Transactions._of(encoded._compacted(control))
