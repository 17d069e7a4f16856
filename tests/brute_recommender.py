"""The `Recommender`'s formula on whole matrices, with SciPy's solver for the regression."""

import numpy as np
from scipy import linalg, optimize
from threadpoolctl import threadpool_limits


def ages_of(times):
    """The share of the dated transactions that are later than each, with half of those that tie."""
    dated = np.array([time for time in times if time is not None])
    return np.array([0.5 if time is None else ((dated > time) + (dated == time) / 2).mean() for time in times])


def highest(scores, k):
    """The places of the `k` highest positive scores."""
    return [place for place in np.argsort(-scores, kind="stable")[:k] if scores[place] > 0]


def only_highest(rows, k):
    kept = np.zeros_like(rows)
    for row, scores in enumerate(rows):
        places = highest(scores, k)
        kept[row, places] = scores[places]
    return kept


class BruteRecommender:
    """`held` has a row of zeros and ones for each transaction. `times` is a list, or None."""

    # On a busy machine, BLAS's threads make many small solves thirty times slower.
    @threadpool_limits.wrap(1)
    def __init__(self, held, customers, times):
        self.held, self.customers = held, np.array(customers)
        self.ages = ages_of(times or range(len(held)))
        self.popularity_half_life = 1 / 3 if times else np.inf

        weights, counts = self.weights(2 / 3, alone=0.1), held.T @ held
        both, own = held.T @ (held * weights[:, None]), weights @ held
        np.fill_diagonal(both, 0)
        mutuality = both / own
        has_lift = 5 * counts * len(held) > 6 * np.outer(counts.diagonal(), counts.diagonal())
        excess = np.maximum(both - np.outer(own, own) / weights.sum(), 0) * has_lift
        strengths = 0.3 * excess / (own[:, None] + 10) * mutuality**0.25

        is_neighbour = only_highest(both * (counts > 1) / np.sqrt(own + 20), 150) > 0
        products = both * (is_neighbour | is_neighbour.T) + np.diag(1.1 * own + 20)
        coefficients = np.zeros_like(both)
        for item, neighbours in enumerate(is_neighbour):
            if neighbours.any():
                root = linalg.cholesky(products[neighbours][:, neighbours])
                target = linalg.solve_triangular(root, both[neighbours, item], trans="T")
                coefficients[neighbours, item] = optimize.nnls(root, target)[0]
        self.coefficients = only_highest(coefficients * mutuality**0.125, 150)
        self.strengths = np.where(self.coefficients > 0, strengths, only_highest(strengths, 50))
        # A rule that is barely in or out of the regression may be kept or not, and its strength with it.
        margins = coefficients + abs(both - products @ coefficients) / products.diagonal()[:, None]
        self.is_doubtful = (margins < 5e-4) & (strengths > only_highest(strengths, 50))

    def weights(self, half_life, alone):
        sizes = self.held.sum(axis=1)
        weights = np.where(sizes < 2, alone, 1) / np.sqrt(np.maximum(sizes, 2)) * 0.5 ** (self.ages / half_life)
        return weights * sizes.sum() / (weights @ sizes)

    def parts(self, basket, customer):
        """For each item: what rules, habit and popularity add to its score, and the score."""
        coefficients = self.coefficients[basket].sum(axis=0)
        rules = coefficients + self.strengths[basket].max(axis=0, initial=0)
        visits = self.weights(1 / 3, alone=1) * (self.customers == customer if customer else 0)
        habit = visits @ self.held / (visits.sum() + 20)
        sales = self.weights(self.popularity_half_life, alone=0.1 if basket else 1)
        popularity = 0.4 * sales @ self.held / sales.sum()
        return rules, habit, popularity, rules + habit + popularity + 2 * np.sqrt(coefficients * habit)
