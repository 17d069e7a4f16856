"""The standard miners, rule generators, measures and readers, as a plugin like any other."""

from basketry.builtin.generators import GENERATORS
from basketry.builtin.measures import MEASURES
from basketry.builtin.miners import MINERS
from basketry.builtin.readers import READERS
from basketry.plugin.generators import RuleGenerator
from basketry.plugin.hooks import hookimpl
from basketry.plugin.measures import Measure
from basketry.plugin.miners import Miner
from basketry.plugin.readers import Reader


@hookimpl
def basketry_miners() -> list[Miner]:
    """The standard miners."""
    return MINERS


@hookimpl
def basketry_rule_generators() -> list[RuleGenerator]:
    """The standard rule generators."""
    return GENERATORS


@hookimpl
def basketry_measures() -> list[Measure]:
    """The standard measures."""
    return MEASURES


@hookimpl
def basketry_readers() -> list[Reader]:
    """The standard file formats."""
    return READERS
