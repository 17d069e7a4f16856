"""Find plugins, and look up their components by name.

The built-ins register through the same hooks as any plugin. They come first, and a name can be taken only once, so
nothing replaces them silently. Installed plugins therefore need not be imported until a name is not among the
built-ins, or everything is listed.
"""

import importlib
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pluggy
import polars as pl

from basketry import _core
from basketry.errors import InputError, PluginError, did_you_mean, some_of, warn
from basketry.hints import Function
from basketry.plugin import hooks
from basketry.plugin.addresses import Address
from basketry.plugin.component import Component, singular
from basketry.plugin.connectors import Connector
from basketry.plugin.generators import RuleGenerator
from basketry.plugin.measures import Measure, MeasureFunction
from basketry.plugin.miners import Miner, miner_kind
from basketry.plugin.readers import Reader
from basketry.plugin.steps import Step
from basketry.plugin.writers import Writer

_HOOKS = [name for name in vars(hooks) if name.startswith("basketry_")]
C = TypeVar("C", bound=Component)
# A component's kind, such as `rule measure`, and its name.
_Key = tuple[str, str]


@dataclass(frozen=True)
class _Entry:
    component: Component
    plugin: str


def _key(component: Component) -> _Key:
    return component.kind, component.name


def _is_wrapper(implementation: pluggy.HookImpl) -> bool:
    return implementation.wrapper or implementation.hookwrapper


def _checked(provided: object, hook: str, plugin: str) -> list[Component]:
    if isinstance(provided, list | tuple) and all(
        isinstance(one, Component) and one.hook() == hook for one in provided
    ):
        return list(provided)
    contract = hook.removeprefix("basketry_").removesuffix("s").title().replace("_", "")
    raise PluginError(f"{hook} of the plugin {plugin!r} must return a list of {contract} objects; got {provided!r}.")


class _Registry:
    def __init__(self) -> None:
        self.manager = pluggy.PluginManager("basketry")
        self.manager.add_hookspecs(hooks)
        self.manager.register(importlib.import_module("basketry.builtin"), "basketry")
        self.versions: dict[str, str | None] = {"basketry": _core.__version__}
        self.failures: list[tuple[str, str | None, str]] = []
        # Names that two installed plugins both provide. Neither takes precedence.
        self.disputes: dict[_Key, str] = {}
        self.has_autoloaded = False
        self._offers: dict[tuple[str, str], list[Component]] = {}
        self._entries: dict[str, dict[_Key, _Entry]] = {}

    def entries(self, hook: str) -> dict[_Key, _Entry]:
        """What one hook provides. It is not called until that is needed, which keeps importing basketry quick."""
        if hook not in self._entries:
            caller: pluggy.HookCaller = getattr(self.manager.hook, hook)
            # In the order of their registration, whatever order pluggy calls them in.
            order = list(self.versions)
            implementations = sorted(caller.get_hookimpls(), key=lambda one: order.index(one.plugin_name))
            offered = (self._offer(one, hook) for one in implementations if not _is_wrapper(one))
            entries = self._without_clash(entry for offer in offered for entry in offer)
            if wrappers := [one.plugin_name for one in implementations if _is_wrapper(one)]:
                entries = self._wrapped(caller, entries, wrappers[-1])
            self._entries[hook] = entries
        return self._entries[hook]

    def _offer(self, implementation: pluggy.HookImpl, hook: str) -> list[_Entry]:
        plugin = implementation.plugin_name
        if (plugin, hook) not in self._offers:
            self._offers[plugin, hook] = _checked(implementation.function(), hook, plugin)
        return [_Entry(component, plugin) for component in self._offers[plugin, hook]]

    def _wrapped(self, hook: pluggy.HookCaller, offered: dict[_Key, _Entry], wrapper: str) -> dict[_Key, _Entry]:
        """What is left of the `offered` entries, and what is added, once the wrappers have seen every plugin's list."""
        lists = hook()
        if not isinstance(lists, list):
            raise PluginError(f"The wrapper of {hook.name} in {wrapper!r} must return a list of lists; got {lists!r}.")
        components = [one for provided in reversed(lists) for one in _checked(provided, hook.name, wrapper)]
        providers = {key: entry.plugin for key, entry in offered.items()}
        return self._without_clash(_Entry(one, providers.get(_key(one), wrapper)) for one in components)

    def _without_clash(self, offered: Iterable[_Entry]) -> dict[_Key, _Entry]:
        entries: dict[_Key, _Entry] = {}
        problems = []
        for entry in offered:
            key = _key(entry.component)
            if (first := entries.setdefault(key, entry)) is entry:
                continue
            problems.append(
                f"The plugin {entry.plugin!r} provides the {key[0]} {key[1]!r}, but {first.plugin!r} has that name."
            )
            is_installed = self.versions[entry.plugin] is not None
            if is_installed and first.plugin not in ("basketry", entry.plugin):
                self.disputes[key] = problems[-1]
        if problems:
            raise PluginError(f"{' '.join(problems)} Rename it.")
        return entries

    def add(self, plugin: object, name: str | None, version: str | None = None) -> str:
        """Register all that `plugin` provides, or none of it."""
        name = name or self.manager.get_canonical_name(plugin)
        if self.manager.is_registered(plugin) or self.manager.has_plugin(name):
            raise PluginError(f"The plugin {name!r} is already registered.")
        try:
            self.versions[name] = version
            self.manager.register(plugin, name)
            self.manager.check_pending()
            implemented = {hook.name for hook in self.manager.get_hookcallers(plugin) or ()}
            if not implemented:
                raise PluginError(f"The plugin {name!r} has no function that is marked with @basketry.hookimpl.")
            for hook in (hook for hook in _HOOKS if hook in implemented):
                self._entries.pop(hook, None)
                self.entries(hook)
        except Exception as error:
            self.remove(name)
            if isinstance(error, PluginError):
                raise
            raise PluginError(
                f"The plugin {name!r} could not be registered. {type(error).__name__}: {error}"
            ) from error
        return name

    def remove(self, name: str) -> None:
        self.manager.unregister(name=name)
        del self.versions[name]
        self._offers = {key: offer for key, offer in self._offers.items() if key[0] != name}
        self._entries = {}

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


