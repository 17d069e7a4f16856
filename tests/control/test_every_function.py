"""Every public function that takes limits keeps to them. A new one fails here until `calls.py` has a call of it."""

import basketry as bk
import pytest
from calls import CALLS, Inputs, limited_functions

pytestmark = pytest.mark.filterwarnings("ignore::basketry.BasketryWarning")

# These only say that data on disk cannot do it.
NAMES = [name for name in limited_functions() if name not in ("Partitioned.filter", "Partitioned.matching")]
# `forecast` lists what would fit, until its time is up. The plots draw a few rows of a table that they are given.
NEVER_REFUSE = {"forecast", "plot.changes", "plot.flows", "plot.funnel", "plot.items", "plot.subgroups"}
# `scan` makes its parts smaller, and `matching` reads an index that the data already has.
NEED_NO_MEMORY = {"scan", "Transactions.matching"}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return Inputs(400, tmp_path_factory.mktemp("calls"))


@pytest.mark.parametrize("name", NAMES)
def test_a_function_keeps_to_its_limits(name, inputs, monkeypatch):
    call = CALLS[name](inputs)
    if name not in NEVER_REFUSE:
        with pytest.raises(bk.LimitError, match="timeout=1e-09"):
            call(timeout=1e-9)
    if name not in NEVER_REFUSE | NEED_NO_MEMORY:
        with pytest.raises(bk.LimitError, match="max_memory"):
            call(max_memory=200)

    # Every step, a native one too, begins with a check. None may have limits of its own that are looser.
    check, steps = bk.Control.check, []
    monkeypatch.setattr(bk.Control, "check", lambda control, *done: (steps.append(control), check(control, *done)))
    call(timeout=1000, max_memory=10**9)
    assert all(step.timeout <= 1000 and step.max_memory <= 10**9 for step in steps)
    assert len({id(step.memory) for step in steps if step.timeout == 1000}) <= 1
