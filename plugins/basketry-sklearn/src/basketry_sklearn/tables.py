"""Whatever scikit-learn passes as X, as a Polars frame of numbers and strings."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import basketry as bk
import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

# A cell of a sparse matrix is then in the dense array, in the frame, and among the codes or bins.
_DENSE_BYTES = 32


def as_table(estimator: Any, data: Any, *, is_fitting: bool) -> pl.DataFrame:
    """Each column as Float64, Date or String, with nulls. Fitting records which, and later data is made to agree."""
    if not isinstance(data, pl.DataFrame) and not hasattr(data, "iloc"):
        data = _as_array(data)
    elif getattr(data, "ndim", 2) != 2 or 0 in data.shape:
        raise ValueError(f"Expected a table with at least one row and one column; got the shape {data.shape}.")
    validate_data(estimator, data, reset=is_fitting, skip_check_array=True)
    columns = [_column(data, place).alias(name) for place, name in enumerate(column_names(estimator))]
    if is_fitting:
        estimator.schema_ = pl.Schema({column.name: column.dtype for column in columns})
    return pl.DataFrame([_conformed(column, estimator.schema_[column.name]) for column in columns])


def _as_array(data: Any) -> Any:
    if sparse.issparse(data):
        matrix = check_array(data, accept_sparse="csc", dtype=np.float64, ensure_all_finite=False)
        if _DENSE_BYTES * matrix.shape[0] * matrix.shape[1] > bk.Control().max_memory:
            raise ValueError(
                f"A sparse X is made dense, and one of the shape {matrix.shape} would not fit in memory. Keep fewer "
                "columns first, as with SelectKBest."
            )
        return matrix.toarray()
    if isinstance(data, np.ndarray) and data.dtype.kind in "biufmM":
        return check_array(data, dtype=None if data.dtype.kind in "mM" else np.float64, ensure_all_finite=False)
    has_others = any(isinstance(cell, str | date | timedelta) for cell in np.asarray(data, dtype=object).flat)
    return check_array(data, dtype=object if has_others else np.float64, ensure_all_finite=False)


def column_names(estimator: Any) -> list[str]:
    """The column names of the frame that it was fitted to, or else x0, x1 and so on."""
    return list(getattr(estimator, "feature_names_in_", [f"x{place}" for place in range(estimator.n_features_in_)]))


def _column(data: Any, place: int) -> pl.Series:
    if isinstance(data, pl.DataFrame):
        column = data.to_series(place)
    elif hasattr(data, "iloc"):
        column = _from_pandas(data.iloc[:, place])
    else:
        column = _from_numpy(data[:, place])
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date()
    if column.dtype == pl.Duration:
        return column.dt.total_days(fractional=True)
    if not column.dtype.is_numeric():
        return column if column.dtype == pl.Boolean else column.cast(pl.String)
    # Cast through a string, so that the Float32 0.1 stays 0.1.
    return (column.cast(pl.String) if column.dtype == pl.Float32 else column).cast(pl.Float64).fill_nan(None)


def _from_pandas(cells: Any) -> pl.Series:
    if cells.dtype.kind in "iuf":
        return pl.Series(cells.to_numpy(np.float32 if cells.dtype == np.float32 else np.float64, na_value=np.nan))
    if cells.dtype.kind in "mM" and isinstance(cells.dtype, np.dtype):
        return _from_numpy(cells.to_numpy())
    codes, distinct = cells.factorize()
    # The values of a categorical column are names, even if they are numbers.
    column = _from_objects(list(np.asarray(distinct)), may_be_numbers=cells.dtype != "category")
    return column.gather(pl.Series(codes).replace(-1, None))


def _from_numpy(cells: Any) -> pl.Series:
    if cells.dtype.kind in "mM":
        return pl.Series(cells.astype("datetime64[D]" if cells.dtype.kind == "M" else "timedelta64[us]"))
    return _from_objects(cells.tolist()) if cells.dtype == object else pl.Series(cells)


def _from_objects(cells: list[Any], *, may_be_numbers: bool = True) -> pl.Series:
    cells = [None if _is_missing(cell) else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}

    def are_all(*wanted: type) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    if kinds and are_all(bool, np.bool_):
        return _mapped(cells, bool, pl.Boolean())
    if kinds and are_all(date, np.datetime64):
        return _mapped(cells, _day, pl.Date())
    if kinds and are_all(timedelta, np.timedelta64):
        return _mapped(cells, lambda cell: float(np.timedelta64(cell) / np.timedelta64(1, "D")), pl.Float64())
    if may_be_numbers and are_all(Real, Decimal) and bool not in kinds:
        return _mapped(cells, float, pl.Float64())
    return _mapped(cells, _text, pl.String())


def _is_missing(cell: Any) -> bool:
    """NaN and NaT differ from themselves, and a comparison with pandas' NA gives NA."""
    is_same = cell == cell
    return not (isinstance(is_same, bool | np.bool_) and is_same)


def _mapped(cells: list[Any], convert: Callable[[Any], Any], dtype: pl.DataType) -> pl.Series:
    return pl.Series([None if cell is None else convert(cell) for cell in cells], dtype=dtype)


def _day(cell: Any) -> Any:
    return cell.date() if isinstance(cell, datetime) else np.datetime64(cell, "D").item()


def _text(cell: Any) -> str:
    """A value as a category. A number has one spelling, whatever its type, and Booleans are as Polars writes them."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    return str(float(str(cell))).removesuffix(".0") if isinstance(cell, float | np.floating | Decimal) else str(cell)


def _conformed(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A column in the dtype that it had when fitting. Booleans then become the categories `false` and `true`."""
    conformed = _converted(column, dtype) if column.dtype != dtype and column.count() else column.cast(dtype)
    if conformed.null_count() > column.null_count():
        kind = {pl.Float64: "numbers", pl.Date: "dates", pl.Boolean: "Booleans"}[dtype.base_type()]
        raise ValueError(f"The column {column.name!r} had {kind} when fitting, and now it has text or other values.")
    return conformed.cast(pl.String) if dtype == pl.Boolean else conformed


def _converted(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """A null marks each value that does not fit."""
    if column.dtype == pl.Boolean and dtype == pl.Float64:
        return column.cast(dtype)
    texts = column.cast(pl.String)
    if column.dtype == pl.Float64:
        numbers = column.drop_nulls().unique()
        texts = column.replace_strict(numbers, list(map(_text, numbers)), return_dtype=pl.String)
    if dtype == pl.Boolean:
        return texts.str.to_lowercase().replace_strict(["false", "true", "0", "1"], [False, True] * 2, default=None)
    return (
        texts.str.to_date("%Y-%m-%d", strict=False, exact=False)
        if dtype == pl.Date
        else texts.cast(dtype, strict=False)
    )
