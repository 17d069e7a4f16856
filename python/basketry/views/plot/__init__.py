"""Plots of items, itemsets and rules.

Each function returns an Altair chart: a notebook shows it, and `.save("rules.png")` writes it. Each draws only as much
as stays readable, and its subtitle says what was left out.
"""

from typing import TYPE_CHECKING

from basketry.views.extra import MissingExtraError, has_plot

__all__ = [
    "changes",
    "flows",
    "forecast",
    "funnel",
    "items",
    "lattice",
    "matrix",
    "network",
    "scatter",
    "strata",
    "subgroups",
]

if TYPE_CHECKING or has_plot():
    from basketry.views.plot.changes import changes
    from basketry.views.plot.flows import flows
    from basketry.views.plot.forecast import forecast
    from basketry.views.plot.funnel import funnel
    from basketry.views.plot.items import items
    from basketry.views.plot.lattice import lattice
    from basketry.views.plot.matrix import matrix
    from basketry.views.plot.network import network
    from basketry.views.plot.scatter import scatter
    from basketry.views.plot.strata import strata
    from basketry.views.plot.subgroups import subgroups
else:
    # Only asking for a plot fails, so that `help(basketry)` and `from basketry import *` work without the extra.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'basketry.plot' has no attribute {name!r}")
        raise MissingExtraError('Plots need the extra "plot". In a clone of basketry, run: pip install ".[plot]"')
