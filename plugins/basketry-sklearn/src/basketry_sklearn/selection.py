"""Choosing a few rules for a multinomial logistic regression, stepwise.

Each step adds the rule that would gain most, given those that are chosen. Two simple conditions may also be joined, if
one of them is chosen. Later rules may make an early one needless, so too many are chosen, and the weakest dropped.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from basketry_sklearn.candidates import opposite
from basketry_sklearn.conditions import Mask
from basketry_sklearn.sample import Floats, Rule, Sample, Singles

_OVERGROWTH = 1.4
# The ridge penalty on a rule's logits. That on the intercepts only makes them unique.
_PENALTY, _INTERCEPT_PENALTY = 0.3, 1e-3
_JOINED_IN_STEP = 8


@dataclass(frozen=True)
class Regression:
    """Rules with their logits. Arrays have the classes or the rules first, which is the quicker order to sum over.

    Attributes:
        design: A row of ones, and then a row for each rule.
        coefficients: For each class, its intercept and what each rule adds.
        loss: The negative log-likelihood, with the penalty.
    """

    rules: list[Rule]
    design: Floats
    coefficients: Floats
    probabilities: Floats
    loss: float

    @classmethod
    def at(cls, rules: list[Rule], design: Floats, coefficients: Floats, counts: Floats) -> Self:
        """The regression with these coefficients, on rows with these `counts` of each class."""
        logs = log_probabilities(coefficients @ design)
        loss = (_penalties(len(design)) * coefficients**2).sum() / 2 - (counts * logs).sum()
        return cls(rules, design, coefficients, np.exp(logs), loss)

    def information(self, weights: Floats) -> Floats:
        """The second derivatives of the loss, class by class."""
        classes, size = self.coefficients.shape
        if classes == 2:
            shared = (self.design * (weights * self.probabilities.prod(axis=0))) @ self.design.T
            curvature = np.kron([[1, -1], [-1, 1]], shared)
        else:
            rooted = self.design * np.sqrt(weights)
            parts = (self.probabilities[:, None] * rooted).reshape(classes * size, -1)
            curvature = block_diag(*(parts @ rooted.T).reshape(classes, size, size)) - parts @ parts.T
        return np.asarray(curvature + np.diag(np.tile(_penalties(size), classes)))

    def slopes(self, counts: Floats) -> tuple[Singles, Singles]:
        """For each class, each row's error and curvature. Of two classes, the second says all."""
        weights, first = counts.sum(axis=0), int(len(counts) == 2)
        expected = weights * self.probabilities[first:]
        return (counts[first:] - expected).astype(np.float32), (expected * (1 - self.probabilities[first:])).astype(
            np.float32
        )

    def without(self, place: int, counts: Floats) -> Self:
        """Fitted again without one rule."""
        design, coefficients = (
            np.delete(self.design, place + 1, axis=0),
            np.delete(self.coefficients, place + 1, axis=1),
        )
        return self.at(self.rules[:place] + self.rules[place + 1 :], design, coefficients, counts).improved(counts)

    def improved(self, counts: Floats) -> Self:
        """After a few of Newton's steps."""
        fit, weights = self, counts.sum(axis=0)
        for _ in range(6):
            gradient = (counts - weights * fit.probabilities) @ fit.design.T
            gradient -= _penalties(len(fit.design)) * fit.coefficients
            step = np.linalg.solve(fit.information(weights), gradient.ravel()).reshape(gradient.shape)
            tries = (self.at(fit.rules, fit.design, fit.coefficients + step / 2**half, counts) for half in range(20))
            last, fit = fit, next((one for one in tries if one.loss <= fit.loss), fit)
            if last.loss - fit.loss < 0.05 + 1e-3 * fit.loss:
                break
        return fit


def log_probabilities(logits: Floats) -> Floats:
    """From the logits of each class in turn."""
    behind = logits - logits.max(axis=0)
    return np.asarray(behind - np.log(np.exp(behind).sum(axis=0)))


def _penalties(size: int) -> Floats:
    return np.append(_INTERCEPT_PENALTY, np.full(size - 1, _PENALTY))


@dataclass(frozen=True)
class Price:
    """What a rule must gain: `first` with one condition, and `further` for each other one."""

    first: float
    further: float

    def of(self, rules: list[Rule]) -> Floats:
        """The price of each rule."""
        return np.array([self.first + self.further * (len(rule) - 1) for rule in rules])


