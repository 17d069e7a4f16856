"""Grouping the lines of a frame into transactions. Every layout ends here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.frames import take
from basketry.data.labels import as_label_lists, as_labels
from basketry.data.notes import Tally
from basketry.data.text.columns import as_name, as_names, folded
from basketry.data.text.spelling import tidy_column
from basketry.data.text.values import as_frequencies
from basketry.errors import InputError, warn

UNKEYED = "Dropped {rows} with a null transaction id."


@dataclass(frozen=True)
class Roles:
    """The columns of a frame that describe transactions rather than hold items.

    Attributes:
        keys: Those that say which transaction a line belongs to. With none, each line is one.
        frequency: The one with how many times the whole transaction occurred.
        attributes: Those to keep for each transaction.
        padded: Whether text in these columns is as it was typed, and must be trimmed.
        customer: The one that says who made each transaction. It is among the attributes.
    """

    keys: Sequence[str] = ()
    frequency: str | None = None
    attributes: Sequence[str] = ()
    padded: bool = False
    customer: str | None = None

    @classmethod
    def named(
        cls,
        transaction: str | Sequence[str] | None,
        frequency: str | None,
        attributes: str | Sequence[str] = (),
        customer: str | None = None,
    ) -> "Roles":
        """The roles that a user's arguments give."""
        kept = with_customer(as_names(attributes, "attributes"), as_name(customer, "customer"))
        return cls(as_names(transaction, "transaction"), as_name(frequency, "frequency"), kept, customer=customer)

    @property
    def columns(self) -> list[str]:
        """All of them."""
        return list(dict.fromkeys([*self.keys, *self.attributes, *([self.frequency] if self.frequency else [])]))


def with_customer(attributes: list[str], customer: str | None) -> list[str]:
    """The attributes, with the customer among them once, however each spells it."""
    if customer is None:
        return attributes
    return [*(name for name in attributes if folded(name) != folded(customer)), customer]


@dataclass(frozen=True)
class Grouping:
    """Which transaction each line belongs to. Transactions are numbered by first appearance."""

    row_of: pl.Series
    """Null where a key is."""
    first_lines: pl.Series
    keys: pl.DataFrame

    @classmethod
    def by(cls, keys: pl.DataFrame, control: Control) -> "Grouping":
        """Group lines by all the columns of `keys`."""
        row_of, first_lines = _core.number_rows([comparable(key) for key in keys], control)
        return cls(row_of, first_lines, take(keys, first_lines))

    def trimmed(self, control: Control) -> "Grouping":
        """With keys that differ only in padding as one, and blank keys as null."""
        keys = pl.DataFrame([trimmed(key) for key in self.keys])
        if keys.equals(self.keys):
            return self
        merged = Grouping.by(keys, control)
        return Grouping(merged.row_of.gather(self.row_of), self.first_lines.gather(merged.first_lines), merged.keys)

    @property
    def ids(self) -> pl.Series:
        """The id of each transaction; a struct, if the key has several columns."""
        return self.keys.to_series() if self.keys.width == 1 else self.keys.to_struct("transaction")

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
                f"and {column[line]!r}. {advice}Leave it out, or add it to `transaction` if it tells transactions "
                "apart."
            )
        return values


def encode_lines(frame: pl.DataFrame, roles: Roles, items: pl.Series, control: Control) -> Encoded:
    """Transactions from the lines of `frame`, with an item or a list of them for each in `items`.

    The labels are as they were given, and some may not occur.
    """
    what = f"column {items.name!r}" if items.name else "baskets"
    is_nested = isinstance(items.dtype, pl.List | pl.Array)
    items = as_label_lists(items, what) if is_nested else as_labels(items, what)
    kept = [trimmed(frame[name]) if roles.padded else frame[name] for name in roles.attributes]
    grouping = _grouping(frame, roles, control)
    frequencies = weights = None
    if roles.frequency:
        frequencies = as_frequencies(frame[roles.frequency], f"column {roles.frequency!r}")
        frequencies = grouping.per_transaction(frequencies, "frequency") if grouping else frequencies
        # The core takes positive frequencies; rows that never occurred are removed below.
        weights = frequencies + (frequencies == 0).cast(pl.Int64)
    if grouping is None:
        encoded = Encoded(*_core.Data.from_baskets(items, weights, control), attributes=pl.DataFrame(kept))
    else:
        encoded = _encode_groups(grouping, items, weights, control)
        encoded = replace(
            encoded, attributes=pl.DataFrame([grouping.per_transaction(one, "attribute") for one in kept])
        )
    encoded = replace(encoded, customer=roles.customer)
    return encoded if frequencies is None else occurring(encoded, frequencies, control)


def occurring(encoded: Encoded, frequencies: pl.Series, control: Control) -> Encoded:
    """Without the rows whose frequency is 0."""
    if frequencies.min() != 0:
        return encoded
    rows = (frequencies > 0).arg_true()
    return encoded._keeping_rows(rows, control)._noting(
        Tally("Left out {rows} of frequency 0.", len(frequencies) - len(rows))
    )


def _grouping(frame: pl.DataFrame, roles: Roles, control: Control) -> Grouping | None:
    if not roles.keys:
        return None
    grouping = Grouping.by(pl.DataFrame([frame[key] for key in roles.keys]), control)
    return grouping.trimmed(control) if roles.padded else grouping


def _encode_groups(grouping: Grouping, items: pl.Series, weights: pl.Series | None, control: Control) -> Encoded:
    row_of, notes = grouping.row_of, []
    if unkeyed := row_of.null_count():
        notes.append(Tally(UNKEYED, unkeyed))
        warn(notes[-1])
    if isinstance(items.dtype, pl.List):
        if repeats := len(row_of) - unkeyed - grouping.keys.height:
            notes.append(Tally("Merged {rows} into earlier ones with the same transaction id.", repeats))
        lines = pl.DataFrame({"row": row_of, "item": items}).explode("item", empty_as_null=True)
        row_of, items = lines["row"], lines["item"]
    data, labels = _core.Data.from_lines(row_of, items, grouping.keys.height, weights, control)
    return Encoded(data, labels, grouping.ids, notes=tuple(notes))


def trimmed(column: pl.Series) -> pl.Series:
    """A column of text without its padding; any other as it is."""
    return tidy_column(column) if column.dtype == pl.String else column


def comparable(key: pl.Series) -> pl.Series:
    """A key column as integers or strings that are equal just where the keys are."""
    if key.dtype.is_float():
        key = key.fill_nan(None) + 0.0
    if key.dtype.is_nested() or key.dtype in (pl.Object, pl.Binary):
        raise InputError(f"The transaction column {key.name!r} is {key.dtype}. Use text, numbers or dates.")
    physical = key.to_physical()
    is_narrow_integer = physical.dtype.is_integer() and physical.dtype not in (pl.Int128, pl.UInt128)
    return physical if is_narrow_integer else key.cast(pl.String)
