"""The standard measures."""

from basketry import Measure
from basketry.builtin.measures import (
    adjusted,
    generalisations,
    information,
    intervals,
    itemsets,
    money,
    significance,
    subgroups,
    table,
)

MEASURES = [
    value
    for module in [table, information, significance, intervals, adjusted, generalisations, itemsets, money, subgroups]
    for value in vars(module).values()
    if isinstance(value, Measure)
]
