"""A smooth model of the classes, for the rules to imitate.

Rules that are chosen on a few hundred noisy outcomes follow the noise. So a ridge logistic regression is fitted first,
on every simple condition, a trend in each number, and products of the main columns. Its penalty is the one with the
highest marginal likelihood in the linear model of the same features, which one eigendecomposition gives for all.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import minimize
from scipy.special import comb, log_softmax, softmax

from basketry_sklearn.candidates import Steps, places
from basketry_sklearn.sample import Floats, Sample, Singles

# The prior standard deviations of a trend, a category and a product, where all the cuts of a number together have 1.
_TREND, _CATEGORY, _PRODUCTS = 1.5, 0.7, (0.1, 0.3)
_PAIRED_COLUMNS = 10
# What those are multiplied by for the other columns, if a few stand out.
_BACKGROUND = 0.25
# The linear model's penalty is somewhat too low for a logistic one, most of all if the classes can be separated.
_CAUTION, _LEAST_PENALTY = 2.0, 0.02


@dataclass(frozen=True)
class Smooth:
    """The `probabilities` of each row, and the log marginal likelihood."""

    probabilities: Floats
    evidence: float
    ridge: "_Ridge"

    def evidence_beyond(self, probabilities: Floats) -> float:
        """The log Bayes factor that its features explain some of what other probabilities leave."""
        sample, ridge = self.ridge.sample, self.ridge
        return _best_penalty(sample, ridge.components, ridge.sizes, sample.outcomes - probabilities)[2]


def smoothed(sample: Sample, steps: Steps, leading: set[int]) -> Smooth:
    """Fit the model to the columns in `steps`, of which there is at least one. The `leading` ones may matter most."""
    bases = {column: _basis(sample, column, np.array(masks, dtype=np.float64).T) for column, masks in steps.items()}
    features: Singles = np.hstack([basis[sample.codes[column]] for column, basis in bases.items()], dtype=np.float32)
    owners, ridge = np.repeat(list(bases), [basis.shape[1] for basis in bases.values()]), _Ridge.of(sample, features)
    scales, price = np.where(np.isin(owners, list(leading)), 1, _BACKGROUND), np.log(comb(len(bases), len(leading)))
    if 0 < len(leading) < len(bases):
        focused = _Ridge.of(sample, features * scales.astype(np.float32))
        if focused.evidence - price > ridge.evidence:
            ridge, features = focused, features * scales.astype(np.float32)
    coefficients, probabilities, evidence = ridge.fitted()
    if len(bases) > 1:
        products = _products(
            sample, bases, {one: features[:, owners == one] @ coefficients[owners == one] for one in bases}
        )
        others = [_Ridge.of(sample, np.hstack([features, scale * products], dtype=np.float32)) for scale in _PRODUCTS]
        if (best := max(ridge, *others, key=lambda one: one.evidence)) is not ridge:
            ridge, (_, probabilities, evidence) = best, best.fitted()
    return Smooth(probabilities, evidence, ridge)


def _basis(sample: Sample, column: int, masks: Floats) -> Floats:
    """The features of each code. A number's last feature is its trend, on which a missing one lies midway."""
    if not sample.codings[column].is_ordered:
        return _CATEGORY * masks
    cuts = masks[:, masks[-1] == 0]
    cuts[-1] = 0.5
    trend = _TREND * np.append(places(sample.counts(column)), 0.5)
    return np.column_stack([cuts / np.sqrt(masks.shape[1]), _CATEGORY * masks[:, masks[-1] == 1], trend])


def _products(sample: Sample, bases: dict[int, Floats], effects: dict[int, Floats]) -> Floats:
    """For each two of the columns with the largest effects, the product of their trends or, for categories, effects."""

    def spread(values: Floats) -> Floats:
        centred = values - np.average(values, axis=0, weights=sample.weights)
        return np.asarray(np.sqrt(np.average(centred**2, axis=0, weights=sample.weights)))

    spreads = {column: spread(effect) for column, effect in effects.items()}
    terms = []
    for column in sorted(spreads, key=lambda column: -spreads[column].sum())[:_PAIRED_COLUMNS]:
        trend, effect = bases[column][sample.codes[column], -1], effects[column][:, spreads[column].argmax()]
        term = trend if sample.codings[column].is_ordered else effect
        terms.append((term - np.average(term, weights=sample.weights)) / (spread(term) + 1e-9))
    # Two rare values together would be far out.
    return np.column_stack([a * b for a, b in combinations(terms, 2)]).clip(-4, 4)


