"""The library's function arguments as data, from which config keys and command-line flags are generated.

A function is declared once, by its signature and its docstring. Only the part of each argument's type that TOML can
express is kept: `str | Miner` becomes `str`, and `Iterable[Item]` becomes a list.
"""

import inspect
import operator
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import polars as pl
from pydantic import TypeAdapter, ValidationError

from basketry.control.signatures import helps_of
from basketry.errors import InputError, did_you_mean, some_of
from basketry.passwords import OPTIONS
from basketry.plugin.generators import RuleGenerator
from basketry.plugin.measures import Measure
from basketry.plugin.miners import Miner
from basketry.plugin.readers import Reader
from basketry.plugin.registry import registered
from basketry.plugin.steps import Step
from basketry.results.kinds import Kind, get_kind

REQUIRED = inspect.Parameter.empty
ALL = "all"
"""Stands for None in `top_k`, and wherever None is not the default, because TOML has no null."""

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "a table",
}


@dataclass(frozen=True)
class Parameter:
    """One argument.

    Attributes:
        kinds: The types that its value may have, each of which TOML can express.
        component: The type of component that it names, if any: a miner, generator, measure, reader or step.
        may_be_stored: Whether it takes a frame, so that a string is the path of a stored result.
    """

    name: str
    kinds: tuple[Any, ...]
    default: Any
    help: str
    component: type | None = None
    may_be_stored: bool = False

    @property
    def annotation(self) -> Any:
        """The union of `kinds`."""
        return reduce(operator.or_, self.kinds)

    @property
    def shapes(self) -> list[Any]:
        """`kinds`, without their element types."""
        return [get_origin(kind) or kind for kind in self.kinds]

    @property
    def takes_items(self) -> bool:
        """Whether it names items of the data."""
        return list[str | int] in self.kinds

    @property
    def takes_rules(self) -> bool:
        """Whether it takes pairs of an antecedent and a consequent."""
        return list[list[str | int | list[str | int]]] in self.kinds

    @property
    def expected(self) -> str:
        """What its value may be, in words."""
        return " or ".join(dict.fromkeys(map(_in_words, self.kinds)))

    def choices(self, of: Kind | None = None) -> list[str]:
        """The names that it accepts, including those from plugins, in a step that gives this kind; by default rules."""
        kind = of or get_kind("rules")
        found: list[Any] = registered(self.component) if self.component else []
        if self.component is Measure:
            found = [one for one in found if one.of == kind.name or (one.of == "rules" and kind.table)]
        elif self.component is Miner:
            # The miners that can stand in for the default one.
            families = [one.of for one in found if one.name == self.default] or ["itemsets"]
            found = [one for one in found if one.of == (kind.name if kind.name in families else families[0])]
        found = [one for one in found if getattr(one, "takes", None) != "transactions"]
        literals = [value for kind in self.kinds if get_origin(kind) is Literal for value in get_args(kind)]
        return literals + [one.name for one in found]

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation)

    def accepts(self, value: object) -> bool:
        """Whether `value` has one of the `kinds`."""
        try:
            self._adapter.validate_python(value, strict=True)
        except ValidationError:
            return False
        return True

    def complaint(self, value: object) -> str:
        """What is wrong with a value that it does not accept, to follow its name."""
        if self.name == OPTIONS:
            return "must be a table of names and values, such as aws_region=eu-west-1."
        choices = [value for kind in self.kinds for value in _literals(kind)]
        strangers = [one for one in (value if isinstance(value, list) else [value]) if one not in choices]
        hint = did_you_mean(strangers[0], choices) if strangers else ""
        if isinstance(value, str) and self.accepts(toml_value(value)):
            hint = " Leave out the quotes."
        return f"must be {self.expected}; got {value!r}.{hint}"

    def from_text(self, texts: Sequence[str]) -> Any:
        """The value that was typed in a shell, where each repeat of a flag adds to a list or a table."""
        if self.component in (Measure, Step) and list in self.shapes:
            texts = [one for text in texts for one in ([text] if text[:1] in "[{" else text.replace(",", " ").split())]
        candidates = self._meanings(texts)
        if accepted := list(filter(self.accepts, candidates)):
            return accepted[0]
        raise InputError(f"{self.name} {self.complaint(candidates[0])}")

    def _meanings(self, texts: Sequence[str]) -> list[Any]:
        """The values that these strings could mean, most likely first."""
        values = [toml_value(text) for text in texts]
        are_pairs = all(re.match(r"[^{].*?=", text) for text in texts)
        if self.name == OPTIONS and are_pairs:
            # A key may end in =, or look like a number.
            return [dict(text.split("=", 1) for text in texts)]
        if dict in self.shapes and are_pairs:
            pairs = (text.rpartition("=") for text in texts)
            return [{key.strip(): toml_value(value) for key, _, value in pairs}]
        if len(texts) > 1:
            return [list(texts)] if self.takes_items else [values, list(texts)]
        if self.takes_items or self.kinds == (str,):
            # The item 007 is not 7, and only the data knows whether its items are numbers.
            return [*(one for one in values if isinstance(one, str | list)), *texts]
        return [*values, values, *texts, texts[0].split(",")]


