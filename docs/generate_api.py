"""Writes api.md from the signatures and docstrings of the public names."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import basketry as bk
import basketry.testing
from basketry.plugin.reference import entry, summary_of

FOR_ANALYSTS = {
    "Data": "read scan Transactions",
    "Finding": (
        "discover_rules mine_itemsets mine_rules discover_sequences mine_sequences mine_sequential_rules "
        "next_steps funnel discover_precursors "
        "compare mine_high_utility discover_subgroups"
    ),
    "Judging": "score select explain simpson prune_redundant families covers",
    "Using": "Recommender evaluate report save load run",
}
GROUPS = FOR_ANALYSTS | {
    "Further functions": (
        "Limits plot recommend stratify forecast rules_from_itemsets support_from_closed apriori_trace contingency "
        "chi_squared_test list_measures score_tables kind_of ReadPlan"
    ),
    "For plugins": (
        "Kind Column Matched cell_text Measure Contingency Expectation ItemsetCounts Patterns ResultRows "
        "Miner Query ItemsetQuery SequenceQuery UtilityQuery RuleGenerator RuleQuery Mine "
        "Reader InputFile Contents Step Section Writer Connector Address Control "
        "Counter RowSource LineSource AttributeCounter InMemory Partitioned "
        "register_plugin unregister_plugin list_plugins get_kind get_measure get_miner get_rule_generator get_reader "
        "get_step get_writer engine parsing hints testing"
    ),
}
OPENING = """# API reference

Everything here is in `import basketry as bk`, but for `basketry.testing`, and `help` shows the same with types and
examples. [Limits](limits.md#errors) lists the errors. `docs/generate_api.py` writes this page.

Most analyses need only the names in this table. [Further functions](#further-functions) follow them, and then the names
[for plugins](#for-plugins), which the [guide to plugins](plugins.md) shows in use.

| name | what it does |
|---|---|
"""


def members(thing: object) -> Iterator[tuple[str, object]]:
    """The documented public names of a module, or the methods and properties of a class."""
    if inspect.ismodule(thing):
        own = [name for name, one in vars(thing).items() if getattr(one, "__module__", None) == thing.__name__]
        found = {name: getattr(thing, name) for name in getattr(thing, "__all__", own)}
    else:
        found = {name: getattr(thing, name) for name in vars(thing)} if inspect.isclass(thing) else {}
    for name, member in found.items():
        is_described = inspect.isroutine(member) or isinstance(member, type | property | cached_property)
        if is_described and not name.startswith("_") and inspect.getdoc(member):
            yield name, member


def page() -> str:
    """The whole reference."""
    first = " ".join(FOR_ANALYSTS.values()).split()
    summaries = (summary_of(getattr(bk, name)).partition(". ")[0].rstrip(".") for name in first)
    index = [f"| [`{name}`](#{name.lower()}) | {summary} |" for name, summary in zip(first, summaries, strict=True)]
    paragraphs = [OPENING + "\n".join(index)]
    for title, names in GROUPS.items():
        paragraphs.append(f"## {title}")
        for name in names.split():
            thing = getattr(bk, name)
            paragraphs += [entry(name, thing), *(entry(f"{name}.{one}", member) for one, member in members(thing))]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
