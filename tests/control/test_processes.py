"""Signals, forks, threads and terminals. Each scenario runs in a process of its own."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import basketry as bk
import pytest
from brute import Case
from jupyter_client.manager import run_kernel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")

PRELUDE = """
import os, random, signal, threading, warnings
import polars as pl
import basketry as bk
rng = random.Random(0)
tx = bk.Transactions.from_baskets([[item for item in range(60) if rng.random() < 0.7] for _ in range(3000)])
def endless(**limits):
    bk.mine_itemsets(tx, min_count=3, miner="maximal", min_size=59, **limits)
"""


def run(script, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)], text=True, timeout=120, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def test_ctrl_c_stops_the_search_and_leaves_the_library_usable():
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            endless()
        except KeyboardInterrupt:
            print(bk.mine_itemsets(tx, min_support=0.6).height)
    """
    assert run(script).stdout == "60\n"


def test_a_forked_child_can_mine():
    script = """
        def work():
            lines = pl.DataFrame({"id": [1, 1, 2, 2, 3], "item": list("ababa"), "shop": ["n", None, "s", "s", None]})
            small = bk.Transactions.from_long(lines, transaction="id", item="item", attributes="shop")
            return (
                bk.mine_rules(small, min_count=1, consequent="b").rows(),
                bk.mine_rules(tx, min_support=0.3, exclude=[0]).height,
                [bk.mine_itemsets(tx, min_support=0.3, miner=miner).height for miner in ("apriori", "closed", "free")],
                tx.count([[1, 2]]).to_list(),
                repr(tx),
            )
        expected = work()
        warnings.simplefilter("ignore")
        if (child := os.fork()) == 0:
            signal.alarm(20)
            os._exit(0 if work() == expected else 1)
        print(os.waitpid(child, 0)[1], work() == expected)
    """
    assert run(script).stdout == "0 True\n"


def test_no_call_hangs_in_a_forked_child(tmp_path):
    script = f"""
        import sys
        from functools import partial
        from pathlib import Path
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from calls import CALLS, ROLES, Inputs
        warnings.simplefilter("ignore")
        x = Inputs(400, Path({str(tmp_path)!r}))
        calls = {{name: call(x) for name, call in CALLS.items()}}
        calls["save"] = partial(bk.save, x.rules, x.folder / "rules.csv")
        calls["load"] = partial(bk.load, x.file)
        calls["run"] = partial(bk.run, {{"data": {{"path": x.file, **ROLES}}, "rules": {{"min_count": 5}}}})
        calls["list_measures"] = bk.list_measures
        calls["Recommender.save"] = partial(x.recommender.save, x.folder / "model.parquet")
        calls["Recommender.load"] = partial(bk.Recommender.load, x.file)
        calls["lazy"] = partial(bk.Transactions.from_long, x.lines.lazy(), **ROLES)
        labelled = bk.Transactions.from_long(x.lines, transaction="id", item="number", label="item")
        table = bk.Transactions.from_table(x.table.select("y", "kind"))
        for data in (x.tx, labelled, table, x.scanned):
            item = data.items["item"][0]
            for name, values in {{
                **dict.fromkeys(["across", "same", "levels"], ["aisle"]),
                **dict.fromkeys(["exclude", "contains", "consequent"], [item, "aisle=a1", "kind", "misspelt"]),
                "miner": ["apriori", "closed"], "measures": ["phi"], "negative": [True], "rank_by": ["lift"],
                "min_count": [10**6], "max_memory": [50_000],
            }}.items():
                for value in values:
                    calls[len(calls)] = partial(bk.mine_rules, data, **{{"min_count": 8, name: value}})
            for call in (partial(repr, data), partial(data.count, [[item]]), partial(data.count, [["misspelt"]])):
                calls[len(calls)] = call
        # A pool with no threads never answers, so there is no need to wait long for it.
        bk.control.fork._PATIENCE_SECONDS = 0.1
        if (child := os.fork()) == 0:
            signal.alarm(60)
            for name, call in calls.items():
                try:
                    call()
                    print(name, flush=True)
                except bk.BasketryError as error:
                    assert "spawn" in str(error) or isinstance(name, int), (name, error)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """
    working = {name for name in run(script).stdout.split() if not name.isdigit()}
    assert working == {"Transactions.count", "Transactions.from_baskets", "forecast", "mine_itemsets", "mine_rules"}


def test_several_python_threads_at_once():
    case = Case.random(6, 513)
    tx = bk.Transactions.from_baskets(case.rows, frequency=case.frequency)
    queries = [(miner, count) for miner in ("frequent", "apriori", "closed", "free") for count in range(1, 200, 20)]
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda query: bk.mine_itemsets(tx, miner=query[0], min_count=query[1]), queries)
    assert [frame["itemset", "count"].rows() for frame in found] == [case.itemsets(*query) for query in queries]


def test_memory_is_given_back():
    script = """
        import psutil
        bk.mine_itemsets(tx, min_support=0.6)
        before = psutil.Process().memory_info().rss
        for _ in range(2):
            try:
                bk.mine_itemsets(tx, min_count=100, max_memory="300MB")
            except bk.LimitError:
                print((psutil.Process().memory_info().rss - before) < 40e6)
    """
    assert run(script).stdout == "True\nTrue\n"


SLOW = """
    try:
        endless(timeout=2.5, progress={})
    except bk.LimitError:
        pass
"""


def test_no_progress_bar_in_piped_output():
    done = run(SLOW.format(True), env=os.environ | {"FORCE_COLOR": "1"})
    assert done.stdout + done.stderr == ""


@pytest.mark.parametrize("progress", [None, False])
def test_a_progress_bar_on_a_terminal(progress):
    screen, terminal = os.openpty()
    run(SLOW.format(progress), stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.write(terminal, b".")
    assert (b"interrupt to stop" in os.read(screen, 1 << 16)) == (progress is None)


def test_a_progress_bar_in_a_notebook_is_drawn_and_erased():
    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(PRELUDE + textwrap.dedent(SLOW.format(None)), output_hook=messages.append)
    assert not [message for message in messages if message["msg_type"] in ("stream", "error")]
    *drawn, last = (message["content"]["data"] for message in messages if message["msg_type"] == "update_display_data")
    assert "interrupt to stop" in drawn[-1]["text/html"]
    assert last == {"text/plain": ""}
