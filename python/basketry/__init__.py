"""Association analysis that is exact, bounded, sound and fast.

>>> import basketry as bk
>>> bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_support=0.5)["confidence"].to_list()
[1.0, 0.6666666666666666]
"""

import importlib
from typing import TYPE_CHECKING

from basketry import hints
from basketry._core import __version__
from basketry.analysis.forecast import forecast
from basketry.analysis.lattice import apriori_trace, support_from_closed
from basketry.control import Control, Limits
from basketry.data import Counter, InMemory, LineSource, RowSource, Transactions
from basketry.data.labels import Items
from basketry.data.partitioned import Partitioned
from basketry.data.strata import AttributeCounter
from basketry.errors import BasketryError, BasketryWarning, ConfigError, InputError, LimitError, PluginError
from basketry.mining.discovery.rules import discover_rules
from basketry.mining.itemsets import mine_itemsets
from basketry.mining.rules import mine_rules
from basketry.plugin import engine, parsing
from basketry.plugin.addresses import Address
from basketry.plugin.connectors import Connector, connector
from basketry.plugin.generators import Mine, RuleGenerator, RuleQuery, rule_generator
from basketry.plugin.hooks import hookimpl
from basketry.plugin.measures import Contingency, Expectation, ItemsetCounts, Measure, Patterns, ResultRows, measure
from basketry.plugin.miners import ItemsetQuery, Miner, Query, SequenceQuery, UtilityQuery, miner
from basketry.plugin.readers import Contents, InputFile, Reader, reader
from basketry.plugin.registry import (
    get_measure,
    get_miner,
    get_reader,
    get_rule_generator,
    get_step,
    get_writer,
    list_plugins,
    register_plugin,
    unregister_plugin,
)
from basketry.plugin.sections import Column, Section
from basketry.plugin.steps import Step, step
from basketry.plugin.writers import Writer, writer
from basketry.reading import constructors as _constructors  # noqa: F401  (adds `Transactions.from_…`)
from basketry.reading.plan import ReadPlan
from basketry.reading.read import read
from basketry.results.cells import cell_text
from basketry.results.counting import Matched
from basketry.results.kinds import Kind, get_kind, kind_of
from basketry.results.score import score

# Load these built-ins now, so that the first call is as fast as later ones.
get_kind("rules")
get_miner("frequent")
get_rule_generator("confidence")

# Imported on first use, so that `import basketry` costs little more than `import polars`.
_LAZY = {
    "ChiSquaredTest": "analysis.contingency",
    "chi_squared_test": "analysis.contingency",
    "contingency": "analysis.contingency",
    "Explanation": "analysis.explain",
    "explain": "analysis.explain",
    "families": "analysis.families",
    "list_measures": "analysis.measures",
    "score_tables": "analysis.measures",
    "prune_redundant": "analysis.redundancy",
    "simpson": "analysis.simpson",
    "stratify": "analysis.strata",
    "evaluate": "analysis.recommending.recommender",
    "recommend": "analysis.recommending.rules",
    "Recommender": "analysis.recommending.recommender",
    "mine_high_utility": "mining.utility",
    "rules_from_itemsets": "mining.induction",
    "discover_subgroups": "mining.subgroups",
    "compare": "mining.comparison.changes",
    "covers": "results.covers",
    "mine_sequences": "mining.sequences.patterns",
    "mine_sequential_rules": "mining.sequences.rules",
    "discover_sequences": "mining.sequences.order",
    "next_steps": "mining.sequences.next_steps",
    "funnel": "mining.sequences.funnel",
    "discover_precursors": "mining.sequences.precursors",
    "select": "results.select",
    "save": "results.store",
    "load": "results.store",
    "scan": "reading.scan",
    "run": "app.runner",
    "report": "views.report",
}

if TYPE_CHECKING:
    from basketry.analysis.contingency import ChiSquaredTest, chi_squared_test, contingency
    from basketry.analysis.explain import Explanation, explain
    from basketry.analysis.families import families
    from basketry.analysis.measures import list_measures, score_tables
    from basketry.analysis.recommending.recommender import Recommender, evaluate
    from basketry.analysis.recommending.rules import recommend
    from basketry.analysis.redundancy import prune_redundant
    from basketry.analysis.simpson import simpson
    from basketry.analysis.strata import stratify
    from basketry.app.runner import run
    from basketry.mining.comparison.changes import compare
    from basketry.mining.induction import rules_from_itemsets
    from basketry.mining.sequences.funnel import funnel
    from basketry.mining.sequences.next_steps import next_steps
    from basketry.mining.sequences.order import discover_sequences
    from basketry.mining.sequences.patterns import mine_sequences
    from basketry.mining.sequences.precursors import discover_precursors
    from basketry.mining.sequences.rules import mine_sequential_rules
    from basketry.mining.subgroups import discover_subgroups
    from basketry.mining.utility import mine_high_utility
    from basketry.reading.scan import scan
    from basketry.results.covers import covers
    from basketry.results.select import select
    from basketry.results.store import load, save
    from basketry.views import plot
    from basketry.views.report import report
else:

    def __getattr__(name: str) -> object:
        if name == "plot":
            return importlib.import_module("basketry.views.plot")
        if name not in _LAZY:
            raise AttributeError(f"module 'basketry' has no attribute {name!r}")
        return getattr(importlib.import_module(f"basketry.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)


__all__ = [
    "Address",
    "AttributeCounter",
    "BasketryError",
    "BasketryWarning",
    "ChiSquaredTest",
    "Column",
    "ConfigError",
    "Connector",
    "Contents",
    "Contingency",
    "Control",
    "Counter",
    "Expectation",
    "Explanation",
    "InMemory",
    "InputError",
    "InputFile",
    "Items",
    "ItemsetCounts",
    "ItemsetQuery",
    "Kind",
    "LimitError",
    "Limits",
    "LineSource",
    "Matched",
    "Measure",
    "Mine",
    "Miner",
    "Partitioned",
    "Patterns",
    "PluginError",
    "Query",
    "ReadPlan",
    "Reader",
    "Recommender",
    "ResultRows",
    "RowSource",
    "RuleGenerator",
    "RuleQuery",
    "Section",
    "SequenceQuery",
    "Step",
    "Transactions",
    "UtilityQuery",
    "Writer",
    "__version__",
    "apriori_trace",
    "cell_text",
    "chi_squared_test",
    "compare",
    "connector",
    "contingency",
    "covers",
    "discover_precursors",
    "discover_rules",
    "discover_sequences",
    "discover_subgroups",
    "engine",
    "evaluate",
    "explain",
    "families",
    "forecast",
    "funnel",
    "get_kind",
    "get_measure",
    "get_miner",
    "get_reader",
    "get_rule_generator",
    "get_step",
    "get_writer",
    "hints",
    "hookimpl",
    "kind_of",
    "list_measures",
    "list_plugins",
    "load",
    "measure",
    "mine_high_utility",
    "mine_itemsets",
    "mine_rules",
    "mine_sequences",
    "mine_sequential_rules",
    "miner",
    "next_steps",
    "parsing",
    "plot",
    "prune_redundant",
    "read",
    "reader",
    "recommend",
    "register_plugin",
    "report",
    "rule_generator",
    "rules_from_itemsets",
    "run",
    "save",
    "scan",
    "score",
    "score_tables",
    "select",
    "simpson",
    "step",
    "stratify",
    "support_from_closed",
    "unregister_plugin",
    "writer",
]
