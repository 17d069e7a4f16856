"""Conditions and other formulas, evaluated on typed columns.

Polars does the computing. Three things are added to it:

- A quoted literal takes the type of what it is compared with, so `day < '2024-02-01'` compares dates.
- A column keeps its text for what needs text, so `store = '007'` and `invoice LIKE 'C%'` work on a column of numbers.
- Integers do not overflow in silence, and NaN is a missing value.

For that, an expression is taken apart at its comparisons, its logic and its arithmetic. Any other part is evaluated as
it is, on the typed columns.
"""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, cast, get_args

import polars as pl

from basketry.data.frames import polars_errors
from basketry.data.notes import Loss
from basketry.data.text.columns import find_column
from basketry.data.text.expressions import (
    Build,
    Family,
    dtype_of,
    has_text,
    is_constant_node,
    is_selector,
    keys_of,
    operands_of,
    operation_of,
    parts_of,
)
from basketry.data.text.inference import kind_of_text, type_of
from basketry.data.text.typed import TypedColumns
from basketry.data.text.types import DATED, NOUNS, Kind, MisfitError, Notation, kind_of_dtype
from basketry.errors import InputError
from basketry.hints import InPython, Message, Name

_Face = Literal["typed", "zoned", "written", "printed"]
"""How a function gets its columns: typed, with local times or with instants; or as text, and dates too if printed."""
_TEMPORAL = (*DATED, "month", "clock")


@dataclass(frozen=True, eq=False)
class Formula:
    """An expression, and the name of the `argument` that gave it. In SQL, `0 < q < 5` is a range."""

    argument: str
    expression: pl.Expr
    is_sql: bool = False

    def columns(self, present: Sequence[str]) -> list[str]:
        """The columns that it may use, of those `present`."""
        if any(map(is_selector, parts_of(self.expression))):
            return list(present)
        return list(dict.fromkeys(_tested_column(name, present) for name in self.expression.meta.root_names()))

    def evaluate(self, columns: TypedColumns, kind: Kind, *, is_partial: bool = False) -> pl.Series:
        """Its value in each row. A bare column is read as `kind`. With `is_partial`, there are more rows elsewhere."""
        return _Evaluation(self, columns, is_partial).result(kind)

    def passing(self, columns: TypedColumns, *, is_partial: bool = False) -> tuple[pl.Series, Loss]:
        """Whether each row passes, and a note on those that fail only because a blank differs from nothing."""
        result = self.evaluate(columns, "boolean", is_partial=is_partial)
        if result.dtype not in (pl.Boolean, pl.Null):
            raise InputError(f"{self.argument} must be true or false for each row, but it gives {result.dtype}.")
        result, lost = result.cast(pl.Boolean), 0
        if result.has_nulls():
            if_different = _Evaluation(self, columns, is_partial, blanks_differ=True).result("boolean")
            lost = int((result.is_null() & if_different.cast(pl.Boolean)).sum())
        note = (
            f"{self.argument} also left out {{rows}} with a blank, which in SQL is neither equal nor unequal to "
            "anything. To keep those, add OR column IS NULL."
        )
        return result.fill_null(False), Loss(note, lost)


def _tested_column(name: str, present: Sequence[str]) -> str:
    try:
        return find_column(name, present)
    except InputError as error:
        raise InputError(f"{error} In a condition, a string goes in single quotes.") from None


def _applied(build: Build, operands: Sequence[pl.Series]) -> pl.Series:
    return pl.select(build(*map(_as_expression, operands))).to_series()


def _as_expression(values: pl.Series) -> pl.Expr:
    return pl.lit(values).first() if len(values) == 1 else pl.lit(values)


@dataclass(frozen=True)
class _Side:
    """One side of a comparison: a `column`, or else its `values`."""

    column: str | None
    values: pl.Series
    is_constant: bool = False
    is_computed: bool = False


