"""Generate a short starter config, with values that fit a data file."""

import os
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from basketry.app.advice import Choice, choices, placeholders
from basketry.app.schema import VERSION
from basketry.app.settings import LIMITS, Settings
from basketry.app.syntax import toml_pairs
from basketry.control import Control
from basketry.data import Counter, Transactions, in_memory
from basketry.data.histories import is_log, noun_of
from basketry.data.labels import Item
from basketry.data.sources import is_table
from basketry.errors import BasketryWarning, warn
from basketry.hints import Arguments
from basketry.mining.diagnostics.sizes import falling_thresholds
from basketry.mining.rules import mine_rules
from basketry.mining.sequences.next_steps import next_steps
from basketry.passwords import public_settings
from basketry.plugin.addresses import DATABASE_FILE, is_uri
from basketry.plugin.miners import ItemsetQuery
from basketry.plugin.registry import get_miner
from basketry.plugin.schema import SIDES
from basketry.reading.guess.sample import Reading
from basketry.results.cells import printable
from basketry.views.report.checks import groupings
from basketry.views.report.log import MAIN_PATHS

_WIDTH = 110
_ITEMSETS = 2_000
_LEAST_COUNT = 5
_SECONDS = 60
_CONFIDENCES = (0.5, 0.25, 0.1)
_OTHER_READINGS = 2
_COMMON_ENDS = 10


def starter_config(data: Settings, file: Path) -> str:
    """The text of a config, to be saved as `file`, for the data that these arguments of `read` describe."""
    found, others = choices(data)
    tx = found[0].transactions
    size, command = f"{tx.total:,} transactions of {tx.items.height:,} items. ", "discover"
    if (log := in_memory(tx)) is not None and is_log(log):
        size, command = f"{int(tx.items['count'].sum()):,} events of {tx.items.height:,} kinds. ", "sequences"
    heading = [
        size * (len(found) == 1) + f"Run this with: basketry run {file.name}",
        f"Each key is also a flag, so `basketry {command} --help` lists those of [data] and [{command}].",
    ]
    given = _portable(data, file.parent)
    lines = [
        *_comment(*heading),
        f"version = {VERSION}",
        *(_data(given, found[0], others) if len(found) == 1 else _data_to_choose(given, found)),
        *_analyses(tx),
        *_section("output", [], {"directory": f"{file.stem}-output", "formats": ["parquet", "csv"]}),
    ]
    return "\n".join(lines) + "\n"


def _data(given: Settings, choice: Choice, others: Sequence[Reading]) -> Iterator[str]:
    alternatives = [f"It could also be read with {toml_pairs(one.arguments)}" for one in others[:_OTHER_READINGS]]
    reasons = {one.name: one.reason for one in choice.roles}
    yield from _section("data", alternatives, {**given, **choice.arguments}, reasons)
    for doubt in choice.doubts:
        warn("Left out {}. {}", Arguments(**{doubt.name: doubt.value}), doubt.reason)
        yield from [*_comment(f"This does not work yet. {doubt.reason}"), f"# {toml_pairs({doubt.name: doubt.value})}"]


def _data_to_choose(given: Settings, found: Sequence[Choice]) -> Iterator[str]:
    """Every reading is commented out, so that `run` refuses the file until one is chosen."""
    warn(f"The file can be read in {len(found)} ways, and none is clearly right. Choose one in [data].")
    advice = "Choose a reading by removing the # from its lines. The sections below suit the first."
    yield from _section("data", [advice], given)
    for number, choice in enumerate(found, 1):
        yield from ["", *_comment(f"{number}. {choice.reading.meaning.capitalize()}: {choice.reading.outcome}.")]
        yield from (f"# {toml_pairs({name: value})}" for name, value in choice.arguments.items())


def _portable(data: Settings, folder: Path) -> Settings:
    """The keys of `[data]`, with paths relative to the config's folder."""
    paths = [_relative(path, folder) for path in data["path"]]
    keys = {name: value for name, value in data.items() if name not in LIMITS}
    keys |= {"catalogue": _relative(data["catalogue"], folder)} if "catalogue" in data else {}
    keys |= {"path": paths[0] if len(paths) == 1 else paths}
    if public_settings(keys) != keys:
        warn("The config has no password or key. In its place, write ${NAME} for an environment variable.")
    return dict(public_settings(keys))


def _relative(path: str, folder: Path) -> str:
    if scheme := DATABASE_FILE.match(path):
        return scheme[0] + _relative(path[scheme.end() :], folder)
    if Path(path).is_absolute() or path.startswith("~") or is_uri(path):
        return path
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()


def _analyses(source: Counter) -> Iterator[str]:
    """The sections to run, followed by commented-out sections that the data also supports."""
    tx, empty = in_memory(source), list(placeholders(source))
    excluded: Settings = {"exclude": empty} if empty else {}
    reasons = {"exclude": "These look like placeholders, not items."}
    if tx is not None and is_log(tx):
        yield from _of_log(tx, excluded, reasons)
        return
    if tx is not None:
        purpose = "The best rules that chance does not explain. The report shows these."
        yield from _section("discover", [purpose], {"top_k": 100, **excluded}, reasons)
        if is_table(tx):
            yield from _comment("To explain one outcome, name its column, or one of its values:")
            yield '# consequent = "column=value"'
    thresholds = {**_thresholds(source, empty), "rank_by": "lift", **excluded}
    yield from _section("rules", ["Every rule above two thresholds, with no test."], thresholds)
    if by := groupings(source, Control()):
        yield from _section("simpson", ["Check whether the rules hold within each value of these columns."], {"by": by})
    if tx is not None:
        yield from _optional_sections(tx, excluded)


