"""Finding plugins, and the things they provide by name.

The built-ins register through the same hooks as any plugin. They come first, and a name can be
taken only once, so nothing replaces them silently. Installed plugins can therefore wait to be
imported until a name is not among the built-ins, or everything is listed.
"""

import importlib
import os
import threading
from dataclasses import dataclass
from typing import Any, TypeVar

import pluggy
import polars as pl

from basketry import _core
from basketry.errors import InputError, PluginError, did_you_mean, some_of, warn
from basketry.plugin import hooks
from basketry.plugin.component import Component
from basketry.plugin.generators import RuleGenerator
from basketry.plugin.measures import Measure, MeasureFunction, PatternKind
from basketry.plugin.miners import Miner
from basketry.plugin.readers import Reader

_HOOKS: dict[str, type[Component]] = {
    "basketry_miners": Miner,
    "basketry_rule_generators": RuleGenerator,
    "basketry_measures": Measure,
    "basketry_readers": Reader,
}
C = TypeVar("C", bound=Component)


@dataclass(frozen=True)
class _Entry:
    component: Component
    plugin: str
    version: str | None

    @property
    def kind(self) -> str:
        return f"{self.component.of[:-1]} measure" if isinstance(self.component, Measure) else self.component.role


class _Registry:
    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("basketry")
        self.manager.add_hookspecs(hooks)
        self.entries: dict[tuple[str, str], _Entry] = {}
        self.failures: list[tuple[str, str | None, str]] = []
        # The names that two installed plugins both provide. Neither has the better claim.
        self.disputes: dict[tuple[str, str], str] = {}
        self.has_autoloaded = False

    def add(self, plugin: object, name: str | None, version: str | None = None) -> str:
        """Register all that `plugin` provides, or none of it."""
        name = name or self.manager.get_canonical_name(plugin)
        if self.manager.is_registered(plugin) or self.manager.has_plugin(name):
            raise PluginError(f"The plugin {name!r} is registered already.")
        try:
            self.manager.register(plugin, name)
            self.manager.check_pending()
            if not self.manager.get_hookcallers(plugin):
                raise PluginError(f"The plugin {name!r} has no function that is marked with @basketry.hookimpl.")
            self.entries = self.entries | self._without_clash(self._entries_of(name, version))
        except Exception as error:
            self.manager.unregister(name=name)
            if isinstance(error, PluginError):
                raise
            raise PluginError(
                f"The plugin {name!r} could not be registered. {type(error).__name__}: {error}"
            ) from error
        return name

    def _entries_of(self, name: str, version: str | None) -> list[_Entry]:
        entries = []
        others = [plugin for other, plugin in self.manager.list_name_plugin() if other != name]
        for hook, expected in _HOOKS.items():
            caller = self.manager.subset_hook_caller(hook, others)
            # pluggy drops a None, which is what a forgotten `return` gives.
            for provided in caller() or [None] * len(caller.get_hookimpls()):
                if not isinstance(provided, list | tuple) or not all(isinstance(one, expected) for one in provided):
                    raise PluginError(
                        f"{hook} of the plugin {name!r} must return a list of {expected.__name__} objects; got "
                        f"{provided!r}."
                    )
                entries += [_Entry(component, name, version) for component in provided]
        return entries

    def _without_clash(self, offered: list[_Entry]) -> dict[tuple[str, str], _Entry]:
        entries: dict[tuple[str, str], _Entry] = {}
        problems = []
        for entry in offered:
            key = (entry.kind, entry.component.name)
            if taken := self.entries.get(key) or entries.get(key):
                problems.append(
                    f"The plugin {entry.plugin!r} provides the {key[0]} {key[1]!r}, but {taken.plugin!r} has that name."
                )
                if entry.version is not None and taken.plugin not in ("basketry", entry.plugin):
                    self.disputes[key] = problems[-1]
            entries[key] = entry
        if problems:
            raise PluginError(f"{' '.join(problems)} Rename it.")
        return entries

    def autoload(self) -> None:
        """Register the installed plugins. One that fails is reported, and does not stop the rest."""
        self.has_autoloaded = True
        if not _may_autoload():
            return
        from importlib.metadata import entry_points

        for point in sorted(entry_points(group="basketry"), key=lambda point: point.name):
            name, version = (point.dist.name, point.dist.version) if point.dist else (point.name, None)
            name = f"{name}:{point.name}" if self.manager.has_plugin(name) else name
            try:
                self.add(point.load(), name, version)
            except (Exception, SystemExit) as error:
                self.failures.append((name, version, f"{type(error).__name__}: {error}"))
        for name, _, problem in self.failures:
            warn(f"The plugin {name!r} was skipped. {problem}")


