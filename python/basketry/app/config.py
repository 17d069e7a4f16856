"""Reading a config, applying overrides, and checking all of it before any work. A config is data: it runs no code."""

import copy
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from basketry.app.parameters import REQUIRED, toml_value
from basketry.app.schema import RULE_SECTIONS, SECTIONS, VERSION, problems
from basketry.app.steps import STEPS, Settings, keeping, limits_in
from basketry.control import Control, fraction
from basketry.errors import ConfigError, InputError, did_you_mean
from basketry.io.source import locate, reading
from basketry.io.store import as_path
from basketry.plugin.readers import InputFile

ConfigLike = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]
_NAMES = {*SECTIONS, *(key for section in SECTIONS.values() for key in section.keys)}
_BACKSLASH = r"\\"
_SLIPS = {
    _BACKSLASH: "Put a path with backslashes in single quotes.",
    "[“”„‘’]": "Use straight quotes.",
    r"=\s*(True|False)\b": "Write true and false in lower case.",
    r"[^\S \t\r]": "Use ordinary spaces.",
    r"=\s*(-?\.\d|\d+,\d|[\d.]+\s*%)": "Write a number as in 0.05.",
    r"""=[\s\[]*[^\s"'\[{\d]""": "Put a text in quotes.",
    r"^\s*\w+\s*:": "Write key = value.",
    r"^\s*(;|//)": "Start a comment with #.",
    r"^[^=\[]*$": "To write a config for a file of data, use: basketry init FILE.",
}


@dataclass(frozen=True)
class Config:
    """A valid config. `file` is None if it was given as a dict, and its paths are then relative to the process."""

    sections: Mapping[str, Settings]
    file: Path | None

    @property
    def steps(self) -> list[str]:
        """The mining sections that it has, in the order in which they run."""
        return [name for name in STEPS if name in self.sections]

    @property
    def rule_steps(self) -> list[str]:
        """The sections whose rules may be checked within strata and reported, the most trustworthy first."""
        chosen = self.sections.get("simpson", {}).get("of")
        return [name for name in RULE_SECTIONS if name in self.sections and chosen in (None, name)]

    @property
    def directory(self) -> Path:
        """Where the run is written."""
        return self.path(self.resolved()["output"]["directory"])

    @property
    def formats(self) -> list[str]:
        """Those of the tables."""
        formats = self.resolved()["output"]["formats"]
        return [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))

    def path(self, written: str) -> Path:
        """Where a path of the config leads. A backslash separates folders on any system, since configs travel."""
        if re.search(r"[\x00-\x1f]", written):
            raise InputError(f"The path {written!r} has a control character. {_SLIPS[_BACKSLASH]}")
        path = as_path(written.replace("\\", "/"))
        if re.match(r"[A-Za-z]:[/\\]", written) and not path.drive:
            raise InputError(f"{written!r} is on a Windows drive. Give the path on this machine.")
        return path if self.file is None else self.file.parent / path

    def settings(self, section: str) -> dict[str, Any]:
        """What a section was given, with the shared limits and with its paths resolved."""
        given = {**self.sections.get("limits", {}), **self.sections.get(section, {})}
        if section == "data":
            paths = [given["path"]] if isinstance(given["path"], str) else given["path"]
            given["path"] = [self.path(one) for one in paths]
            given = keeping(given, self.sections.get("simpson", {}).get("by", []))
            given = keeping(given, self.sections.get("discover", {}).get("adjust_for", []))
        for key in ("known", "catalogue", "temp_dir", "directory"):
            if isinstance(given.get(key), str):
                given[key] = str(self.path(given[key]))
        return given

    def resolved(self) -> dict[str, Any]:
        """The config with its defaults spelt out, which stays a valid config whatever later defaults are."""
        whole: dict[str, Any] = {"version": VERSION}
        for name, section in SECTIONS.items():
            if name in self.sections or name == "output":
                defaults = {key: one.default for key, one in section.own.items() if one.default not in (None, REQUIRED)}
                whole[name] = copy.deepcopy(defaults | dict(self.sections.get(name, {})))
        whole["output"].setdefault("directory", f"{self.file.stem if self.file else 'basketry'}-output")
        return whole

    @contextmanager
    def blamed(self, section: str) -> Iterator[None]:
        """Report a bad argument as a fault of this section."""
        try:
            yield
        except InputError as error:
            raise _invalid(self.file, [f"[{section}] {error}"]) from None