def _optional_sections(tx: Transactions, excluded: Settings) -> Iterator[str]:
    """The commented-out sections."""
    if last := _period_to_compare(tx):
        yield from ["", *_comment("What changed in the last period, against the one before."), "# [compare]"]
        yield from (f"# {toml_pairs({key: value})}" for key, value in {"last": last, **excluded}.items())
    if {"customer", "time"} <= tx.carries:
        yield from ["", *_comment("Which items follow which for each customer."), "# [discover_sequences]"]
    if "value" in tx.carries:
        yield from ["", *_comment("The combinations that are worth most."), "# [high_utility]", "# top_k = 50"]
        yield from ["# min_size = 2", "# max_size = 3"]
    if is_table(tx):
        yield from ["", *_comment("Where one outcome is unusually high."), "# [subgroups]", '# target = "column=value"']


def _period_to_compare(tx: Transactions) -> str | None:
    """Four weeks, or else one, if the data covers that twice."""
    if (times := tx.times) is None or times.dtype not in (pl.Date, pl.Datetime):
        return None
    day = pl.lit(times).dt.date().to_physical()
    days = pl.select(day.max() - day.min() + 1).item() or 0
    return next((f"{weeks}w" for weeks in (4, 1) if days >= 2 * 7 * weeks), None)


def _of_log(tx: Transactions, excluded: Settings, reasons: Mapping[str, str]) -> Iterator[str]:
    """The sections for an event log. A funnel and an outcome are the user's to name, so those are only examples."""
    if (
        tx.cut is None
        and noun_of(tx) in ("customers", "users", "visitors")
        and getattr(tx.times, "dtype", None) == pl.Datetime
    ):
        yield from ["", *_comment(f'To follow visits instead of {noun_of(tx)}, add session_gap = "30m" to [data].')]
    yield from _section("sequences", ["The main paths."], MAIN_PATHS | dict(excluded), reasons)
    yield from _section("next_steps", ["What comes directly next, and last."], {"merge_repeats": True, **excluded})
    purpose = "Which of two events comes first, beyond chance, whatever comes between."
    yield from _section("discover_sequences", [purpose], {"top_k": 10, **excluded})
    steps = _example_steps(tx, excluded)
    yield from ["", *_comment('How many get through steps of your choice. Add by = "column" to compare groups.')]
    yield from ["# [funnel]", f"# {toml_pairs({'steps': steps})}"]
    yield from ["", *_comment("What makes an outcome of your choice likelier, such as a purchase or an error.")]
    yield from ["# [discover_precursors]", f"# {toml_pairs({'outcome': steps[-1] if steps else ''})}"]
    if traits := [name for name in tx.attributes.columns if name not in (tx.customer, tx.time)]:
        yield f"# {toml_pairs({'adjust_for': traits[:1]})}"


def _example_steps(tx: Transactions, excluded: Settings) -> list[Item]:
    """The usual start, the usual step before a likely outcome, and that outcome.

    That is the common end that is likeliest to be last. A window ends anywhere, so there it is a rare event.
    """
    with warnings.catch_warnings(action="ignore", category=BasketryWarning):
        steps = next_steps(tx, merge_repeats=True, **excluded).with_columns(pl.col(SIDES).list.first())
    source, target = map(pl.col, SIDES)
    ends = steps.filter(target.is_null()).head(_COMMON_ENDS)
    ends = ends.reverse() if noun_of(tx) == "windows" else ends.sort("share", descending=True, maintain_order=True)
    end = ends["antecedent"].first()
    start, before = steps.filter(source.is_null()), steps.filter(target.eq_missing(end), source.is_not_null())
    others = [item for item in (*start["consequent"].head(1), *before["antecedent"].head(1)) if item != end]
    return [*dict.fromkeys(others), *ends["antecedent"].head(1)]


def _thresholds(source: Counter, excluded: list[str]) -> Settings:
    """The lowest support that gives a result small enough to browse, and a confidence that some rule reaches."""
    if (tx := in_memory(source)) is None or not tx.items.height:
        return {"min_support": 0.01, "min_confidence": _CONFIDENCES[0]}
    support, least = 1.0, min(_LEAST_COUNT, tx.total // 10 + 1)
    with Control(timeout=_SECONDS) as control:
        for share, count, size in falling_thresholds(tx, ItemsetQuery(1, min_size=2), get_miner("frequent"), control):
            if size.itemsets > _ITEMSETS or count < least:
                break
            support = share
    with warnings.catch_warnings(action="ignore", category=BasketryWarning):
        reached = mine_rules(tx, min_support=support, min_confidence=_CONFIDENCES[-1], exclude=excluded)["confidence"]
    confidence = next((one for one in _CONFIDENCES if (reached >= one).any()), _CONFIDENCES[-1])
    return {"min_support": support, "min_confidence": confidence}


def _section(
    name: str, comments: Sequence[str], values: Settings, reasons: Mapping[str, str] | None = None
) -> Iterator[str]:
    yield from ["", *_comment(*comments), f"[{name}]"]
    for key, value in values.items():
        yield from _comment((reasons or {}).get(key, ""))
        yield toml_pairs({key: value})


def _comment(*texts: str) -> list[str]:
    """Format comments. `##` marks prose, and `#` marks a line that can be uncommented."""
    indents = {"initial_indent": "## ", "subsequent_indent": "## "}
    return [line for text in texts for line in textwrap.wrap(printable(text), _WIDTH, **indents)]  # type: ignore[arg-type]