def _best_penalty(sample: Sample, components: Singles, sizes: Floats, errors: Floats) -> tuple[float, float, float]:
    """For the linear model of `errors`: its penalty, the variance that it leaves, and its log Bayes factor."""
    weighted, total, freedom = sample.weights[:, None] * errors, sample.weights.sum(), len(sample.shares) - 1
    explained, whole = ((components.T @ weighted.astype(components.dtype)) ** 2).sum(axis=1), (weighted * errors).sum()
    penalties = np.geomspace(1e-5, 100, 50)[:, None] * sizes[-1]
    left = np.maximum(1 - (explained / (sizes + penalties)).sum(axis=1) / whole, 1e-6)
    # The mean has used one row up. Counting it would reward a wide model for fitting the others exactly.
    evidences = -freedom / 2 * ((total - 1) * np.log(left) + np.log1p(sizes / penalties).sum(axis=1))
    # A wide model can fit any outcomes exactly, and would then take them to have no noise.
    evidences[(sizes / (sizes + penalties)).sum(axis=1) > total / 2] = -np.inf
    best = evidences.argmax()
    return penalties[best, 0], left[best] * whole / total / freedom, evidences[best]


@dataclass(frozen=True)
class _Ridge:
    """Features as their principal components, and the best penalty of the linear model.

    Attributes:
        axes: The features' part in each of the `components`, whose weighted sums of squares are `sizes`.
        noise: The variance that the linear model leaves in a class.
    """

    sample: Sample
    axes: Singles
    components: Singles
    sizes: Floats
    penalty: float
    noise: float
    evidence: float

    @classmethod
    def of(cls, sample: Sample, features: Singles) -> Self:
        weights = sample.weights
        centred = features - (weights / weights.sum()).astype(features.dtype) @ features
        scaled = centred * np.sqrt(weights, dtype=features.dtype)[:, None]
        is_long = len(scaled) > scaled.shape[1]
        sizes, vectors = eigh(scaled.T @ scaled if is_long else scaled @ scaled.T, driver="evd")
        is_kept = sizes > 1e-5 * sizes[-1]
        sizes, vectors = sizes[is_kept], vectors[:, is_kept]
        axes = vectors if is_long else scaled.T @ vectors / np.sqrt(sizes)
        components = centred @ axes
        best = _best_penalty(sample, components, sizes, sample.outcomes - sample.shares)
        return cls(sample, axes, components, sizes, *best)

    def fitted(self) -> tuple[Floats, Floats, float]:
        """The logistic model's coefficients, its probabilities, and Laplace's estimate of its marginal likelihood."""
        sample, penalty = self.sample, max(_CAUTION * self.penalty * self.noise, _LEAST_PENALTY)
        weights, classes = sample.weights[:, None], len(sample.shares)
        # In these units the curvature is about 1 in every direction, so a few steps are enough.
        units = 1 / np.sqrt(np.append(self.sizes * self.noise + penalty, weights.sum() * self.noise))[:, None]
        design = np.column_stack([self.components, np.ones(len(weights), dtype=self.components.dtype)])
        penalties = np.append(np.full(len(self.sizes), penalty), 0)[:, None]

        def logits(coefficients: Floats) -> Floats:
            return np.asarray(design @ coefficients.astype(design.dtype) + np.log(sample.shares))

        def loss(flat: Floats) -> tuple[float, Floats]:
            coefficients = units * flat.reshape(-1, classes)
            logs = log_softmax(logits(coefficients), axis=1)
            errors = (weights * (np.exp(logs) - sample.outcomes)).astype(design.dtype)
            value = (penalties * coefficients**2).sum() / 2 - (weights * sample.outcomes * logs).sum()
            return value, (units * (design.T @ errors + penalties * coefficients)).ravel()

        start, options = np.zeros(len(units) * classes), {"maxiter": 50, "ftol": 1e-5}
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        coefficients = units * best.x.reshape(-1, classes)
        probabilities = softmax(logits(coefficients), axis=1)
        curvature = (weights * probabilities * (1 - probabilities)).sum() / weights.sum() / (classes - 1)
        evidence = -best.fun - (classes - 1) / 2 * np.log1p(self.sizes * curvature / penalty).sum()
        return self.axes @ coefficients[:-1], probabilities, evidence
