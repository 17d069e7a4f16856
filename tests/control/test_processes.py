"""Signals, forks, threads and terminals. Each scenario runs in a process of its own."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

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
            lines = pl.DataFrame({"id": [1, 1, 2, 2, 3], "item": list("ababa")})
            small = bk.Transactions.from_long(lines, transaction="id", item="item")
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


def test_what_needs_polars_threads_is_an_error_in_a_forked_child_and_no_hang():
    script = """
        rules = bk.mine_rules(tx, min_support=0.3, measures="conviction")
        rules.group_by("count").len()
        warnings.simplefilter("ignore")
        if (child := os.fork()) == 0:
            signal.alarm(20)
            for call in (lambda: bk.score(rules, "phi"), lambda: bk.discover_rules(tx), lambda: bk.list_measures()):
                try:
                    call()
                except bk.BasketryError as error:
                    print("spawn" in str(error), flush=True)
            os._exit(0)
        os.waitpid(child, 0)
    """
    assert run(script).stdout == "True\n" * 3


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
