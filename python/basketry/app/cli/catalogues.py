"""The commands that list what is installed."""

from basketry.analysis.measures import list_measures
from basketry.app.cli.flags import Command
from basketry.app.cli.streams import OUTPUT, check_output, deliver
from basketry.app.steps import Settings
from basketry.plugin.registry import list_plugins


def _measures(settings: Settings) -> None:
    """List the measures, with their ranges, formulas and properties."""
    check_output(settings)
    deliver(list_measures(), "measures", settings, whole=True, wanted=["description", "range"])


def _plugins(settings: Settings) -> None:
    """List the miners, rule generators, measures and readers, with the package and version that provides each."""
    check_output(settings)
    deliver(list_plugins(), "components", settings, whole=True, wanted=["kind", "name", "description"])


COMMANDS = [
    Command("measures", _measures, (), {"Options": OUTPUT}),
    Command("plugins", _plugins, (), {"Options": OUTPUT}),
]
