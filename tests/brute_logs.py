"""Next steps, paths, funnels and precursors by their definitions. A history is a list of (time, set of items)."""

from collections import Counter, defaultdict
from itertools import combinations, groupby, pairwise, permutations, product, takewhile
from math import comb, inf, isqrt
from statistics import median

import numpy as np
from brute_sequences import size_of, subsets


def steps_of(history, merge_repeats=False):
    steps = [(time, items) for time, items in history if items]
    return [next(run) for _, run in groupby(steps, key=lambda step: step[1])] if merge_repeats else steps


def next_steps(histories, after=(), merge_repeats=False):
    """The rows of the result."""
    visits, taken = Counter(), defaultdict(list)
    for who, history in enumerate(histories):
        steps = steps_of(history, merge_repeats)
        padded = [(None, set()), *steps, (None, set())] if steps else []
        for place in range(len(padded) - 1):
            (time, items), (later, following) = padded[place : place + 2]
            sources = [(item,) for item in items] or [()]
            if after:
                recent = padded[max(place + 1 - len(after), 0) : place + 1]
                is_met = len(recent) == len(after) and all(
                    item in step[1] for item, step in zip(after, recent, strict=True)
                )
                sources = [tuple(after)] * is_met
            visits.update(sources)
            for source, target in product(sources, [(item,) for item in following] or [()]):
                taken[source, target].append((who, None if None in (time, later) else later - time))
    rows = []
    for (source, target), steps in taken.items():
        gap = median(gap for _, gap in steps) if source and target else None
        rows.append((list(source), list(target), len(steps), len(dict(steps)), len(steps) / visits[source], gap))
    return sorted(rows, key=lambda row: (-row[2], row[0], row[1]))


def paths(histories, min_count, merge_repeats=False, closed=False, max_gap=inf, within=inf, min_size=1, max_size=inf):
    counts = Counter()
    for steps in (steps_of(history, merge_repeats) for history in histories):
        runs = [steps[start:end] for start, end in combinations(range(len(steps) + 1), 2)]
        runs = [run for run in runs if run[-1][0] - run[0][0] <= within]
        runs = [run for run in runs if all(b[0] - a[0] <= max_gap for a, b in pairwise(run))]
        counts.update({path for run in runs for path in product(*(subsets(items) for _, items in run))})
    counts = {path: count for path, count in counts.items() if count >= min_count}

    def is_in(path, other):
        pieces = (other[start : start + len(path)] for start in range(len(other) - len(path) + 1))
        return any(all(set(a) <= set(b) for a, b in zip(path, piece, strict=True)) for piece in pieces)

    def is_closed(path):
        return not any(
            other != path and count == counts[path] and is_in(path, other) for other, count in counts.items()
        )

    wanted = [path for path in counts if min_size <= size_of(path) <= max_size and (not closed or is_closed(path))]
    wanted.sort(key=lambda path: (-counts[path], size_of(path), path))
    return [(list(map(list, path)), counts[path]) for path in wanted]


def funnel(histories, steps, within=inf):
    """For each step: the customers, and the two medians of the earliest way in which each got there."""
    rows = []
    for length in range(1, len(steps) + 1):
        earliest = []
        for history in histories:
            ways = (
                [time for time, _ in way]
                for way in combinations(history, length)
                if all(item in items for item, (_, items) in zip(steps, way, strict=False))
            )
            earliest += sorted(times for times in ways if times[-1] - times[0] <= within)[:1]
        has_times = earliest and length > 1
        medians = [median(times[-1] - times[since] for times in earliest) if has_times else None for since in (-2, 0)]
        rows.append((len(earliest), *medians))
    return rows


def upper_tail(tables, margin=1.15):
    """P(Σ f11 ≥ what was seen), by convolving Fisher's noncentral law of each table."""
    law = np.ones(1)
    for a, b, c, d in tables:
        weights = [comb(a + b, k) * comb(c + d, a + c - k) for k in range(min(a + b, a + c) + 1)]
        own = np.array([weight / sum(weights) * margin**k for k, weight in enumerate(weights)])
        law = np.convolve(law, own / own.sum())
    return law[sum(table[0] for table in tables) :].sum()


def rows_at_risk(customers, outcome):
    """The customer, the stratum, the steps so far and whether the outcome is next, for each step before the first.

    A customer is a list of sessions, and a session a list of (group, set of items).
    """
    rows = []
    for who, sessions in enumerate(customers):
        for session in sessions:
            steps = [items for _, items in session]
            for number, (group, _) in enumerate(session, 1):
                if any(items & outcome for items in steps[:number]):
                    break
                stratum = group, number if number <= 12 else 6 + isqrt(4 * number)
                rows.append(
                    (who, stratum, steps[:number], any(items & outcome for items in steps[number : number + 1]))
                )
    return rows


