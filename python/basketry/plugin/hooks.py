"""The hooks. A plugin implements any of them with `@basketry.hookimpl`."""

import pluggy

from basketry.plugin.generators import RuleGenerator
from basketry.plugin.measures import Measure
from basketry.plugin.miners import Miner
from basketry.plugin.readers import Reader
from basketry.plugin.steps import Step
from basketry.plugin.writers import Writer

hookspec = pluggy.HookspecMarker("basketry")
hookimpl = pluggy.HookimplMarker("basketry")


@hookspec
def basketry_miners() -> list[Miner]:  # type: ignore[empty-body]
    """The ways to find itemsets that this plugin adds."""


@hookspec
def basketry_rule_generators() -> list[RuleGenerator]:  # type: ignore[empty-body]
    """The ways to make rules that this plugin adds."""


@hookspec
def basketry_measures() -> list[Measure]:  # type: ignore[empty-body]
    """The measures of rules and of itemsets that this plugin adds."""


@hookspec
def basketry_readers() -> list[Reader]:  # type: ignore[empty-body]
    """The formats of data that this plugin adds."""


@hookspec
def basketry_steps() -> list[Step]:  # type: ignore[empty-body]
    """The analyses that this plugin adds. Each is also a command and a section of a config."""


@hookspec
def basketry_writers() -> list[Writer]:  # type: ignore[empty-body]
    """The formats of results that this plugin adds."""
