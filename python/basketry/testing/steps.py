"""Checking steps."""

import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl

from basketry.app.parameters import REQUIRED, parameters_of_step
from basketry.control import Limits
from basketry.errors import BasketryError, BasketryWarning, InputError, PluginError
from basketry.mining.itemsets import mine_itemsets
from basketry.mining.rules import mine_rules
from basketry.plugin.registry import get_step
from basketry.plugin.steps import Step
from basketry.results.kinds import kind_called, kind_of
from basketry.testing.samples import Sample, samples


def check_step(
    step: str | Step,
    *,
    arguments: Mapping[str, object] | None = None,
    expected: Callable[..., pl.DataFrame] | None = None,
    seed: int = 0,
) -> None:
    """Raise `PluginError` unless a step follows its contract.

    Every required argument must be expressible in a config. The step must return a frame of the kind that it `gives`,
    the same on any number of threads, and must not modify the patterns passed to it. A step that takes a result must
    handle an empty one. Its `report` must return a `Section`.

    Args:
        step: The step, or its name.
        arguments: The step's own arguments. The data has the attributes `store` and `week`.
        expected: A reference implementation that returns the expected frame, given a `Sample` and, if the step takes
            them, the patterns.
        seed: The random seed for the data.
    """
    chosen, own = get_step(step), dict(arguments or {})
    for name, parameter in parameters_of_step(chosen).items():
        if parameter.default is REQUIRED and name not in own:
            raise InputError(f"The step {chosen.name!r} needs {name}, so pass arguments={{{name!r}: …}}.")
    with warnings.catch_warnings(action="ignore", category=BasketryWarning):
        for sample in samples(random.Random(seed)):
            for patterns in _inputs(chosen, sample):
                try:
                    table = _checked_table(chosen, sample, patterns, own)
                    wanted = table if expected is None else expected(sample, *([] if patterns is None else [patterns]))
                    if not table.equals(wanted):
                        raise chosen.breach(f"returned {table.rows()}, where {wanted.rows()} is expected")
                except BasketryError as error:
                    given = "" if patterns is None else f"\n  given: {patterns.height} {kind_of(patterns).name}"
                    raise PluginError(f"{error}{given}\n  data: {sample}") from error


def _inputs(step: Step, sample: Sample) -> Iterator[pl.DataFrame | None]:
    if step.takes == "transactions":
        yield None
        return
    rules = mine_rules(sample.transactions, min_count=1, min_confidence=0.3)
    yield from (rules, rules.clear())
    if step.gives == "itemsets":
        yield mine_itemsets(sample.transactions, min_count=1)


def _checked_table(
    step: Step, sample: Sample, patterns: pl.DataFrame | None, arguments: dict[str, Any]
) -> pl.DataFrame:
    given = None if patterns is None else patterns.clone()
    table, again = (
        step.table_of(step.run(sample.transactions, given, arguments, Limits(threads=threads))) for threads in (1, 3)
    )
    if not table.equals(again):
        raise step.breach("gave a different result on a second run, with more threads")
    if given is not None and patterns is not None and not given.equals(patterns):
        raise step.breach("changed the frame that it was given")
    if (promised := kind_called(step.gives)) is not None and kind_of(table) is not promised:
        raise step.breach(f"says that it gives {step.gives}, but returned the columns {table.columns}")
    step.section(table, sample.transactions)
    return table