@dataclass(frozen=True)
class _Evaluation:
    """One evaluation of a formula. With `blanks_differ`, a blank is a value that is unlike any other."""

    formula: Formula
    columns: TypedColumns
    is_partial: bool
    blanks_differ: bool = False

    def result(self, kind: Kind) -> pl.Series:
        argument, height = self.formula.argument, self.columns.frame.height
        try:
            with polars_errors(f"{argument} cannot be applied"):
                values = self._value(self.formula.expression, kind)
        except RecursionError:
            raise InputError(f"{argument} is too long. For many alternatives, use IN (…).") from None
        except MisfitError as error:
            is_date = kind_of_text(pl.Series([error.cell])) in _TEMPORAL and NOUNS["number"] in str(error)
            hint = " Compare it with a whole date in quotes, as in '2024-01-31'." if is_date else ""
            raise InputError("{} cannot be applied. {}{}", argument, error, hint) from None
        if len(values) not in (1, height):
            raise InputError(f"{argument} must give one value for each row, but it gives {len(values):,}.")
        return values if len(values) == height else values.new_from_index(0, height)

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self.formula.argument} cannot be applied: {problem}")

    def _column(self, node: pl.Expr) -> str | None:
        if not node.meta.is_column():
            return None
        return _tested_column(node.meta.output_name(), self.columns.frame.columns)

    def _value(self, node: pl.Expr, kind: Kind | None = None) -> pl.Series:
        """The value of a node in each row, or its one value. If it is a column of text, that is read as `kind`."""
        self.columns.control.check()
        if (name := self._column(node)) is not None:
            return self.columns.values(name, kind if self.columns.is_text(name) else None)
        operands = operands_of(node)
        if len(operands) == 1 and node.meta.eq(
            operands[0].alias(node.meta.output_name(raise_if_undetermined=False) or "")
        ):
            return self._value(operands[0], kind)
        family, build = operation_of(node) or (None, operator.pos)
        if family in ("ordering", "equality", "membership"):
            return self._comparison(family, build, operands)
        if family == "logic":
            return _applied(build, [self._value(one, "boolean") for one in operands])
        if family == "arithmetic":
            return self._arithmetic(build, operands)
        if family == "choice":
            return _applied(build, self._choices(operands, kind))
        if family == "null" and (name := self._column(operands[0])) is not None:
            is_missing = self.columns.is_missing(name)
            return is_missing if build is pl.Expr.is_null else ~is_missing
        values = _applied(build, [self._value(operands[0])]) if family == "null" else self._function(node)
        return values.fill_null(False) if self.blanks_differ and values.dtype == pl.Boolean else values

    def _choices(self, operands: Sequence[pl.Expr], kind: Kind | None) -> list[pl.Series]:
        *branches, test = operands
        kind = "text" if any(is_constant_node(one) and has_text(one) for one in branches) else kind
        return [*(self._value(one, kind) for one in branches), self._value(test, "boolean")]

    def _arithmetic(self, build: Build, operands: Sequence[pl.Expr]) -> pl.Series:
        def value(node: pl.Expr) -> pl.Series:
            name = self._column(node)
            if name is None or self.columns.kind(name) in _TEMPORAL:
                return self._value(node)
            # + also joins strings.
            return self._value(node, "text" if joins_texts else "number")

        joins_texts = build is operator.add and any(is_constant_node(one) and has_text(one) for one in operands)
        sides = list(map(value, operands))
        if build is operator.mul and self.formula.is_sql and any(side.dtype.is_decimal() for side in sides):
            # Polars' own product of decimals is rounded.
            x, y = map(_as_expression, sides)
            return pl.select(x=x, y=y).select(pl.sql_expr("x * y")).to_series()
        if build is operator.truediv or not all(side.dtype.is_integer() for side in sides):
            return _applied(build, sides)
        one, other = map(_largest, sides)
        largest = one * other if build is operator.mul else one + other
        if largest >= 2**127:
            raise self._error("its whole numbers grow beyond 128 bits. Cast one of them to DOUBLE.")
        return _applied(build, [side.cast(pl.Int64 if largest < 2**63 else pl.Int128) for side in sides])

    def _comparison(self, family: Family, build: Build, operands: Sequence[pl.Expr]) -> pl.Series:
        inner = [(operation_of(one) or ("", None)) for one in operands] if family == "ordering" else []
        if self.formula.is_sql and inner and inner[0][0] == "ordering":
            rest = self._comparison(family, build, [operands_of(operands[0])[-1], operands[1]])
            return _applied(operator.and_, [self._value(operands[0]), rest])
        if any(found in ("ordering", "equality") for found, _ in inner):
            raise self._error('it compares the result of a comparison. For a range, write "0 < q AND q < 5".')
        sides = [self._side(one, is_list=family == "membership" and at == 1) for at, one in enumerate(operands)]
        kind = self._typed_kind(sides) or self._kind_among_texts(sides, is_ordered=family == "ordering")
        values = [self._converted(side, kind) for side in sides]
        if kind in DATED:
            values = self._on_one_clock(values, sides)
        elif kind == "number":
            values = _of_one_width(values, sides, is_needed=family == "membership")
        if family == "membership" and not isinstance(values[1].dtype, pl.List):
            values[1] = values[1].implode()
        result = _applied(build, values)
        return result.fill_null(build is operator.ne) if self.blanks_differ else result

    def _side(self, node: pl.Expr, *, is_list: bool) -> _Side:
        if (name := self._column(node)) is not None:
            return _Side(name, self.columns.frame[name])
        values, is_constant = self._value(node), is_constant_node(node)
        if is_list and is_constant and isinstance(values.dtype, pl.List):
            values = values.explode(empty_as_null=False)
        return _Side(None, values, is_constant, is_computed=not is_constant)

    def _typed_kind(self, sides: Sequence[_Side]) -> Kind | None:
        """The kind of the sides that are not text, which must agree."""
        kinds = {kind for side in sides if (kind := kind_of_dtype(side.values.dtype)) not in (None, "text")}
        quoted = [side.values.drop_nulls() for side in sides if side.is_constant and side.values.dtype == pl.String]
        if kinds == {"number"} and any(kind_of_text(texts) == "time" for texts in quoted):
            kinds.add("time")
        if len(kinds) <= 1:
            return next(iter(kinds), None)
        if kinds == {"time", "instant"}:
            return "instant"
        if kinds == {"boolean", "number"} and not any(side.is_computed for side in sides):
            return "number"
        numbers = [
            side.values.head(100).drop_nulls().cast(pl.String) for side in sides if side.values.dtype.is_integer()
        ]
        if len(kinds) == 2 and numbers and kind_of_text(pl.concat(numbers), digits_are_dates=True) == "time":
            return next(kind for kind in kinds if kind != "number")
        hint = " Write a date in quotes, as in '2024-01-31'." if kinds.intersection(_TEMPORAL) else ""
        raise self._error(f"it compares {' with '.join(sorted(NOUNS[kind] for kind in kinds if kind))}.{hint}")

    def _kind_among_texts(self, sides: Sequence[_Side], *, is_ordered: bool) -> Kind | None:
        """The kind in which to compare columns of text with each other, or with literals in quotes."""
        names = [side.column for side in sides if side.column and self.columns.is_text(side.column)]
        literals = [side.values.alias("") for side in sides if side.is_constant and side.values.dtype == pl.String]
        if not names or any(side.is_computed or side.values.dtype.is_nested() for side in sides):
            return "text" if names else None
        if literals:
            return self._kind_by_literals(names[0], pl.concat(literals).drop_nulls(), is_ordered=is_ordered)
        types = list(map(self.columns.type, names))
        # One column of numbers is enough to order by number, but an id can equal a code that has letters.
        if not is_ordered and any(one.kind == "text" or one.is_code for one in types):
            return "text"
        return min({one.kind for one in types} - {"text"}, default="text")

    def _kind_by_literals(self, name: str, texts: pl.Series, *, is_ordered: bool) -> Kind:
        own, written = self.columns.type(name), kind_of_text(texts)
        if written == "number" and texts.str.contains(r"\pL").any() and (own.is_code or own.kind == "text"):
            written = "text"
        if not is_ordered:
            # Codes such as '007' and '02/02/2024' are matched as they are written. An ISO date is a date.
            is_iso = written in DATED and texts.str.contains(r"^\d{4}-").all() and own.kind != "text"
            is_clock = written == own.kind == "clock"
            return written if is_iso or is_clock or (self.columns.is_binned(name) and written == "number") else "text"
        # '2024-02-30' is an invalid date, not a string to order by.
        if written in _TEMPORAL or texts.str.contains(r"^\d{4}-\d+-\d").any():
            return written if written in _TEMPORAL else "time"
        # If some ids have letters, `id < 'C'` really does compare strings.
        return written if own.kind == "text" or own.is_code else own.kind

    def _converted(self, side: _Side, kind: Kind | None) -> pl.Series:
        values = side.values
        if side.column is not None:
            is_list = values.dtype.is_nested()
            values = values if is_list else self.columns.values(side.column, kind)
        elif kind not in (None, "text") and (
            values.dtype == pl.String or (kind in DATED and values.dtype.is_integer())
        ):
            values = self._literals(values.cast(pl.String), kind)
        if kind == "number" and values.dtype == pl.Boolean:
            return values.cast(pl.Int64)
        return values.fill_nan(None) if side.is_computed and values.dtype.is_float() else values

    def _literals(self, texts: pl.Series, kind: Kind | None) -> pl.Series:
        """Parse quoted literals. They are part of the condition, so the file's notation does not apply."""
        assert kind is not None
        if kind in DATED:
            kind = "instant" if kind_of_text(texts.drop_nulls()) == "instant" else "time"
            unclear = texts.filter(texts.str.contains(r"^\s*\d\d?[-/.]\d\d?[-/.]"))
            if len(unclear):
                raise InputError(
                    f"In {self.formula.argument}, write the date {unclear[0]!r} year first, as in '2024-01-31'."
                )
        notation = Notation(missing=(), usual_decimal=None if texts.str.contains(",").any() else ".")
        try:
            return type_of(texts, notation, self.columns.control, kind).parse(texts, self.columns.control)
        except MisfitError as error:
            example = " such as '2024-01-31'" if kind in DATED else ""
            raise self._error(f"it compares {NOUNS[kind]}{example} with {error.cell[:40]!r}.") from None

    def _on_one_clock(self, values: list[pl.Series], sides: Sequence[_Side]) -> list[pl.Series]:
        """Cast dates and times to one dtype. A date becomes midnight, and a naive time takes the column's zone."""
        zones = [getattr(one.dtype, "time_zone", None) for one in values]
        of_columns = [zone for zone, side in zip(zones, sides, strict=True) if not side.is_constant]
        zone = next(filter(None, of_columns), None)
        if any(zones) and of_columns and zone is None:
            raise self._error("it compares a time that has a zone with a column that has none.")
        is_fine = any(getattr(one.dtype, "time_unit", None) == "ns" for one in values)
        return [_in_zone(one, zone, "ns" if is_fine else "us") for one in values]

    def _function(self, node: pl.Expr) -> pl.Series:
        """Evaluate a node that is not taken apart. It gets the typed columns, unless it is a function of text."""
        if is_constant_node(node):
            return _as_integers(pl.select(node).to_series())
        names, keys = self._names(node), keys_of(node)
        empty = {face: self._frame(names, face, keys, is_empty=True) for face in get_args(_Face)}
        results = {face: dtype for face, frame in empty.items() if (dtype := dtype_of(node, frame)) is not None}
        is_own_parsing = "typed" in results and any(
            node.meta.eq(one.cast(results["typed"], strict=False)) for one in operands_of(node)
        )
        has_codes = any(
            self.columns.is_text(name) and self.columns.type(name).is_code
            for spelt, name in names.items()
            if spelt not in keys
        )
        is_of_text = is_own_parsing or has_codes or results.get("typed") == pl.String or has_text(node)
        face: _Face = "written" if is_of_text and "written" in results else next(iter(results), "typed")
        if face == "typed" and any(getattr(dtype_of(one, empty[face]), "time_zone", None) for one in parts_of(node)):
            face = "zoned"
        if self.is_partial and results and not node.meta.is_row_separable(schema=empty[face].schema):
            lazily = "Pass a lazy frame instead, as in scan(pl.scan_parquet(path).filter(…), …)"
            raise InputError(
                "scan sees one chunk of rows at a time, so {} must depend only on the current row, with no mean, "
                "window or series. {}.",
                self.formula.argument,
                InPython(lazily, Message("Leave out {}", Name("scan"))),
            )
        result = self._frame(names, face, keys).select(node)
        if result.width != 1:
            raise self._error(f"it gives {result.width} columns. Combine them, as with pl.any_horizontal.")
        return result.to_series()

    def _names(self, node: pl.Expr) -> dict[str, str]:
        """The columns that a node uses, by the names that it has for them."""
        present = self.columns.frame.columns
        names = {name: _tested_column(name, present) for name in node.meta.root_names()}
        if selectors := list(filter(is_selector, parts_of(node))):
            typed = self._frame({name: name for name in present}, "typed", is_empty=True)
            names |= {name: name for one in selectors for name in typed.select(one).columns}
        return names or {present[0]: present[0]}

    def _frame(
        self, names: dict[str, str], face: _Face, keys: Collection[str] = (), *, is_empty: bool = False
    ) -> pl.DataFrame:
        columns = self.columns

        def column(name: str, face: _Face) -> pl.Series:
            stored = columns.frame[name]
            if face == "printed" and stored.dtype.is_temporal():
                return (stored.clear() if is_empty else stored).cast(pl.String)
            if not columns.is_text(name):
                return stored.clear() if is_empty else columns.values(name)
            kind = "text" if face in ("written", "printed") else columns.kind(name)
            kind = "time" if kind == "instant" and face == "typed" else kind
            if not is_empty:
                return columns.values(name, kind)
            dtype = pl.String() if kind == "text" else columns.type(name).dtype
            return pl.Series(dtype=pl.Datetime("us") if kind == "time" else dtype)

        return pl.DataFrame(
            [column(name, "written" if spelt in keys else face).alias(spelt) for spelt, name in names.items()]
        )


