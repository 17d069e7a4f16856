"""The contract of a connector: a place for data and results that is not a file, such as a database."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from basketry.control import Control
from basketry.errors import BasketryError, InputError
from basketry.plugin.addresses import Address
from basketry.plugin.component import Decorator, FunctionComponent
from basketry.plugin.readers import FileError


@dataclass(frozen=True, kw_only=True)
class Connector(FunctionComponent):
    """A kind of database or store. Its function takes an `Address` and a `Control`, and returns the rows there.

    It returns a Polars or Arrow frame or a lazy frame, or yields frames for consecutive batches of rows. It is called
    once for each `read` or `scan`. The host removes the address's secrets from any error.

    Attributes:
        recognises: Says whether an address is one of its own, without connecting.
        save: Takes an address, results by the names of their tables, and whether to append. It stores all or none.
        check_replaceable: Takes an address and such names, and raises `InputError` if `save` could not write them.
        load: Returns the result that `save` stored as the address's `table`.
    """

    role: ClassVar[str] = "connector"
    function: Callable[[Address, Control], Any]
    recognises: Callable[[Address], bool]
    save: Callable[[Address, Mapping[str, pl.DataFrame], bool], None] | None = None
    check_replaceable: Callable[[Address, Sequence[str]], None] | None = None
    load: Callable[[Address], pl.DataFrame] | None = None

    @contextmanager
    def working_on(self, address: Address, verb: str) -> Iterator[None]:
        """Report a failure as one to `verb` the address, with no secret in it and no other exception behind it."""
        try:
            with self.blamed():
                yield
        except BasketryError as error:
            problem = address.public(str(error))
            if isinstance(error, InputError):
                failure: BasketryError = FileError(f"Cannot {verb} {str(address)!r}. {problem}")
            else:
                failure = type(error)(problem)
            failure.hints = error.hints
            try:
                raise failure from None
            finally:
                # `from None` only hides the driver's exception from a traceback.
                failure.__context__ = None


connector = Decorator(Connector)
