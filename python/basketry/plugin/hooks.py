"""The hooks. A plugin implements any of them with `@basketry.hookimpl`."""

from typing import TYPE_CHECKING

import pluggy

from basketry.plugin.connectors import Connector
from basketry.plugin.generators import RuleGenerator
from basketry.plugin.measures import Measure
from basketry.plugin.miners import Miner
from basketry.plugin.readers import Reader
from basketry.plugin.steps import Step
from basketry.plugin.writers import Writer

if TYPE_CHECKING:
    from basketry.results.kinds import Kind

hookspec = pluggy.HookspecMarker("basketry")
hookimpl = pluggy.HookimplMarker("basketry")


@hookspec
def basketry_miners() -> list[Miner]:  # type: ignore[empty-body]
    """Return the miners that this plugin adds."""


@hookspec
def basketry_rule_generators() -> list[RuleGenerator]:  # type: ignore[empty-body]
    """Return the rule generators that this plugin adds."""


@hookspec
def basketry_measures() -> list[Measure]:  # type: ignore[empty-body]
    """Return the measures that this plugin adds."""


@hookspec
def basketry_readers() -> list[Reader]:  # type: ignore[empty-body]
    """Return the input formats that this plugin adds."""


@hookspec
def basketry_connectors() -> list[Connector]:  # type: ignore[empty-body]
    """Return the databases, and other places that are not files, that this plugin adds."""


@hookspec
def basketry_steps() -> list[Step]:  # type: ignore[empty-body]
    """Return the analyses that this plugin adds. Each is also a command and a config section."""


@hookspec
def basketry_writers() -> list[Writer]:  # type: ignore[empty-body]
    """Return the output formats that this plugin adds."""


@hookspec
def basketry_kinds() -> list["Kind"]:  # type: ignore[empty-body]
    """Return the kinds of result that this plugin adds."""
