"""The commands that work on a file of transactions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from basketry.analysis.explain import explain
from basketry.analysis.forecast import forecast
from basketry.analysis.prose import printable
from basketry.app.cli.flags import Command
from basketry.app.cli.streams import FILE, OUTPUT, READING, STANDARD_STREAM, check_output, deliver, transactions
from basketry.app.parameters import Parameter, parameters_of, summary_of
from basketry.app.refining import compared
from basketry.app.steps import LIMITS, STEPS, Settings, Step, arguments_for, keeping, refinement_in
from basketry.data import Counter, Transactions
from basketry.io.read import read

DATA_PANELS = {"Reading the data": READING, "Limits": LIMITS}
MEMORY_PANELS = DATA_PANELS | {
    "Reading the data": {name: READING[name] for name in parameters_of(read) if name in READING}
}
"""For the commands that cannot leave their data on disk."""
# What discovery adds that a reader needs more than the lift.
_EVIDENCE = (
    "unexpected",
    "seen_together",
    "expected_together",
    "count",
    "expected_count",
    "adjusted_lift",
    "customers",
)


def _describe(settings: Settings) -> None:
    """Show how a file is read: its size, its commonest items, all that was guessed, merged or dropped, and the plan.

    With --output, every item is also saved with its count.
    """
    check_output(settings)
    tx = transactions(settings)
    if settings.get("output") != STANDARD_STREAM:
        print("\n".join(map(printable, f"{tx!r}\n{getattr(tx, 'plan', '')}".split("\n"))))
    if "output" in settings:
        deliver(tx.items.drop("id").sort("count", descending=True, maintain_order=True), "items", settings)


def _forecast(settings: Settings) -> None:
    check_output(settings)
    tx = cast(Transactions, transactions({name: value for name, value in settings.items() if name != "timeout"}))
    deliver(forecast(tx, **arguments_for(forecast, settings, tx, "itemsets")), "thresholds", settings, whole=True)


def _mine(step: Step, settings: Settings) -> None:
    check_output(settings)
    step.check(settings)
    wanted = asked_for(settings)
    deliver(
        step.run(transactions(keeping(settings, settings.get("adjust_for", []))), settings),
        step.of,
        settings,
        wanted=wanted,
    )


def asked_for(settings: Settings) -> list[str]:
    """The columns that the user named, and so wants to see."""
    measures = settings.get("measures", [])
    names = (
        [measures]
        if isinstance(measures, str)
        else [one if isinstance(one, str) else one.get("name") for one in measures]
    )
    columns = [f"{name}{field}" for name in names for field in ("", "_low", "_high")]
    return [*compared(**refinement_in(settings)), *columns, *_EVIDENCE]


def flags_beside_data(function: Callable[..., Any]) -> dict[str, Parameter]:
    """The flags of a function. One that `read` has too, as it does `missing`, gets the prefix `rule-`."""
    names = {name: f"rule_{name}" if name in READING else name for name in parameters_of(function)}
    return {names[name]: replace(one, name=names[name]) for name, one in parameters_of(function).items()}


def arguments_beside_data(function: Callable[..., Any], settings: Settings, tx: Counter) -> dict[str, Any]:
    """The arguments that were given by `flags_beside_data`."""
    own = {name.removeprefix("rule_"): value for name, value in settings.items() if name not in READING}
    return arguments_for(function, own, tx, "rules")


def _explain(settings: Settings) -> None:
    check_output(settings)
    tx = transactions(keeping(settings, settings.get("adjust_for", [])))
    explanation = explain(tx, **arguments_beside_data(explain, settings, tx))
    if "output" in settings:
        deliver(explanation.rule, "rules", settings)
    else:
        print(explanation)


COMMANDS = [
    Command("describe", _describe, (FILE,), {"Options": OUTPUT, **DATA_PANELS}),
    Command(
        "forecast",
        _forecast,
        (FILE,),
        {"Options": parameters_of(forecast) | OUTPUT, **MEMORY_PANELS},
        summary_of(forecast),
    ),
    *(
        Command(
            name,
            partial(_mine, step),
            (FILE,),
            {"Options": step.parameters | OUTPUT, **DATA_PANELS},
            summary_of(step.function),
            step.of,
        )
        for name, step in STEPS.items()
    ),
    Command(
        "explain",
        _explain,
        (FILE,),
        {"Options": flags_beside_data(explain) | OUTPUT, **DATA_PANELS},
        summary_of(explain),
    ),
]
