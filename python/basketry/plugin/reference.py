"""Turn a signature and its docstring into help for flags and keys, and into a reference entry."""

import inspect
import re


def summary_of(documented: object) -> str:
    """The first paragraph of a docstring."""
    return " ".join((inspect.getdoc(documented) or "").partition("\n\n")[0].split())


def entry(name: str, documented: object) -> str:
    """A heading, the call with its defaults if it is a function, and the docstring up to its examples, as Markdown."""
    paragraphs = [f"### {name}"]
    if inspect.isroutine(documented) and callable(documented):
        parameters = inspect.signature(documented).parameters.values()
        untyped = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
        paragraphs.append(f"`{name}{inspect.Signature(untyped)}`")
    text = (inspect.getdoc(documented) or "").partition(">>>")[0]
    text = re.sub(r"(?m)^(Args|Attributes):\n", "", text)
    text = re.sub(r"\n {8}", " ", text)
    return "\n\n".join([*paragraphs, re.sub(r"(?m)^ {4}([*\w]+): ", r"- `\1`: ", text).strip()]).strip()
