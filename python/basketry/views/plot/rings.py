"""Where the network's items and rules go.

Items that rules connect form a ring, and rings are stacked. An item has a row of its own on the left or the right of
its ring, with its label outside, and the rules' dots lie inside. So, unlike in a force layout, no label can cover
another or be crossed by a line, however long the labels are, and the picture is the same on every run.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import fmean

Point = tuple[float, float]
_ROW = 46
_GAP = 10
# The distance between the places that a rule's dot can take.
_SPACING = 23


@dataclass(frozen=True)
class Layout:
    """Places in pixels, with x = 0 in the middle and y = 0 at the top."""

    items: dict[Hashable, Point]
    rules: list[Point]
    height: float


def lay_out(rules: Sequence[Sequence[Hashable]], radius: float) -> Layout:
    """Places for rules, each given as all its items, in rings that are `radius` wide on either side."""
    items: dict[Hashable, Point] = {}
    dots: dict[int, Point] = {}
    top = 0.0
    for ring in _rings(rules):
        own = [number for number, rule in enumerate(rules) if rule[0] in ring]
        per_row = int(1.2 * radius / _SPACING)
        rows = math.ceil(len(ring) / 2)
        height = max(rows * _ROW, 3 * _SPACING * math.ceil(len(own) / per_row - 1), _ROW * min(len(own), 2 * rows))
        # Down the left side, then up the right, so that neighbours in the order are neighbours on the page.
        for sign, side in ((-1, ring[:rows]), (1, ring[: rows - 1 : -1])):
            for place, item in enumerate(side):
                level = (place + 0.5) / len(side)
                items[item] = (sign * radius * math.sqrt(1 - 2 * (level - 0.5) ** 2), top + level * height)
        free = _places(radius, top, height)
        for number in own:
            x, y = (fmean(items[item][axis] for item in rules[number]) for axis in (0, 1))
            # Drawn towards the middle, or a rule among the items of one side would lie on top of them.
            wanted = (0.55 * x, y)
            dots[number] = wanted if len(own) == 1 else min(free, key=lambda place: math.dist(place, wanted))
            free = [place for place in free if place != dots[number]]
        top += height + _GAP
    return Layout(items, [dots[number] for number in range(len(rules))], max(top, _ROW))


def _rings(rules: Sequence[Sequence[Hashable]]) -> list[list[Hashable]]:
    """The connected groups of items, each in depth-first order, and that of the first rule first."""
    rings: list[list[Hashable]] = []
    seen = set()
    for first, *_ in rules:
        ring, waiting = [], [first]
        while waiting:
            if (item := waiting.pop()) not in seen:
                seen.add(item)
                ring.append(item)
                waiting += reversed([other for rule in rules if item in rule for other in rule])
        rings += [ring] if ring else []
    return rings


def _places(radius: float, top: float, height: float) -> list[Point]:
    """A grid inside a ring. Every other column is shifted, so that a level line seldom meets a second dot."""
    across, down = int(0.6 * radius / _SPACING), int(height / 2 / _SPACING)
    grid = product(range(-across, across + 1), range(-down, down + 1))
    places = [(column * _SPACING, top + height / 2 + (row + column % 2 / 2) * _SPACING) for column, row in grid]
    return [(x, y) for x, y in places if top + _GAP <= y <= top + height - _GAP]
