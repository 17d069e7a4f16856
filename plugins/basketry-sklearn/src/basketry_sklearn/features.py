"""Subgroups as the features of another model."""

import re
import warnings
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import basketry as bk
import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_is_fitted

from basketry_sklearn.tables import as_table, column_names
from basketry_sklearn.training import Training

_TARGET, _FREQUENCY = "(target)", "(frequency)"
# A numeric target with at most this many values is treated as class labels.
_MOST_CLASSES = 10


class RuleFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each row into sparse 0/1 columns, one for each subgroup in which the target is unusually high or low.

    The subgroups come from `basketry.discover_subgroups`, for each class or for both directions of a number.
    `get_feature_names_out` gives their conditions.

    Args:
        max_rules: The maximum number of columns.
        max_conditions: The maximum number of conditions in a subgroup.
        sparse_output: False gives a dense array, which `set_output` needs.

    Attributes:
        rules_: A frame with the `conditions` of each column.

    >>> table = pl.DataFrame({"age": [20, 30, 40, 70, 80] * 20})
    >>> RuleFeatures().fit(table, [0, 0, 0, 1, 1] * 20).get_feature_names_out().tolist()
    ['age <= 50', 'age > 50']
    """

    def __init__(self, max_rules: int = 50, max_conditions: int = 3, *, sparse_output: bool = True) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Find the subgroups. A row counts as often as its weight."""
        check_scalar(self.max_rules, "max_rules", Integral, min_val=1)
        check_scalar(self.max_conditions, "max_conditions", Integral, min_val=1)
        rows = Training.of(self, X, y, sample_weight)
        # Frequencies are whole. Rounding the running sum keeps the share of the rows that weigh less than a half.
        frequencies = np.diff(np.round(np.cumsum(rows.weights)), prepend=0).astype(np.int64)
        table = rows.table.with_columns(pl.Series(_FREQUENCY, frequencies)).filter(frequencies > 0)
        targets = list(_targets(rows.y[frequencies > 0]))
        settings: dict[str, Any] = {"top_k": -(-self.max_rules // len(targets)), "max_conditions": self.max_conditions}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "No subgroup", bk.BasketryWarning)
            found = [
                bk.discover_subgroups(
                    _transactions(table.with_columns(target), _FREQUENCY), _TARGET, holdout=None, **settings
                )
                for target in targets
            ]
        # Interleave the searches by rank, so that the cap cuts them all equally.
        ranked = pl.concat(one.select("conditions").with_row_index() for one in found).sort(
            "index", maintain_order=True
        )
        self.rules_ = ranked.select("conditions").unique(maintain_order=True).head(self.max_rules)
        if self.rules_.is_empty():
            # The next step of a pipeline would refuse a matrix with no columns.
            warnings.warn("No subgroup was found, so the only feature is 1 in every row.", UserWarning, stacklevel=2)
            self.rules_ = pl.DataFrame({"conditions": [[]]}, schema=self.rules_.schema)
        return self

    def transform(self, X: Any) -> Any:  # noqa: N803
        """Return a matrix, by default CSR, with a 1 where a row matches a rule."""
        check_is_fitted(self)
        table = as_table(self, X, is_fitting=False)
        met = bk.covers(self.rules_, _transactions(table))
        kind = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
        places = met["transaction"].to_numpy().astype(np.int32), met["pattern"].to_numpy().astype(np.int32)
        matrix = kind((np.ones(met.height), places), shape=(table.height, self.rules_.height))
        return matrix if self.sparse_output else matrix.toarray()

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """Return the conditions of each column, joined by `and`. `input_features` names the columns of an array."""
        check_is_fitted(self)
        names = column_names(self) if input_features is None else list(input_features)
        has_names = hasattr(self, "feature_names_in_")
        if has_names and names != column_names(self):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(names) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to {self.n_features_in_}, the number of columns."
            )

        def renamed(condition: str) -> str:
            # Only a bound can stand before the column's name.
            return (
                condition
                if has_names
                else re.sub(r"x(\d+)", lambda found: str(names[int(found[1])]), condition, count=1)
            )

        texts = [" and ".join(map(renamed, conditions)) or "always" for conditions in self.rules_["conditions"]]
        return np.array(texts, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


def _transactions(table: pl.DataFrame, frequency: str | None = None) -> bk.Transactions:
    """Convert with no guessing: no id columns, no missing-value markers, and no merging of spellings."""
    bins = {column.name: column.dtype == pl.Float64 and [0.0] for column in table if column.name != frequency}
    return bk.Transactions.from_table(
        table, transaction=[], frequency=frequency, bins=bins, missing=[], merge_case=False
    )


def _targets(y: NDArray[Any]) -> Iterator[pl.Series]:
    """The targets to maximise: an indicator for each class, or a number and its negative."""
    classes = np.unique(y)
    if y.dtype.kind in "iuf" and len(classes) > _MOST_CLASSES:
        yield from (pl.Series(_TARGET, sign * y.astype(np.float64)) for sign in (1, -1))
    else:
        yield from (pl.Series(_TARGET, (y == one).astype(np.float64)) for one in classes)