def has(steps, items, in_order):
    if in_order:
        return any(items[0] in first and items[1] in second for first, second in combinations(steps, 2))
    return set(items) <= set().union(*steps)


def compared(rows, holds, by_customer):
    """The tables of a pattern in these rows, its expected count, and its p-value."""
    cells = defaultdict(lambda: [0, 0, 0, 0])
    for (_, stratum, _, is_hit), x in zip(rows, holds, strict=True):
        cells[stratum][2 * (not x) + (not is_hit)] += 1
    tables, sums, squares = list(cells.values()), Counter(), 0
    expected = sum((a + b) * (a + c) / (a + b + c + d) for a, b, c, d in tables)
    if sum(table[0] for table in tables) <= expected + 1e-9:
        return tables, expected, 1
    for (who, stratum, _, is_hit), x in zip(rows, holds, strict=True):
        a, b, c, d = cells[stratum]
        residual = (x - (a + b) / (a + b + c + d)) * (is_hit - (a + c) / (a + b + c + d))
        sums[who] += residual
        squares += residual**2
    effect = max(1, sum(one**2 for one in sums.values()) / squares) if by_customer else 1
    return tables, expected, upper_tail(tables) ** (1 / effect)


def precursors(customers, outcome, alpha, by_customer=False):
    """The count, expected count, odds ratio, p-value and adjusted p-value of each pattern that passes."""
    rows = rows_at_risk(customers, outcome)
    items, found = sorted({item for _, _, steps, _ in rows for item in steps[-1]}), {}
    forms = [(combinations(items, 1), False), (combinations(items, 2), False), (permutations(items, 2), True)]
    for patterns, in_order in ((list(patterns), in_order) for patterns, in_order in forms):
        for pattern in patterns:
            holds, p = [has(steps, pattern, in_order) for _, _, steps, _ in rows], 0
            generals = [()] + [(item,) for item in pattern if len(pattern) > 1] + [pattern] * in_order
            for general in reversed(generals):
                kept = [place for place, row in enumerate(rows) if has(row[2], general, False)]
                tables, expected, own = compared([rows[at] for at in kept], [holds[at] for at in kept], by_customer)
                if (p := max(p, own)) * 3 * len(patterns) > alpha:
                    break
            else:
                agreeing = sum(a * d / (a + b + c + d) for a, b, c, d in tables)
                differing = sum(b * c / (a + b + c + d) for a, b, c, d in tables)
                ratio = agreeing / differing if differing else inf
                found[pattern, in_order] = sum(table[0] for table in tables), expected, ratio, p, p * 3 * len(patterns)
    return {key: figures for key, figures in found.items() if not is_merely_recent(key, found, rows)}


def is_merely_recent(key, found, rows):
    """Whether it is an order that ranks below its later item, and does not clearly end in the outcome more often."""
    alone = key[0][1:], False
    if not key[1] or alone not in found or found[key][0] - found[key][1] > found[alone][0] - found[alone][1]:
        return False
    own, everyone = (
        sum(has(steps, *one) and not has(steps[:-1], *one) for _, _, steps, _ in rows) for one in (key, alone)
    )
    hits = found[alone][0]
    ways = sum(comb(hits, some) * comb(everyone - hits, own - some) for some in range(found[key][0], own + 1))
    return ways / comb(everyone, own) > 0.001


def log_rank_z(histories, outcome, pattern, in_order):
    """By the time since the first event. A history is a list of (time, items); without an outcome it never ends."""
    end, cases = max(time for history in histories for time, _ in history), []
    for history in histories:
        before = list(takewhile(lambda step: outcome not in step[1], history))
        steps, start = [items for _, items in before], history[0][0]
        onset = next(
            (time - start for at, (time, _) in enumerate(before) if has(steps[: at + 1], pattern, in_order)), inf
        )
        is_hit = len(before) < len(history)
        cases += [(onset, (history[len(before)][0] if is_hit else end) - start, is_hit)] if before else []
    excess = variance = 0
    for now in {leaves for _, leaves, is_hit in cases if is_hit}:
        at_risk = [(onset < now, is_hit and leaves == now) for onset, leaves, is_hit in cases if leaves >= now]
        n, share, hits = len(at_risk), sum(x for x, _ in at_risk) / len(at_risk), sum(y for _, y in at_risk)
        excess += sum(x and y for x, y in at_risk) - hits * share
        variance += hits * share * (1 - share) * (n - hits) / max(n - 1, 1)
    return excess / variance**0.5 if variance else 0
