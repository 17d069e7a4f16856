"""Sequential patterns, rules and orders by their definitions. A history is a list of (time, set of items)."""

from collections import Counter, defaultdict
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations
from math import comb, erfc, inf, sqrt
from statistics import median

import basketry as bk
import polars as pl


def random_log(rng, customers=6, items=4, visits=4, times=8):
    """Rows of (customer, time, basket, frequency), with ties in time, repeats and anonymous customers."""
    rows, heaviest = [], rng.choice([1, 1, 4])
    for customer in range(rng.randint(1, customers)):
        who = None if rng.random() < 0.1 else customer
        for _ in range(rng.randint(1, visits)):
            basket = rng.choices(range(items), k=rng.choice([0, 1, 1, 1, 2, 3]))
            rows.append((who, rng.randrange(times), basket, rng.randint(1, heaviest)))
    rng.shuffle(rows)
    return rows


def transactions_of(rows, first_day=None, **options):
    """The times are numbers, or days from `first_day`."""
    schema = {"customer": pl.Int64, "time": pl.Int64, "basket": pl.List(pl.Int64), "n": pl.Int64}
    frame = pl.DataFrame(rows, schema, orient="row").with_row_index("id")
    if first_day:
        frame = frame.with_columns(time=first_day + pl.duration(days="time"))
    roles = {"customer": "customer", "time": "time", "frequency": "n"}
    return bk.Transactions.from_long(frame, transaction="id", item="basket", **roles, **options)


def events_of(rows):
    """Each customer's transactions, with frequencies as repeated rows."""
    known, anonymous = defaultdict(list), []
    for who, time, basket, frequency in rows:
        repeated = [(time, set(basket))] * frequency
        if who is None:
            anonymous += [[event] for event in repeated]
        else:
            known[who] += repeated
    return [*known.values(), *anonymous]


def histories_of(rows):
    return [
        [(time, set().union(*(items for at, items in events if at == time))) for time in sorted(dict(events))]
        for events in events_of(rows)
    ]


def subsets(items):
    return [subset for size in range(1, len(items) + 1) for subset in combinations(sorted(items), size)]


def patterns_in(history, max_gap, within, max_size):
    partial = set()
    for time, items in history:
        reached = {
            (pattern, start) for pattern, start, end in partial if time - end <= max_gap and time - start <= within
        }
        grown = {
            ((*pattern, more), start, time) for pattern, start in reached | {((), time)} for more in subsets(items)
        }
        partial |= {one for one in grown if size_of(one[0]) <= max_size}
    return {pattern for pattern, _, _ in partial}


def size_of(pattern):
    return sum(map(len, pattern))


def is_part(pattern, whole):
    rest = iter(whole)
    return all(any(set(element) <= set(other) for other in rest) for element in pattern)


def sequences(histories, min_count, closed=False, max_gap=inf, within=inf, min_size=1, max_size=inf, contains=()):
    longest = inf if closed else max_size
    counts = Counter(pattern for history in histories for pattern in patterns_in(history, max_gap, within, longest))
    counts = {pattern: count for pattern, count in counts.items() if count >= min_count}

    def is_closed(pattern):
        rivals = (other for other, count in counts.items() if count == counts[pattern] and other != pattern)
        return not any(is_part(pattern, other) for other in rivals)

    wanted = [
        pattern
        for pattern in counts
        if min_size <= size_of(pattern) <= max_size and set(contains) <= set().union(*pattern)
        if not closed or is_closed(pattern)
    ]
    wanted.sort(key=lambda pattern: (-counts[pattern], size_of(pattern), pattern))
    return [(list(map(list, pattern)), size_of(pattern), counts[pattern]) for pattern in wanted]


def has_rule(history, x, y, within):
    def items(low, high):
        return set().union(*(items for time, items in history if low <= time <= high))

    times = [time for time, _ in history]
    return any(
        set(x) <= items(start, cut) and set(y) <= items(cut + 1, start + within) for start in times for cut in times
    )


