"""Run a whole analysis from a config."""

from collections.abc import Collection, Mapping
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
from basketry.hints import Argument, Name, worded_in
from basketry.passwords import OPTIONS
from basketry.plugin.addresses import Address
from basketry.plugin.sections import Section
from basketry.reading.source import locate, reading, sources_in
from basketry.results.kinds import kind_of
from basketry.results.store import check_tables, load, place_of, save_tables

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
        summaries: The main finding of each section that has one in the report, by its name.
    """

    tables: Mapping[str, pl.DataFrame]
    best: str
    transactions: Counter
    directory: Path
    manifest: Mapping[str, Any]
    summaries: Mapping[str, str]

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
    places = _inputs(config)
    inputs = [place for place in places if isinstance(place, Path)]
    addresses = [place for place in places if isinstance(place, Address)]
    databases = [one.path for one in addresses if one.path is not None and one.path.exists()]
    protected = [*inputs, *databases, *([config.file] if config.file else [])]
    output = config.settings("output")
    names = {name: output.get("prefix", "") + name for name in config.tasks}
    files = {f"{name}{one.extensions[0]}": (name, one) for name in config.tasks for one in config.writers}
    with config.blamed("output"):
        check_directory(config.directory, [*files, REPORT], protected)
        if (database := _database(config, files)) is not None:
            check_tables(database, list(names.values()))

    states = list(map(_state, inputs))
    with config.blamed("data"):
        tx = open_data(config.settings("data"))
    outcomes = _outcomes(config, tx)
    tables = {name: outcome.table for name, outcome in outcomes.items()}
    verdicts = next((name for name in outcomes if _has_verdicts(config, name, outcomes[name])), None)
    best = _best(config, config.sources(verdicts) if verdicts else list(tables), tables)
    sections = {name: _sections(config, name, outcome, tx, best) for name, outcome in outcomes.items()}
    page = _report(config, tx, outcomes, sections, best, None if verdicts is None else tables[verdicts])
    fingerprints = _fingerprints(inputs, states)
    fingerprints |= {str(address): {} for address in addresses}
    record = manifest.describe_run(config, fingerprints, tx, tables)

    with publishing(config.directory, protected) as folder:
        for file, (name, writer) in files.items():
            (folder / file).touch()
            writer(tables[name], folder / file)
        (folder / REPORT).write_bytes(page.encode())
        record["outputs"] = {path.name: manifest.fingerprint(path) for path in sorted(folder.iterdir())}
        manifest.write_manifest(record, folder)
        # Last, since a commit cannot be undone, while its failure still leaves the last run's files.
        if database is not None:
            save_tables(database, {names[name]: tables[name] for name in tables}, output.get("append", False))
    summaries = {name: own[0].summary for name, own in sections.items() if own and own[0].summary}
    return Run(tables, best, tx, config.directory, record, summaries)


def _database(config: Config, files: Collection[str]) -> Address | None:
    """The database that gets the tables, if there is one. The run also writes these `files`."""
    output = config.settings("output")
    if "database" not in output:
        return None
    address = Address.of(output["database"], storage_options=output.get(OPTIONS))
    if address.table is not None:
        raise InputError(
            "The tables are named after their sections. Leave out ?table=, and use {}.", Argument("prefix")
        )
    if address.path is not None and address.path.resolve() in [(config.directory / one).resolve() for one in files]:
        raise InputError("{} is one of the files that the run replaces. Choose another name.", Name("database"))
    return address


def _inputs(config: Config) -> list[Path | Address]:
    """The files and the addresses that the run reads."""
    with config.blamed("data"):
        data = config.settings("data")
        found = [source.location for source in sources_in(data)]
        found += locate(data["catalogue"]) if data.get("catalogue") else []
    for name, task in config.tasks.items():
        for stored in task.stored_inputs(config.settings(name)):
            with config.blamed(name):
                load(stored)
            found.append(place_of(stored))
    return [place for place in found if isinstance(place, Path | Address)]


def _state(path: Path) -> tuple[int, int]:
    with reading(str(path)):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


def _fingerprints(inputs: list[Path], states: list[tuple[int, int]]) -> dict[Path | str, dict[str, Any]]:
    """Hash the inputs, checking that they have not changed since they were read. A pipe gets no hash."""
    found: dict[Path | str, dict[str, Any]] = {}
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


def _sections(config: Config, name: str, outcome: Outcome, tx: Counter, best: str) -> list[Section]:
    """What the report says of one section of the config."""
    with config.blamed(name):
        own, among = sections_of(outcome, tx), config.settings(name).get(AMONG.name)
        return in_part(own, outcome.table if name != best else None, among) if among else own


def _report(
    config: Config,
    tx: Counter,
    outcomes: Mapping[str, Outcome],
    by_name: Mapping[str, list[Section]],
    best: str,
    verdicts: pl.DataFrame | None,
) -> str:
    sections = [section for own in by_name.values() for section in own]
    plain = [Section(name, config.schema[name].summary, outcome.table) for name, outcome in outcomes.items()]
    with config.blamed("output"):
        settings = {**config.settings("output"), AMONG.name: config.settings(best).get(AMONG.name)}
        return page_of(outcomes[best].table, tx, verdicts, sections, plain, settings)
