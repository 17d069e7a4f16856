"""Association analysis that is exact, bounded, sound and fast.

>>> import basketry as bk
>>> bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"]], min_support=0.5)["confidence"].to_list()
[1.0, 0.6666666666666666]
"""

import importlib
from typing import TYPE_CHECKING

from basketry._core import __version__
from basketry.analysis.forecast import forecast
from basketry.analysis.lattice import apriori_trace, support_from_closed
from basketry.control import Control, Limits
from basketry.data import Counter, RowSource, Transactions
from basketry.errors import BasketryError, BasketryWarning, ConfigError, InputError, LimitError, PluginError
from basketry.files.read import read
from basketry.mining.discover import discover_rules
from basketry.mining.itemsets import mine_itemsets
from basketry.mining.rules import mine_rules
from basketry.mining.score import score
from basketry.plugin import engine
from basketry.plugin.generators import Mine, RuleGenerator, RuleQuery, rule_generator
from basketry.plugin.hooks import hookimpl
from basketry.plugin.measures import Contingency, ItemsetCounts, Measure, Patterns, measure
from basketry.plugin.miners import ItemsetQuery, Miner, miner
from basketry.plugin.readers import Contents, InputFile, Reader, reader
from basketry.plugin.registry import (
    get_measure,
    get_miner,
    get_rule_generator,
    list_plugins,
    register_plugin,
    unregister_plugin,
)

# Imported on first use, so that `import basketry` costs little more than `import polars`.
_LAZY = {
    "chi_squared_test": "analysis.contingency",
    "contingency": "analysis.contingency",
    "Explanation": "analysis.explain",
    "explain": "analysis.explain",
    "list_measures": "analysis.measures",
    "score_tables": "analysis.measures",
    "prune_redundant": "analysis.redundancy",
    "simpson": "analysis.simpson",
    "stratify": "analysis.strata",
    "recommend": "analysis.recommend",
    "save": "files.storage",
    "load": "files.storage",
    "scan": "files.scan",
    "run": "app.runner",
    "report": "views.report",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "plot":
            return importlib.import_module("basketry.views.plot")
        if name not in _LAZY:
            raise AttributeError(f"module 'basketry' has no attribute {name!r}")
        return getattr(importlib.import_module(f"basketry.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)


__all__ = [
    "BasketryError",
    "BasketryWarning",
    "ConfigError",
    "Contents",
    "Contingency",
    "Control",
    "Counter",
    "InputError",
    "InputFile",
    "ItemsetCounts",
    "ItemsetQuery",
    "LimitError",
    "Limits",
    "Measure",
    "Mine",
    "Miner",
    "Patterns",
    "PluginError",
    "Reader",
    "RowSource",
    "RuleGenerator",
    "RuleQuery",
    "Transactions",
    "__version__",
    "apriori_trace",
    "discover_rules",
    "engine",
    "forecast",
    "get_measure",
    "get_miner",
    "get_rule_generator",
    "hookimpl",
    "list_plugins",
    "measure",
    "mine_itemsets",
    "mine_rules",
    "miner",
    "read",
    "reader",
    "register_plugin",
    "rule_generator",
    "score",
    "support_from_closed",
    "unregister_plugin",
]
