"""The standard measures."""

from basketry.builtin.measures import adjusted, generalisations, information, intervals, itemsets, significance, table
from basketry.plugin.measures import Measure

MEASURES = [
    value
    for module in [table, information, significance, intervals, adjusted, generalisations, itemsets]
    for value in vars(module).values()
    if isinstance(value, Measure)
]
