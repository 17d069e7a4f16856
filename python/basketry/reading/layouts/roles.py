"""The columns of a frame that describe transactions rather than hold items."""

from collections.abc import Sequence
from dataclasses import dataclass

from basketry.data.text.columns import as_name, as_names, folded


@dataclass(frozen=True)
class Roles:
    """The names of those columns.

    Attributes:
        transaction: The columns of transaction ids. None if the user did not say, so that one may be guessed,
            and empty if there is none.
        frequency: The column with the number of times the whole transaction occurred.
        attributes: The columns to keep for each transaction, including the customer and the time.
        customer: The column of customers.
        time: The column of times.
    """

    transaction: Sequence[str] | None = None
    frequency: str | None = None
    attributes: Sequence[str] = ()
    customer: str | None = None
    time: str | None = None

    @classmethod
    def named(
        cls,
        transaction: str | Sequence[str] | None,
        frequency: str | None,
        attributes: str | Sequence[str] = (),
        customer: str | None = None,
        time: str | None = None,
    ) -> "Roles":
        """The roles that a user's arguments give."""
        carried = [name for name in (as_name(customer, "customer"), as_name(time, "time")) if name is not None]
        others = [name for name in as_names(attributes, "attributes") if folded(name) not in map(folded, carried)]
        keys = None if transaction is None else as_names(transaction, "transaction")
        return cls(keys, as_name(frequency, "frequency"), list(dict.fromkeys(others + carried)), customer, time)

    @property
    def is_event_log(self) -> bool:
        """Whether the rows of one customer and time are one transaction."""
        return self.transaction is None and self.customer is not None and self.time is not None

    @property
    def keys(self) -> list[str]:
        """The columns that lines are grouped by. With none, each line is a transaction."""
        return [str(self.customer), str(self.time)] if self.is_event_log else list(self.transaction or ())

    @property
    def columns(self) -> list[str]:
        """Every column that has a role."""
        return list(dict.fromkeys([*self.keys, *self.attributes, *filter(None, [self.frequency])]))
