"""Read a config, apply overrides, and validate it all before any work. A config is data and runs no code."""

import copy
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from basketry.app.parameters import REQUIRED, toml_value
from basketry.app.schema import VERSION, Schema, can_feed, current_schema, formats, problems
from basketry.app.settings import Settings, keeping, limits_in
from basketry.app.tasks import THEN, Task
from basketry.control import Control
from basketry.data import Transactions
from basketry.errors import ConfigError, InputError, did_you_mean
from basketry.hints import Message
from basketry.passwords import OPTIONS, is_secret, public_uri
from basketry.plugin.addresses import DATABASE_FILE, is_uri
from basketry.plugin.readers import InputFile
from basketry.plugin.writers import Writer
from basketry.reading.source import locate, reading
from basketry.results.store import as_path

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]
_PATH_KEYS, _PLACE_KEYS = ("temp_dir", "directory"), ("catalogue", "database")
_BACKSLASH = r"\\"
_SLIPS = {
    _BACKSLASH: "Put a path with backslashes in single quotes.",
    "[“”„‘’]": "Use straight quotes.",
    r"=\s*(True|False)\b": "Write true and false in lower case.",
    r"[^\S \t\r]": "Use ordinary spaces.",
    r"=\s*(-?\.\d|\d+,\d|[\d.]+\s*%)": "Write a number as in 0.05.",
    r"""=[\s\[]*[^\s"'\[{\d]""": "Put a string in quotes.",
    r"^\s*\w+\s*:": "Write key = value.",
    r"^\s*(;|//)": "Start a comment with #.",
    r"^[^=\[]*$": "To write a config for a data file, use: basketry init FILE.",
}


@dataclass(frozen=True)
class Config:
    """A valid config. If it came from a dict, `file` is None and paths are relative to the working directory."""

    sections: Mapping[str, Settings]
    file: Path | None
    schema: Schema

    @property
    def tasks(self) -> dict[str, Task]:
        """The config's step sections, in the order in which they run."""
        return {name: one.task for name, one in self.schema.items() if one.task and name in self.sections}

    def sources(self, name: str) -> list[str]:
        """The sections whose patterns the section `name` may take."""
        step, chosen = self.tasks[name].step, self.sections[name].get("of")
        return [one for one, task in self.tasks.items() if can_feed(task.step, step) and chosen in (None, one)]

    @property
    def directory(self) -> Path:
        """Where the run is written."""
        return self.path(self.resolved()["output"]["directory"])

    @property
    def writers(self) -> list[Writer]:
        """The writers for the output tables."""
        named = self.resolved()["output"]["formats"]
        chosen = (formats()[name] for name in ([named] if isinstance(named, str) else named))
        return list({writer.name: writer for writer in chosen}.values())

    def path(self, written: str) -> Path:
        """Resolve a path from the config. A backslash is a separator on every system, so that configs are portable."""
        if re.search(r"[\x00-\x1f]", written):
            raise InputError(f"The path {public_uri(written)!r} has a control character. {_SLIPS[_BACKSLASH]}")
        path = as_path(written.replace("\\", "/"))
        if re.match(r"[A-Za-z]:[/\\]", written) and not path.drive:
            raise InputError(f"{written!r} is on a Windows drive. Give the path on this machine.")
        return path if self.file is None else self.file.parent / path

    def place(self, written: str) -> str:
        """Resolve a path, or the URI of a database's file. Any other URI stays as it is."""
        if scheme := DATABASE_FILE.match(written):
            return f"{scheme[0]}{self.path(written[scheme.end() :])}"
        return written if is_uri(written) else str(self.path(written))

    def settings(self, section: str) -> dict[str, Any]:
        """What a section was given, with the shared limits and with its paths resolved."""
        given = {**self.sections.get("limits", {}), **self.sections.get(section, {})}
        if section in self.tasks:
            return self.tasks[section].with_paths(given, self.place)
        if section == "data":
            paths = [given["path"]] if isinstance(given["path"], str) else given["path"]
            given["path"] = [self.place(one) for one in paths]
            for name, task in self.tasks.items():
                given = keeping(given, task.attributes(self.sections[name]), is_log=task.kind.is_ordered)
        given |= {key: self.place(given[key]) for key in _PLACE_KEYS if key in given}
        return given | {key: str(self.path(given[key])) for key in _PATH_KEYS if isinstance(given.get(key), str)}

    def resolved(self) -> dict[str, Any]:
        """The config with all defaults filled in, so that it stays valid if the defaults change later."""
        whole: dict[str, Any] = {"version": VERSION}
        for name, section in self.schema.items():
            if name in self.sections or name == "output":
                defaults = {key: one.default for key, one in section.own.items() if one.default not in (None, REQUIRED)}
                whole[name] = copy.deepcopy(defaults | dict(self.sections.get(name, {})))
        whole["output"].setdefault("directory", f"{self.file.stem if self.file else 'basketry'}-output")
        return whole

    @contextmanager
    def blamed(self, section: str) -> Iterator[None]:
        """Report a bad argument as an error in this section."""
        try:
            yield
        except InputError as error:
            raise _invalid(self.file, [Message("[{}] {}", section, error)]) from None