def _registry(*, whole: bool = True) -> _Registry:
    """The registry, with the installed plugins too if it is to be `whole`."""
    global _current
    with _lock:
        _current = _current or _Registry()
        if whole and not _current.has_autoloaded:
            _current.autoload()
        return _current


def _entries(component_type: type[Component], *, whole: bool = True) -> dict[_Key, _Entry]:
    with _lock:
        return _registry(whole=whole).entries(component_type.hook())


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
        own = {key for hook in _HOOKS for key, entry in registry.entries(hook).items() if entry.plugin == name}
        registry.remove(name)
        registry.disputes = {key: dispute for key, dispute in registry.disputes.items() if key not in own}


def list_plugins() -> pl.DataFrame:
    """List every component, with its `plugin`, `version`, `kind`, `name` and `description`.

    A plugin that could not be loaded has one row, of kind `failed`, with the reason as description.
    """
    registry = _registry()
    with _lock:
        entries = [entry for hook in _HOOKS for entry in registry.entries(hook).values()]
    rows: list[tuple[Any, ...]] = [
        (plugin, version, *_key(entry.component), entry.component.description)
        for plugin, version in registry.versions.items()
        for entry in entries
        if entry.plugin == plugin
    ]
    rows += [(name, version, "failed", None, problem) for name, version, problem in registry.failures]
    return pl.DataFrame(
        rows, schema=dict.fromkeys(["plugin", "version", "kind", "name", "description"], pl.String), orient="row"
    )


def registered(component_type: type[C], *, whole: bool = True) -> list[C]:
    """Every registered component of one type; unless `whole`, without importing the installed plugins."""
    components = (entry.component for entry in _entries(component_type, whole=whole).values())
    return [one for one in components if isinstance(one, component_type)]


