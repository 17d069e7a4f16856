"""Settings are arguments given in a config or a shell. These are the ones for the data, the limits and the report."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import polars as pl

from basketry.analysis.stratum_tables import BASKET_SIZE, PERIOD
from basketry.app.parameters import Parameter, parameters_of
from basketry.control import Limits
from basketry.data import Counter
from basketry.data.text.columns import folded
from basketry.errors import InputError
from basketry.hints import Message, Name
from basketry.plugin.measures import Measure
from basketry.reading.read import read
from basketry.reading.scan import scan
from basketry.results.kinds import Kind
from basketry.results.measuring import measure_of
from basketry.views.report import report

Settings = Mapping[str, Any]
LIMITS = parameters_of(Limits)
WORDING = {name: parameters_of(report)[name] for name in ("title", "description", "unit")}
DATA = parameters_of(read) | {
    "scan": Parameter("scan", (bool,), False, "Whether to leave the data on disk, for data larger than memory."),
    "temp_dir": replace(
        parameters_of(scan)["temp_dir"], help="Where `scan` keeps its files. By default, the system's temporary folder."
    ),
}


def limits_in(settings: Settings) -> Limits:
    """The settings that are `Limits`."""
    return cast(Limits, {name: settings[name] for name in LIMITS if name in settings})


def open_data(settings: Settings) -> Counter:
    """The transactions that the arguments of `read` describe."""
    arguments = {name: value for name, value in settings.items() if name not in DATA or value != DATA[name].default}
    function: Callable[..., Counter] = scan if arguments.pop("scan", False) else read
    if others := arguments.keys() - parameters_of(function).keys() - LIMITS.keys():
        listed = Message.joining(", ", [Message("{}", Name(name)) for name in sorted(others)])
        raise InputError("{} cannot be used {} {}.", listed, "without" if function is read else "with", Name("scan"))
    return function(**arguments)


def keeping(data: Settings, attributes: Iterable[str], *, is_log: bool = False) -> dict[str, Any]:
    """Arguments of `read` that keep these columns, which line items would otherwise lose. A log is always such."""
    columns = [name for name in attributes if folded(name) not in map(folded, (BASKET_SIZE, PERIOD))]
    if not columns or not (is_log or data.keys() & {"item", "basket"}):
        return dict(data)
    names = {folded(name): name for name in flattened([data.get("attributes", []), columns])}
    return {**data, "attributes": list(names.values())}


def flattened(names: str | list[Any]) -> list[str]:
    """Flatten a name, or nested lists of names, to a list."""
    return [names] if isinstance(names, str) else [name for one in names for name in flattened(one)]


def as_items(given: Any, dtype: pl.DataType) -> Any:
    """Convert items to the data's dtype: a shell has no integers, and a string code can look like one."""
    if isinstance(given, list):
        return [as_items(one, dtype) for one in given]
    if not dtype.is_integer():
        return str(given)
    return int(given) if re.fullmatch(r"-?\d{1,20}", str(given)) else given


def named_tables(given: str | Settings | list[str | Settings], what: str) -> list[tuple[str, dict[str, Any]]]:
    """The name and the settings of each measure or step, given by its name or as a table with a `name`."""
    tables = [{"name": one} if isinstance(one, str) else one for one in (given if isinstance(given, list) else [given])]
    if unnamed := [table for table in tables if not isinstance(table.get("name"), str)]:
        raise InputError(f'A {what} with settings needs a name, as in {{ name = "…", keep = 5 }}; got {unnamed[0]!r}.')
    return [(table["name"], {key: value for key, value in table.items() if key != "name"}) for table in tables]


def as_measures(given: str | list[str | Settings], of: Kind) -> list[Measure]:
    """Measures from their names, or from tables of a `name` and parameters."""
    named = named_tables(given, "measure")
    return [measure_of(name, of).with_parameters(**own) if own else measure_of(name, of) for name, own in named]
