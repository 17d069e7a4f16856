"""The fast path for baskets of Python objects: one native pass turns strings into ids, and labels are attached last."""

from collections.abc import Iterator, Set, ValuesView

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.labels import as_yielded


def with_ids(baskets: object, control: Control) -> tuple[object, pl.Series | None]:
    """The baskets as a List series if they are plain Python, and the labels if its integers stand for strings.

    Any other baskets are returned for `as_baskets` to convert or refuse.
    """
    listed = _listed(baskets)
    return (baskets, None) if listed is None else listed.read(control) or (listed.list, None)


def encoded(baskets: object, control: Control) -> tuple[object, Encoded | None]:
    """Return the baskets, which can still be iterated, and their encoding if they have only plain strings."""
    listed = _listed(baskets)
    found = None if listed is None else listed.encode(control)
    return baskets if listed is None else listed.list, None if found is None else Encoded(*found)


def _listed(baskets: object) -> _core.Baskets | None:
    is_pandas_column = hasattr(baskets, "iloc") and getattr(baskets, "ndim", None) == 1
    is_collection = isinstance(baskets, list | tuple | Set | ValuesView | Iterator)
    if not (is_collection or is_pandas_column) or hasattr(baskets, "columns"):
        return None
    # Copying a list would cost a cache miss for each basket.
    return _core.Baskets(baskets if type(baskets) is list else as_yielded(baskets))  # type: ignore[arg-type]
