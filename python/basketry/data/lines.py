"""Grouping a row per line item into transactions."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.errors import InputError


@dataclass(frozen=True)
class Grouping:
    """Which transaction each line belongs to. Transactions are numbered by first appearance."""

    row_of: pl.Series
    """Null where a key is."""
    first_lines: pl.Series
    ids: pl.Series
    """A struct, if the key has several columns."""

    @classmethod
    def by(cls, frame: pl.DataFrame, keys: Sequence[str], control: Control) -> "Grouping":
        """Group the lines of `frame` by the columns `keys`."""
        row_of, first_lines = _core.number_rows([_comparable(frame[key]) for key in keys], control)
        ids = pl.DataFrame([frame[key].gather(first_lines) for key in keys])
        return cls(row_of, first_lines, ids.to_series() if len(keys) == 1 else ids.to_struct("transaction"))

    def per_transaction(self, column: pl.Series, role: str) -> pl.Series:
        """The value of `column` for each transaction, in which it must not vary."""
        values = column.gather(self.first_lines)
        varies = values.gather(self.row_of).ne_missing(column) & self.row_of.is_not_null()
        if varies.any():
            line = int(varies.arg_true()[0])
            row = self.row_of[line]
            advice = (
                "A frequency counts whole transactions; it is not a quantity bought. " if role == "frequency" else ""
            )
            raise InputError(
                f"The {role} {column.name!r} varies within transaction {self.ids[row]!r}: it is both {values[row]!r} "
                "and "
                f"{column[line]!r}. {advice}Leave it out, or add it to `transaction` if it tells transactions apart."
            )
        return values


def _comparable(key: pl.Series) -> pl.Series:
    """A key column as integers or strings that are equal just where the keys are."""
    if key.dtype.is_float():
        key = key.fill_nan(None) + 0.0
    if key.dtype.is_nested() or key.dtype in (pl.Object, pl.Binary):
        raise InputError(f"The transaction column {key.name!r} is {key.dtype}. Use text, numbers or dates.")
    physical = key.to_physical()
    is_narrow_integer = physical.dtype.is_integer() and physical.dtype not in (pl.Int128, pl.UInt128)
    return physical if is_narrow_integer else key.cast(pl.String)
