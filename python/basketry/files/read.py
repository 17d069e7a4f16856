"""Transactions from a file."""

from pathlib import Path

from basketry.data import Transactions
from basketry.errors import InputError
from basketry.plugin.readers import InputFile, Reader
from basketry.plugin.registry import registered


def read(path: str | Path, *, separator: str | None = None) -> Transactions:
    """Transactions from a file with a basket a line."""
    file = InputFile(Path(path), separator)
    for reader in registered(Reader):
        if set(file.path.suffixes) & set(reader.extensions):
            try:
                return Transactions.from_baskets(reader.function(file).frame.to_series())
            except OSError as error:
                raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    raise InputError(f"No reader knows the extension of {str(path)!r}.")