def rules(histories, min_count, min_confidence, within=inf):
    """The three counts of each rule."""
    owned = [set().union(*(items for _, items in history)) for history in histories]
    everything, found = set().union(*owned), {}
    for x in subsets(everything):
        for y in subsets(everything - set(x)):
            count = sum(has_rule(history, x, y, within) for history in histories)
            with_x, with_y = (sum(set(side) <= items for items in owned) for side in (x, y))
            if count >= min_count and count / with_x >= min_confidence:
                found[x, y] = count, with_x, with_y
    return found


def sessions_of(history, gap):
    sessions = []
    for element in history:
        if not sessions or element[0] - sessions[-1][-1][0] > gap:
            sessions.append([])
        sessions[-1].append(element)
    return sessions


def orders(customers, level, within=inf, period=None):
    """The votes, the median gap and the p-value of each pair with a p-value of at most `level`.

    A customer is a list of sessions, each a history. `period` gives the period of a time.
    """
    histories = [one for sessions in customers for one in sessions]
    lines = [(time, item, 1 / len(times_of(item, one))) for one in histories for time, items in one for item in items]
    by_line, found = period and period_shares([(time, item, 1) for time, item, _ in lines], period), {}
    by_sequence = period and period_shares(lines, period)
    for a, b in permutations({item for _, item, _ in lines}, 2):
        timings = [[(times_of(a, one), times_of(b, one)) for one in sessions] for sessions in customers]
        votes = [[vote(*one, within) for one in own] for own in timings]
        forward, backward = (sum(own.count(side) for own in votes) for side in (1, -1))
        tosses = forward + backward
        p = float(Fraction(sum(comb(tosses, heads) for heads in range(forward, tosses + 1)), 2**tosses))
        p **= 1 / max(1, sum(sum(own) ** 2 for own in votes) / max(tosses, 1))
        if p <= level and period:
            first, second = (
                calendar_p(timings, partial(one, a), partial(one, b), within) for one in (by_line, by_sequence)
            )
            p = max(p, first) if second <= 2 * level else 1
        if p <= level:
            ahead = (one for own in timings for one in own if vote(*one, within) == 1)
            firsts = (min((s, t) for s, t in near(*one, within) if s < t) for one in ahead)
            found[a, b] = forward, backward, median(t - s for s, t in firsts), p
    return found


def times_of(item, history):
    return [time for time, items in history if item in items]


def near(firsts, seconds, within):
    return [(s, t) for s in firsts for t in seconds if 0 < abs(t - s) <= within]


def vote(firsts, seconds, within):
    lead = sum(1 if s < t else -1 for s, t in near(firsts, seconds, within))
    return (lead > 0) - (lead < 0)


def period_shares(lines, period):
    """A function from an item and a time to the item's smoothed share of that period's lines, which have weights."""
    sizes, totals, cells = Counter(period(time) for time, _, _ in lines), Counter(), Counter()
    for time, item, weight in lines:
        totals[item] += weight
        cells[period(time), item] += weight
    mean_size = len(lines) / len(sizes)
    return lambda item, time: (
        cells[period(time), item] / sizes[period(time)] + 0.5 * totals[item] / len(lines) / mean_size
    )


def calendar_p(timings, share_of_a, share_of_b, within):
    scores, variance = [], 0
    for own in timings:
        scores.append([])
        for firsts, seconds in own:
            score, pairs = 0, len(firsts) * len(seconds)
            for s, t in near(firsts, seconds, within):
                a_then, b_then, a_now, b_now = share_of_a(s), share_of_b(s), share_of_a(t), share_of_b(t)
                swapped = a_now * b_then / (a_now * b_then + a_then * b_now)
                score += (swapped if s < t else -swapped) / pairs
                variance += swapped * (1 - swapped) / pairs**2
            scores[-1].append(score)
    by_session, by_customer = sum(one**2 for own in scores for one in own), sum(sum(own) ** 2 for own in scores)
    return erfc(sum(map(sum, scores)) / sqrt(2 * max(variance, by_session, by_customer))) / 2
