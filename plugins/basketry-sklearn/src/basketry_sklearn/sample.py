"""The rows that a rule score learns from: coded, distinct, and few enough to be quick."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from basketry_sklearn.conditions import Coding, Mask

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Rule = dict[int, Mask]
"""For some columns, the codes that meet it."""
# The work grows with the rows times the classes, and this much settles a few dozen rules.
_MOST_CELLS = 40_000
_FEWEST_IN_CLASS = 150


@dataclass(frozen=True)
class Sample:
    """Distinct rows in a fixed order, so that neither repeats nor the order of the input can break a tie.

    Attributes:
        codes: An array for each column.
        offsets: What to add to each class's logit, to undo the thinning of the large classes.
    """

    codings: list[Coding]
    codes: NDArray[np.intp]
    classes: NDArray[np.intp]
    weights: Floats
    offsets: Floats

    @classmethod
    def of(cls, table: pl.DataFrame, classes: NDArray[np.intp], weights: Floats) -> Self:
        """Code the rows, whose `classes` are numbered from 0. A rare class keeps all of its own."""
        count, rng = int(classes.max()) + 1, np.random.default_rng(0)
        most = max(_MOST_CELLS // count**2, _FEWEST_IN_CLASS)
        kept = np.concatenate([rng.permutation(np.flatnonzero(classes == one))[:most] for one in range(count)])
        offsets = np.log(np.bincount(classes, weights) / np.bincount(classes[kept], weights[kept]))
        table = table[kept]
        codings = [Coding.of(column) for column in table]
        codes = [coding.codes(column) for coding, column in zip(codings, table, strict=True)]
        distinct, places = np.unique(np.column_stack([classes[kept], *codes]), axis=0, return_inverse=True)
        columns = np.ascontiguousarray(distinct.T)
        return cls(codings, columns[1:], columns[0], np.bincount(places, weights[kept]).astype(np.float64), offsets)

    @cached_property
    def outcomes(self) -> Floats:
        """For each row, a 1 under its class."""
        return np.eye(len(self.offsets))[self.classes]

    @cached_property
    def shares(self) -> Floats:
        """The share of each class."""
        return np.asarray(self.weights @ self.outcomes / self.weights.sum())

    def counts(self, column: int) -> Floats:
        """The weight of each code of a column in each class."""
        width = len(self.offsets)
        cells = self.codes[column] * width + self.classes
        counts = np.bincount(cells, self.weights, minlength=(self.codings[column].size + 1) * width)
        return counts.reshape(-1, width).astype(np.float64)

    def matrix(self, rules: list[Rule]) -> Singles:
        """For each rule, a 1 in each row that meets it."""
        matrix = np.ones((len(rules), len(self.classes)), dtype=np.float32)
        for is_met, rule in zip(matrix, rules, strict=True):
            for column, mask in rule.items():
                is_met *= mask[self.codes[column]]
        return matrix
