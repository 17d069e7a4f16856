"""The base classes of the components that plugins provide."""

import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from types import UnionType
from typing import Any, ClassVar, Generic, TypeVar, get_args, overload

from basketry.data import Counter, RowSource, Transactions, in_memory
from basketry.errors import BasketryError, InputError, PluginError, did_you_mean, some_of
from basketry.hints import Arguments, InPython, Message, Name
from basketry.plugin.reference import summary_of


@dataclass(frozen=True, kw_only=True)
class Component:
    """Something that a plugin provides, and that users ask for by name."""

    role: ClassVar[str]
    name: str = ""
    description: str = ""

    def __str__(self) -> str:
        return f"{self.role} {self.name!r}"

    @classmethod
    def hook(cls) -> str:
        """The name of the hook that provides such components."""
        return f"basketry_{cls.role.replace(' ', '_')}s"

    @property
    def kind(self) -> str:
        """The kind of component. Names must be unique within a kind."""
        return self.role

    def breach(self, problem: str) -> PluginError:
        """The error for a result of this component that breaks the contract."""
        return PluginError(f"The {self} {problem}.")

    @contextmanager
    def blamed(self, but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Turn an unexpected exception into a `PluginError` that names this component, `but` not these."""
        try:
            yield
        except Exception as error:
            if isinstance(error, (BasketryError, MemoryError, Warning, *but)):
                raise
            raise self.breach(f"failed with {type(error).__name__}: {error}") from error


@dataclass(frozen=True, kw_only=True)
class FunctionComponent(Component):
    """A component that is a function, with the first paragraph of its docstring as its description."""

    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise PluginError(f"A {self.role} is made from a function; got {self.function!r}.")
        object.__setattr__(self, "name", self.name or getattr(self.function, "__name__", ""))
        object.__setattr__(self, "description", self.description or summary_of(self.function))

    def __str__(self) -> str:
        return f"{self.role} {self.name!r} (from {getattr(self.function, '__module__', 'a plugin')})"


def singular(plural: str) -> str:
    """One row of a kind of result.

    >>> singular("rules"), singular("utilities")
    ('rule', 'utility')
    """
    if plural == "strata":
        return "stratum"
    return f"{plural[:-3]}y" if plural.endswith("ies") else plural.removesuffix("s")


C = TypeVar("C", bound=FunctionComponent)


@dataclass(frozen=True)
class Decorator(Generic[C]):
    """Turns a function into a component, bare or with the component's attributes as keywords.

    This does not register the component: pass it wherever a name is accepted, or return it from a hook.
    """

    contract: type[C]

    @overload
    def __call__(self, function: Callable[..., Any], /, **declared: Any) -> C: ...
    @overload
    def __call__(self, /, **declared: Any) -> Callable[[Callable[..., Any]], C]: ...
    def __call__(self, function: Callable[..., Any] | None = None, /, **declared: Any) -> Any:
        """Make the component, or a decorator that will."""
        known = [field.name for field in fields(self.contract)]
        if unknown := [name for name in declared if name not in known]:
            raise PluginError(f"A {self.contract.role} cannot declare {unknown[0]!r}.{did_you_mean(unknown[0], known)}")
        if function is None:
            return lambda function: self.contract(function=function, **declared)
        return self.contract(function=function, **declared)


@dataclass(frozen=True, kw_only=True)
class Algorithm(FunctionComponent):
    """A miner or a rule generator.

    Attributes:
        needs: The protocol that the data must meet: `Counter`, `RowSource`, `Transactions`, or a union of these.
        options: A dataclass or pydantic model of the algorithm's own options.
        applies: The constraints of the query that it applies itself. The host applies the rest.
        ordered: Whether its result is already valid and in its final order, so that the host can skip checking and
            sorting it.
    """

    constraints: ClassVar[tuple[str, ...]]
    needs: type | UnionType = Counter
    options: type | None = None
    applies: Collection[str] = ()
    ordered: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := sorted(set(self.applies) - set(self.all_constraints)):
            known = some_of(self.all_constraints, 9)
            raise self.breach(f"declares that it applies {unknown[0]!r}, which is not one of {known}")

    @property
    def all_constraints(self) -> tuple[str, ...]:
        """The constraints that it may apply."""
        return self.constraints

    def validated_options(self, given: Mapping[str, object] | None) -> Any:
        """An instance of `options` with the `given` values; None if there are no options."""
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"The options of a {self.role} must be a dict; got {given!r}.")
        if self.options is None:
            if given:
                raise InputError(f"The {self.role} {self.name!r} has no options; got {some_of(given)}.")
            return None
        from pydantic import TypeAdapter, ValidationError

        known = inspect.signature(self.options).parameters
        if unknown := [name for name in given or () if name not in known]:
            raise InputError(
                f"The {self.role} {self.name!r} has no option {unknown[0]!r}.{did_you_mean(unknown[0], known)} "
                f"Its options are {some_of(known, 20)}."
            )
        try:
            return TypeAdapter(self.options).validate_python(dict(given or {}))
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, one['loc']))}: {one['msg'].removeprefix('Value error, ')}".removeprefix(": ")
                for one in error.errors()
            )
            raise InputError(f"Bad options for the {self.role} {self.name!r}. {problems}.") from None


def check_source(component: Component, needs: type | UnionType, source: Counter) -> Counter:
    """Return `source` in the form that a component `needs`, or raise `InputError`."""
    if needs is Counter:
        return source
    for form in (in_memory(source), source):
        if form is not None and isinstance(form, needs):
            return form
    first = needs if isinstance(needs, type) else get_args(needs)[0]
    needed = {Transactions: "transactions in memory", RowSource: "data that can give its rows"}
    loading = InPython("Load the data with read() or Transactions.from_long().", Message("Leave out {}.", Name("scan")))
    counting = Message(" {} works on anything that can count.", Arguments(miner="apriori"))
    raise InputError(
        "The {} {!r} needs {}, which a {} is not. {}{}",
        component.role,
        component.name,
        needed.get(first, f"a {first.__name__}"),
        type(source).__name__,
        loading,
        counting if isinstance(component, Algorithm) else "",
    )
