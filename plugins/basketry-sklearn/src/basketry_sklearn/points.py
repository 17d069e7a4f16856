"""A regression's logits as whole points, and the table that turns totals into probabilities.

The table holds its figures as they are printed, and the model reads them from there, so the two cannot disagree.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, xlogy

from basketry_sklearn.sample import Floats, Sample
from basketry_sklearn.selection import Regression, log_probabilities

Points = NDArray[np.int64]
# The points that the strongest rule may get. The first is taken that loses no more than this share of the fit.
_SCALES, _LOSS = (*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 70, 99), 0.002
# The table ends this many logits from the usual odds, if the training rows have not ended before.
_REACH = 9


@dataclass(frozen=True)
class Scorecard:
    """Two classes have one total, for the second. More have one each.

    Attributes:
        points: What each rule adds to each total.
        start: What each total starts at.
        keys: The ascending totals of the table or, for more classes, how far a total is behind the highest.
        values: For each key, the probability in percent or, for more classes, a weight.
    """

    points: Points
    start: Points
    keys: Points
    values: Floats

    @classmethod
    def of(cls, fit: Regression, sample: Sample) -> Self:
        """Round the logits of `fit` to the smallest numbers that keep it."""
        unit, points, intercepts = _rounded(fit, sample)
        usual = np.log(sample.shares) + sample.offsets
        if len(points) > 2:
            start = np.rint((intercepts - intercepts.min()) / unit).astype(np.int64)
            totals = start[:, None] + points @ fit.design[1:]
            keys = np.arange(
                min(np.ptp(totals, axis=0).max(), np.ceil((_REACH + np.ptp(usual)) / unit)) + 1, dtype=np.int64
            )
            return cls(points.T, start, keys, np.array([float(f"{100 * np.exp(-unit * key):.3g}") for key in keys]))
        points, totals = points[1], points[1] @ fit.design[1:]
        sums = {0}
        for one in points:
            sums |= {total + one for total in sums}
        keys = np.array(sorted(total for total in sums if totals.min() <= total <= totals.max()))
        logits = np.diff(intercepts) + unit * keys
        beyond = logits - np.diff(usual)
        kept = slice(max((beyond < -_REACH).sum() - 1, 0), (beyond <= _REACH).sum() + 1)
        return cls(points[:, None], np.zeros(1, np.int64), keys[kept], np.array(list(map(_percent, logits[kept]))))

    def probabilities(self, totals: Points) -> Floats:
        """Each class's probability, from each row's totals."""
        has_one = totals.shape[1] == 1
        keys = totals if has_one else totals.max(axis=1, keepdims=True) - totals
        values = self.values[np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)]
        weights = np.hstack([100 - values, values]) if has_one else values
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _rounded(fit: Regression, sample: Sample) -> tuple[float, Points, Floats]:
    """The logit of one point, each class's points for each rule, and its intercept among all the rows."""
    logits, met, weights, exact = fit.coefficients[:, 1:], fit.design[1:], sample.weights, fit.probabilities
    is_binary = len(logits) == 2
    logits = logits - (logits[0] if is_binary else logits.min(axis=0))
    entropy = -xlogy(exact, exact).sum(axis=0) @ weights
    explained = -xlogy(sample.shares, sample.shares).sum() * weights.sum() - entropy
    # The intercepts take up the mean error, in the rows where it matters most.
    usual = np.average(met, axis=1, weights=weights * (1 - (exact**2).sum(axis=0)) + 1e-12)
    for scale in _SCALES:
        unit = (np.abs(logits).max(initial=0) or 1) / scale
        points = np.rint(logits / unit).astype(np.int64)
        intercepts = fit.coefficients[:, 0] + (logits - unit * points) @ usual + sample.offsets
        if not is_binary:
            intercepts = unit * np.rint((intercepts - intercepts.min()) / unit)
        logs = log_probabilities((intercepts - sample.offsets)[:, None] + unit * points @ met)
        if -(exact * logs).sum(axis=0) @ weights - entropy <= _LOSS * min(explained, entropy) + 1e-3:
            break
    return unit, points, intercepts


def _percent(logit: float) -> float:
    """With one decimal, or as many as show two digits of the rarer class."""
    rarer = max(100 * expit(-abs(logit)), 1e-6)
    decimals = max(1 - int(np.floor(np.log10(rarer))), 1)
    return round(float(rarer if logit < 0 else 100 - rarer), decimals)
