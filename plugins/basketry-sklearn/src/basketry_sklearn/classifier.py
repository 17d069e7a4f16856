"""A short ordered list of if–then rules."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from basketry_sklearn.conditions import Coding, printable
from basketry_sklearn.growth import Grower
from basketry_sklearn.tables import as_table
from basketry_sklearn.training import Training


class RuleListClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that is a short list of if–then rules. Each row is classified by the first rule it matches.

    `print` shows the rules. X may be a pandas or Polars frame with numbers, categories and nulls, or an array or
    a sparse matrix.

    Args:
        max_rules: The maximum number of rules, the final `else` included. There are fewer if no more are justified.
        min_count: The minimum number of training rows that a rule must classify.

    Attributes:
        rules_: A frame with each rule's `conditions`, `prediction`, `probability` and `count` of training rows.
        classes_: The classes, in the order of the columns of `predict_proba`.

    >>> table = pl.DataFrame({"age": [20, 30, 40, 70, 80] * 20})
    >>> print(RuleListClassifier().fit(table, ["well", "well", "well", "ill", "ill"] * 20))
    if age > 50 then ill (97.1%, 40 rows)
    else well (98.7%, 60 rows)
    """

    def __init__(self, max_rules: int = 25, min_count: int = 3) -> None:
        self.max_rules = max_rules
        self.min_count = min_count

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Learn the rules. A row counts as often as its weight."""
        check_scalar(self.max_rules, "max_rules", Integral, min_val=1)
        check_scalar(self.min_count, "min_count", Integral, min_val=1)
        rows = Training.of(self, X, y, sample_weight)
        check_classification_targets(rows.y)
        # A class that has no weight is still a class.
        self.classes_ = np.unique(column_or_1d(y))
        self._codings = [Coding.of(column) for column in rows.table]
        codes = [coding.codes(column) for coding, column in zip(self._codings, rows.table, strict=True)]
        classes = np.searchsorted(self.classes_, rows.y)
        grower = Grower(self._codings, codes, classes, len(self.classes_), rows.weights, self.min_count)
        self._rules = grower.grow(self.max_rules)
        texts = [[self._codings[column].text(mask) for column, mask in rule.conditions.items()] for rule in self._rules]
        probabilities = self._probabilities()
        self.rules_ = pl.DataFrame(
            {
                "conditions": pl.Series(texts, dtype=pl.List(pl.String)),
                "prediction": self.classes_[probabilities.argmax(axis=1)].tolist(),
                "probability": probabilities.max(axis=1),
                "count": [round(rule.counts.sum()) for rule in self._rules],
            }
        )
        return self

    def apply(self, X: Any) -> NDArray[np.intp]:  # noqa: N803
        """Return the index of the rule that classifies each row."""
        check_is_fitted(self)
        table = as_table(self, X, is_fitting=False)
        used = {column for rule in self._rules for column in rule.conditions}
        codes = {column: self._codings[column].codes(table.to_series(column)) for column in used}
        deciding = np.zeros(table.height, dtype=np.intp)
        for place, rule in reversed(list(enumerate(self._rules))):
            is_met = np.ones(table.height, dtype=np.bool_)
            for column, mask in rule.conditions.items():
                is_met &= mask[codes[column]]
            deciding[is_met] = place
        return deciding

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """Predict each class's probability: its share of the rule's training rows, shrunk slightly toward a prior."""
        deciding = self.apply(X)
        return self._probabilities()[deciding]

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """Predict the most likely class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _probabilities(self) -> NDArray[np.float64]:
        return np.array([rule.probabilities for rule in self._rules])

    def __str__(self) -> str:
        if not hasattr(self, "rules_"):
            return repr(self)
        lines = []
        for place, (conditions, prediction, probability, count) in enumerate(self.rules_.rows()):
            test = (
                f"{'else ' * (place > 0)}if {' and '.join(conditions)} then"
                if conditions
                else "else"
                if place
                else "always"
            )
            lines.append(printable(f"{test} {prediction} ({probability:.1%}, {count:,} rows)"))
        return "\n".join(lines)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
