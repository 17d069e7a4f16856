"""The rules that a score may choose from: round cuts, categories and sets of them, and subgroups."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import polars as pl

from basketry_sklearn.conditions import Coding, Mask
from basketry_sklearn.features import RuleFeatures
from basketry_sklearn.sample import Floats, Rule, Sample

Steps = dict[int, list[Mask]]
"""For each column that is used, its simple conditions."""
# A table has about this many simple conditions, or more if its rows are so few that they make no more than these cells.
_STEPS, _CELLS = 800, 4_000_000
_FEWEST_CUTS, _MOST_CUTS = 4, 16
# How far a cut may be from its place, in the distance between two places.
_NEAR = 0.2
_MOST_CATEGORIES = 64
# A longer list of categories is hard to read.
_LONGEST_SET = 8
# A category's shares are smoothed with this many usual rows, so that the rarest are not the most extreme.
_PRIOR_ROWS = 10
_SUBGROUP_COLUMNS = 40


def simple_conditions(sample: Sample) -> Steps:
    """The columns come in order of what they tell alone, and the last ones of a very wide table are left out."""
    cuts = int(np.clip(_STEPS // len(sample.codings), _FEWEST_CUTS, _MOST_CUTS))
    steps, strengths = {}, {}
    for column, coding in enumerate(sample.codings):
        counts = sample.counts(column)
        sizes, codes = counts.sum(axis=1), np.arange(coding.size + 1)
        if coding.is_ordered:
            masks = [(codes > cut) & (codes < coding.size) for cut in _round_cuts(coding, counts, cuts)]
        else:
            masks = [codes == code for code in np.argsort(-sizes[:-1], kind="stable")[:_MOST_CATEGORIES]]
        if masks := [mask for mask in (*masks, codes == coding.size) if 0 < sizes[mask].sum() < sizes.sum()]:
            steps[column], strengths[column] = masks, _chi_squared(np.array(masks) @ counts, counts.sum(axis=0)).max()
    ranked = sorted(steps, key=lambda column: -strengths[column])
    fits = np.cumsum([len(steps[column]) for column in ranked]) <= max(_STEPS, _CELLS // len(sample.classes))
    return {column: steps[column] for column in ranked[: fits.sum()]}


def _round_cuts(coding: Coding, counts: Floats, bands: int) -> list[int]:
    """For each of some evenly spaced places among the values, the cut near it with the fewest digits."""
    if coding.size <= bands + 1:
        return list(range(coding.size - 1))
    digits = np.array([len(f"{abs(cut):.12e}".partition("e")[0].rstrip("0")) for cut in coding.values.to_physical()])
    distances = abs(bands * places(counts)[:-1] - np.arange(0.5, bands)[:, None])
    return sorted(set((distances + np.where(distances < _NEAR, digits, 100)).argmin(axis=1)))


def places(counts: Floats) -> Floats:
    """Where each bin of a number ends, on a scale from 0 to 1.

    Each class counts equally, so that a rare one has room. The distinct values count as much as the rows, so that a
    column that is nearly all 0 has room for its tail.
    """
    rows = np.cumsum((counts / counts.sum(axis=0))[:-1].sum(axis=1))
    return np.asarray((rows / rows[-1] + np.arange(1, len(rows) + 1) / len(rows)) / 2)


def _chi_squared(inside: Floats, whole: Floats) -> Floats:
    share = inside.sum(axis=1, keepdims=True) / whole.sum()
    return np.asarray(((inside - share * whole) ** 2 / (share * (1 - share) * whole + 1e-12)).sum(axis=1))


def opposite(sample: Sample, column: int, mask: Mask) -> Mask:
    """The other codes. If nothing was missing in training, the last code is left out where that reads more plainly."""
    others = ~mask
    is_plainer = sample.codings[column].is_ordered or others[:-1].sum() <= mask[:-1].sum()
    if is_plainer and sample.codes[column].max() < len(mask) - 1:
        others[-1] = False
    return others


def _rarer_side(sample: Sample, column: int, mask: Mask) -> Rule:
    """With the rarer side as the rule, a row has few points to add, and a missing value goes with most rows."""
    has_two_ends = sample.codings[column].is_ordered and np.diff(mask[:-1]).sum() > 1
    is_common = 2 * sample.weights @ mask[sample.codes[column]] > sample.weights.sum()
    return {column: opposite(sample, column, mask) if is_common and not has_two_ends else mask}


def single_rules(sample: Sample, steps: Steps) -> list[Rule]:
    """The rules of one condition."""
    rules = []
    for column, masks in steps.items():
        counts = sample.counts(column)
        if not sample.codings[column].is_ordered:
            masks = [*masks, *_sets(masks, counts)]
        elif counts[-1].any():
            masks = [*masks, *(mask | masks[-1] for mask in masks[:-1])]
        rules += [_rarer_side(sample, column, mask) for mask in masks]
    return rules


def _sets(categories: list[Mask], counts: Floats) -> Iterator[Mask]:
    """For each class, the few categories that speak most for it, and most against it."""
    named = np.array([mask for mask in categories if not mask[-1]]).reshape(-1, len(counts))
    inside = named @ counts + _PRIOR_ROWS * counts.sum(axis=0) / counts.sum()
    shares = inside / inside.sum(axis=1, keepdims=True)
    for order in np.argsort(shares, axis=0, kind="stable").T[: 1 if counts.shape[1] == 2 else None]:
        for size in range(2, min(len(order) - 1, _LONGEST_SET + 1)):
            yield from (named[order[:size]].any(axis=0), named[order[-size:]].any(axis=0))


def subgroup_rules(sample: Sample, steps: Steps, max_conditions: int) -> list[Rule]:
    """The rules of `RuleFeatures`, and each of their conditions, whose cuts are exact."""
    if not steps:
        return []
    # It is given the codes, under plain names, so that its conditions can be read back whatever the table has.
    table = pl.DataFrame([_coded(sample, column).alias(f"x{column}") for column in list(steps)[:_SUBGROUP_COLUMNS]])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No subgroup", UserWarning)
        features = RuleFeatures(max_conditions=max_conditions).fit(table, sample.classes.astype(str), sample.weights)
    rules = [dict(_read(sample, text) for text in texts) for texts in features.rules_["conditions"] if len(texts)]
    singles = [_rarer_side(sample, column, mask) for rule in rules for column, mask in rule.items()]
    return singles + [rule for rule in rules if len(rule) > 1]


def _coded(sample: Sample, column: int) -> pl.Series:
    coding, codes = sample.codings[column], pl.Series(sample.codes[column])
    return codes.replace(coding.size, None).cast(pl.Float64) if coding.is_ordered else "c" + codes.cast(pl.String)


def _read(sample: Sample, condition: str) -> tuple[int, Mask]:
    parts = re.fullmatch(r"(?:(\S+) < )?x(\d+)(=c| > | <= )(\S+)", condition)
    assert parts is not None
    low, column, sign, bound = float(parts[1] or -1), int(parts[2]), parts[3], float(parts[4])
    codes = np.arange(sample.codings[column].size + 1)
    if sign == "=c":
        return column, codes == bound
    return column, (codes > bound if sign == " > " else (codes > low) & (codes <= bound)) & (codes < codes[-1])
