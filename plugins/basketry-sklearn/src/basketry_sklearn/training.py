"""The arguments of `fit`, checked."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import assert_all_finite

from basketry_sklearn.tables import as_table


@dataclass(frozen=True)
class Training:
    """The rows that have any weight. A weight is how many rows one counts for."""

    table: pl.DataFrame
    y: NDArray[Any]
    weights: NDArray[np.float64]

    @classmethod
    def of(cls, estimator: Any, data: Any, y: Any, sample_weight: Any) -> Self:
        """Check the arguments, and record the columns in `estimator`."""
        table = as_table(estimator, data, is_fitting=True)
        if y is None:
            raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(table, y)
        if sample_weight is None:
            return cls(table, y, np.ones(len(y)))
        weights = _weights(sample_weight, len(y))
        return cls(table.filter(weights > 0), y[weights > 0], weights[weights > 0])


def _weights(given: Any, rows: int) -> NDArray[np.float64]:
    given = np.full(rows, given) if np.isscalar(given) else given
    weights: NDArray[np.float64] = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight must have a number for each of the {rows} rows; got the shape {weights.shape}."
        )
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have no negative weight, and at least one that is not zero.")
    # Weights that add up to 1, as in boosting, would be too few rows for any rule. They are scaled up to their
    # effective number of rows (Kish 1965), which leaves whole numbers as they are.
    return weights * max(weights.sum() / (weights @ weights), 1.0)
