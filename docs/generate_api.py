"""Writes api.md from the signatures and docstrings of the public names."""

import inspect
import re
from pathlib import Path

import basketry as bk

GROUPS = {
    "Data": "read scan Transactions ReadPlan",
    "Mining": "mine_itemsets mine_rules discover_rules families forecast apriori_trace support_from_closed Limits",
    "Judging": "score prune_redundant explain stratify simpson contingency chi_squared_test list_measures score_tables",
    "Using rules": "recommend save load report run plot",
}
OPENING = """# API reference

Everything here is in `import basketry as bk`, and `help` shows the same with types and examples. The names for
plugin authors are in [plugins](plugins.md), and the errors in [limits](limits.md#errors).
`docs/generate_api.py` writes this page.
"""


def signature(name: str, function: object) -> str:
    """The call with its defaults, and without types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def prose(thing: object) -> str:
    """A docstring as Markdown, up to its examples."""
    text = inspect.getdoc(thing).partition(">>>")[0]
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"\n {8}", " ", text)
    return re.sub(r"^ {4}([*\w]+): ", r"- `\1`: ", text, flags=re.MULTILINE).strip()


def entries(name: str, thing: object) -> list[str]:
    """The paragraphs on a name, and on its public members."""
    paragraphs = [f"### {name}", *([signature(name, thing)] if inspect.isroutine(thing) else []), prose(thing)]
    if thing is bk.plot or thing is bk.Transactions:
        members = thing.__all__ if thing is bk.plot else [member for member in vars(thing) if member[0] != "_"]
        for member in members:
            paragraphs += entries(f"{name}.{member}", getattr(thing, member))
    return paragraphs


def page() -> str:
    """The whole reference."""
    paragraphs = [OPENING.strip()]
    for title, names in GROUPS.items():
        paragraphs += [f"## {title}", *(one for name in names.split() for one in entries(name, getattr(bk, name)))]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
