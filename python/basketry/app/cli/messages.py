"""Standard error: notes, warnings and errors, with no traceback, and the exit code that goes with each."""

import os
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TextIO

import typer

from basketry.app.syntax import ShellSyntax
from basketry.errors import BasketryError, BasketryWarning, LimitError, PluginError
from basketry.hints import worded_in
from basketry.results.cells import printable

_EXIT_CODES = {LimitError: 3, PluginError: 4}


def say(message: str, label: str = "", colour: str | None = None) -> None:
    """Write to standard error. Messages quote labels, so control codes are escaped."""
    sys.stdout.flush()
    prefix = typer.style(f"{label}: ", fg=colour, bold=True) if label else ""
    text = prefix + "\n".join(map(printable, message.split("\n")))
    try:
        typer.echo(text, err=True, color=False if os.getenv("NO_COLOR") else None)
    except OSError:
        # Carry on even if nobody is reading the messages.
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    """Python flushes a broken stream once more as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def reporting(flags: Collection[str]) -> Iterator[None]:
    """Run a command with these flags, and report errors and warnings in command-line syntax."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        say(str(message), "warning", "yellow")

    with warnings.catch_warnings(), worded_in(ShellSyntax(flags)):
        warnings.simplefilter("default", BasketryWarning)
        warnings.showwarning = show
        try:
            yield
            sys.stdout.flush()
        except BasketryError as error:
            say(str(error), "error", "red")
            raise typer.Exit(_EXIT_CODES.get(type(error), 1)) from None
        except MemoryError:
            say("The machine ran out of memory.", "error", "red")
            raise typer.Exit(_EXIT_CODES[LimitError]) from None
        except OSError as error:
            _silence(sys.stdout)
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(0) from None
            say(f"{error.strerror or error}{f': {error.filename!r}' if error.filename else ''}.", "error", "red")
            raise typer.Exit(1) from None
