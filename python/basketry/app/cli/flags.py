"""Build commands, with their flags, help and choices, from `Parameter`s and so from the library's signatures."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from basketry.app.cli.messages import reporting
from basketry.app.parameters import REQUIRED, Parameter
from basketry.app.settings import Settings
from basketry.app.syntax import dashed
from basketry.errors import InputError
from basketry.passwords import public_text
from basketry.plugin.measures import Measure
from basketry.results.kinds import Kind

_SHORT = {"output": "-o", "n": "-n"}
_WORD = "_word"
_METAVARS = {dict: "KEY=VALUE", float: "NUMBER", int: "N"}


@dataclass(frozen=True)
class Command:
    """One command. Its function takes the values that were given, by name, and its docstring is the help.

    Attributes:
        arguments: The positional arguments.
        panels: The flags, grouped by help heading.
        of: The kind that its measures are of, if not rules.
    """

    name: str
    function: Callable[[Settings], None]
    arguments: tuple[Parameter, ...]
    panels: Mapping[str, Mapping[str, Parameter]]
    help: str = ""
    of: Kind | None = None

    @property
    def flags(self) -> dict[str, Parameter]:
        """All of the flags."""
        return {name: parameter for panel in self.panels.values() for name, parameter in panel.items()}


def for_typer(command: Command) -> Any:
    """Convert the command for Typer, which needs a function with a signature to inspect."""
    worded = [flag for flag in command.flags.values() if _is_switch(flag) and flag.kinds != (bool,)]

    def invoke(**given: Any) -> None:
        settings = _settings(command, given)
        with reporting(command.flags):
            command.function(settings)

    class WithChoices(TyperCommand):
        def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
            try:
                return super().parse_args(context, _with_words_joined(arguments, worded))
            except Exception as error:
                # Typer quotes any argument that it did not expect, and does not export the class of that error.
                if hasattr(error, "message"):
                    error.message = public_text(error.message)
                raise

        def format_help(self, *arguments: Any) -> None:
            # Deferred until now, because listing the names imports every installed plugin.
            for option in self.params:
                if (flag := command.flags.get(option.name or "")) and (choices := flag.choices(command.of)):
                    option.help = f"{option.help} {_listed(choices, flag)}"  # type: ignore[attr-defined]
            super().format_help(*arguments)

    options = [_option(one, panel, command.of) for panel, flags in command.panels.items() for one in flags.values()]
    options += [_word_option(flag) for flag in worded]
    invoke.__signature__ = inspect.Signature([*map(_argument, command.arguments), *options])  # type: ignore[attr-defined]
    invoke.__annotations__ = {}
    app = typer.Typer(add_completion=False, rich_markup_mode="markdown")
    app.command(command.name, cls=WithChoices, help=command.help or inspect.getdoc(command.function))(invoke)
    return typer.main.get_command(app)


def _settings(command: Command, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments and the flags that were typed, as values."""
    typed = {name.removesuffix(_WORD): value for name, value in given.items() if value not in (None, [], ())}
    settings = {one.name: typed.pop(one.name) for one in command.arguments if one.name in typed}
    return settings | {name: _value(command.flags[name], value) for name, value in typed.items()}


def _is_switch(flag: Parameter) -> bool:
    """Whether the flag needs no value. It may still take one of a few words, as `--negative only` does."""
    return bool in flag.kinds and set(flag.shapes) <= {bool, Literal}


def _dashed(name: str) -> str:
    return f"--{dashed(name)}"


def _with_words_joined(arguments: list[str], flags: list[Parameter]) -> list[str]:
    """Typer has no flag whose value is optional, so a switch and its word become a hidden option."""
    hidden = {
        f"{_dashed(one.name)}={word}": f"{_dashed(one.name + _WORD)}={word}" for one in flags for word in one.choices()
    }
    joined: list[str] = []
    for argument in arguments:
        if joined and f"{joined[-1]}={argument}" in hidden:
            argument = f"{joined.pop()}={argument}"
        joined.append(hidden.get(argument, argument))
    return joined


def _word_option(flag: Parameter) -> inspect.Parameter:
    name = flag.name + _WORD
    return _keyword(replace(flag, name=name), Annotated[list[str] | None, typer.Option(_dashed(name), hidden=True)])


def _listed(choices: list[str], flag: Parameter) -> str:
    others = [name for name in choices if name not in flag.help]
    if len(others) > 12:
        return f"`basketry {'measures' if flag.component is Measure else 'plugins'}` lists them."
    are_all = len(others) == len(choices) and not {int, float} & set(flag.shapes)
    return f"{'One of' if are_all else 'Also'}: {', '.join(others)}." if others else ""


def _value(flag: Parameter, given: bool | list[str]) -> Any:
    if isinstance(given, bool):
        return given
    try:
        # As usual, the last value wins if a flag takes only one.
        return flag.from_text(given if {list, dict} & set(flag.shapes) else given[-1:])
    except InputError as error:
        problem = str(error).removeprefix(f"{flag.name} ")
        raise typer.BadParameter(f"it {problem}", param_hint=_dashed(flag.name)) from None


def _argument(argument: Parameter) -> inspect.Parameter:
    kind: Any = list[str] if list in argument.shapes else str
    described = typer.Argument(help=argument.help, metavar=argument.name.upper(), show_default=False)
    return _keyword(argument, Annotated[kind, described])


def _option(flag: Parameter, panel: str, of: Kind | None) -> inspect.Parameter:
    name = dashed(flag.name)
    has_default = flag.default not in (None, REQUIRED, []) and not _is_switch(flag)
    help = f"{flag.help} Default: {flag.default}." if has_default else flag.help
    option = partial(typer.Option, help=help, rich_help_panel=panel, show_default=False)
    if _is_switch(flag):
        names = f"--{name}" if flag.default is False else f"--{name}/--no-{name}"
        return _keyword(flag, Annotated[bool | None, option(names, metavar=" ")])

    def complete(incomplete: str) -> list[str]:
        return [choice for choice in flag.choices(of) if choice.startswith(incomplete)]

    metavar = "ITEM" if flag.takes_items else "NAME" if flag.component else _METAVARS.get(flag.shapes[0], "TEXT")
    metavar = "VALUE" if str in flag.shapes and metavar in _METAVARS.values() else metavar
    short = [_SHORT[flag.name]] if flag.name in _SHORT else []
    metavar += "..." if list in flag.shapes else ""
    described = option(f"--{name}", *short, metavar=metavar, autocompletion=complete)
    return _keyword(flag, Annotated[list[str] | None, described])


def _keyword(parameter: Parameter, annotation: Any) -> inspect.Parameter:
    # Defaults are left to the library, so that a value is passed on only if it was typed.
    default = REQUIRED if parameter.default is REQUIRED else None
    return inspect.Parameter(parameter.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
