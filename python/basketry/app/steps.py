"""The steps of an analysis, each a function of the library called with settings that are plain data.

A section of a config and a command of the command line are the same step, so they cannot disagree.
"""

import re
import warnings
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

import basketry as bk
from basketry.analysis.redundancy import prune_redundant
from basketry.app.parameters import ALL, Parameter, parameters_of
from basketry.app.refining import Refinement, compared, refine
from basketry.control import Control, Limits
from basketry.data import Counter, Transactions
from basketry.data.strata import BASKET_SIZE
from basketry.data.text.columns import folded
from basketry.errors import BasketryWarning, InputError, PluginError, warn
from basketry.io.store import load
from basketry.io.store.cells import STANDARD
from basketry.mining.constraints import Selection
from basketry.mining.measuring import measure_for
from basketry.plugin.measures import PatternKind
from basketry.plugin.registry import get_measure
from basketry.views.report import report

Settings = Mapping[str, Any]
LIMITS = parameters_of(Limits)
REFINEMENTS = parameters_of(Refinement)
WORDING = {name: parameters_of(report)[name] for name in ("title", "description", "unit")}
SCAN = Parameter("scan", (bool,), False, "Whether to leave the data on disk, for more than memory holds.")
TEMP_DIR = replace(parameters_of(bk.scan)["temp_dir"], help="Where `scan` keeps its files. By default the system's.")
DATA = parameters_of(bk.read) | {"scan": SCAN, "temp_dir": TEMP_DIR}
PRUNE = Parameter("prune_redundant", (bool,), False, "Whether to drop the rules that a shorter rule does as well as.")


def limits_in(settings: Settings) -> dict[str, Any]:
    """Those of the settings that are `Limits`."""
    return {name: settings[name] for name in LIMITS if name in settings}


def refinement_in(settings: Settings, but: Container[str] = ()) -> Any:
    """Those of the settings that are a `Refinement`."""
    given = {name: settings[name] for name in REFINEMENTS if name in settings and name not in but}
    return {name: value for name, value in given.items() if (name, value) != ("top_k", ALL)}


def open_data(settings: Settings) -> Counter:
    """The transactions that the arguments of `read` describe."""
    arguments = {name: value for name, value in settings.items() if name not in DATA or value != DATA[name].default}
    function: Callable[..., Counter] = bk.scan if arguments.pop("scan", False) else bk.read
    if others := arguments.keys() - parameters_of(function).keys() - LIMITS.keys():
        way = "without" if function is bk.read else "with"
        raise InputError(f"{', '.join(f'{name}=' for name in sorted(others))} cannot be used {way} scan=.")
    return function(**arguments)


def keeping(data: Settings, by: str | list[Any]) -> dict[str, Any]:
    """Arguments of `read` that keep the columns of the strata, which line items would otherwise lose."""
    if not by or not data.keys() & {"item", "basket"}:
        return dict(data)
    columns = [name for name in _flat(by) if folded(name) != folded(BASKET_SIZE)]
    names = {folded(name): name for name in _flat([data.get("attributes", []), columns])}
    return {**data, "attributes": list(names.values())}


def _flat(names: str | list[Any]) -> list[str]:
    return [names] if isinstance(names, str) else [name for one in names for name in _flat(one)]


def as_items(given: Any, dtype: pl.DataType) -> Any:
    """Items that were written down, in the dtype of the data's: a shell has no integers, and a code looks like one."""
    if isinstance(given, list):
        return [as_items(one, dtype) for one in given]
    if not dtype.is_integer():
        return str(given)
    return int(given) if re.fullmatch(r"-?\d{1,20}", str(given)) else given


def arguments_for(function: Callable[..., Any], settings: Settings, tx: Counter, of: PatternKind) -> dict[str, Any]:
    """The settings that are arguments of `function`, as it takes them."""
    arguments, dtype = limits_in(settings), tx.items.schema["item"]
    for name, parameter in parameters_of(function).items():
        if name not in settings:
            continue
        value = settings[name]
        if name == "known":
            value = load(value) if isinstance(value, str) else as_items(value, dtype)
        elif name == "measures":
            value = as_measures(value, of)
        elif parameter.takes_items:
            value = as_items(value, dtype)
        elif value == ALL and str not in parameter.kinds:
            value = None
        arguments[name] = value
    return arguments


