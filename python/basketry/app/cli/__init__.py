"""The command line."""

import io
import signal
import sys
from types import FrameType
from typing import Annotated

import typer

from basketry import __version__
from basketry.app.cli import catalogues, mining, projects, stored
from basketry.app.cli.flags import add_command

app = typer.Typer(
    help="Association analysis that is exact, bounded, sound and fast.\n\n"
    "To begin: basketry describe FILE, and then basketry discover FILE or basketry init FILE.",
    epilog="Exit codes: 0 done, 1 bad input or config, 2 bad usage, 3 out of memory or time, 4 a faulty plugin, "
    "130 interrupted.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (*mining.COMMANDS, *stored.COMMANDS, *projects.COMMANDS, *catalogues.COMMANDS):
    add_command(app, _command)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"basketry {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _terminate(number: int, _: FrameType | None) -> None:
    raise SystemExit(128 + number)


def main() -> None:
    """The `basketry` command."""
    # As an exception, a request to stop removes half-written files, just as Ctrl-C does. nohup ignores one.
    for number in signal.Signals:
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _terminate)
    if not isinstance(sys.stdout, io.TextIOWrapper):
        sys.exit("error: Standard output is closed.")
    # A file or a pipe gets UTF-8 everywhere, and a terminal an escape for any character that it lacks.
    sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    app(prog_name="basketry")
