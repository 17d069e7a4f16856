"""A short table of rules whose points add up to a probability."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from basketry_sklearn.candidates import simple_conditions, single_rules, subgroup_rules
from basketry_sklearn.conditions import printable
from basketry_sklearn.points import Scorecard
from basketry_sklearn.sample import Sample
from basketry_sklearn.selection import Price, Regression, Selector
from basketry_sklearn.smoothing import smoothed
from basketry_sklearn.tables import as_table
from basketry_sklearn.training import Training

# The smooth model has no noise to guard against, so a rule that imitates it need only be worth reading.
_READING_PRICE = Price(0.05, 0.0075)
# Beside the choice of each condition, what each of a rule's logits costs in log marginal likelihood.
_LOGIT_PRICE = 1.5
# Rules that are chosen on the outcomes predict less well than their likelihood says. They stand alone if they lead the
# smooth model by this much for each, and have this share beside it if they lead by less.
_CLEAR_LEAD, _CLEAR_SHARE = 10, 0.3
# A log Bayes factor that noise often reaches.
_FAINT = 2
_ENTRIES_IN_LINE = 8


class RuleScoreClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that adds the points of the rules that a row meets, and looks the total up in a table.

    `print` shows both. X may be a pandas or Polars frame with numbers, categories and nulls, or an array or a sparse
    matrix.

    Args:
        max_rules: The maximum number of rules.
        max_conditions: The maximum number of conditions in a rule.

    Attributes:
        rules_: A frame with each rule's `conditions` and `points`. With more than two classes, those are a list.
        table_: A frame with the `probability` of the second class at each `total`. With more classes, it has the
            `weight` of a class that is so many points `behind` the highest.
        start_: With more than two classes, the points that each starts with.
        classes_: The classes, in the order of the columns of `predict_proba`.

    >>> table = pl.DataFrame({"age": [20, 30, 40, 70, 80] * 20})
    >>> RuleScoreClassifier().fit(table, ["ill", "ill", "ill", "well", "well"] * 20).rules_.rows()
    [(['age > 50'], 1)]
    """

    def __init__(self, max_rules: int = 25, max_conditions: int = 3) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # noqa: N803
        """Learn the rules and their points. A row counts as often as its weight."""
        check_scalar(self.max_rules, "max_rules", Integral, min_val=1)
        check_scalar(self.max_conditions, "max_conditions", Integral, min_val=1)
        rows = Training.of(self, X, y, sample_weight)
        check_classification_targets(rows.y)
        self.classes_, classes = np.unique(rows.y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"A score needs rows of two classes or more; got the one class {self.classes_[0]}.")
        sample = Sample.of(rows.table, classes, rows.weights)
        # The matrices are small: more threads would only wait for each other, and change the last bits.
        with threadpool_limits(1, "blas"):
            fit = self._regression(sample)
            card = Scorecard.of(fit, sample)
        # Rules about one column stand together, in the order of its values.
        places = [[(column, mask.argmax(), mask.sum()) for column, mask in sorted(rule.items())] for rule in fit.rules]
        order = sorted(np.flatnonzero(card.points.any(axis=1)), key=lambda rule: (len(places[rule]), places[rule]))
        self._rules = [dict(sorted(fit.rules[rule].items())) for rule in order]
        self._card = card = replace(card, points=card.points[order])
        self._codings = {column: sample.codings[column] for rule in self._rules for column in rule}
        texts = [[self._codings[column].text(mask) for column, mask in rule.items()] for rule in self._rules]
        conditions = pl.Series("conditions", texts, dtype=pl.List(pl.String))
        if len(self.classes_) == 2:
            self.rules_ = pl.DataFrame([conditions, pl.Series("points", card.points[:, 0])])
            self.table_ = pl.DataFrame({"total": card.keys, "probability": card.values / 100})
        else:
            self.rules_ = pl.DataFrame([conditions, pl.Series("points", card.points.tolist(), pl.List(pl.Int64))])
            self.table_ = pl.DataFrame({"behind": card.keys, "weight": card.values})
        self.start_ = card.start
        return self

    def _regression(self, sample: Sample) -> Regression:
        """Rules that the outcomes clearly show or, if a smooth model explains those better, rules that imitate it."""
        if not (steps := simple_conditions(sample)):
            return Selector(sample, [], [], may_join=False).select(sample.outcomes, 0, _READING_PRICE)
        simple, subgroups = single_rules(sample, steps), subgroup_rules(sample, steps, self.max_conditions)
        selector = Selector(sample, simple, subgroups, may_join=self.max_conditions > 1)
        choice = np.log(len(selector.rules))
        price = Price(choice + _LOGIT_PRICE * (len(sample.shares) - 1), choice)
        clear = selector.select(sample.outcomes, self.max_rules, price)
        if (clear.probabilities.argmax(axis=0) == sample.classes).all():
            return clear
        smooth = smoothed(sample, steps, {column for rule in clear.rules for column in rule})
        lead = -clear.loss - price.of(clear.rules).sum() - smooth.evidence
        if lead > 0 and len(clear.rules) == self.max_rules:
            return clear
        beyond = smooth.evidence_beyond(clear.probabilities.T)
        if beyond < _FAINT and (not clear.rules or lead > _CLEAR_LEAD * len(clear.rules)):
            return clear
        share = _CLEAR_SHARE if lead > 0 else 0
        targets = (1 - share) * smooth.probabilities + share * clear.probabilities.T
        return selector.select(targets, self.max_rules, _READING_PRICE)

    def totals(self, X: Any) -> NDArray[np.int64]:  # noqa: N803
        """Return the total of each row's points. With more than two classes, there is a column for each."""
        check_is_fitted(self)
        table = as_table(self, X, is_fitting=False)
        codes = {column: coding.codes(table.to_series(column)) for column, coding in self._codings.items()}
        totals = np.tile(self._card.start, (table.height, 1))
        for rule, points in zip(self._rules, self._card.points, strict=True):
            totals += np.all([mask[codes[column]] for column, mask in rule.items()], axis=0)[:, None] * points
        return totals[:, 0] if len(self.classes_) == 2 else totals

    def predict_proba(self, X: Any) -> NDArray[np.float64]:  # noqa: N803
        """Predict each class's probability, exactly as the printed table gives it."""
        totals = self.totals(X)
        return self._card.probabilities(totals.reshape(len(totals), -1))

    def predict(self, X: Any) -> NDArray[Any]:  # noqa: N803
        """Predict the most likely class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def __str__(self) -> str:
        if not hasattr(self, "rules_"):
            return repr(self)
        return "\n".join(map(printable, [*self._rule_lines(), "", *self._table_lines()]))

    def _rule_lines(self) -> Iterator[str]:
        yield "Add the points of each rule that holds. A missing number meets a condition only if that says so."
        texts = [" and ".join(conditions) for conditions in self.rules_["conditions"]]
        if len(self.classes_) == 2:
            yield from (f"{points:+4}  {text}" for (points,), text in zip(self._card.points, texts, strict=True))
            return
        rows = [list(map(str, row)) for row in (self.classes_, self._card.start, *self._card.points)]
        widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
        for row, text in zip(rows, ["", "always", *texts], strict=True):
            yield f"{''.join(map(str.rjust, row, widths))}  {text}".rstrip()

    def _table_lines(self) -> Iterator[str]:
        if is_binary := len(self.classes_) == 2:
            yield f"The chance of {self.classes_[1]} at each total. Past either end, take that end."
        else:
            yield "Each class has a weight, by how far its total is behind the highest. Past the end, take the end."
            yield "Its chance is its share of the weights."
        keys = [f"{key}:" for key in self._card.keys]
        values = [
            np.format_float_positional(value, trim="0" if is_binary else "-") + "%" * is_binary
            for value in self._card.values
        ]
        key_width, value_width = max(map(len, keys)) + 2, max(map(len, values))
        entries = [f"{key:>{key_width}} {value:<{value_width}}" for key, value in zip(keys, values, strict=True)]
        for start in range(0, len(entries), _ENTRIES_IN_LINE):
            yield "".join(entries[start : start + _ENTRIES_IN_LINE]).rstrip()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
