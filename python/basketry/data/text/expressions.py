"""Taking a Polars expression apart, at its comparisons, its logic and its arithmetic.

A part is recognised by building the same operation again and comparing the two, so nothing depends on how Polars names
its nodes.
"""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Literal, get_args

import polars as pl

Family = Literal["ordering", "equality", "membership", "logic", "arithmetic", "null", "choice"]
Build = Callable[..., pl.Expr]
_Closed = Literal["both", "left", "right", "none"]

_OPERATIONS: dict[tuple[Family, int | None], list[Build]] = {
    ("ordering", 2): [operator.lt, operator.le, operator.gt, operator.ge],
    ("ordering", 3): [partial(pl.Expr.is_between, closed=closed) for closed in get_args(_Closed)],
    ("equality", 2): [operator.eq, operator.ne, pl.Expr.eq_missing, pl.Expr.ne_missing],
    ("membership", 2): [pl.Expr.is_in],
    ("logic", 1): [operator.invert, lambda one: one.cast(pl.Boolean)],
    ("logic", 2): [operator.and_, operator.or_, operator.xor],
    ("logic", None): [pl.any_horizontal, pl.all_horizontal],
    ("arithmetic", 2): [operator.add, operator.sub, operator.mul, operator.truediv],
    ("null", 1): [pl.Expr.is_null, pl.Expr.is_not_null],
    ("choice", 3): [lambda then, otherwise, test: pl.when(test).then(then).otherwise(otherwise)],
}
"""The operations that are taken apart, by their family and their number of operands."""
_OF_KEYS = [
    pl.Expr.is_duplicated,
    pl.Expr.is_unique,
    pl.Expr.is_first_distinct,
    pl.Expr.is_last_distinct,
    pl.Expr.n_unique,
]
_IN_SQL: dict[str, tuple[Family, Build]] = {
    "x IN (7)": ("membership", pl.Expr.is_in),
    "x * 7": ("arithmetic", operator.mul),
}
"""Those for which SQL has nodes of its own, which Python cannot build. They are recognised by how they print."""


def operands_of(node: pl.Expr) -> list[pl.Expr]:
    """The inputs of a node, from left to right."""
    return node.meta.pop()[::-1]


def parts_of(expression: pl.Expr) -> Iterator[pl.Expr]:
    """Every node of an expression."""
    waiting = [expression]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.meta.pop()


def is_selector(node: pl.Expr) -> bool:
    """Whether a node may stand for several columns."""
    return node.meta.is_column_selection() and not node.meta.is_column()


def is_constant_node(node: pl.Expr) -> bool:
    """Whether a node is made only of literals."""
    return all(part.meta.is_literal() for part in parts_of(node) if not part.meta.pop())


def operation_of(node: pl.Expr) -> tuple[Family, Build] | None:
    """What a node does with its operands, if it is one of the operations that are taken apart."""
    operands = operands_of(node)
    if not operands or any(one.meta.has_multiple_outputs() for one in operands):
        return None
    for (family, arity), builds in _OPERATIONS.items():
        for build in builds if arity in (None, len(operands)) else ():
            if node.meta.eq(build(*operands)):
                return family, build
    alike = (operation for sql, operation in _IN_SQL.items() if str(node) == _printed(sql, *operands))
    return next(alike, None) if len(operands) == 2 else None


def _printed(sql: str, left: pl.Expr, right: pl.Expr) -> str:
    """How Polars would print the operation of some SQL on these operands."""
    example = pl.sql_expr(sql)
    x, seven = map(str, operands_of(example))
    start, _, end = str(example).partition(seven)
    return f"{start.replace(x, str(left))}{right}{end}"


def dtype_of(node: pl.Expr, empty: pl.DataFrame) -> pl.DataType | None:
    """What a node gives for columns of these dtypes; None if it does not take them."""
    with suppress(pl.exceptions.PolarsError):
        return next(iter(empty.select(node).dtypes), None)
    return None


def keys_of(node: pl.Expr) -> set[str]:
    """The columns of which a node only asks which cells are the same, as a window does of its keys."""
    uses, as_keys = Counter[str](), Counter[str]()
    for part in parts_of(node):
        uses.update([part.meta.output_name()] if part.meta.is_column() else [])
        first, *others = operands_of(part) or [part]
        is_window = bool(others) and part.meta.eq(first.over(others))
        keys = others if is_window else [first] if any(part.meta.eq(build(first)) for build in _OF_KEYS) else []
        as_keys.update(key.meta.output_name() for key in keys if key.meta.is_column())
    return {name for name, count in uses.items() if as_keys[name] == count}


def has_text(node: pl.Expr) -> bool:
    """Whether any literal in a node is text."""
    literals = (pl.select(part).dtypes[0] for part in parts_of(node) if part.meta.is_literal())
    return any(dtype in (pl.String, pl.List(pl.String)) for dtype in literals)