def _may_autoload() -> bool:
    return os.environ.get("BASKETRY_AUTOLOAD", "1").lower() not in ("0", "false", "no", "off")


_current: _Registry | None = None
# Re-entrant, since a plugin may use basketry while it is being imported.
_lock = threading.RLock()


def _registry(sought: tuple[str, object] | None = None) -> _Registry:
    """The registry with every plugin, or with enough of them to have the kind and name `sought`."""
    global _current
    with _lock:
        if _current is None:
            registry = _Registry()
            registry.add(importlib.import_module("basketry.builtin"), "basketry", _core.__version__)
            _current = registry
        if not _current.has_autoloaded and sought not in _current.entries:
            _current.autoload()
        return _current


def _reset_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)


def register_plugin(plugin: object, name: str | None = None) -> str:
    """Add a module or object with `@hookimpl` functions, without installing it. Returns its name."""
    with _lock:
        return _registry().add(plugin, name)


def unregister_plugin(name: str) -> None:
    """Remove the plugin that was registered under `name`, and all that it provides."""
    with _lock:
        registry = _registry()
        if name == "basketry" or not registry.manager.has_plugin(name):
            raise InputError(f"No plugin {name!r} can be removed.")
        registry.manager.unregister(name=name)
        registry.entries = {key: entry for key, entry in registry.entries.items() if entry.plugin != name}
        registry.disputes = {key: dispute for key, dispute in registry.disputes.items() if key in registry.entries}


def list_plugins() -> pl.DataFrame:
    """A row for each thing provided: its `plugin`, `version`, `kind`, `name` and `description`.

    A plugin that could not be loaded has one row, of kind `failed`, with the reason as description.
    """
    registry = _registry()
    rows: list[tuple[Any, ...]] = [
        (entry.plugin, entry.version, entry.kind, entry.component.name, entry.component.description)
        for entry in registry.entries.values()
    ]
    rows += [(name, version, "failed", None, problem) for name, version, problem in registry.failures]
    return pl.DataFrame(
        rows, schema=dict.fromkeys(["plugin", "version", "kind", "name", "description"], pl.String), orient="row"
    )


def registered(component_type: type[C]) -> list[C]:
    """Every registered miner, rule generator, measure or reader."""
    return [entry.component for entry in _registry().entries.values() if isinstance(entry.component, component_type)]


def _find(kind: str, wanted: object, component_type: type[C]) -> C:
    if isinstance(wanted, component_type):
        return wanted
    if not isinstance(wanted, str):
        advice = f" Put @bk.{kind.replace(' ', '_')} above the function." if callable(wanted) else ""
        raise InputError(f"A {kind} is given by name, or as a {component_type.__name__}; got {wanted!r}.{advice}")
    registry = _registry((kind, wanted))
    entry = registry.entries.get((kind, wanted))
    if entry is not None and (dispute := registry.disputes.get((kind, wanted))):
        raise PluginError(f"{dispute} Uninstall one of them, or import the {kind} and pass it in place of its name.")
    if entry is not None and isinstance(entry.component, component_type):
        return entry.component
    names = [name for other, name in registry.entries if other == kind]
    skipped = "".join(f" The plugin {name!r} was skipped: {problem}" for name, _, problem in registry.failures)
    skipped += "" if _may_autoload() else " Installed plugins are switched off by BASKETRY_AUTOLOAD."
    raise InputError(
        f"There is no {kind} {wanted!r}.{did_you_mean(wanted, names)} There are {some_of(names, 12)}.{skipped}"
    )


def get_miner(miner: str | Miner) -> Miner:
    """The registered miner of this name."""
    return _find("miner", miner, Miner)


def get_rule_generator(generator: str | RuleGenerator) -> RuleGenerator:
    """The registered rule generator of this name."""
    return _find("rule generator", generator, RuleGenerator)


def get_measure(measure: str | Measure | MeasureFunction, of: PatternKind = "rules") -> Measure:
    """The registered measure of this name, for rules or for itemsets."""
    if callable(measure) and not isinstance(measure, Measure):
        return Measure(function=measure, of=of)
    other = "itemsets" if of == "rules" else "rules"
    if isinstance(measure, str):
        kind, other_kind = f"{of[:-1]} measure", f"{other[:-1]} measure"
        entries = _registry((kind, measure)).entries
        if (kind, measure) not in entries and (other_kind, measure) in entries:
            measure = _find(other_kind, measure, Measure)
    found = _find(f"{of[:-1]} measure", measure, Measure)
    if found.of != of:
        raise InputError(
            f"{found.name!r} is a measure of {other}, and these are {of}. list_measures() shows which is which."
        )
    return found