def toml_value(text: str) -> Any:
    """Parse `text` as TOML, where a list of numbers needs no brackets. Falls back to the string itself.

    >>> toml_value("0.5"), toml_value("1,2"), toml_value("whole milk"), toml_value(".5")
    (0.5, [1, 2], 'whole milk', 0.5)
    """
    spelt = text.lower() if text in ("True", "False") else re.sub(r"^(-?)\.(?=\d+$)", r"\g<1>0.", text)
    with suppress(tomllib.TOMLDecodeError):
        # Wrap it in a list, so that a trailing comment or second line is an error rather than silently dropped.
        values = tomllib.loads(f"value = [{spelt}]")["value"]
        if len(values) == 1 and not text.endswith(","):
            return values[0]
        if len(values) > 1 and all(type(value) in (int, float) for value in values):
            return values
    return text


@cache
def parameters_of(documented: Callable[..., Any]) -> dict[str, Parameter]:
    """The arguments of a function, or the keys of a TypedDict, that can be given as data."""
    hints = get_type_hints(documented)
    defaults = dict.fromkeys(hints) if inspect.isclass(documented) else _defaults(inspect.signature(documented))
    return _parameters(defaults, hints, helps_of(documented))


def parameters_of_step(step: Step) -> dict[str, Parameter]:
    """The parameters of a step. A required one that TOML cannot express is a `PluginError`."""
    defaults = {name: value for name, value in _defaults(step.signature).items() if name not in step.given_by_host}
    found = _parameters(defaults, step.annotations, helps_of(step.function))
    if unwritable := [name for name, default in defaults.items() if default is REQUIRED and name not in found]:
        raise step.breach(f"needs {unwritable[0]!r}, whose type cannot be written in a config. Give it a default")
    return found


def _defaults(signature: inspect.Signature) -> dict[str, Any]:
    listed = signature.parameters.values()
    return {one.name: one.default for one in listed if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)}


def _parameters(
    defaults: Mapping[str, Any], hints: Mapping[str, Any], helps: Mapping[str, str]
) -> dict[str, Parameter]:
    def annotation(name: str) -> Any:
        return hints.get(name) or (type(defaults[name]) if type(defaults[name]) in (bool, int, float, str) else Any)

    found = (_parameter(name, annotation(name), default, helps.get(name, "")) for name, default in defaults.items())
    return {parameter.name: parameter for parameter in found if parameter.kinds}


def _parameter(name: str, annotation: Any, default: Any, help: str) -> Parameter:
    members, kinds = _members(annotation), _writable(annotation)
    component = next((one for one in (Miner, RuleGenerator, Measure, Reader) if one in members), None)
    if component is Measure and list[str] in kinds:
        kinds = (str, list[str | dict[str, Any]])
    if may_be_stored := pl.DataFrame in members and str not in kinds:
        kinds, help = (str, *kinds), f"{help} A frame is given as the path of a stored result.".strip()
    if kinds and (name == "top_k" or (NoneType in members and default not in (None, REQUIRED))):
        kinds = (*kinds, Literal["all"])
    default = list(default) if isinstance(default, tuple) else default
    return Parameter(name, kinds, default, re.sub(r"\bNone\b", f"`{ALL}`", help), component, may_be_stored)


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def _writable(annotation: Any) -> tuple[Any, ...]:
    kinds: list[Any] = []
    for member in _members(annotation):
        origin, inner = get_origin(member), get_args(member)
        if member in (str, int, float, bool) or origin is Literal:
            kinds.append(member)
        elif member in (list, tuple, set):
            kinds.append(list[Any])
        elif member is dict:
            kinds.append(dict[str, Any])
        elif member in (object, Any):
            kinds.append(Any)
        elif origin in (Mapping, dict) and (values := _writable(inner[1])):
            kinds.append(dict[str, reduce(operator.or_, values)])  # type: ignore[misc]
        elif isinstance(origin, type) and issubclass(origin, Iterable) and (values := _writable(inner[0])):
            kinds.append(list[reduce(operator.or_, values)])  # type: ignore[misc]
    return tuple(dict.fromkeys(kinds))


def _literals(kind: Any) -> list[Any]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [value for inner in get_args(kind) for value in _literals(inner)]


def _in_words(kind: Any) -> str:
    origin, literals = get_origin(kind) or kind, _literals(kind)
    if origin is Literal:
        return f"one of {some_of(literals, 20)}" if len(literals) > 1 else repr(literals[0])
    if kind in (list[int], list[float]):
        return "a list of whole numbers" if kind == list[int] else "a list of numbers"
    if kind == dict[str, float]:
        return "a table of numbers, such as lift=2"
    return f"a list of {some_of(literals, 20)}" if literals else _WORDS.get(origin, "anything")
