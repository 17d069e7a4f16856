"""The slow twin of `compare`: whole distributions as polynomials, with no tilting and no windows."""

import math
from collections import Counter, defaultdict

import numpy as np
from brute_discovery import Data, best, design_effect, margins_of, residuals, size_class, tail
from scipy.optimize import brentq


def times(polynomials):
    """Their product, scaled to sum to 1. Long doubles reach far enough into the tails."""
    product = np.ones(1, np.longdouble)
    for one in polynomials:
        product = np.convolve(product, one)
        product /= product.sum()
    return product


def ways(n, x, y):
    """The coefficient of z^k is the chance that k rows have both items."""
    coefficients = np.zeros(min(x, y) + 1, np.longdouble)
    coefficients[lowest := max(0, x + y - n)] = 1
    for k in range(lowest, min(x, y)):
        coefficients[k + 1] = coefficients[k] * (x - k) * (y - k) / ((k + 1) * (n - x - y + k + 1))
    return coefficients / coefficients.sum()


def at_odds(polynomial, odds):
    return times([polynomial * np.longdouble(odds) ** (np.arange(len(polynomial)) - len(polynomial) // 2)])


def mean(polynomial):
    return float(np.arange(len(polynomial)) @ polynomial)


def figures(counts, expected, totals, excess, p, holds):
    change = {(True, False, True): "new", (False, True, False): "gone"}.get((excess > 0, *holds))
    return {
        "change": change or ("up" if excess > 0 else "down"),
        **dict(zip(["rest_count", "count"], counts, strict=True)),
        **dict(zip(["rest_expected_count", "expected_count"], expected, strict=True)),
        **dict(zip(["rest_total", "total"], totals, strict=True)),
        "excess": excess,
        "p_value": min(2 * p, 1.0),
    }


def item_change(data, any_size, side, item):
    if not data.by_size:
        return change_within(data, side, item, 1)
    sizes = [len(row.items - data.members.keys()) for row in data.rows if item in row.items]
    if 2 * sizes.count(1) > len(sizes):
        return change_within(any_size, side, item, 1.15)
    sized, overall = change_within(data, side, item, 1.15), change_within(any_size, side, item, 1)
    agrees = sized["excess"] * overall["excess"] > 0
    return sized | {"p_value": max(sized["p_value"], overall["p_value"]) if agrees else 1}


def change_within(data, side, item, margin):
    rows = data.known[item]
    strata, x, y = data.strata(item)[rows], side[rows], data.has[item][rows]
    counts = [int((y & half).sum()) for half in (~x, x)]
    margins = [margins_of(strata, half, y) for half in (~x, x)]
    expected = [sum(x_s * y_s / n for n, x_s, y_s in own) for own in margins]
    p = min(tail(own, count, margin) for own, count in zip(margins, counts, strict=True))
    p **= 1 / design_effect(residuals(strata, x, y), data.customer[rows])
    return figures(counts, expected, [(~x).sum(), x.sum()], counts[1] - expected[1], p, [n > 0 for n in counts])


def link_change(data, side, a, b):
    cells, keys = defaultdict(Counter), {}
    for place in np.flatnonzero(data.known[a] & data.known[b]):
        row = data.rows[place]
        key = (data.by_size and size_class(len(row.items - data.members.keys())), int(side[place]), row.group)
        keys[place] = key, (a in row.items, b in row.items)
        cells[key][keys[place][1]] += 1
    margins = {key: (own.total(), own[1, 1] + own[1, 0], own[1, 1] + own[0, 1]) for key, own in cells.items()}
    laws, scores = [], {}
    for size in {key[0] for key in cells}:
        halves = [[key for key in cells if key[:2] == (size, half)] for half in (0, 1)]
        hits = sum(cells[key][1, 1] for half in halves for key in half)
        rest, group = (times(ways(*margins[key]) for key in half) for half in halves)
        laws.append(
            np.array([chance * (rest[hits - k] if 0 <= hits - k < len(rest) else 0) for k, chance in enumerate(group)])
        )
        if np.count_nonzero(laws[-1]) > 1:
            scores |= scores_of({key: margins[key] for half in halves for key in half}, hits)
    law, sides = times(laws), [[key for key in cells if key[1] == half] for half in (0, 1)]
    counts = [sum(cells[key][1, 1] for key in half) for half in sides]
    p = min(at_odds(law, 1.25)[counts[1] :].sum(), at_odds(law, 1 / 1.25)[: counts[1] + 1].sum())
    r = np.array([scores.get(key, 0.0) for key in keys.values()])
    p = float(p ** (1 / design_effect(r, data.customer[list(keys)])))
    expected = [sum(margins[key][1] * margins[key][2] / margins[key][0] for key in half) for half in sides]
    totals = [sum(margins[key][0] for key in half) for half in sides]
    holds = [tail([margins[key] for key in half], count) <= 0.05 for half, count in zip(sides, counts, strict=True)]
    return figures(counts, expected, totals, counts[1] - mean(law), p, holds)


def scores_of(margins, hits):
    """By table and cell of one class, a row's efficient score for the difference of the log odds ratios."""
    laws = {key: ways(*own) for key, own in margins.items()}
    log_odds = brentq(lambda at: sum(mean(at_odds(law, math.exp(at))) for law in laws.values()) - hits, -15, 15)
    fitted, weights = {}, {}
    for key, (n, x, y) in margins.items():
        if 0 < x < n and 0 < y < n:
            both = mean(at_odds(laws[key], math.exp(log_odds)))
            fitted[key] = {(1, 1): both, (1, 0): x - both, (0, 1): y - both, (0, 0): n - x - y + both}
            weights[key] = 1 / sum(1 / count for count in fitted[key].values())
    centre = sum(weight * key[1] for key, weight in weights.items()) / sum(weights.values())
    return {
        (key, cell): (-1) ** sum(cell) * (key[1] - centre) * weights[key] / count
        for key, own in fitted.items()
        for cell, count in own.items()
    }


def changes(rows, in_periods, side, alpha, *, by_size):
    """What `compare` returns, in its order. `in_periods` are the same `rows`, with their periods in their groups."""
    data, dated, side = Data(rows, by_size=by_size), Data(in_periods, by_size=by_size), np.array(side)
    any_size = Data(rows, by_size=False)
    items = [{"itemset": [item], **item_change(data, any_size, side, item)} for item in data.items]
    found = [one | {"adjusted_p_value": one["p_value"] * 2 * len(items)} for one in items]
    rules = dated.accepted(0.05, 1, data.items, data.items, False)
    pairs = [
        sorted([*rule.antecedent, rule.consequent])
        for rule in best(rules, lambda rule: (rule.count - rule.expected) / rule.n, distinct=True, top_k=1000)
    ]
    links, adjusted = [{"itemset": pair, **link_change(dated, side, *pair)} for pair in pairs], 0
    for place, one in enumerate(sorted(links, key=lambda one: one["p_value"])):
        adjusted = max(adjusted, one["p_value"] * 2 * (len(links) - place))
        found.append(one | {"adjusted_p_value": adjusted})
    return sorted((one for one in found if one["adjusted_p_value"] <= alpha), key=lambda one: -abs(one["excess"]))
