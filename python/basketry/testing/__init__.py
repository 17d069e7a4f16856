"""Checks for plugin authors that test whether a component follows its contract.

Each check runs the component on small seeded data, compares the result with counts made in plain Python, and raises a
`PluginError` that shows the first failing case. No test framework is needed.

>>> check_miner("closed")
"""

from basketry.testing.algorithms import check_miner, check_rule_generator
from basketry.testing.formats import check_reader, check_writer
from basketry.testing.kinds import check_kind
from basketry.testing.measures import check_measure
from basketry.testing.samples import Sample
from basketry.testing.steps import check_step

__all__ = [
    "Sample",
    "check_kind",
    "check_measure",
    "check_miner",
    "check_reader",
    "check_rule_generator",
    "check_step",
    "check_writer",
]
