"""The commands that work with configs. They import lazily, to keep the other commands fast."""

import json
import os
import shlex
import shutil
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

from basketry.app.cli.flags import Command
from basketry.app.cli.messages import say
from basketry.app.cli.streams import DATA_PANELS, FILE, STANDARD_STREAM, check_output, data_in, piped_in, show
from basketry.app.cli.tables import named_columns
from basketry.app.parameters import REQUIRED, Parameter
from basketry.app.settings import Settings
from basketry.errors import InputError
from basketry.hints import Argument
from basketry.plugin.registry import get_step
from basketry.results.cells import counted, printable
from basketry.results.drafts import replacing, writing
from basketry.results.kinds import get_kind, kind_of
from basketry.results.store import as_path
from basketry.views.rules import best_first

if TYPE_CHECKING:
    from basketry.app.runner import Run

_DEFAULT_CONFIG = "analysis.toml"
_DOUBTS = ("reversed", "reversed_on_average", "vanishes", "mostly_explained")
_BEST_ROWS = 20
_DOUBTFUL_ROWS = 6


def _init(settings: Settings) -> None:
    """Write a short starter config for a data file."""
    from basketry.app.starter import starter_config

    output = settings.get("output", _DEFAULT_CONFIG)
    file = as_path(_DEFAULT_CONFIG if output == STANDARD_STREAM else output)
    if STANDARD_STREAM in settings["file"]:
        raise InputError("A config must refer to a file, so save standard input to a file first.")
    if output != STANDARD_STREAM and os.path.lexists(file):
        raise InputError(
            "{!r} exists, and will not be overwritten. Choose another name with {}.", str(file), Argument("output")
        )
    check_output(settings, is_table=False)
    text = starter_config(data_in(settings), file)
    if output == STANDARD_STREAM:
        print(text, end="")
        return
    with writing(file), replacing(file) as draft:
        draft.write_text(text, encoding="utf-8")
    say(f"Wrote {file}. Review it, then run: basketry run {shlex.quote(str(file))}")


def _run(settings: Settings) -> None:
    """Run the analysis in a config: write its tables, report and manifest, and print the best rules."""
    from basketry.app.config import parse_config
    from basketry.app.runner import REPORT, run

    config = parse_config(piped_in()) if settings["config"] == STANDARD_STREAM else settings["config"]
    done = run(config, settings.get("set", ()))
    _print_best(done)
    for name, summary in done.summaries.items():
        if name != done.best:
            print(textwrap.fill(f"[{name}] {printable(summary)}", shutil.get_terminal_size().columns), end="\n\n")
    sizes = ", ".join(f"{name} ({table.height:,})" for name, table in done.tables.items())
    database = done.manifest["settings"]["output"].get("database")
    say(f"Wrote {sizes}{f', also to {database}' if database else ''}.\nThe report is {done.directory / REPORT}")


def _print_best(done: "Run") -> None:
    from basketry.views.report.log import Log

    best = done[done.best]
    log = Log.of([best], done.transactions)
    size = counted(log.totals["events"], "events") if log else counted(done.transactions.total, "transactions")
    noun = kind.name if (kind := kind_of(best)).is_pattern else get_step(done.best).gives
    heading = f"{counted(best.height, noun)} from [{done.best}], in {size}"
    if among := done.manifest["settings"][done.best].get("among"):
        heading += f", among those where {printable(among)}"
    _print_first(heading, best_first(best), _BEST_ROWS, named_columns(done.manifest["settings"][done.best]))
    kind = get_kind("verdicts")
    for checks in (table for name, table in done.tables.items() if name != done.best and kind_of(table) is kind):
        doubtful = checks.filter(pl.col("verdict").is_in(_DOUBTS))
        heading = f"Weak or gone within the strata, in {doubtful.height:,} of {counted(checks.height, 'checks')}"
        columns = [name for name in checks.columns if kind.column(name).heading]
        _print_first(heading, doubtful[columns], _DOUBTFUL_ROWS, ())


def _print_first(heading: str, frame: pl.DataFrame, rows: int, wanted: Sequence[str]) -> None:
    if frame.height:
        print(f"{heading}{f'. The first {rows}' if frame.height > rows else ''}:\n")
        show(frame, rows, wanted)
        print()


def _schema(_: Settings) -> None:
    """Print the JSON schema of a config, for validation and completion in an editor."""
    from basketry.app.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


_CONFIG = Parameter("config", (str,), REQUIRED, "A TOML config, such as one written by init, or - for standard input.")
_SET = Parameter("set", (list[str],), None, "Override a key, as in rules.min_support=0.01. An empty value removes it.")
_TARGET = Parameter("output", (str,), _DEFAULT_CONFIG, "The config to write; - prints it.")
COMMANDS = [
    Command("init", _init, (FILE,), {"Options": {"output": _TARGET}, **DATA_PANELS}),
    Command("run", _run, (_CONFIG,), {"Options": {"set": _SET}}),
    Command("schema", _schema, (), {}),
]
