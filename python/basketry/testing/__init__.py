"""Checks for the authors of plugins: does a miner, rule generator or measure keep its contract?

Each runs the component on small seeded data, compares it with counts made in plain Python, and raises
a `PluginError` that shows the first case to fail. They need no test framework.

>>> check_miner("closed")
"""

from basketry.testing.algorithms import check_miner, check_rule_generator
from basketry.testing.measures import check_measure
from basketry.testing.samples import Sample

__all__ = ["Sample", "check_measure", "check_miner", "check_rule_generator"]
