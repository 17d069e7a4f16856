"""Where a command's input comes from and its result goes: a terminal, a pipe or a file."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from rich.console import Console

from basketry.app.cli.messages import say
from basketry.app.cli.tables import print_table
from basketry.app.page import page_of, sections_of
from basketry.app.parameters import REQUIRED, Parameter, parameters_of
from basketry.app.settings import DATA, LIMITS, Settings, limits_in, open_data
from basketry.app.tasks import Outcome
from basketry.data import Counter
from basketry.errors import InputError
from basketry.hints import Argument
from basketry.passwords import public_uri
from basketry.plugin.readers import InputFile
from basketry.plugin.registry import get_writer, registered
from basketry.plugin.sections import Section
from basketry.plugin.writers import Writer
from basketry.reading.read import read
from basketry.reading.source import local_files, reading
from basketry.results.cells import counted
from basketry.results.drafts import writing
from basketry.results.kinds import kind_of
from basketry.results.sections import section_of
from basketry.results.store import as_path, check_place, load, place_of, save
from basketry.views.report.page import PAGE_EXTENSIONS, is_reported_as_patterns, write_page

STANDARD_STREAM = "-"
FILE = Parameter(
    "file", (list[str],), REQUIRED, "The data: files or globs, a database or a lake, or - for standard input."
)
STORED = Parameter("stored", (str,), REQUIRED, "A file that --output or save() wrote, or - for CSV on standard input.")
READING = {name: parameter for name, parameter in DATA.items() if name != "path"}
OUTPUT = {
    "output": Parameter(
        "output",
        (str,),
        None,
        "Save every row, in the format given by the extension: parquet, csv, jsonl, xlsx, sqlite or a plugin format. "
        "html writes the report, and - prints CSV. A database takes its table at the end: `shop.duckdb?table=rules`.",
    ),
    "append": Parameter("append", (bool,), False, "Whether to add the rows to that table instead of replacing it."),
}
DATA_PANELS = {"Reading the data": READING, "Limits": LIMITS}
MEMORY_PANELS = DATA_PANELS | {
    "Reading the data": {name: READING[name] for name in READING if name in parameters_of(read)}
}
"""For the commands that cannot leave their data on disk."""
_PIPED = "csv"
# A table that is not of patterns is truncated to fit the screen only if it is longer than this.
_SHORT_TABLE = 100


def transactions(settings: Settings) -> Counter:
    """The data in `file`, read as the flags say."""
    paths = [_standard_input() if path == STANDARD_STREAM else path for path in settings["file"]]
    return open_data({**data_in(settings), "path": paths[0] if len(paths) == 1 else paths})


def data_in(settings: Settings) -> Settings:
    """The settings of a command that are arguments of `read`."""
    flags = {name: settings[name] for name in READING if name in settings}
    return {"path": settings["file"], **flags, **limits_in(settings)}


def stored_frame(settings: Settings) -> pl.DataFrame:
    """The result in `stored`."""
    if settings["stored"] != STANDARD_STREAM:
        return load(settings["stored"])
    parse = get_writer(_PIPED).from_stream
    if parse is None:
        raise get_writer(_PIPED).breach("cannot read standard input")
    with reading("<stdin>"):
        return parse(piped_in())


def piped_in() -> InputFile:
    """All of standard input."""
    data = _standard_input().read()
    if not data.strip():
        raise InputError("Standard input is empty.")
    return InputFile("<stdin>", data)


def _standard_input() -> Any:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("- stands for standard input, but nothing is piped in.")
    return sys.stdin.buffer


def check_output(settings: Settings, inputs: Sequence[str] = (), *, is_table: bool = True) -> None:
    """Raise `InputError`, before any work, if `output` cannot be written or is the data or one of `inputs`."""
    if settings.get("output", STANDARD_STREAM) == STANDARD_STREAM:
        return
    target = place_of(settings["output"]) if is_table else as_path(settings["output"])
    if isinstance(target, Path):
        _check_not_input(target, settings, inputs)
    if is_table and not wants_report(settings):
        check_place(target, settings.get("append", False))


def _check_not_input(target: Path, settings: Settings, inputs: Sequence[str]) -> None:
    with writing(target):
        target.parent.stat()
        named = [*settings.get("file", ()), *map(settings.get, ("catalogue", "stored")), *inputs]
        for path in (path for path in named if isinstance(path, str) and target.exists()):
            states = [os.fstat(0)] if path == STANDARD_STREAM else [one.stat() for one in local_files(path)]
            if any(os.path.samestat(state, target.stat()) for state in states):
                raise InputError(
                    "{!r} is an input, and will not be overwritten. Choose another {}.", str(target), Argument("output")
                )


def wants_report(settings: Settings) -> bool:
    """Whether `output` is a web page, and no plugin has registered a format for that extension."""
    extension = Path(settings.get("output", "")).suffix.lower()
    return extension in PAGE_EXTENSIONS and all(extension not in one.extensions for one in registered(Writer))


def write_report(
    outcome: Outcome, settings: Settings, tx: Counter | None = None, given: pl.DataFrame | None = None
) -> None:
    """Write the report of a command's result. `given` is the stored result that it worked on."""
    are_verdicts = outcome.noun == "verdicts" and given is not None
    best, verdicts = (given, outcome.table) if given is not None and are_verdicts else (outcome.table, None)
    sections = sections_of(outcome, tx)
    if not sections and not is_reported_as_patterns(best) and (own := section_of(best, tx)):
        sections = [own]
    page = page_of(best, tx, verdicts, sections, [Section(outcome.noun.capitalize(), "", best)], settings)
    write_page(page, as_path(settings["output"]))
    say(f"Wrote the report of {counted(outcome.table.height, outcome.noun)} to {settings['output']}")


def deliver(frame: pl.DataFrame, noun: str, settings: Settings, wanted: Sequence[str] = ()) -> None:
    """Save a result, or print it: as a table on a terminal, and otherwise as CSV with every row."""
    total, output = counted(frame.height, noun), settings.get("output")
    # Most formats have no cell for an id that is made of several columns.
    frame = frame.unnest("transaction") if frame.schema.get("transaction") == pl.Struct else frame
    if wants_report(settings):
        write_report(Outcome(frame, frame, noun), settings)
    elif output not in (None, STANDARD_STREAM):
        save(frame, str(output), append=settings.get("append", False))
        say(f"{total} saved to {public_uri(str(output))}")
    elif output is None and sys.stdout.isatty():
        is_short = frame.height <= _SHORT_TABLE and not kind_of(frame).is_pattern
        left_out = show(frame, frame.height if is_short or "top_k" in settings else None, wanted)
        say(f"{total}{left_out}")
    else:
        pieces = get_writer(_PIPED).to_stream
        if pieces is None:
            raise get_writer(_PIPED).breach("cannot write to standard output")
        for piece in pieces(frame):
            sys.stdout.buffer.write(piece.encode())
        say(total)


class _Pipe(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1.
        raise BrokenPipeError


def show(frame: pl.DataFrame, rows: int | None, wanted: Sequence[str] = ()) -> str:
    """Print a table to standard output, and return a note on what was left out, to follow the total."""
    console = Console() if sys.stdout.isatty() else _Pipe(width=120, color_system=None)
    if frame.is_empty():
        return ""
    height, omitted = print_table(frame, console, rows, wanted)
    cut = f"; the first {height:,} are shown. --output or a pipe gives all." if height < frame.height else ""
    more = f" and {len(omitted) - 3} more" if len(omitted) > 3 else ""
    return cut + (f"\nNo room for {', '.join(omitted[:3])}{more}." if omitted else "")
