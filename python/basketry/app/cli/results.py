"""The commands that show data or a stored result without analysing it."""

from dataclasses import replace
from pathlib import Path

from basketry.analysis.simpson import simpson
from basketry.app.advice import as_flags, choices, placeholders
from basketry.app.cli.flags import Command
from basketry.app.cli.messages import say
from basketry.app.cli.streams import (
    DATA_PANELS,
    FILE,
    OUTPUT,
    STANDARD_STREAM,
    STORED,
    check_output,
    data_in,
    deliver,
    stored_frame,
    transactions,
)
from basketry.app.cli.tables import named_columns
from basketry.app.parameters import Parameter, parameters_of
from basketry.app.settings import WORDING, Settings, as_measures, flattened, keeping, limits_in
from basketry.app.tasks import REFINEMENTS, THEN, Outcome, chained, following, refinement_in
from basketry.errors import InputError
from basketry.hints import Arguments, Message
from basketry.reading.guess.readings import UndecidedError
from basketry.results.cells import counted, printable
from basketry.results.kinds import kind_of
from basketry.results.select import select
from basketry.results.store import load
from basketry.views.report import report

_SELECTING = {name: one for name, one in parameters_of(select).items() if name != "patterns"}


def _describe(settings: Settings) -> None:
    """Show how a file is read, everything that was guessed, merged or dropped, and which flags to add.

    With --output, every item is also saved with its count.
    """
    check_output(settings)
    try:
        tx = transactions(settings)
    except UndecidedError as error:
        advice = _advice(settings) if error.readings else []
        raise InputError(Message.joining("\n", [Message("{}", error), *advice])) from None
    if settings.get("output") != STANDARD_STREAM:
        empty = [
            f"{item!r}, in {counted(count, 'transactions')}, looks like a placeholder. To leave it out when mining, "
            f"pass {Arguments(exclude=item)}"
            for item, count in placeholders(tx).items()
        ]
        lines = [*repr(tx).split("\n"), *str(getattr(tx, "plan", "")).split("\n"), *_advice(settings), *empty]
        print("\n".join(map(printable, lines)))
    if "output" in settings:
        deliver(tx.items.drop("id").sort("count", descending=True, maintain_order=True), "items", settings)


def _advice(settings: Settings) -> list[str]:
    """Lines that suggest flags: those of the reading that wins, if one does, and further roles."""
    # Standard input, like any pipe, cannot be read a second time.
    if any(path == STANDARD_STREAM or Path(path).is_fifo() for path in settings["file"]):
        return []
    found, _ = choices(data_in(settings))
    lines = as_flags(found[0]) if len(found) == 1 else []
    return ["These flags fit the file, and `basketry init` writes them to a config:", *lines] if lines else []


def _show(settings: Settings) -> None:
    """View, filter or convert a stored result of any kind.

    For example: basketry show rules.sqlite --consequent beer --min lift=2
    """
    calls = following(settings)
    check_output(settings, [path for task, given in calls for path in task.stored_inputs(given)])
    frame = stored_frame(settings)
    kind = kind_of(frame)
    arguments = {name: settings[name] for name in _SELECTING.keys() - REFINEMENTS.keys() if name in settings}
    if "measures" in arguments:
        arguments["measures"] = as_measures(settings["measures"], kind)
    frame = select(frame, **arguments, **refinement_in(settings))
    outcome = chained(Outcome(frame, frame, kind.name), calls, None)
    deliver(outcome.table, outcome.noun, settings, named_columns(settings))


def _report(settings: Settings) -> None:
    """Write a stored result as a single HTML page that works offline and is easy to share.

    If the data is given too, the page says what was read, and flags rules that do not hold within its attributes.
    """
    settings = {"output": _PAGE.default, **settings}
    check_output(settings, flattened(settings.get("simpson", [])), is_table=False)
    if "by" in settings and "file" not in settings:
        raise InputError("--by needs the data. Give the data file after the rules file.")
    rules = stored_frame(settings)
    tx = transactions(keeping(settings, flattened(settings.get("by", [])))) if "file" in settings else None
    verdicts = load(settings["simpson"]) if "simpson" in settings else None
    if tx is not None and "by" in settings:
        verdicts = simpson(rules, tx, settings["by"], **limits_in(settings))
    wording = {name: settings[name] for name in WORDING if name in settings}
    page = report(rules, settings["output"], transactions=tx, simpson=verdicts, **wording, **limits_in(settings))
    say(f"Wrote {page}.")


_PAGE = Parameter("output", (str,), "report.html", "The page to write.")
_REPORTING = {
    **WORDING,
    "by": parameters_of(simpson)["by"],
    "simpson": Parameter("simpson", (str,), None, "Stored verdicts for these rules, instead of `--by`."),
    "output": _PAGE,
}
_SHOWING = _SELECTING | {THEN.name: THEN} | OUTPUT
COMMANDS = [
    Command("describe", _describe, (FILE,), {"Options": OUTPUT, **DATA_PANELS}),
    Command("show", _show, (STORED,), {"Options": _SHOWING}),
    Command("report", _report, (STORED, replace(FILE, default=None)), {"Options": _REPORTING, **DATA_PANELS}),
]