class Selector:
    """Chooses among rules. Those that are `simple` have one condition, which has an opposite."""

    def __init__(self, sample: Sample, simple: list[Rule], others: list[Rule], *, may_join: bool) -> None:
        self.sample, self.simple, self.may_join = sample, simple, may_join
        self.rules = [*simple, *others]
        self.matrix = sample.matrix(self.rules)

    def select(self, targets: Floats, max_rules: int, price: Price) -> Regression:
        """The regression of `targets`, which has each row's probabilities, on rules that each gain enough."""
        sample, counts = self.sample, np.ascontiguousarray(targets.T) * self.sample.weights
        fit = Regression.at([], np.ones((1, len(targets))), np.log(sample.shares)[:, None], counts).improved(counts)
        parents: list[int] = []
        prices = price.of(self.rules)
        while self.rules and len(fit.rules) < _OVERGROWTH * max_rules:
            errors, curvatures = fit.slopes(counts)
            joined = list(self._joined(parents, errors, curvatures)) if parents and self.may_join else []
            gains = np.append(
                _gains(fit, self.matrix, errors, curvatures) / prices,
                _gains(fit, sample.matrix(joined), errors, curvatures) / price.of(joined),
            )
            rules, ranked = [*self.rules, *joined], np.argsort(-gains, kind="stable")
            new = (place for place in ranked[gains[ranked] >= 1] if _is_new(fit, sample.matrix([rules[place]])[0]))
            if (best := next(new, None)) is None:
                break
            if best < len(self.simple):
                parents.append(best)
            rule = rules[best]
            design, logits = np.vstack([fit.design, sample.matrix([rule])]), np.pad(fit.coefficients, [(0, 0), (0, 1)])
            fit = Regression.at([*fit.rules, rule], design, logits, counts).improved(counts)
        return _pruned(fit, counts, max_rules, price)

    def _joined(self, parents: list[int], errors: Singles, curvatures: Singles) -> Iterator[Rule]:
        """The most promising pairs of a side of a parent and a side of any simple rule."""
        simple = self.matrix[: len(self.simple)]
        sides, scores = np.vstack([simple[parents], 1 - simple[parents]]), np.zeros((2 * len(parents), 2 * len(simple)))
        for terms in zip(errors, curvatures, strict=True):
            sums = [(sides * term) @ simple.T for term in terms]
            error, curvature = (
                np.hstack([one, (sides @ term)[:, None] - one]) for one, term in zip(sums, terms, strict=True)
            )
            scores += error**2 / (curvature + _PENALTY)
        for side in np.argsort(-scores.max(axis=1), kind="stable")[:_JOINED_IN_STEP]:
            is_opposite, place = divmod(int(scores[side].argmax()), len(simple))
            first, one = self._side(parents[side % len(parents)], side >= len(parents))
            second, other = self._side(place, bool(is_opposite))
            yield {first: one & other} if first == second else {first: one, second: other}

    def _side(self, place: int, is_opposite: bool) -> tuple[int, Mask]:
        ((column, mask),) = self.simple[place].items()
        return column, opposite(self.sample, column, mask) if is_opposite else mask


def _is_new(fit: Regression, is_met: Singles) -> bool:
    """Whether no sum of the chosen rules says the same. A rule beside its opposite would only spread the penalty."""
    shared = fit.design @ is_met
    return bool(shared[0] - shared @ np.linalg.solve(fit.design @ fit.design.T, shared) > 1e-4)


def _gains(fit: Regression, matrix: Singles, errors: Singles, curvatures: Singles) -> Floats:
    """What each rule would take off the loss, by the score test of each class. Two classes have one test."""
    classes, gains = len(fit.coefficients), np.zeros(len(matrix))
    design, penalty = fit.design.astype(np.float32), _PENALTY * (classes - 1) / classes
    for error, curvature in zip(errors, curvatures, strict=True):
        weighted = design * curvature
        shared = weighted @ matrix.T
        inverse = np.linalg.inv(weighted @ design.T + penalty * np.eye(len(design)))
        explained = shared * (inverse @ shared)
        left = np.maximum(shared[0] - explained.sum(axis=0), 0)
        gains += (matrix @ error - (inverse @ (design @ error)) @ shared) ** 2 / (left + penalty)
    return gains * (classes - 1) / len(errors) / 2


def _pruned(fit: Regression, counts: Floats, max_rules: int, price: Price) -> Regression:
    """Drops the rule that Wald's test finds weakest, until few enough are left and each gains enough."""
    while fit.rules:
        classes, size = fit.coefficients.shape
        covariance = np.linalg.inv(fit.information(counts.sum(axis=0))).reshape(classes, size, classes, size)
        logits = fit.coefficients.T[1:, :, None]
        gains = (logits * np.linalg.solve(np.einsum("irjr->rij", covariance)[1:], logits)).sum(axis=(1, 2)) / 2
        weakest = int((gains := gains / price.of(fit.rules)).argmin())
        if len(fit.rules) <= max_rules and gains[weakest] >= 1:
            break
        fit = fit.without(weakest, counts)
    return fit
