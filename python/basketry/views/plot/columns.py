"""Where the network's items and rules go.

Items stand in two columns with their labels outside, and the rules' dots lie between, each on a level of its own.
Groups that no rule connects are stacked. So, unlike in a force layout, no label can cover another or be crossed by
a line, and the picture is the same on every run. Crossings are reduced by the barycentre method of Sugiyama, Tagawa
and Toda (1981).
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean
from typing import TypeVar

Point = tuple[float, float]
Rule = tuple[list[Hashable], list[Hashable]]
K = TypeVar("K")
_LEFT, _RIGHT = -1, 1
_DOT = 26
_GAP = 16
_SWEEPS = 4


@dataclass(frozen=True)
class Layout:
    """Places in pixels, with x = 0 in the middle and y = 0 at the top."""

    items: dict[Hashable, Point]
    rules: list[Point]
    height: float


def lay_out(rules: Sequence[Rule], radius: float, row: float) -> Layout:
    """Places for the columns at `radius` from the middle, where an item needs `row` pixels of height."""
    items: dict[Hashable, Point] = {}
    dots: dict[int, Point] = {}
    top = 0.0
    for numbers in _groups(rules):
        members = {number: rules[number][0] + rules[number][1] for number in numbers}
        sides = _sides([rules[number] for number in numbers])
        item_levels, rule_levels = _levels(members, sides)
        height = max(row * max(Counter(sides.values()).values()), _DOT * len(numbers))
        items |= {item: (sides[item] * radius, top + level * height) for item, level in item_levels.items()}
        for number, level in rule_levels.items():
            # A rule among the items of one column is drawn halfway to it, clear of the lines that cross over.
            leaning = sum({sides[item] for item in members[number]})
            dots[number] = (leaning * radius / 2, top + level * height)
        top += height + _GAP
    return Layout(items, [dots[number] for number in range(len(rules))], max(top - _GAP, row))


def _groups(rules: Sequence[Rule]) -> list[list[int]]:
    """The positions of the rules that shared items connect, with the first rule's group first."""
    groups: list[tuple[set[Hashable], list[int]]] = []
    for number, (antecedent, consequent) in enumerate(rules):
        items, numbers = {*antecedent, *consequent}, [number]
        for group in [group for group in groups if group[0] & items]:
            groups.remove(group)
            items, numbers = items | group[0], numbers + group[1]
        groups.append((items, numbers))
    return sorted(sorted(numbers) for _, numbers in groups)


def _sides(rules: Sequence[Rule]) -> dict[Hashable, int]:
    """Antecedents on the left and consequents on the right, but for moves that let more rules cross the middle."""
    pairs = [pair for rule in rules for pair in product(*rule)]
    leaning = Counter(item for _, item in pairs)
    leaning.subtract(item for item, _ in pairs)
    sides = {item: _RIGHT if leaning[item] > 0 else _LEFT for pair in pairs for item in pair}
    for item in reversed(sides):
        if sum(sides[one] * sides[other] for one, other in pairs if item in (one, other)) > 0:
            sides[item] *= -1
    return sides


def _levels(
    members: Mapping[int, list[Hashable]], sides: Mapping[Hashable, int]
) -> tuple[dict[Hashable, float], dict[int, float]]:
    """From 0 to 1, how far down each item and each rule is. Each is drawn towards those that it is joined to."""
    rules = _spread({number: number for number in members})
    for _ in range(_SWEEPS):
        wanted = {item: fmean(rules[one] for one in members if item in members[one]) for item in sides}
        left, right = ({item: wanted[item] for item in sides if sides[item] == side} for side in (_LEFT, _RIGHT))
        items = _spread(left) | _spread(right)
        rules = _spread({number: fmean(items[item] for item in members[number]) for number in members})
    return items, rules


def _spread(wanted: Mapping[K, float]) -> dict[K, float]:
    """Evenly from 0 to 1, in the order of what each wants."""
    return {key: (place + 0.5) / len(wanted) for place, key in enumerate(sorted(wanted, key=wanted.__getitem__))}
