"""Frames of other libraries."""

import basketry as bk
import numpy as np
import pandas as pd
import polars as pl
import pytest
from basketry.data.frames import as_frame


@pytest.mark.parametrize("kind", [list, tuple, set, frozenset, np.array, lambda items: np.array(items, dtype=object)])
@pytest.mark.parametrize(("items", "dtype"), [(["jam", "tea"], pl.String), ([9, 10], pl.Int64)])
def test_collections_in_pandas_cells_become_lists(kind, items, dtype):
    column = as_frame(pd.DataFrame({"cart": [kind([]), kind(items), None, items[:1]]}))["cart"]
    assert (column.dtype, column.to_list()) == (pl.List(dtype), [[], items, None, items[:1]])


def test_rules_come_back_from_pandas():
    baskets = [["tea", "jam"], ["tea"], ["jam", "gin", "tea"]]
    rules = bk.mine_rules(baskets, min_count=1)
    assert as_frame(rules.to_pandas()).equals(rules)
