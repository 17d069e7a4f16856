"""The config schema. Its sections are the registered steps, and their keys are the steps' arguments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import ConfigDict, Field, create_model

from basketry.app.parameters import REQUIRED, Parameter
from basketry.app.settings import DATA, LIMITS, WORDING
from basketry.app.tasks import Task, is_taken
from basketry.errors import did_you_mean, some_of
from basketry.passwords import OPTIONS
from basketry.plugin.registry import registered
from basketry.plugin.steps import Step
from basketry.plugin.writers import Writer
from basketry.results.kinds import ROWS

VERSION = 1
_PATH = replace(DATA["path"], help="A path or a glob, relative to this file; a database or a lake; or a list of them.")


@dataclass(frozen=True)
class SectionSchema:
    """One table of a config. `own` are its keys other than the limits, which it also accepts if it `works`."""

    summary: str
    own: Mapping[str, Parameter]
    task: Task | None = None
    works: bool = True

    @property
    def keys(self) -> dict[str, Parameter]:
        """Every key that it accepts."""
        return {**self.own, **{name: one for name, one in LIMITS.items() if self.works and name not in self.own}}


Schema = Mapping[str, SectionSchema]


def current_schema() -> Schema:
    """The sections, by name, in the order in which they run: first the steps that take the data."""
    steps = sorted(registered(Step), key=lambda step: step.takes != "transactions")
    return {
        "data": SectionSchema("The transactions.", DATA | {"path": _PATH}),
        **{step.name: _section_of(step, steps) for step in steps},
        "limits": SectionSchema("The default limits for sections that do not set their own.", LIMITS, works=False),
        "output": SectionSchema("The output files and the report.", _output_keys(), works=False),
    }


def can_feed(source: Step, step: Step) -> bool:
    """Whether a `source` section can supply patterns to `step`. A step that does not declare its output can."""
    return source.takes == "transactions" and (source.gives == ROWS.name or is_taken(Task(source).kind, step))


def _section_of(step: Step, steps: list[Step]) -> SectionSchema:
    task, sources = Task(step), tuple(one.name for one in steps if can_feed(one, step))
    of = Parameter(
        "of", (Literal[sources],), None, "The section to take patterns from. By default, the best one that has any."
    )
    return SectionSchema(step.description, task.parameters | ({} if step.takes == "transactions" else {"of": of}), task)


def formats() -> dict[str, Writer]:
    """The writers, by their names and by their extensions without the dot."""
    writers = registered(Writer)
    return {name: one for one in reversed(writers) for name in (one.extensions[0][1:], one.name)}


def _output_keys() -> dict[str, Parameter]:
    names = tuple(reversed(formats()))
    known: Any = Literal[names]
    keys = [
        Parameter("directory", (str,), None, "The output directory. By default, the config's name plus `-output`."),
        Parameter("formats", (known, list[known]), ["parquet"], f"The file formats of the tables: {', '.join(names)}."),
        Parameter(
            "database", (str,), None, "The URI or the file of a database that also gets a table of each section."
        ),
        Parameter("prefix", (str,), None, "What the names of those tables start with, such as `analytics.weekly_`."),
        Parameter("append", (bool,), None, "Whether to add the rows to those tables instead of replacing them."),
        replace(DATA[OPTIONS], help="The options of that database's driver."),
    ]
    return {key.name: key for key in keys} | WORDING


def json_schema() -> dict[str, Any]:
    """The JSON schema of a config, for an editor. Its examples are the names that installed plugins provide."""
    sections, strict = current_schema(), ConfigDict(extra="forbid", strict=True)
    tables = {"version": (Literal[1], Field(VERSION, description="The version of this format."))}
    for name, section in sections.items():
        keys = {key: (one.annotation, _field(key, one.default, one.help)) for key, one in section.keys.items()}
        table = create_model(name, __config__=strict, __doc__=section.summary, **_apart(keys))
        tables[name] = (table, _field(name, REQUIRED if name == "data" else None, None))  # type: ignore[assignment]
    whole = create_model("basketry", __config__=strict, __doc__="An association analysis.", **_apart(tables))
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole.model_json_schema()}
    for name, section in sections.items():
        schema["properties"][name].pop("default", None)
        for key, described in schema["$defs"][name]["properties"].items():
            if described.get("default", ...) is None:
                del described["default"]
            if section.keys[key].component:
                described["examples"] = section.keys[key].choices(section.task.measures_of if section.task else None)
    return schema


def _field(name: str, default: Any, description: str | None) -> Any:
    return Field(... if default is REQUIRED else default, alias=name, description=description)


def _apart(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Prefix the field names, since a plugin's key may be one that pydantic reserves, such as `copy`."""
    return {name if name == "version" else f"key_{name}": field for name, field in fields.items()}


def problems(config: Mapping[str, Any], schema: Schema) -> Iterator[str]:
    """A sentence for each section or key of `config` that does not fit the schema."""
    version = config.get("version", VERSION)
    if type(version) is not int or version != VERSION:
        yield f"version must be {VERSION}; got {version!r}."
    if "data" not in config:
        yield "There must be a section [data], with the path of the file."
    for name in (name for name in config if name != "version"):
        if name not in schema:
            yield _about_stranger(name, schema)
        elif not isinstance(config[name], dict):
            yield f"{name} must be one section, headed [{name}]."
        else:
            yield from _about_keys(name, config[name], schema)


def _about_stranger(name: str, schema: Schema) -> str:
    if homes := _homes(name, schema):
        return f"{name} is not under a section. It belongs in {homes}."
    return f"There is no section [{name}].{did_you_mean(name, schema)} There are {some_of(schema, 30)}."


def _about_keys(section: str, given: Mapping[str, Any], schema: Schema) -> Iterator[str]:
    keys = schema[section].keys
    for key, parameter in keys.items():
        if key not in given and parameter.default is REQUIRED:
            yield f"[{section}] needs {key}."
        elif key in given and not parameter.accepts(given[key]):
            yield f"[{section}] {key} {parameter.complaint(given[key])}"
    for key in (key for key in given if key not in keys):
        hint = did_you_mean(key, keys) + (f" {key} belongs in {homes}." if (homes := _homes(key, schema)) else "")
        side, _, measure = str(key).partition("_")
        if (
            side in keys.keys() & {"min", "max"}
            and "rank_by" in keys
            and measure in ["count", *keys["rank_by"].choices()]
        ):
            hint = f" To filter, write {side} = {{ {measure} = {given[key]} }}."
        yield f"[{section}] has no key {key!r}.{hint or f' Its keys are {some_of(keys, 50)}.'}"


def _homes(key: str, schema: Schema) -> str:
    return " or ".join(f"[{name}]" for name, section in schema.items() if key in section.own)
