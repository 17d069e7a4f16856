"""What a config may hold. Its sections are the library's functions, and their keys the arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from basketry.analysis.simpson import simpson
from basketry.app.parameters import REQUIRED, Parameter, parameters_of, summary_of
from basketry.app.steps import DATA, LIMITS, STEPS, WORDING
from basketry.errors import did_you_mean, some_of
from basketry.io.store import FORMATS

VERSION = 1
RULE_SECTIONS = ("discover", "rules")
"""The sections that give rules, the most trustworthy first."""


@dataclass(frozen=True)
class Section:
    """One table of a config. `own` are its keys but for the limits, which it takes if it `works`."""

    summary: str
    own: Mapping[str, Parameter]
    works: bool = True

    @property
    def keys(self) -> dict[str, Parameter]:
        """All that it may hold."""
        return {**self.own, **(LIMITS if self.works else {})}


def _by_name(*parameters: Parameter) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in parameters}


_FORMAT: Any = Literal[tuple(FORMATS)]
_OUTPUT = _by_name(
    Parameter("directory", (str,), None, "Where the run goes. By default the config's name with `-output` added."),
    Parameter("formats", (_FORMAT, list[_FORMAT]), ["parquet"], f"Those of the tables: {', '.join(FORMATS)}."),
    *WORDING.values(),
)
_OF = Parameter(
    "of", (Literal[RULE_SECTIONS],), None, "The section whose rules to check and report. By default the first with any."
)
_PATH = replace(DATA["path"], help="A path or a glob, relative to this file, or a list of them.")

SECTIONS = {
    "data": Section("The transactions.", DATA | {"path": _PATH}),
    **{name: Section(summary_of(step.function), step.parameters) for name, step in STEPS.items()},
    "simpson": Section(summary_of(simpson), parameters_of(simpson) | {"of": _OF}),
    "limits": Section("The limits of each section that has none of its own.", LIMITS, works=False),
    "output": Section("What is written.", _OUTPUT, works=False),
}


@cache
def _model() -> type[BaseModel]:
    strict = ConfigDict(extra="forbid", strict=True)
    tables: dict[str, Any] = {"version": (Literal[1], Field(VERSION, description="The version of this format."))}
    for name, section in SECTIONS.items():
        fields: dict[str, Any] = {
            key: (one.annotation, Field(... if one.default is REQUIRED else one.default, description=one.help))
            for key, one in section.keys.items()
        }
        table = create_model(name, __config__=strict, __doc__=section.summary, **fields)
        tables[name] = (table, ... if name == "data" else None)
    return create_model("basketry", __config__=strict, __doc__="An association analysis.", **tables)


def json_schema() -> dict[str, Any]:
    """The JSON schema of a config, for an editor. Its examples are the names that installed plugins provide."""
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **_model().model_json_schema()}
    for name, section in SECTIONS.items():
        schema["properties"][name].pop("default", None)
        for key, described in schema["$defs"][name]["properties"].items():
            if described.get("default", ...) is None:
                del described["default"]
            if section.keys[key].component:
                described["examples"] = section.keys[key].choices("itemsets" if name == "itemsets" else "rules")
    return schema


def problems(config: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each section or key of `config` that does not fit the schema."""
    try:
        _model().model_validate(config)
    except ValidationError as error:
        # A union reports once for each of its members.
        for place in dict.fromkeys(tuple(map(str, one["loc"][:2])) for one in error.errors()):
            yield _about_section(config, *place) if len(place) == 1 else _about_key(config, *place)


def _about_section(config: Mapping[str, Any], name: str) -> str:
    if name == "version":
        return f"version must be {VERSION}; got {config[name]!r}."
    if name not in config:
        return f"There must be a section [{name}], with the path of the file."
    if name in SECTIONS:
        return f"{name} must be one section, headed [{name}]."
    if homes := _homes(name):
        return f"{name} is not under a section. It belongs in {homes}."
    return f"There is no section [{name}].{did_you_mean(name, SECTIONS)} There are {some_of(SECTIONS, 20)}."


def _about_key(config: Mapping[str, Any], section: str, key: str) -> str:
    keys = SECTIONS[section].keys
    if key not in config[section]:
        return f"[{section}] needs {key}."
    if key in keys:
        return f"[{section}] {key} {keys[key].complaint(config[section][key])}"
    hint = did_you_mean(key, keys) + (f" {key} belongs in {_homes(key)}." if _homes(key) else "")
    side, _, measure = key.partition("_")
    if side in keys.keys() & {"min", "max"} and measure in ["count", *keys["rank_by"].choices()]:
        hint = f" To filter, write {side} = {{ {measure} = {config[section][key]} }}."
    return f"[{section}] has no key {key!r}.{hint or f' Its keys are {some_of(keys, 50)}.'}"


def _homes(key: str) -> str:
    return " or ".join(f"[{name}]" for name, section in SECTIONS.items() if key in section.own)
