"""The errors and the warning that basketry raises."""

import difflib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

from basketry.hints import Message
from basketry.passwords import public_text

_NEAREST, _ABOUT_AS_CLOSE = 200, 0.05


class BasketryError(Exception):
    """The base class of every error that basketry raises. It takes the same arguments as `Message`.

    Attributes:
        hints: The arguments and functions that the message names, as data.
    """

    def __init__(self, template: str = "", *values: object) -> None:
        message = Message(template, *values)
        # Any message may quote a value that was put in the wrong place.
        super().__init__(public_text(str(message)))
        self.hints = message.hints


class InputError(BasketryError, ValueError):
    """An argument or a file cannot be used as it is."""


class ConfigError(BasketryError):
    """A config file is not valid."""


class PluginError(BasketryError):
    """A plugin broke its contract."""


class LimitError(BasketryError):
    """A run would exceed `max_memory`, or has exceeded `timeout`. No partial result is returned."""


class BasketryWarning(UserWarning):
    """The call worked, but there is something that the caller should know."""


def warn(template: str, *values: object) -> None:
    """Warn with a `Message`, and point at the caller's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "basketry":
        frame, level = frame.f_back, level + 1
    warnings.warn(public_text(str(Message(template, *values))), BasketryWarning, stacklevel=level)


def did_you_mean(name: object, choices: Iterable[object]) -> str:
    """Suggest the closest of `choices`, in a sentence with a leading space. Empty if none is close.

    Of several that are about as close, the first is taken, so list the likeliest first.

    >>> did_you_mean("Lfit", ["lift", "leverage"])
    " Did you mean 'lift'?"
    """
    by_text: dict[str, object] = {}
    for choice in choices:
        by_text.setdefault(str(choice).casefold(), choice)
    typed = str(name).casefold()
    near = difflib.get_close_matches(typed, by_text, n=_NEAREST)
    closeness = {text: difflib.SequenceMatcher(None, text, typed).ratio() for text in near}
    tied = [text for text in by_text if text in closeness and closeness[text] >= closeness[near[0]] - _ABOUT_AS_CLOSE]
    return f" Did you mean {by_text[tied[0]]!r}?" if tied else ""


def some_of(values: Iterable[object], most: int = 5) -> str:
    """The first few values, quoted, for a message.

    >>> some_of("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    listed = list(values)
    shown = ", ".join(map(repr, listed[:most]))
    return f"{shown} and {len(listed) - most:,} more" if len(listed) > most else shown