def load_config(given: ConfigLike, overrides: Overrides = ()) -> Config:
    """The config in a file or a dict, or a `ConfigError` that lists all that is wrong with it."""
    file = None if isinstance(given, Mapping) else as_path(given)
    sections = _read(file) if file else _plain(given)
    for key, value in _changes(overrides):
        _assign(sections, key, value)
    version = sections.get("version")
    if isinstance(version, int) and version > VERSION:
        raise _invalid(file, [f"It has version {version}, and this basketry reads up to {VERSION}. Upgrade basketry."])
    if found := list(problems(sections)) or list(_misuses(Config(sections, file))):
        raise _invalid(file, found)
    return Config(sections, file)


def _invalid(file: Path | None, found: list[str]) -> ConfigError:
    name = "the config" if file is None else repr(str(file))
    return ConfigError(f"In {name}:" + (f" {found[0]}" if len(found) == 1 else "".join(f"\n  {one}" for one in found)))


def _plain(value: Any) -> Any:
    """A copy of a dict as TOML would give it: with lists for tuples, texts for paths, and no None."""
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
        raise ConfigError(f"In {file.name!r}: This is not valid TOML. {error}: {line[:100]!r}.{hint}") from None


def _changes(overrides: Overrides) -> Iterator[tuple[list[str], Any]]:
    """The path of each key that is overridden, and its value; None removes it."""
    if isinstance(overrides, Mapping):
        yield from ((str(key).split(".", 2), _plain(value)) for key, value in overrides.items())
        return
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = (part.strip() for part in str(override).partition("="))
        if not equals or not key:
            raise ConfigError(f"An override is section.key=value, as in rules.min_support=0.01; got {override!r}.")
        path, value = key.split(".", 2), toml_value(text) if text else None
        if text and len(path) == 2 and path[0] in SECTIONS and (parameter := SECTIONS[path[0]].keys.get(path[1])):
            # What fits in no way is left for the schema to report.
            with suppress(InputError):
                value = parameter.from_text([text])
        yield path, value


def _assign(table: dict[str, Any], path: list[str], value: Any) -> None:
    name, *rest = path
    if not rest:
        if value is not None:
            table[name] = value
        elif table.pop(name, None) is None and name not in _NAMES:
            raise ConfigError(f"There is no {name!r} to remove.{did_you_mean(name, table)}")
    elif value is None and name not in table:
        # Removing a key must not bring its section into being.
        _assign({}, rest if name in _NAMES else [name], None)
    elif isinstance(table.setdefault(name, {}), dict):
        _assign(table[name], rest, value)
    else:
        raise ConfigError(f"Cannot set {'.'.join(path)}, since {name} is {table[name]!r} and has no keys.")


def _misuses(config: Config) -> Iterator[str]:
    """What is wrong with a config that fits the schema."""
    if not config.steps:
        yield "There is nothing to do. Add a section [discover], which needs no keys, or [rules] or [itemsets]."
    if "simpson" in config.sections and not config.rule_steps:
        needed = config.sections["simpson"].get("of", "rules] or [discover")
        yield f"[simpson] checks rules, so it needs a section [{needed}]."
    if not config.sections["data"]["path"]:
        yield "[data] path names no file."
    if "discover" in config.sections and config.sections["data"].get("scan"):
        yield "[discover] needs the data in memory. Use [rules] instead, or set scan = false."
    if not config.formats:
        yield "[output] formats names no format."
    for name in ("limits", "data", *config.steps, "simpson", "output"):
        try:
            settings = config.settings(name)
            Control(**limits_in(config.sections.get(name, {})))
            if name in STEPS:
                STEPS[name].check(settings)
            for key in settings.keys() & {"alpha", "level"}:
                fraction(key, settings[key], ends=False)
        except InputError as error:
            yield f"[{name}] {error}"
