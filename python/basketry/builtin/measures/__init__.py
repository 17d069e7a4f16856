"""The standard measures."""

from basketry.builtin.measures import table
from basketry.plugin.measures import Measure

MEASURES = [value for module in [table] for value in vars(module).values() if isinstance(value, Measure)]