def _as_integers(constant: pl.Series) -> pl.Series:
    """SQL writes a very long integer as a decimal."""
    dtype = getattr(constant.dtype, "inner", constant.dtype)
    if not isinstance(dtype, pl.Decimal) or dtype.scale:
        return constant
    return constant.cast(pl.Int128() if dtype == constant.dtype else pl.List(pl.Int128()))


def _largest(integers: pl.Series) -> int:
    return max(abs(cast(int, end or 0)) for end in (integers.min(), integers.max()))


def _in_zone(times: pl.Series, zone: str | None, unit: Literal["ns", "us"]) -> pl.Series:
    if getattr(times.dtype, "time_zone", None) is not None:
        return times.dt.cast_time_unit(unit).dt.convert_time_zone(zone or "UTC")
    times = times.cast(pl.Datetime(unit))
    return times.dt.replace_time_zone(zone, ambiguous="latest") if zone else times


def _of_one_width(values: list[pl.Series], sides: Sequence[_Side], *, is_needed: bool) -> list[pl.Series]:
    """Numbers that compare as they were meant: 0.1 is Float32's 0.1, and `is_in` does not mix dtypes."""
    dtypes = [one.dtype for one in values]
    if pl.Float32 in dtypes:
        values = [one.cast(pl.Float32) if side.is_constant else one for one, side in zip(values, sides, strict=True)]
    if not is_needed or len({one.dtype for one in values}) == 1 or any(dtype.is_nested() for dtype in dtypes):
        return values
    return [one.cast(pl.Int128 if all(dtype.is_integer() for dtype in dtypes) else pl.Float64) for one in values]