def find(kind: str, wanted: object, component_type: type[C]) -> C:
    """The component that is `wanted`, by name or as itself. `kind` is as in `Component.kind`."""
    if isinstance(wanted, component_type):
        return wanted
    if not isinstance(wanted, str):
        advice = f" Put @bk.{component_type.role.replace(' ', '_')} above the function." if callable(wanted) else ""
        raise InputError(f"A {kind} must be given by name, or as a {component_type.__name__}; got {wanted!r}.{advice}")
    key = (kind, wanted)
    entry = _entries(component_type, whole=False).get(key) or _entries(component_type).get(key)
    registry = _registry(whole=False)
    if entry is not None and (dispute := registry.disputes.get(key)):
        raise PluginError(f"{dispute} Uninstall one of them, or import the {kind} and pass it instead of its name.")
    if entry is not None and isinstance(entry.component, component_type):
        return entry.component
    names = [name for other, name in _entries(component_type) if other == kind]
    raise InputError(
        f"There is no {kind} {wanted!r}.{did_you_mean(wanted, names)} There are {some_of(names, 12)}.{_skipped()}"
    )


def _skipped() -> str:
    """Why an installed plugin's components may be missing, to end a message."""
    failures = "".join(f" The plugin {name!r} was skipped: {problem}" for name, _, problem in _registry().failures)
    return failures + ("" if _may_autoload() else " Installed plugins are switched off by BASKETRY_AUTOLOAD.")


def get_miner(miner: str | Miner, of: str = "itemsets") -> Miner:
    """Return the registered miner with this name, of `itemsets`, `sequences` or `utilities`."""
    found = find(miner_kind(of), miner, Miner)
    if found.of != of:
        raise InputError(f"{found.name!r} is a miner of {found.of}, and this needs one of {of}.")
    return found


def get_rule_generator(generator: str | RuleGenerator) -> RuleGenerator:
    """Return the registered rule generator with this name."""
    return find("rule generator", generator, RuleGenerator)


def get_reader(reader: str | Reader) -> Reader:
    """Return the registered reader with this name."""
    return find("reader", reader, Reader)


def get_step(step: str | Step) -> Step:
    """Return the registered step with this name, which may be spelt with dashes like its command."""
    return find("step", step.replace("-", "_") if isinstance(step, str) else step, Step)


def get_writer(writer: str | Writer) -> Writer:
    """Return the registered writer with this name."""
    return find("writer", writer, Writer)


def writer_for(path: Path) -> Writer:
    """The writer for a file's extension. If several match, the first one registered."""
    for whole in (False, True):
        for writer in registered(Writer, whole=whole):
            if path.name.lower().endswith(tuple(map(str.lower, writer.extensions))):
                return get_writer(writer.name)
    known = [writer.extensions[0] for writer in registered(Writer)]
    raise InputError(
        f"The name of a stored result must end in one of {some_of(known, 20)}; got {path.name!r}."
        f"{did_you_mean(path.suffix, known)}"
    )


def connector_for(address: Address) -> Connector:
    """The connector that recognises an address. If several do, the first one registered."""
    name, scheme = str(address), address.scheme
    for whole in (False, True):
        for connector in registered(Connector, whole=whole):
            with connector.working_on(address, "reach"):
                if connector.recognises(address):
                    return connector
    if scheme in ("http", "https", "ftp"):
        raise InputError(f"{name!r} is not a local file. Download it first.")
    if scheme == "file":
        raise InputError(
            f"{name!r} is not a SQLite or DuckDB file, or a URI such as postgresql://user@host/database.{_skipped()}"
        )
    kind = {"sqlite": "a SQLite", "duckdb": "a DuckDB"}.get(scheme, "a")
    raise InputError(
        f"{name!r} is {kind} database, which needs the plugin basketry-sql. Install it from basketry's source, with: "
        f"pip install plugins/basketry-sql{_skipped()}"
    )


def has_measure(name: str, of: str) -> bool:
    """Whether this kind of result has a registered measure of that name."""
    return any((f"{singular(of)} measure", name) in _entries(Measure, whole=whole) for whole in (False, True))


def get_measure(measure: str | Measure | MeasureFunction, of: str = "rules") -> Measure:
    """Return the registered measure with this name, of `rules`, `itemsets` or another kind of result."""
    if callable(measure) and not isinstance(measure, Measure):
        return Measure(function=measure, of=of)
    if isinstance(measure, str) and not has_measure(measure, of):
        # A measure of another kind gets a better message than an unknown name.
        measure = next((one for one in registered(Measure) if one.name == measure), measure)
    found = find(f"{singular(of)} measure", measure, Measure)
    if found.of != of:
        raise InputError(
            "{!r} is a measure of {}, and these are {}. {} shows which is which.",
            found.name,
            found.of,
            of,
            Function("list_measures()"),
        )
    return found
