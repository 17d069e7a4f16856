"""The contract of a step: an analysis that is also a command, a section of a config and a stored table."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, get_args, get_type_hints

import polars as pl

from basketry.control import Control, Limits, guarded
from basketry.data import Counter, Transactions, as_source
from basketry.errors import InputError, did_you_mean, some_of
from basketry.plugin.component import Decorator, FunctionComponent, check_source
from basketry.plugin.readers import Layout
from basketry.plugin.reference import entry
from basketry.plugin.sections import Section

Takes = Literal["transactions", "rules", "associations", "patterns", "results"]
# The sections and the commands that are the host's own.
_RESERVED = frozenset(
    {"data", "limits", "output", "version", "manifest"}
    | {"describe", "show", "report", "init", "run", "schema", "measures", "plugins"}
)


@dataclass(frozen=True, kw_only=True)
class Step(FunctionComponent):
    """An analysis. Its function takes transactions, or a result, and returns a Polars frame.

    Its other parameters are the keys of its section and the flags of its command, with their types, their
    defaults, and the help that the docstring gives under `Args:`. It gets the run's limits if it has `**limits`,
    or a parameter `control`. Instead of a frame it may return something to print that has `to_frame()`.

    Attributes:
        takes: `"transactions"`, or else a result, for a step that `then` can chain: `"rules"`; `"associations"`, which
            are any patterns with a 2×2 table; `"patterns"`, of any kind that can be counted; or any `"results"`.
        gives: What its rows are called, usually the name of a `Kind`. If they are patterns, it gets the keys `min`,
            `max`, `rank_by` and `top_k`.
        data: For a step that takes a result, the parameter that gets the transactions, if it has that parameter.
        attributes: The parameters that name attributes, or conditions on them. Those columns are kept when the data is
            read.
        report: Makes its `Section` of the report from its table, and from the data if it has a parameter `tx`.
        key_columns: For a table that has no `Kind`, the columns that identify it and that a narrow terminal drops last.
        priority: If several sections found rules, the report covers the one with the highest priority.
        switches: Other steps that it offers as Boolean keys. They run before `min`, `max` and `top_k`.
        layout: The layout that its command assumes, with a warning, for a file whose layout is unclear.
        flag_prefix: The prefix for a flag whose name clashes with a flag for reading data. By default, the step's name.
        rehearses: Whether it allows a dry run on empty data or no rules, so that bad arguments are caught before any
            work.
        allows_unknown_items: Whether its settings may name items that the data lacks. Otherwise that is an error.

    >>> @step
    ... def commonest(tx: Transactions, *, keep: int = 1) -> pl.DataFrame:
    ...     '''The items that are in most baskets.'''
    ...     return tx.items.top_k(keep, by="count")
    >>> commonest([["tea", "jam"], ["tea"]])["item"].to_list()
    ['tea']
    """

    role: ClassVar[str] = "step"
    takes: Takes = "transactions"
    gives: str = "rows"
    data: str = "tx"
    attributes: Sequence[str] = ()
    report: Callable[..., Section | None] | None = None
    key_columns: Sequence[str] = ()
    priority: int = 0
    switches: Sequence[str] = ()
    layout: Layout | None = None
    flag_prefix: str = ""
    rehearses: bool = False
    allows_unknown_items: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or self.name in _RESERVED:
            raise self.breach("needs a name in lower case that is not a built-in section or command")
        if self.takes not in get_args(Takes):
            raise self.breach(f"must take one of {some_of(get_args(Takes))}; got takes={self.takes!r}")
        first = next(iter(self.signature.parameters.values()), None)
        if first is None or first.kind not in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD):
            raise self.breach(f"must take the {self.takes} as its first argument")
        if unknown := sorted(set(self.attributes) - set(self.signature.parameters)):
            raise self.breach(f"says that {unknown[0]!r} names attributes, but has no such parameter")
        # So that `help` shows the function.
        vars(self).update(__doc__=self.function.__doc__, __signature__=self.signature)

    @cached_property
    def signature(self) -> inspect.Signature:
        """The function's signature."""
        return inspect.signature(self.function)

    @cached_property
    def annotations(self) -> dict[str, Any]:
        """The type of each parameter that has one."""
        with self.blamed():
            return get_type_hints(self.function if inspect.isroutine(self.function) else self.function.__call__)  # type: ignore[operator]

    @property
    def data_parameter(self) -> inspect.Parameter | None:
        """The parameter that gets the transactions, if there is one."""
        parameters = self.signature.parameters
        return next(iter(parameters.values())) if self.takes == "transactions" else parameters.get(self.data)

    @property
    def given_by_host(self) -> list[str]:
        """The parameters that the host supplies, which are not config keys."""
        first, data = next(iter(self.signature.parameters)), self.data_parameter
        return [first, "control", *([] if data is None else [data.name])]

    @property
    def needs(self) -> type:
        """What the data must be: `Transactions` if its parameter is annotated so and allows no `Counter`."""
        annotation = None if self.data_parameter is None else self.annotations.get(self.data_parameter.name)
        allowed = get_args(annotation) or (annotation,)
        return Transactions if Transactions in allowed and Counter not in allowed else Counter

    @property
    def reference(self) -> str:
        """Its entry in a reference, as Markdown."""
        return entry(self.name, self.function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Call the function on transactions or a list of baskets, or else on a result."""
        if "control" in self.signature.parameters:
            keywords.setdefault("control", Control.current())
        given, data = self.signature.bind(*arguments, **keywords), self.data_parameter
        if data is not None and isinstance(given.arguments.get(data.name), list | tuple | pl.Series):
            given.arguments[data.name] = as_source(given.arguments[data.name], Control.current())
        return self.function(*given.args, **given.kwargs)

    @guarded
    def run(
        self, tx: Counter | None, patterns: pl.DataFrame | None, arguments: Mapping[str, Any], limits: Limits
    ) -> Any:
        """Call the function as the host does, and enforce its contract."""
        parameters, keywords = self.signature.parameters, dict(arguments)
        is_open = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
        if unknown := [name for name in keywords if name not in parameters]:
            suggestion = did_you_mean(unknown[0], parameters)
            raise InputError(f"The step {self.name!r} has no argument {unknown[0]!r}.{suggestion}")
        keywords |= {name: value for name, value in limits.items() if is_open or name in parameters}
        if tx is not None and self.data_parameter is not None:
            tx = check_source(self, self.needs, tx)
            keywords |= {} if self.takes == "transactions" else {self.data: tx}
        with Control(**limits) as control, self.blamed():
            keywords |= {"control": control} if "control" in parameters else {}
            result = self.function(tx if self.takes == "transactions" else patterns, **keywords)
            result = result.collect() if isinstance(result, pl.LazyFrame) else result
            self.table_of(result)
        return result

    def table_of(self, result: Any) -> pl.DataFrame:
        """Extract the frame from what the function returned."""
        table = result.to_frame() if hasattr(result, "to_frame") else result
        if not isinstance(table, pl.DataFrame):
            raise self.breach(f"returned a {type(result).__name__}, not a Polars DataFrame")
        return table

    def section(self, table: pl.DataFrame, tx: Counter | None) -> Section | None:
        """Build its part of the report, if it has one."""
        if self.report is None:
            return None
        with self.blamed():
            section = (
                self.report(table, tx=tx) if "tx" in inspect.signature(self.report).parameters else self.report(table)
            )
        if not isinstance(section, Section | None):
            raise self.breach(f"must report a Section; got a {type(section).__name__}")
        return section


step = Decorator(Step)
