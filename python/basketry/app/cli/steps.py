"""The command of a step, made from its signature."""

from dataclasses import replace
from functools import partial

import polars as pl

from basketry.app.cli.flags import Command
from basketry.app.cli.streams import (
    DATA_PANELS,
    FILE,
    MEMORY_PANELS,
    OUTPUT,
    READING,
    STANDARD_STREAM,
    STORED,
    check_output,
    deliver,
    stored_frame,
    transactions,
    wants_report,
    write_report,
)
from basketry.app.cli.tables import named_columns
from basketry.app.parameters import REQUIRED
from basketry.app.settings import LIMITS, Settings, keeping, limits_in
from basketry.app.syntax import dashed
from basketry.app.tasks import Task
from basketry.data import Counter, Transactions
from basketry.errors import warn
from basketry.hints import Arguments
from basketry.plugin.readers import Layout
from basketry.plugin.steps import Step
from basketry.reading.guess.readings import UndecidedError
from basketry.results.kinds import kind_of

# The settings that a command has in addition to its step's.
_TAKEN = {*READING, *OUTPUT, FILE.name, STORED.name}


def command_of(step: Step) -> Command:
    """`basketry NAME FILE` for a step that takes transactions, and `NAME STORED [FILE]` for one that takes a result."""
    task, data = Task(step), step.data_parameter
    flags = {flag: replace(task.parameters[name], name=flag) for name, flag in _flag_names(task).items()}
    panels = MEMORY_PANELS if step.needs is Transactions else DATA_PANELS
    limits = {name: one for name, one in LIMITS.items() if name not in flags}
    # A step that does not need the data may be followed by one that does.
    file = FILE if data is not None and data.default is REQUIRED else replace(FILE, default=None)
    return Command(
        dashed(step.name),
        partial(_run, task),
        (FILE,) if step.takes == "transactions" else (STORED, file),
        {"Options": flags | OUTPUT, **panels, "Limits": limits},
        step.description,
        task.measures_of,
    )


def _flag_names(task: Task) -> dict[str, str]:
    prefix = task.step.flag_prefix or task.step.name
    return {name: f"{prefix}_{name}" if name in _TAKEN else name for name in task.parameters}


def _read(settings: Settings, layout: Layout | None) -> Counter:
    """The data, in the `layout` that is expected if the file does not settle it."""
    try:
        return transactions(settings)
    except UndecidedError as error:
        expected = next((one for one in error.readings if one.arguments == {"layout": layout}), None)
        if expected is None or STANDARD_STREAM in settings["file"]:
            raise
        if expected is not error.readings[0]:
            warn("The layout is unclear, and was taken to be {} ({}).", expected.meaning, Arguments(layout=layout))
    return transactions({**settings, "layout": layout})


def _recorded(task: Task, patterns: pl.DataFrame | None) -> Settings:
    """The attributes that stored patterns were adjusted for, if the step keeps to those."""
    if patterns is None or "adjust_for" not in task.parameters or "adjust_for" not in patterns.columns:
        return {}
    return {"adjust_for": patterns["adjust_for"].explode(empty_as_null=False).drop_nulls().unique().sort().to_list()}


def _run(task: Task, given: Settings) -> None:
    settings = {name: given[flag] for name, flag in _flag_names(task).items() if flag in given} | limits_in(given)
    check_output(given, task.stored_inputs(settings))
    task.check(settings)
    patterns, tx = stored_frame(given) if STORED.name in given else None, None
    task.check_input(patterns)
    if FILE.name in given:
        is_about_table = patterns is not None and kind_of(patterns).has_conditions
        # A limit that the step declares as its own parameter applies only to the step.
        reading = {name: value for name, value in given.items() if name not in LIMITS or name not in task.own}
        attributes = task.attributes({**_recorded(task, patterns), **settings})
        reading = keeping(reading, attributes, is_log=task.kind.is_ordered)
        tx = _read(reading, "table" if is_about_table else task.step.layout)
        task.check_against(settings, tx)
    outcome = task.run(settings, tx, patterns)
    if wants_report(given):
        write_report(outcome, given, tx, patterns)
    elif isinstance(outcome.result, pl.DataFrame) or "output" in given:
        deliver(outcome.table, outcome.noun, given, named_columns(settings))
    else:
        print(outcome.result)
