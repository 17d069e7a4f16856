"""Run a step from a config or the command line, with its settings, its filters and the steps that follow it.

A section of a config and a command are the same task, so they cannot disagree.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, get_args

import polars as pl

from basketry.app.parameters import ALL, REQUIRED, Parameter, parameters_of, parameters_of_step
from basketry.app.settings import LIMITS, Settings, as_items, as_measures, flattened, limits_in, named_tables
from basketry.app.syntax import ChainedSyntax
from basketry.control import Control, whole_number
from basketry.data import Counter, Transactions, require_in_memory
from basketry.data.ranges import column_in
from basketry.data.text.sql import as_expression
from basketry.errors import BasketryWarning, InputError, PluginError, did_you_mean, some_of
from basketry.hints import Arguments, Name, current_syntax, worded_in
from basketry.mining.constraints import Selection
from basketry.mining.thresholds import needs_threshold
from basketry.plugin.measures import Measure
from basketry.plugin.registry import get_step
from basketry.plugin.schema import SIDES
from basketry.plugin.steps import Step
from basketry.results.kinds import ROWS, Kind, get_kind, kind_called, kind_of
from basketry.results.ranking import Refinement
from basketry.results.select import select
from basketry.results.store import load

REFINEMENTS = {name: parameters_of(select)[name] for name in ("min", "max", "rank_by", "top_k")}
THEN = Parameter(
    "then",
    (str, list[str | dict[str, Any]]),
    [],
    "Steps to apply to the result, in turn. Each is a name, or a table such as `{name='score', measures='phi'}`.",
    Step,
)
AMONG = Parameter(
    "among", (str,), None, "Use only the transactions whose attributes meet this condition, such as `week <= 39`."
)


@dataclass(frozen=True)
class Outcome:
    """What a task found.

    Attributes:
        result: What the last step returned: `table`, or something to print in its place.
        noun: What the rows of `table` are called.
        steps: Each step that ran, with the table that it gave.
    """

    table: pl.DataFrame
    result: object
    noun: str
    steps: list[tuple[Step, pl.DataFrame]] = field(default_factory=list)


@dataclass(frozen=True)
class Task:
    """One step, and the settings that the host adds to its own."""

    step: Step

    @cached_property
    def kind(self) -> Kind:
        """The kind that the step says it gives."""
        return kind_called(self.step.gives) or ROWS

    @property
    def measures_of(self) -> Kind:
        """What the measures are of, as far as that is known before there is a result."""
        return self.kind if self.kind.is_pattern else get_kind("rules")

    @cached_property
    def own(self) -> dict[str, Parameter]:
        """The settings that are arguments of the step's function."""
        return parameters_of_step(self.step)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every setting, except the limits that the function does not declare."""
        switches = {name: Parameter(name, (bool,), False, get_step(name).description) for name in self.step.switches}
        added = (REFINEMENTS if self.kind.is_pattern else {}) | switches | {THEN.name: THEN}
        added |= {} if self.step.data_parameter is None else {AMONG.name: AMONG}
        return self.own | {name: one for name, one in added.items() if name not in self.own}

    def calls(self, settings: Settings) -> Iterator[tuple["Task", Settings]]:
        """This task and each that follows it, with its settings."""
        yield self, settings
        yield from following(settings) if THEN.name not in self.own else ()

    def as_chained(self) -> AbstractContextManager[None]:
        """A context in which hints use the syntax of a step named in `then`."""
        return worded_in(ChainedSyntax(self.step.name, self.own, current_syntax()))

    def attributes(self, settings: Settings) -> list[str]:
        """The columns that the settings name as attributes."""
        columns: list[str] = []
        for task, given in self.calls(settings):
            for name in (name for name in [*task.step.attributes, AMONG.name] if name in given):
                if task._is_condition(name):
                    columns += as_expression(given[name], name).meta.root_names()
                elif name in task.step.attributes:
                    columns += map(column_in, flattened(given[name]))
        return columns

    def _is_condition(self, name: str) -> bool:
        """Whether a setting is SQL, which may name any number of columns."""
        return name not in self.own or pl.Expr in get_args(self.step.annotations.get(name))

    def stored_inputs(self, settings: Settings) -> list[str]:
        """The paths of the stored results that the settings name."""
        found: list[str] = []
        self.with_paths(settings, lambda path: found.append(path) or path)  # type: ignore[func-returns-value]
        return found

    def with_paths(self, settings: Settings, resolve: Callable[[str], str]) -> dict[str, Any]:
        """`settings` with the path of each stored result resolved."""

        def resolved(task: Task, given: Settings) -> dict[str, Any]:
            paths = [name for name, one in task.own.items() if one.may_be_stored and isinstance(given.get(name), str)]
            return {**given, **{name: resolve(given[name]) for name in paths}}

        _, *later = self.calls(settings)
        then = [{"name": task.step.name, **resolved(task, given)} for task, given in later]
        return resolved(self, settings) | ({THEN.name: then} if then else {})

    def check(self, settings: Settings) -> None:
        """Validate the settings with a dry run on empty data, so that the function's own checks are the only ones."""
        list(self.calls(settings))
        if not self.step.rehearses:
            return
        general = {
            name: value for name, value in settings.items() if name in self.parameters and self._is_general(name)
        }
        # A plugin that fails on empty data may still work on real data.
        with warnings.catch_warnings(), suppress(PluginError):
            # Every warning here is caused by the empty data, except one about a plugin that failed to load.
            warnings.filterwarnings("ignore", "(?!The plugin)", BasketryWarning)
            # Include every optional field, so that the result has every column that real data could give.
            nothing = Transactions.from_baskets([], customer=[], time=[], value=[])
            if self.step.takes == "transactions":
                self._refined(general, nothing, None)
            else:
                named = {name: self.own[name].from_text([str(nothing.customer)]) for name in self.step.attributes}
                self._refined(general | named, nothing, _no_rules(pl.String()))

    def _is_general(self, name: str) -> bool:
        """Whether a setting means the same on any data."""
        one = self.parameters[name]
        return not (one.takes_items or one.may_be_stored or name in self.step.attributes or one in (THEN, AMONG))

    def check_against(self, settings: Settings, tx: Counter) -> None:
        """Raise `InputError`, before any long work, if the settings name an item or a column that the data lacks."""
        selection, dtype = Selection(tx, (), Control(**limits_in(settings))), tx.items.schema["item"]
        for task, given in self.calls(settings):
            # The run itself gives any warning.
            wording = nullcontext() if task is self else task.as_chained()
            with wording, warnings.catch_warnings(action="ignore", category=BasketryWarning):
                task._among(given, tx)
                for name in (name for name in given if name in task.own and task.own[name].takes_items):
                    if not task.step.allows_unknown_items:
                        selection.labels(name, as_items(given[name], dtype))
                if task.step.takes != "transactions" and task.step.rehearses:
                    task._refined(given, tx, _no_rules(dtype))

    def run(self, settings: Settings, tx: Counter | None, patterns: pl.DataFrame | None = None) -> Outcome:
        """Run the step, on `patterns` if it takes those, and then each that follows it."""
        _, *later = self.calls(settings)
        tx = self._among(settings, tx)
        result = self._refined(settings, tx, patterns)
        table = self.step.table_of(result)
        return chained(Outcome(table, result, _noun(self.step, table), [(self.step, table)]), later, tx)

    def _takes_among(self, settings: Settings) -> bool:
        return AMONG.name in settings and AMONG.name not in self.own

    def _among(self, settings: Settings, tx: Counter | None) -> Counter | None:
        """The transactions that the step is to see."""
        if tx is None or not self._takes_among(settings):
            return tx
        part = require_in_memory(tx, Name(AMONG.name)).filter(settings[AMONG.name], **limits_in(settings))
        if not part.total:
            raise InputError("No transaction meets {}.", Arguments(among=settings[AMONG.name]))
        return part

    def _refined(self, settings: Settings, tx: Counter | None, patterns: pl.DataFrame | None) -> Any:
        """The step's result, after its switches and any filtering and ranking that it does not do itself."""
        data = self.step.data_parameter
        if tx is None and data is not None and data.default is REQUIRED:
            raise InputError(f"The step {self.step.name!r} needs the data. Run it as a command, and name the file.")
        self.check_input(patterns)
        limits, arguments = limits_in(settings), self._arguments(settings, tx, patterns)
        later = refinement_in({name: settings[name] for name in settings if name not in self.own})
        switches = [get_step(name) for name in self.step.switches if settings.get(name)]
        if not later and not switches:
            return self.step.run(tx, patterns, arguments, limits)
        later |= self._postponed(arguments)
        table = self.step.table_of(self.step.run(tx, patterns, arguments, limits))
        for switch in switches:
            table = switch.table_of(switch.run(tx, table, {}, limits))
        if later.get("top_k") is not None:
            whole_number("top_k", later["top_k"])
        return Refinement.of(kind_of(table), **later).applied(table, tx, Control(**limits))

    def _postponed(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Take an optional `top_k` out of the function's arguments, since it must come after the host's filters."""
        if arguments.get("top_k") is None or self.own["top_k"].default is not None:
            return {}
        if "min_support" in self.own and not arguments.keys() & {"min_support", "min_count"}:
            raise needs_threshold(self.step.gives)
        return {"top_k": arguments.pop("top_k")}

    def check_input(self, patterns: pl.DataFrame | None) -> None:
        """Raise `InputError` if the step does not take this kind of result."""
        step = self.step
        if patterns is not None and not is_taken(kind := kind_of(patterns), step):
            given = f"these are {kind.name}" if kind.is_pattern else f"this is a table of {some_of(patterns.columns)}"
            wanted = "rules, or other patterns with a 2×2 table" if step.takes == "associations" else step.takes
            raise InputError(f"The step {step.name!r} takes {wanted}, and {given}.")

    def _arguments(self, settings: Settings, tx: Counter | None, patterns: pl.DataFrame | None) -> dict[str, Any]:
        """The settings that are arguments of the function, as it takes them."""
        of = self.measures_of if patterns is None else kind_of(patterns)
        dtype = None if tx is None else tx.items.schema["item"]
        return {name: _argument(one, settings[name], of, dtype) for name, one in self.own.items() if name in settings}


def _argument(parameter: Parameter, value: Any, of: Kind, dtype: pl.DataType | None) -> Any:
    if parameter.may_be_stored and isinstance(value, str):
        return load(value)
    if parameter.component is Measure and list in parameter.shapes:
        return as_measures(value, of)
    if dtype is not None and (parameter.takes_items or parameter.takes_rules):
        return as_items(value, dtype)
    return None if value == ALL and str not in parameter.kinds else value


def _no_rules(dtype: pl.DataType) -> pl.DataFrame:
    return pl.DataFrame(schema=dict.fromkeys(SIDES, pl.List(dtype)))


def is_taken(kind: Kind, step: Step) -> bool:
    """Whether a step that works on a result takes this kind."""
    if step.takes in ("rules", "associations") and not kind.table:
        return False
    return step.takes == "results" or (kind.is_pattern and (step.takes != "rules" or kind.has_sides))


def _noun(step: Step, table: pl.DataFrame) -> str:
    return kind_of(table).name if step.gives == ROWS.name else step.gives


def refinement_in(settings: Settings) -> Any:
    """The settings that filter and rank a result."""
    given = {name: settings[name] for name in REFINEMENTS if name in settings}
    return {name: value for name, value in given.items() if (name, value) != ("top_k", ALL)}


def following(settings: Settings) -> list[tuple[Task, Settings]]:
    """The tasks that `then` names, each with its own validated settings and the shared limits."""
    calls: list[tuple[Task, Settings]] = []
    for name, given in named_tables(settings.get(THEN.name, []), "step"):
        task = Task(get_step(name))
        if task.step.takes == "transactions":
            raise InputError("{} takes steps that work on a result, and {!r} works on the data.", Name("then"), name)
        keys = {**LIMITS, **task.parameters}
        del keys[THEN.name]
        for key, value in given.items():
            if key not in keys:
                hint = did_you_mean(key, keys) or f" Its keys are {some_of(keys, 50)}."
                raise InputError(f"The step {name!r} has no key {key!r}.{hint}")
            if not keys[key].accepts(value):
                raise InputError(f"{key} of the step {name!r} {keys[key].complaint(value)}")
        if missing := [key for key, one in task.own.items() if one.default is REQUIRED and key not in given]:
            raise InputError(f'The step {name!r} needs {missing[0]}, as in {{ name = "{name}", {missing[0]} = … }}.')
        calls.append((task, {**limits_in(settings), **given}))
    return calls


def chained(outcome: Outcome, calls: list[tuple[Task, Settings]], tx: Counter | None) -> Outcome:
    """`outcome` after each of these tasks in turn."""
    for task, settings in calls:
        with task.as_chained():
            later = task.run(settings, tx, outcome.table)
        outcome = replace(later, steps=outcome.steps + later.steps)
    return outcome
