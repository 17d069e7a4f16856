"""The parts of a message that name an argument or a function, held as data.

The same advice is typed as `min_count=5` in Python, `--min-count 5` in a shell and `min_count = 5` in a config.
So a message holds *hints*, and the `Syntax` of whoever made the call puts them into words.

>>> message = Message("{} is too low; pass {}.", Name("min_count"), Arguments(min_count=5))
>>> message
'min_count is too low; pass min_count=5.'
>>> message.hints[1].values
{'min_count': 5}
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Self


class Syntax:
    """How hints are typed in Python. The command line and configs each have a subclass."""

    is_python = True

    def name(self, name: str) -> str:
        """An argument that a sentence is about."""
        return name

    def argument(self, name: str) -> str:
        """An argument that is to be given, with a value of the user's choice."""
        return f"{name}="

    def arguments(self, values: Mapping[str, object]) -> str:
        """Arguments with their values."""
        texts = {name: f"{value:g}" if isinstance(value, float) else repr(value) for name, value in values.items()}
        return ", ".join(f"{name}={text}" for name, text in texts.items())

    def function(self, call: str) -> str:
        """A function, given as `mine_rules` or as `forecast()`."""
        return call


_syntax = ContextVar("syntax", default=Syntax())  # noqa: B039  (it has no state)


def current_syntax() -> Syntax:
    """That in which messages are being worded."""
    return _syntax.get()


@contextmanager
def worded_in(syntax: Syntax) -> Iterator[None]:
    """Word all the messages of a block in `syntax`."""
    token = _syntax.set(syntax)
    try:
        yield
    finally:
        _syntax.reset(token)


class Hint:
    """Something to type. As a string it is in the current syntax."""


@dataclass(frozen=True)
class Name(Hint):
    """An argument that a sentence is about: `min_count`."""

    name: str

    def __str__(self) -> str:
        return _syntax.get().name(self.name)


@dataclass(frozen=True)
class Argument(Hint):
    """An argument that is to be given: `attributes=`."""

    name: str

    def __str__(self) -> str:
        return _syntax.get().argument(self.name)


class Arguments(Hint):
    """Arguments with their values: `item='product', header=False`."""

    def __init__(self, /, **values: object) -> None:
        self.values = values

    def __str__(self) -> str:
        return _syntax.get().arguments(self.values)

    def __repr__(self) -> str:
        return f"Arguments({Syntax().arguments(self.values)})"


@dataclass(frozen=True)
class Function(Hint):
    """A public function, which elsewhere is a command or a section: `mine_rules`, or `forecast()`."""

    call: str

    def __str__(self) -> str:
        return _syntax.get().function(self.call)


@dataclass(frozen=True)
class InPython(Hint):
    """Words that only a Python programmer can follow, and what anyone else is told."""

    text: str
    otherwise: str = ""

    def __str__(self) -> str:
        return self.text if _syntax.get().is_python else self.otherwise


class Message(str):
    """A string that remembers its `hints`.

    Given `values`, `template` is filled in by `str.format`. A value may be a hint, another message or an error.
    """

    hints: tuple[Hint, ...]

    def __new__(cls, template: str, *values: object) -> Self:
        """The text, in the current syntax."""
        message = super().__new__(cls, template.format(*values) if values else template)
        nested = ([part] if isinstance(part, Hint) else getattr(part, "hints", ()) for part in (template, *values))
        message.hints = tuple(hint for hints in nested for hint in hints)
        return message

    def __add__(self, other: str) -> "Message":
        return Message("{}{}", self, other)

    def __radd__(self, other: str) -> "Message":
        return Message("{}{}", other, self)

    @classmethod
    def joining(cls, separator: str, parts: Sequence[str]) -> Self:
        """As `separator.join(parts)`, with the hints of the parts."""
        return cls(separator.join(["{}"] * len(parts)), *parts)
