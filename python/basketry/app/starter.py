"""A first config for a file of data: working values, and the other keys of its sections as comments."""

import os
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from basketry.analysis.prose import printable
from basketry.app.parameters import REQUIRED, Parameter
from basketry.app.schema import VERSION, SectionSchema, current_schema
from basketry.app.settings import LIMITS, Settings, open_data
from basketry.app.syntax import toml_pairs
from basketry.control import Control
from basketry.data import Counter, in_memory
from basketry.data.text.columns import as_names, find_column, folded
from basketry.errors import BasketryWarning, InputError, warn
from basketry.io.read import read
from basketry.io.sniff.suggestions import UndecidedError
from basketry.mining.diagnostics.sizes import falling_thresholds
from basketry.mining.rules import mine_rules
from basketry.plugin.miners import ItemsetQuery
from basketry.plugin.registry import get_miner
from basketry.views.report.checks import MOST_GROUPS, groupings

_WIDTH = 100
_ITEMSETS = 2_000
_LEAST_COUNT = 5
_SECONDS = 60
_CONFIDENCES = (0.5, 0.25, 0.1)


def starter_config(data: Settings, file: Path) -> str:
    """The text of a config, to be saved as `file`, for the data that these arguments of `read` describe."""
    tx, reading, others = _read_somehow(data)
    paths = [_relative(path, file.parent) for path in data["path"]]
    given = {name: value for name, value in {**data, **reading}.items() if name not in LIMITS}
    by = _attributes(tx, given)
    given |= {"catalogue": _relative(data["catalogue"], file.parent)} if "catalogue" in data else {}
    values: dict[str, Settings] = {
        "data": given | {"path": paths[0] if len(paths) == 1 else paths},
        "rules": {**_thresholds(tx), "rank_by": "lift"},
        **({"discover": {"top_k": 100, "rank_by": "adjusted_leverage"}} if in_memory(tx) is not None else {}),
        **({"simpson": {"by": by}} if by else {}),
        "output": {"directory": f"{file.stem}-output", "formats": ["parquet", "csv"]},
    }
    lines = [
        *_comment(f"Run this with: basketry run {file.name}"),
        *_comment(f"The data had {tx.total:,} transactions and {tx.items.height:,} items."),
        *(line for other in others for line in _comment(f"It could also be read as {other}.")),
        f"version = {VERSION}",
    ]
    for name, section in current_schema().items():
        if name in values or section.task is None or section.task.step.gives in ("rules", "itemsets", "verdicts"):
            lines += ["", "", *_section(name, section, values.get(name))]
    return "\n".join(lines) + "\n"


def _read_somehow(data: Settings) -> tuple[Counter, Settings, list[str]]:
    """The data, the arguments that it took besides, and the other ways in which it could be read."""
    try:
        return open_data(data), {}, []
    except UndecidedError as error:
        readings = error.readings
        for reading in readings:
            arguments, meaning = reading.arguments, reading.meaning
            with suppress(InputError):
                tx = open_data({**data, **arguments})
                warn(f"The layout is in doubt, and was taken to be {meaning} ({toml_pairs(arguments)}). Check [data].")
                return (
                    tx,
                    arguments,
                    [f"{one.meaning} ({toml_pairs(one.arguments)})" for one in readings if one != reading],
                )
        raise


def _attributes(tx: Counter, data: Settings) -> list[str]:
    """The attributes to check the rules by. For line items, columns that could be attributes are tried too."""
    if in_memory(tx) is not None and "item" in data and "attributes" not in data:
        return _constant_columns(data)
    return groupings(tx, Control())


def _constant_columns(data: Settings) -> list[str]:
    """The columns of a few values that no transaction has two of."""
    of_file = (
        "path",
        "where",
        "format",
        "header",
        "skip_rows",
        "separator",
        "encoding",
        "sheet",
        "decimal",
        "day_first",
        "tidy",
    )
    with warnings.catch_warnings(action="ignore", category=BasketryWarning), suppress(InputError):
        lines = read(**{key: data[key] for key in of_file if key in data}, layout="table", bins=False).attributes
        keys = [find_column(name, lines.columns) for name in as_names(data.get("transaction"), "transaction")]
        taken = [*keys, data["item"], data.get("frequency") or "", *as_names(data.get("drop"), "drop")]
        free = [one for one in lines if folded(one.name) not in map(folded, taken)]
        few = [one.name for one in free if 2 <= one.drop_nulls().n_unique() <= MOST_GROUPS]
        varies = lines.group_by(keys).agg(pl.col(few).n_unique() > 1) if keys else pl.DataFrame()
        return [name for name in few if keys and not varies[name].any()]
    return []


def _thresholds(source: Counter) -> Settings:
    """The lowest support that gives a result of a size to look through, and a confidence that some rule reaches."""
    if (tx := in_memory(source)) is None or not tx.items.height:
        return {"min_support": 0.01, "min_confidence": _CONFIDENCES[0]}
    support, least = 1.0, min(_LEAST_COUNT, tx.total // 10 + 1)
    with Control(timeout=_SECONDS) as control:
        for share, count, size in falling_thresholds(tx, ItemsetQuery(1, min_size=2), get_miner("frequent"), control):
            if size.itemsets > _ITEMSETS or count < least:
                break
            support = share
    with warnings.catch_warnings(action="ignore", category=BasketryWarning):
        reached = mine_rules(tx, min_support=support, min_confidence=_CONFIDENCES[-1])["confidence"]
    confidence = next((one for one in _CONFIDENCES if (reached >= one).any()), _CONFIDENCES[-1])
    return {"min_support": support, "min_confidence": confidence}


def _relative(path: str, folder: Path) -> str:
    if Path(path).is_absolute() or path.startswith("~"):
        return path
    return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix()


def _section(name: str, section: SectionSchema, values: Settings | None) -> Iterator[str]:
    yield from _comment(section.summary)
    yield f"[{name}]" if values is not None else f"# [{name}]"
    for key in [*(values or ()), *(key for key in section.own if key not in (values or ()))]:
        yield ""
        yield from _comment(section.own[key].help)
        yield toml_pairs({key: values[key]}) if values and key in values else _unset(section.own[key])


def _unset(parameter: Parameter) -> str:
    if parameter.default in (None, REQUIRED):
        return f"# {parameter.name} = <{parameter.expected}>"
    return f"# {toml_pairs({parameter.name: parameter.default})}"


def _comment(text: str) -> Sequence[str]:
    return textwrap.wrap(printable(text), _WIDTH, initial_indent="## ", subsequent_indent="## ")
