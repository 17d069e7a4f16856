"""The arguments that several public functions share, each with its help and its check.

A name means the same in every signature. `limited` checks the values that are passed, and adds the help to the
function's docstring, from which the reference, the flags and the keys of a config are made. A docstring that describes
an argument itself keeps its own words.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import NoneType
from typing import Any, get_args

from basketry.control.arguments import flag, fraction, whole_number

Check = Callable[[str, Any], Any]
"""Takes an argument's name and value, and returns the value in its plain type or raises `InputError`."""

_WIDTH = 116
_ENTRY = re.compile(r"(?m)^    (?:\*\*?)?(\w+): (.*(?:\n {8}.*)*)")
_SECTION = re.compile(r"(?m)^Args:\n(?: {4}.*\n?)+")
_inner_fraction = partial(fraction, ends=False)


@dataclass(frozen=True)
class Shared:
    """What an argument means, and how to check it if that needs no data."""

    help: str
    check: Check | None = None


SHARED = {
    "tx": Shared("The transactions, or a list of baskets."),
    "limits": Shared("See `Limits`."),
    # Thresholds
    "min_support": Shared("The minimum share of the transactions, or for sequences of the customers, with a pattern."),
    "min_count": Shared("The minimum `count` of a pattern."),
    "min_confidence": Shared("The minimum `confidence` of a rule: the share of those with X that have Y.", fraction),
    "alpha": Shared("The maximum probability of returning any false finding.", _inner_fraction),
    "holdout": Shared("The share of the transactions, or of the customers, to hold out.", _inner_fraction),
    "seed": Shared("The random seed. The same seed gives the same result.", partial(whole_number, least=0)),
    # The shape of a pattern
    "min_size": Shared("The minimum number of items in a pattern.", whole_number),
    "max_size": Shared(
        "The maximum number of items in a pattern. Size limits and `contains` only filter the result; they do not "
        "change which patterns are closed.",
        whole_number,
    ),
    "max_antecedent_size": Shared("The maximum number of items in X.", whole_number),
    "max_consequent_size": Shared("The maximum number of items in Y.", whole_number),
    "antecedent": Shared("The items allowed in X. The name of a table column stands for all its items."),
    "consequent": Shared(
        "The items allowed in Y. The name of a table column stands for all its items, and leaves out the rows where "
        "it is null."
    ),
    "contains": Shared("Items that every pattern must contain, in any place."),
    "exclude": Shared("Items, or columns of a table, to remove from the data first."),
    "across": Shared("A level of the `hierarchy`. No item of Y may then be in the same group as an item of X."),
    "same": Shared("A level of the `hierarchy`. All the items of a rule must then be in the same group."),
    "levels": Shared(
        "Levels of the `hierarchy` whose groups are also mined as items, written as `category=FRUIT`. No pattern has "
        "both an item and its own group."
    ),
    "max_gap": Shared('The longest time between consecutive elements: a duration such as `"30d"`, or a number.'),
    "within": Shared('The longest time from the first item to the last: a duration such as `"30d"`, or a number.'),
    "merge_repeats": Shared(
        "Whether to join equal elements that follow each other, such as reloads of a page. The first gives the time.",
        flag,
    ),
    # Databases and lakes
    "query": Shared("The SQL query whose rows to read, if the path is a database."),
    "table": Shared("The table or view to read, if the path is a database. It may start with a schema and a dot."),
    "storage_options": Shared(
        "The options of an object store, as in Polars, or of a database's driver. `${NAME}` is taken from the "
        "environment."
    ),
    # Components
    "miner": Shared("The mining algorithm, which may come from a plugin."),
    "miner_options": Shared("Options specific to the miner."),
    # Which patterns to keep
    "measures": Shared("Measures to add as columns."),
    "min": Shared("The minimum value of a measure or column, such as `lift=2`. The measure is added if needed."),
    "max": Shared("The maximum value of a measure or column, such as `count=100`."),
    "rank_by": Shared("The measure or column to sort by, best first."),
    "top_k": Shared("The maximum number of patterns to return, after any filters and ranking.", whole_number),
    # Judging
    "adjust_size": Shared("Whether to compare baskets of similar size, as `discover_rules` does by default.", flag),
    "adjust_time": Shared(
        "Whether to compare transactions from the same period. By default they are if the times are dates; True also "
        "cuts times that are numbers.",
        flag,
    ),
    "adjust_for": Shared("Attributes to control for: transactions are compared within their values."),
    "missing": Shared("How to treat table rows where the consequent's column is null; see `score`."),
    "n": Shared("The number of items to recommend for each basket.", whole_number),
    # Plots
    "width": Shared("The chart's width in pixels."),
}


def helps_of(documented: object) -> dict[str, str]:
    """What a docstring says of each argument or attribute."""
    return {name: " ".join(text.split()) for name, text in _ENTRY.findall(inspect.getdoc(documented) or "")}


def with_shared_help(function: Callable[..., Any], shared: Mapping[str, Shared] = SHARED) -> str:
    """The docstring of `function`, whose `Args` also describe its shared arguments."""
    own, lines = helps_of(function), ["Args:"]
    for name, parameter in inspect.signature(function).parameters.items():
        if name in own or name in shared:
            stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")  # type: ignore[call-overload]
            line = f"    {stars}{name}: {own.get(name) or shared[name].help}"
            is_long = len(line) > _WIDTH
            lines.append(
                textwrap.fill(line, _WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False) if is_long else line
            )
    return _SECTION.sub(lambda _: "\n".join(lines) + "\n", inspect.getdoc(function) or "")


def checks_of(function: Callable[..., Any]) -> dict[str, Check]:
    """The check of each shared argument of `function`. None passes where the annotation allows it."""
    checks = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in SHARED and (check := SHARED[name].check):
            checks[name] = partial(_unless_none, check) if NoneType in get_args(parameter.annotation) else check
    return checks


def _unless_none(check: Check, name: str, value: object) -> Any:
    return None if value is None else check(name, value)
