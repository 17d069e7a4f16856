"""The commands that list what is installed."""

import sys

import polars as pl
from rich.console import Console
from rich.table import Table
from rich.text import Text

from basketry.app.cli.flags import Command
from basketry.app.cli.streams import OUTPUT, check_output, deliver
from basketry.app.settings import Settings
from basketry.plugin.registry import list_plugins
from basketry.results.cells import printable


def _measures(settings: Settings) -> None:
    """List the measures, with their ranges, formulas and properties."""
    from basketry.analysis.measures import list_measures

    check_output(settings)
    deliver(list_measures(), "measures", settings, ["description", "range"])


def _plugins(settings: Settings) -> None:
    """List what each package provides, such as measures, steps and formats, and any package that failed to load.

    When the output is piped or saved, each component gets a row with its description.
    """
    check_output(settings)
    if "output" in settings or not sys.stdout.isatty():
        deliver(list_plugins(), "components", settings)
        return
    console = Console()
    names = pl.coalesce("name", "description").str.join(", ")
    for (plugin, version), provided in list_plugins().group_by("plugin", "version", maintain_order=True):
        table = Table.grid(padding=(0, 2))
        for kind, text in provided.group_by("kind", maintain_order=True).agg(names).rows():
            label = Text("  failed", "red") if kind == "failed" else Text(f"  {kind}s")
            table.add_row(label, Text(printable(text), overflow="fold"))
        console.print(Text(printable(f"{plugin} {version or ''}"), "bold"), table)


COMMANDS = [
    Command("measures", _measures, (), {"Options": OUTPUT}),
    Command("plugins", _plugins, (), {"Options": OUTPUT}),
]
