"""Growing a rule list, best split first.

The list starts as one rule for all rows. Each step takes the rows that some rule decides, and puts a new rule before
it: the same conditions and one more. That is a decision tree's split, but a rule needs none of the conditions that
earlier rules rule out, so it stays short.

A weak split may open the way to a strong one. So the list is grown too long, and the weakest splits are undone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from basketry_sklearn.conditions import Coding, Mask

Counts = NDArray[np.float64]
Rows = NDArray[np.intp]
# A rule's probabilities are smoothed with this many pseudo-rows, distributed like its parent rule.
_PRIOR = 2.0
_OVERGROWTH = 3


@dataclass(frozen=True)
class Split:
    """The codes of one column that a new rule would take, and what that adds to the log-likelihood."""

    gain: float
    column: int
    mask: Mask


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule: the matching codes of some columns, and the count and probability of each class in its rows."""

    conditions: dict[int, Mask]
    counts: Counts
    probabilities: Counts
    parent: "Rule | None" = None

    @cached_property
    def fit(self) -> float:
        """The log-likelihood of its rows."""
        return float(_log_likelihood(self.counts))


@dataclass(frozen=True)
class Grower:
    """The training rows: `codes` has an array for each column, and `classes` are numbered from 0."""

    codings: list[Coding]
    codes: list[Rows]
    classes: Rows
    class_count: int
    weights: Counts
    min_count: float

    def grow(self, max_rules: int) -> list[Rule]:
        """The list, whose last rule has no conditions."""
        rows = np.arange(len(self.classes))
        counts = self._counts(rows)
        rules, members = [Rule({}, counts, counts / counts.sum())], [rows]
        splits = [self._best_split(rows)]
        while len(rules) < _OVERGROWTH * max_rules and any(splits):
            place = int(np.argmax([split.gain if split else -np.inf for split in splits]))
            rule, rows, split = rules[place], members[place], splits[place]
            assert split is not None
            is_taken = split.mask[self.codes[split.column][rows]]
            narrower = rule.conditions | {split.column: split.mask & rule.conditions.get(split.column, True)}
            parts = [rows[is_taken], rows[~is_taken]]
            rules[place : place + 1] = [
                self._rule(narrower, parts[0], rule),
                self._rule(rule.conditions, parts[1], rule),
            ]
            members[place : place + 1], splits[place : place + 1] = parts, map(self._best_split, parts)
        return _pruned(rules, max_rules)

    def _counts(self, rows: Rows) -> Counts:
        return np.bincount(self.classes[rows], self.weights[rows], minlength=self.class_count).astype(np.float64)

    def _rule(self, conditions: dict[int, Mask], rows: Rows, parent: Rule) -> Rule:
        counts = self._counts(rows)
        return Rule(conditions, counts, (counts + _PRIOR * parent.probabilities) / (counts.sum() + _PRIOR), parent)

    def _best_split(self, rows: Rows) -> Split | None:
        whole = self._counts(rows)
        if np.count_nonzero(whole) < 2:
            return None
        classes, weights, best = self.classes[rows], self.weights[rows], None
        for column, (coding, codes) in enumerate(zip(self.codings, self.codes, strict=True)):
            cells = np.bincount(codes[rows] * len(whole) + classes, weights, minlength=(coding.size + 1) * len(whole))
            for gain, mask in self._splits(coding, cells.reshape(-1, len(whole)).astype(np.float64)):
                best = Split(gain, column, mask) if gain > (best.gain if best else 0) else best
        return best

    def _splits(self, coding: Coding, table: Counts) -> Iterator[tuple[float, Mask]]:
        """The best split along each order of the codes. `table` has the count of each code and class."""
        whole, sizes = table.sum(axis=0), table.sum(axis=1)
        present = np.flatnonzero(sizes)
        for order in _orders(coding, table, present):
            first = np.cumsum(table[order], axis=0)[:-1]
            gains = _log_likelihood(first) + _log_likelihood(whole - first) - _log_likelihood(whole)
            gains[np.minimum(first.sum(axis=1), (whole - first).sum(axis=1)) < self.min_count] = -np.inf
            if len(gains):
                cut = int(np.argmax(gains))
                yield (
                    gains[cut] - _price(coding, len(present), whole),
                    _mask(coding, order[: cut + 1], order[cut + 1 :], sizes),
                )


def _pruned(rules: list[Rule], max_rules: int) -> list[Rule]:
    """Undoes the split that adds least to the log-likelihood, until few enough rules are left."""
    while len(rules) > max_rules:
        pairs = enumerate(pairwise(rules))
        splits = [
            (a.fit + b.fit - a.parent.fit, place, a.parent)
            for place, (a, b) in pairs
            if a.parent and a.parent is b.parent
        ]
        _, place, parent = min(splits)
        rules[place : place + 2] = [parent]
    return rules


def _orders(coding: Coding, table: Counts, present: Rows) -> list[Rows]:
    """Numbers go in their own order, with the missing ones at either end. Categories go by the share of a class."""
    if coding.is_ordered:
        return [present, np.roll(present, 1)] if present[-1] == coding.size else [present]
    shares = table[present] / table[present].sum(axis=1, keepdims=True)
    return [present[np.argsort(share, kind="stable")] for share in shares.T[: 1 if table.shape[1] == 2 else None]]


def _log_likelihood(counts: Counts) -> Counts:
    totals = counts.sum(axis=-1)
    return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(totals, totals))


def _price(coding: Coding, codes: int, whole: Counts) -> float:
    """The gain that chance alone might give: for the choice among the splits, and for the new probabilities."""
    choice = np.log(codes - 1) if coding.is_ordered else (codes - 2) * np.log(2)
    return float(choice + (np.count_nonzero(whole) - 1) * np.log(max(whole.sum(), 2)) / 2)


def _mask(coding: Coding, first: Rows, second: Rows, sizes: Counts) -> Mask:
    """The codes of the smaller part. Unseen codes go with the larger part or, for numbers, with their neighbours."""
    small, large = sorted([first, second], key=lambda part: sizes[part].sum())
    mask = np.zeros(coding.size + 1, dtype=np.bool_)
    mask[small] = True
    ours, theirs = (part[part < coding.size] for part in (small, large))
    if coding.is_ordered and len(ours) and len(theirs):
        is_low = ours[0] < theirs[0]
        middle = (ours[-1] + theirs[0] + 1) // 2 if is_low else (theirs[-1] + ours[0] + 1) // 2
        mask[:-1] = (np.arange(coding.size) < middle) == is_low
    elif coding.is_ordered:
        mask[:-1] = len(ours) > 0
    return mask
