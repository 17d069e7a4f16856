"""Tests on lists of item ids. Each is None where its limit is not set."""

import polars as pl


def at_most(lists: pl.Expr, size: int | None) -> pl.Expr | None:
    """Whether a list has no more than `size` items."""
    return None if size is None else lists.list.len() <= size


def holds_all(lists: pl.Expr, ids: tuple[int, ...]) -> pl.Expr | None:
    """Whether a list has each of `ids`."""
    return pl.all_horizontal(map(lists.list.contains, ids)) if ids else None


def holds_any(lists: pl.Expr, ids: tuple[int, ...] | None) -> pl.Expr | None:
    """Whether a list has one of `ids`."""
    return None if ids is None else lists.list.eval(pl.element().is_in(ids)).list.any()


def holds_only(lists: pl.Expr, ids: tuple[int, ...] | None) -> pl.Expr | None:
    """Whether a list has nothing but `ids`."""
    return None if ids is None else lists.list.eval(pl.element().is_in(ids)).list.all()
