"""A whole analysis from a config."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from basketry.analysis.simpson import simpson
from basketry.app import manifest
from basketry.app.config import Config, ConfigLike, Overrides, load_config
from basketry.app.publishing import check_directory, publishing
from basketry.app.steps import STEPS, WORDING, arguments_for, limits_in, open_data
from basketry.control import Control
from basketry.data import Counter
from basketry.errors import InputError
from basketry.io.source import locate, reading
from basketry.io.store import FORMATS, load
from basketry.views.report.page import render

REPORT = "report.html"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What a run found and wrote.

    Attributes:
        tables: The frame of each section, by its name.
        best: The name of the table that is reported: that which `[simpson]` names in `of`, or else the first
            of `discover` and `rules` that has any rows. A run with no rules reports its `itemsets`.
        transactions: The data.
        directory: Where the files are.
        manifest: What `manifest.json` holds.
    """

    tables: Mapping[str, pl.DataFrame]
    best: str
    transactions: Counter
    directory: Path
    manifest: Mapping[str, Any]

    def __getitem__(self, section: str) -> pl.DataFrame:
        return self.tables[section]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {table.height:,}" for name, table in self.tables.items())
        return f"Run in {str(self.directory)!r}, with these rows: {sizes}"


def run(config: ConfigLike, overrides: Overrides = ()) -> Run:
    """Run the analysis that a config describes, and write its tables, its report and a manifest.

    All of the config is checked before any mining. The files replace those of the last run all at once,
    so that a failure leaves that run whole. No input, and no file from elsewhere, is overwritten or removed.

    Args:
        config: The path of a TOML file, or a dict of the same shape.
        overrides: Values that replace the config's: a dict such as `{"rules.min_support": 0.01}`, in which None
            removes a key, or texts such as `"rules.min_support=0.01"`.
    """
    checked = load_config(config, overrides)
    inputs = _inputs(checked)
    protected = [*inputs, *([checked.file] if checked.file else [])]
    sections = [*checked.steps, *({"simpson"} & checked.sections.keys())]
    names = [f"{section}.{extension}" for section in sections for extension in checked.formats]
    with checked.blamed("output"):
        check_directory(checked.directory, [*names, REPORT], protected)

    states = list(map(_state, inputs))
    with checked.blamed("data"):
        tx = open_data(checked.settings("data"))
    _check_against(checked, tx)
    tables = _mine(checked, tx)
    best = _best(checked, tables)
    page = _report(checked, tx, tables[best], tables.get("simpson"))
    record = manifest.describe_run(checked, _fingerprints(inputs, states), tx, tables)

    with publishing(checked.directory, protected) as folder:
        for name in names:
            section, extension = name.split(".")
            FORMATS[extension].write(tables[section], folder / name)
        (folder / REPORT).write_bytes(page.encode())
        record["outputs"] = {path.name: manifest.fingerprint(path) for path in sorted(folder.iterdir())}
        manifest.write_manifest(record, folder)
    return Run(tables, best, tx, checked.directory, record)


def _inputs(config: Config) -> list[Path]:
    """The files that the run reads."""
    with config.blamed("data"):
        data = config.settings("data")
        named = [*data["path"], *filter(None, [data.get("catalogue")])]
        paths = [path for path in locate(named) if isinstance(path, Path)]
    if isinstance(known := config.settings("discover").get("known"), str):
        with config.blamed("discover"):
            load(known)
        paths.append(Path(known))
    return paths


def _state(path: Path) -> tuple[int, int]:
    with reading(str(path)):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


def _fingerprints(inputs: list[Path], states: list[tuple[int, int]]) -> dict[Path, dict[str, Any]]:
    """The hashes of the inputs, if these are still what was read. A pipe cannot be read again, and has none."""
    found = {}
    for path, state in zip(inputs, states, strict=True):
        with reading(str(path)):
            found[path] = manifest.fingerprint(path) if path.is_file() else {}
        if found[path] and _state(path) != state:
            raise InputError(f"{str(path)!r} changed during the run, so nothing was written. Run it again.")
    return found


def _check_against(config: Config, tx: Counter) -> None:
    """Find a misspelt item or attribute in a late section before the early ones take their time."""
    for name in config.steps:
        with config.blamed(name):
            STEPS[name].check_items(tx, config.settings(name))
    if "simpson" in config.sections:
        sides = pl.List(tx.items.schema["item"])
        _simpson(config, tx, pl.DataFrame(schema={"antecedent": sides, "consequent": sides}))


def _mine(config: Config, tx: Counter) -> dict[str, pl.DataFrame]:
    tables = {}
    for name in config.steps:
        with config.blamed(name):
            tables[name] = STEPS[name].run(tx, config.settings(name))
    if "simpson" in config.sections:
        tables["simpson"] = _simpson(config, tx, tables[_best(config, tables)])
    return tables


def _simpson(config: Config, tx: Counter, rules: pl.DataFrame) -> pl.DataFrame:
    with config.blamed("simpson"):
        return simpson(rules, tx, **arguments_for(simpson, config.settings("simpson"), tx, "rules"))


def _best(config: Config, tables: Mapping[str, pl.DataFrame]) -> str:
    found = [name for name in config.rule_steps if tables[name].height]
    return [*found, *config.rule_steps, "itemsets"][0]


def _report(config: Config, tx: Counter, patterns: pl.DataFrame, verdicts: pl.DataFrame | None) -> str:
    output = config.settings("output")
    with config.blamed("output"), Control(**limits_in(output)) as control:
        return render(patterns, tx, verdicts, control, **{name: output[name] for name in WORDING if name in output})