def load_config(given: ConfigLike, overrides: Overrides = ()) -> Config:
    """Load a config from a file or a dict, or raise a `ConfigError` that lists every problem."""
    file = None if isinstance(given, Mapping) else as_path(given)
    sections = _read(file) if file else _plain(given)
    schema = current_schema()
    names = {*schema, *(key for section in schema.values() for key in section.keys)}
    for key, value in _changes(overrides, schema):
        _assign(sections, key, value, names)
    version = sections.get("version")
    if isinstance(version, int) and version > VERSION:
        raise _invalid(file, [f"It has version {version}, and this basketry reads up to {VERSION}. Upgrade basketry."])
    config = Config(sections, file, schema)
    if found := list(problems(sections, schema)) or [*_gaps(config), *_bad_values(config)]:
        raise _invalid(file, found)
    return config


def _invalid(file: Path | None, found: list[str]) -> ConfigError:
    name = "the config" if file is None else repr(str(file))
    start = " " if len(found) == 1 else "\n  "
    return ConfigError("In {}:{}{}", name, start, Message.joining(start, found))


def _plain(value: Any) -> Any:
    """Copy a dict into the form that TOML would give: lists for tuples, strings for paths, and no None."""
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items() if one is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _read(file: Path) -> dict[str, Any]:
    if os.path.isdir(file):  # noqa: PTH112  (the method raises for a name that is too long)
        raise ConfigError(f"{str(file)!r} is a folder. Name the config, a TOML file.")
    try:
        locate(file)
        with reading(str(file)):
            return parse_config(InputFile(str(file), file.read_bytes()))
    except InputError as error:
        raise ConfigError(str(error)) from None


def parse_config(file: InputFile) -> dict[str, Any]:
    """The TOML in a file of any encoding, not yet checked."""
    text = file.text() if file.head else ""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        hint = next((f" {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line)), "")
        # A line that does not parse cannot be searched for its password.
        shown = "" if re.search("://|adbc:", line) or is_secret(line) else f": {line[:100]!r}"
        problem = f"In {file.name!r}: This is not valid TOML. {error}{shown}.{hint}"
    raise ConfigError(problem)


def _changes(overrides: Overrides, schema: Schema) -> Iterator[tuple[list[str], Any]]:
    """The path of each key that is overridden, and its value; None removes it."""
    if isinstance(overrides, Mapping):
        yield from ((str(key).split(".", 2), _plain(value)) for key, value in overrides.items())
        return
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = (part.strip() for part in str(override).partition("="))
        if not equals or not key:
            raise ConfigError(f"An override must be section.key=value, as in rules.min_support=0.01; got {override!r}.")
        path, value = key.split(".", 2), toml_value(text) if text else None
        if text and len(path) == 2 and path[0] in schema and (parameter := schema[path[0]].keys.get(path[1])):
            # A value that fits no type is left for the schema to report.
            with suppress(InputError):
                value = parameter.from_text([text])
        yield path, value


def _assign(table: dict[str, Any], path: list[str], value: Any, names: Collection[str]) -> None:
    """Set or remove the key at `path`. `names` are all the sections and keys that the schema allows."""
    name, *rest = path
    if not rest:
        if value is not None:
            table[name] = value
        elif table.pop(name, None) is None and name not in names:
            raise ConfigError(f"There is no {name!r} to remove.{did_you_mean(name, table)}")
    elif value is None and name not in table:
        # Removing a key must not create its section.
        _assign({}, rest if name in names else [name], None, names)
    elif isinstance(table.setdefault(name, {}), dict):
        _assign(table[name], rest, value, names)
    else:
        raise ConfigError(f"Cannot set {'.'.join(path)}, since {name} is {table[name]!r} and has no keys.")


def _gaps(config: Config) -> Iterator[str]:
    """What a schema-valid config still lacks before it can run."""
    if not config.tasks:
        yield "There is nothing to do. Add a section [discover], which needs no keys, or [rules] or [itemsets]."
    if not config.sections["data"]["path"]:
        yield "[data] path names no file."
    output = config.sections.get("output", {})
    if "database" not in output:
        yield from (f"[output] {key} needs a database." for key in ("prefix", "append", OPTIONS) if output.get(key))
        yield from [] if config.writers else ["[output] formats names no format."]
    for name, task in config.tasks.items():
        if task.step.takes != "transactions" and not config.sources(name):
            steps = (one.task.step for one in config.schema.values() if one.task)
            usual = [step.name for step in steps if can_feed(step, task.step) and step.gives != "rows"]
            needed = config.sections[name].get("of", "] or [".join(usual))
            takes = "rules" if task.step.takes == "associations" else task.step.takes
            yield f"[{name}] takes {takes}, so it needs a section [{needed}]."
        if task.step.needs is Transactions and config.sections["data"].get("scan"):
            yield f"[{name}] needs the data in memory. Leave it out, or set scan = false."


def _bad_values(config: Config) -> Iterator[str]:
    for name in ("limits", *config.tasks, "data", "output"):
        try:
            settings = config.settings(name)
            Control(**limits_in(config.sections.get(name, {})))
            if name in config.tasks:
                config.tasks[name].check(settings)
        except InputError as error:
            yield Message("[{}] {}", name, error)
            # The data settings depend on the steps that `then` names.
            if name in config.tasks and THEN.name in config.sections[name]:
                return
