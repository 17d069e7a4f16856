"""Run a whole analysis from a config."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from basketry.app import manifest
from basketry.app.config import Config, ConfigLike, Overrides, load_config
from basketry.app.directory import check_directory, publishing
from basketry.app.page import in_part, page_of, sections_of
from basketry.app.settings import open_data
from basketry.app.syntax import ConfigSyntax
from basketry.app.tasks import AMONG, Outcome
from basketry.control import guarded
from basketry.data import Counter
from basketry.errors import InputError
from basketry.hints import worded_in
from basketry.plugin.sections import Section
from basketry.reading.source import locate, reading
from basketry.results.kinds import kind_of
from basketry.results.store import load

REPORT = "report.html"


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What a run found and wrote.

    Attributes:
        tables: The frame of each section, by its name.
        best: The name of the table in the report: the one that was checked within strata, or else the first of
            `discover` and `rules` that has any rows. A run with no rules reports its itemsets, or any other table.
        transactions: The data.
        directory: Where the files are.
        manifest: The contents of `manifest.json`.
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


@guarded
def run(config: ConfigLike, overrides: Overrides = ()) -> Run:
    """Run the analysis that a config describes, and write its tables, its report and a manifest.

    The whole config is validated before any mining. The files replace the previous run's atomically, so a failure
    leaves that run intact. Inputs, and files that no run wrote, are never overwritten or removed.

    Args:
        config: The path of a TOML file, or a dict of the same shape.
        overrides: Values that replace the config's: a dict such as `{"rules.min_support": 0.01}`, in which None
            removes a key, or strings such as `"rules.min_support=0.01"`.
    """
    with worded_in(ConfigSyntax()):
        return _run(load_config(config, overrides))


def _run(config: Config) -> Run:
    inputs = _inputs(config)
    protected = [*inputs, *([config.file] if config.file else [])]
    files = {f"{name}{one.extensions[0]}": (name, one) for name in config.tasks for one in config.writers}
    with config.blamed("output"):
        check_directory(config.directory, [*files, REPORT], protected)

    states = list(map(_state, inputs))
    with config.blamed("data"):
        tx = open_data(config.settings("data"))
    outcomes = _outcomes(config, tx)
    tables = {name: outcome.table for name, outcome in outcomes.items()}
    verdicts = next((name for name in outcomes if _has_verdicts(config, name, outcomes[name])), None)
    best = _best(config, config.sources(verdicts) if verdicts else list(tables), tables)
    page = _report(config, tx, outcomes, best, None if verdicts is None else tables[verdicts])
    record = manifest.describe_run(config, _fingerprints(inputs, states), tx, tables)

    with publishing(config.directory, protected) as folder:
        for file, (name, writer) in files.items():
            (folder / file).touch()
            writer(tables[name], folder / file)
        (folder / REPORT).write_bytes(page.encode())
        record["outputs"] = {path.name: manifest.fingerprint(path) for path in sorted(folder.iterdir())}
        manifest.write_manifest(record, folder)
    return Run(tables, best, tx, config.directory, record)


def _inputs(config: Config) -> list[Path]:
    """The files that the run reads."""
    with config.blamed("data"):
        data = config.settings("data")
        named = [*data["path"], *filter(None, [data.get("catalogue")])]
        paths = [path for path in locate(named) if isinstance(path, Path)]
    for name, task in config.tasks.items():
        for stored in task.stored_inputs(config.settings(name)):
            with config.blamed(name):
                load(stored)
            paths.append(Path(stored))
    return paths


def _state(path: Path) -> tuple[int, int]:
    with reading(str(path)):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


def _fingerprints(inputs: list[Path], states: list[tuple[int, int]]) -> dict[Path, dict[str, Any]]:
    """Hash the inputs, checking that they have not changed since they were read. A pipe gets no hash."""
    found = {}
    for path, state in zip(inputs, states, strict=True):
        with reading(str(path)):
            found[path] = manifest.fingerprint(path) if path.is_file() else {}
        if found[path] and _state(path) != state:
            raise InputError(f"{str(path)!r} changed during the run, so nothing was written. Run it again.")
    return found


def _outcomes(config: Config, tx: Counter) -> dict[str, Outcome]:
    """What each section finds."""
    # Catch a misspelt item or attribute in a later section before spending time on the earlier ones.
    for name, task in config.tasks.items():
        with config.blamed(name):
            task.check_against(config.settings(name), tx)
    outcomes: dict[str, Outcome] = {}
    for name, task in config.tasks.items():
        tables = {earlier: outcome.table for earlier, outcome in outcomes.items()}
        patterns = None if task.step.takes == "transactions" else tables[_best(config, config.sources(name), tables)]
        with config.blamed(name):
            outcomes[name] = task.run(config.settings(name), tx, patterns)
    return outcomes


def _has_verdicts(config: Config, name: str, outcome: Outcome) -> bool:
    return outcome.noun == "verdicts" and config.tasks[name].step.takes != "transactions"


def _best(config: Config, names: list[str], tables: Mapping[str, pl.DataFrame]) -> str:
    """The best of these sections: rules, then itemsets, and mined patterns before derived ones."""

    def standing(name: str) -> tuple[int, ...]:
        table, step = tables[name], config.tasks[name].step
        kind = kind_of(table)
        is_mined = kind.is_pattern and step.takes == "transactions"
        are_rules = is_mined and kind.has_sides and bool(kind.table)
        are_itemsets = is_mined and kind.name == "itemsets"
        return are_rules, are_itemsets, is_mined, table.height > 0, step.priority

    return max(names, key=standing)


def _report(
    config: Config, tx: Counter, outcomes: Mapping[str, Outcome], best: str, verdicts: pl.DataFrame | None
) -> str:
    sections: list[Section] = []
    for name, outcome in outcomes.items():
        with config.blamed(name):
            own = sections_of(outcome, tx)
            if among := config.settings(name).get(AMONG.name):
                own = in_part(own, outcome.table if name != best else None, among)
            sections += own
    plain = [Section(name, config.schema[name].summary, outcome.table) for name, outcome in outcomes.items()]
    with config.blamed("output"):
        settings = {**config.settings("output"), AMONG.name: config.settings(best).get(AMONG.name)}
        return page_of(outcomes[best].table, tx, verdicts, sections, plain, settings)
