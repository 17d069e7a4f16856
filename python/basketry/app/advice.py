"""What `describe` and `init` suggest for a file: its readings, further roles, and items to leave out."""

import tempfile
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from basketry.app.settings import Settings, limits_in, open_data
from basketry.app.stream import stream_in, window_for
from basketry.control import Control
from basketry.data import Counter
from basketry.data.sources import is_table
from basketry.data.text.words import MISSING
from basketry.errors import BasketryWarning, InputError
from basketry.hints import Arguments
from basketry.reading.guess.readings import winner
from basketry.reading.guess.roles import Suggestion, further_roles
from basketry.reading.guess.sample import Reading
from basketry.reading.pipeline import Pipeline, options_in
from basketry.reading.source import sources_in, without_secrets

_PLACEHOLDERS = {*map(str.casefold, MISSING), "none", "nil", "unknown", "missing", "undefined", "(blank)", "-", "--"}
_MOST_CHOICES = 3
# A reading that is more points than these behind the best is not even mentioned.
_WORTH_A_MENTION = 4


@dataclass(frozen=True)
class Choice:
    """A reading of the data, with the further roles that work on all of it.

    Attributes:
        doubts: Roles that fit a column, but that need an answer or a fix. Each one's reason is the error.
    """

    reading: Reading
    roles: Sequence[Suggestion]
    doubts: Sequence[Suggestion]
    transactions: Counter

    @property
    def arguments(self) -> Settings:
        """All that it adds to the arguments that were given."""
        return {**self.reading.arguments, **{one.name: one.value for one in self.roles}}


def choices(data: Settings) -> tuple[list[Choice], list[Reading]]:
    """The one reading that clearly wins, or else the best few; and other readings that come close."""
    with warnings.catch_warnings(action="ignore", category=BasketryWarning), Control(**limits_in(data)) as control:
        pipeline = Pipeline(options_in(data, control), control, is_whole=not data.get("scan"))
        folder = Path(data.get("temp_dir") or tempfile.gettempdir()) if data.get("scan") else None
        with without_secrets(sources := sources_in(data, folder)):
            readings, sample = pipeline.planner.readings_of(sources)
        if readings and (stream := stream_in(sample.columns, readings[0], data)):
            with suppress(InputError):
                given = {**data, **stream.arguments}
                window = window_for(given)
                return [Choice(stream, [window], [], open_data({**given, window.name: window.value}))], readings
        best = readings[: 1 if winner(readings) else _MOST_CHOICES]
        found, errors = [], []
        for reading in best:
            given = {**data, **reading.arguments}
            has_roles = bool({"item", "basket"} & given.keys()) and given.get("layout") not in ("onehot", "sequences")
            roles = (
                further_roles(sample.columns, given, is_sample=sample.is_partial)
                if has_roles and sample.columns
                else []
            )
            try:
                found.append(_checked(reading, roles, given))
            except InputError as error:
                errors.append(error)
    if not found:
        raise errors[0]
    return found, [one for one in readings[len(best) :] if one.score >= best[0].score - _WORTH_A_MENTION]


def _checked(reading: Reading, roles: Sequence[Suggestion], given: Settings) -> Choice:
    """Read all the data with these roles. If that fails, add them one by one."""

    def opened(roles: Sequence[Suggestion]) -> Counter:
        return open_data({**given, **{one.name: one.value for one in roles}})

    try:
        return Choice(reading, roles, [], opened(roles))
    except InputError:
        tx, working, doubts = opened([]), list[Suggestion](), []
    for role in roles:
        try:
            tx, working = opened([*working, role]), [*working, role]
        except InputError as error:
            doubts.append(Suggestion(role.name, role.value, str(error)))
    return Choice(reading, working, doubts, tx)


def placeholders(source: Counter) -> dict[str, int]:
    """The items that look like placeholders, such as `NONE`, with their counts."""
    items = source.items
    if is_table(source) or items.schema["item"] != pl.String:
        return {}
    return dict(items.filter(pl.col("item").str.to_lowercase().is_in(_PLACEHOLDERS))["item", "count"].rows())


def as_flags(choice: Choice) -> list[str]:
    """A line for each argument of a choice, with its reason."""
    reading = choice.reading
    lines = [f"    {Arguments(**reading.arguments)}  # {reading.meaning.capitalize()}."] if reading.arguments else []
    lines += [f"    {Arguments(**{one.name: one.value})}  # {one.reason}" for one in choice.roles]
    return lines + [f"    {Arguments(**{one.name: one.value})}  # Not yet: {one.reason}" for one in choice.doubts]
