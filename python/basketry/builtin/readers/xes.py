"""XES, the XML format of process mining (IEEE 1849): a log of traces, each with its events.

The columns have the names that other tools give them in a table: an event's own attributes, such as `concept:name`,
and those of its trace after `case:`.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, iterparse

import polars as pl

from basketry import Contents, InputFile, parsing, reader

_CASE, _ACTIVITY, _TIME, _POSITION = "case:concept:name", "concept:name", "time:timestamp", "position"
_NUMBERS = {"int": pl.Int64(), "float": pl.Float64()}
# What a value takes as a Python string in a dict.
_VALUE_BYTES = 150


def _is_xes(file: InputFile) -> bool:
    return file.head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") and b"<log" in file.head and b"xes" in file.head


@reader(extensions=[".xes"], recognises=_is_xes)
def xes(file: InputFile) -> Contents:
    """Event logs in XES. A trace is a customer, and the name of an event is its item."""
    if b"<!DOCTYPE" in file.head:
        raise file.error("it declares a document type, which XES does not have")
    rows, kinds, size = list[dict[str, str]](), dict[str, str](), 0
    for number, trace in enumerate(_traces(file), 1):
        case = {_CASE: str(number)} | _attributes(trace, "case:", kinds)
        events = [_attributes(child, "", kinds) for child in trace if _tag(child) == "event"]
        rows += [{**case, _POSITION: str(place), **event} for place, event in enumerate(events or [{}], 1)]
        size += _VALUE_BYTES * sum(len(case) + len(event) for event in events)
        file.control.check()
        file.control.require(size + 16 * len(rows) * len(kinds))
    if _ACTIVITY not in kinds:
        raise file.empty_error(f"it has no event with a {_ACTIVITY!r}")
    table = pl.DataFrame(rows, dict.fromkeys([_CASE, _POSITION, *kinds], pl.String))
    dtypes = {name: _NUMBERS[kind] for name, kind in {_POSITION: "int", **kinds}.items() if kind in _NUMBERS}
    roles = {"item": _ACTIVITY, "customer": _CASE, "time": _TIME if _TIME in kinds else _POSITION}
    return Contents(table.cast(dtypes), layout="long", roles=roles)  # type: ignore[arg-type]


def _traces(file: InputFile) -> Iterator[Element]:
    try:
        with file.open() as stream:
            for _, element in iterparse(stream):
                if _tag(element) == "trace":
                    yield element
                    element.clear()
    except ParseError as error:
        raise file.error(f"it is not valid XML, or was cut short. {parsing.first_line(error)}") from error


def _tag(element: Element) -> str:
    """Its name without the namespace."""
    return element.tag.rpartition("}")[2]


def _attributes(element: Element, prefix: str, kinds: dict[str, str]) -> dict[str, str]:
    """The plain attributes of a trace or an event. `kinds` records their types; a key with several is a string."""
    found = {}
    for child in element:
        if "key" in child.attrib and "value" in child.attrib:
            name, kind = prefix + child.attrib["key"], _tag(child)
            found[name], kinds[name] = child.attrib["value"], kind if kinds.get(name, kind) == kind else "string"
    return found