def as_measures(given: str | list[str | Settings], of: PatternKind) -> list[bk.Measure]:
    """Measures from their names, or from tables of a `name` and parameters."""
    return [_measure(one, of) for one in ([given] if isinstance(given, str) else given)]


def _measure(given: str | Settings, of: PatternKind) -> bk.Measure:
    if isinstance(given, str):
        return get_measure(given, of)
    if "name" not in given:
        raise InputError(f"A measure with parameters needs a name, as in {{name = 'laplace', k = 3}}; got {given!r}.")
    return get_measure(given["name"], of).with_parameters(**{key: given[key] for key in given if key != "name"})


@dataclass(frozen=True)
class Step:
    """A mining function, followed by the filters and the ranking that it does not have itself."""

    function: Callable[..., pl.DataFrame]
    of: PatternKind
    extras: Mapping[str, Parameter] = field(default_factory=dict)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """Every setting, the limits aside."""
        own = parameters_of(self.function)
        return {**own, **{name: one for name, one in REFINEMENTS.items() if name not in own}, **self.extras}

    def check(self, settings: Settings) -> None:
        """Raise what `run` would raise on any data, by running on none: the function's own checks are the only ones."""
        general = {name: settings[name] for name in self.parameters if name in settings and not self._names_items(name)}
        # A plugin that fails on no data may do well on some.
        with warnings.catch_warnings(), suppress(PluginError):
            # Having no data causes every warning here, but for one about a plugin that failed to load.
            warnings.filterwarnings("ignore", "(?!The plugin)", BasketryWarning)
            self.run(Transactions.from_baskets([]), general)

    def check_items(self, tx: Counter, settings: Settings) -> None:
        """Raise `InputError` if the settings name an item or a column that the data lacks."""
        selection, dtype = Selection(tx, (), Control(**limits_in(settings))), tx.items.schema["item"]
        for name in settings:
            if name in self.parameters and self.parameters[name].takes_items:
                selection.labels(name, as_items(settings[name], dtype))

    def _names_items(self, name: str) -> bool:
        return name in ("known", "adjust_for") or self.parameters[name].takes_items

    def run(self, tx: Counter, settings: Settings) -> pl.DataFrame:
        """The patterns."""
        own, limits = parameters_of(self.function), limits_in(settings)
        arguments = arguments_for(self.function, settings, tx, self.of)
        refinement = refinement_in(settings, but=own)
        arguments["measures"] = self._with_compared(arguments.get("measures", []), compared(**refinement))
        # The function would cut its result before the filters, which might then leave nothing of it.
        if refinement and "top_k" in own and arguments.get("top_k") is not None:
            if not arguments.keys() & {"min_support", "min_count"}:
                raise InputError("To filter or rank the itemsets, give min_support or min_count as well as top_k.")
            refinement["top_k"] = arguments.pop("top_k")
        patterns = found = self.function(tx, **arguments)
        if settings.get("prune_redundant"):
            patterns = prune_redundant(patterns, tx, **limits)
        patterns = refine(patterns, Control(**limits), **refinement)
        if found.height and not patterns.height:
            warn(f"None of the {found.height:,} {self.of} passes the filters.")
        return patterns

    def _with_compared(self, measures: list[bk.Measure], columns: list[str]) -> list[bk.Measure]:
        """With the measures that the filters need. Other names are columns, or mistakes that `refine` reports."""
        measures = list(measures)
        for column in columns:
            if column not in STANDARD or (column, self.of) == ("lift", "itemsets"):
                with suppress(InputError):
                    measure = measure_for(column, self.of)
                    measures += [] if measure.name in [one.name for one in measures] else [measure]
        return measures


_KNOWN = parameters_of(bk.discover_rules)["known"]
STEPS = {
    "itemsets": Step(bk.mine_itemsets, "itemsets"),
    "rules": Step(bk.mine_rules, "rules", {"prune_redundant": PRUNE}),
    "discover": Step(
        bk.discover_rules,
        "rules",
        {
            "known": replace(
                _KNOWN,
                kinds=(str, *_KNOWN.kinds),
                help="Rules to leave out, with their mirror images: a stored file, or [antecedent, consequent] pairs.",
            )
        },
    ),
}
