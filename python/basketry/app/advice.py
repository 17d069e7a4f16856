"""The arguments that the library's messages suggest, such as `item='product'`, as flags."""

import ast
import json
import re
import shlex
from collections.abc import Collection

_TEXT = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_VALUE = rf"{_TEXT}|\[(?:{_TEXT}|[-\d., ])*\]|True|False|-?\d+(?:,\d{{3}})*(?:\.\d+)?(?:e-?\d+)?"
# A quoted label comes first, so that `'count=3'` is passed over whole.
_ARGUMENT = re.compile(
    rf"(?<!\w)(?:{_TEXT})|(?<![\w.-])(?<!\w\()(\w+)(?:=({_VALUE})(, (?=\w+=))?|(=)(?![\w{{])|(\(\))|(?![\w=(]))"
)
_COMMANDS = {"forecast": "forecast", "discover_rules": "discover", "mine_rules": "rules", "list_measures": "measures"}


def as_flags(message: str, names: Collection[str]) -> str:
    """`message` with functions, and the arguments of these names, spelt as they are typed in a shell.

    >>> as_flags("Pass min_count=5, or item='a b', header=False.", ["min_count", "item", "header"])
    "Pass --min-count 5, or --item 'a b' --no-header."
    >>> as_flags("Try again (seed=1), or call read(seed=1).", ["seed"])
    'Try again (--seed 1), or call read(seed=1).'
    >>> as_flags("forecast() and mine_rules help with 'mine_rules'.", [])
    "`basketry forecast` and `basketry rules` help with 'mine_rules'."
    """

    def spelt(found: re.Match[str]) -> str:
        name, written, comma, equals, call = found.groups()
        # Alone, a name of one word may just be a word.
        if name in _COMMANDS and (call or "_" in name):
            return f"`basketry {_COMMANDS[name]}`"
        if name not in names or not (written or equals or "_" in name):
            return found[0]
        flag = name.replace("_", "-")
        if not written:
            return f"--{flag}"
        value = ast.literal_eval(written) if written[0] in "'\"[" or written.isalpha() else written.replace(",", "")
        if isinstance(value, bool):
            return f"--{'no-' * (not value)}{flag}{' ' * bool(comma)}"
        values = (value or ["[]"]) if isinstance(value, list) else [value]
        texts = [one if str(one).isprintable() else "tab" if one == "\t" else json.dumps(one) for one in values]
        return " ".join(f"--{flag} {shlex.quote(str(one))}" for one in texts) + " " * bool(comma)

    return _ARGUMENT.sub(spelt, message)
