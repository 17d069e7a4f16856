"""Pictures of items, itemsets and rules.

Each function returns an Altair chart: a notebook shows it, and `.save("rules.png")` writes it. Each draws as much as
can be read, and its subtitle says what it left out.
"""

from basketry.views.extra import require_plot

require_plot()

# ruff: noqa: E402
from basketry.views.plot.forecast import forecast
from basketry.views.plot.items import items
from basketry.views.plot.lattice import lattice
from basketry.views.plot.matrix import matrix
from basketry.views.plot.network import network
from basketry.views.plot.scatter import scatter
from basketry.views.plot.strata import strata

__all__ = ["forecast", "items", "lattice", "matrix", "network", "scatter", "strata"]
