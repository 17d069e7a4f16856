import json
import os
from pathlib import Path

import basketry as bk
import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference answers."""
    folder = Path(os.environ.get("BASKETRY_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "reference").is_dir():
        problem = f"no reference data in {folder}; set BASKETRY_SHARED"
        pytest.fail(problem) if os.environ.get("CI") == "true" else pytest.skip(problem)
    return folder


@pytest.fixture(scope="session")
def textbook(shared):
    """The worked examples by id, each with `inputs` and `answers`."""
    return {example["id"]: example for example in json.loads((shared / "reference/textbook.json").read_text())}


@pytest.fixture
def five_baskets():
    """The baskets of Tan, Steinbach and Kumar, Introduction to Data Mining."""
    return [
        ["Bread", "Milk"],
        ["Bread", "Diapers", "Beer", "Eggs"],
        ["Milk", "Diapers", "Beer", "Cola"],
        ["Bread", "Milk", "Diapers", "Beer"],
        ["Bread", "Milk", "Diapers", "Cola"],
    ]


@pytest.fixture
def baskets_of():
    """The baskets in some transactions, as sets of labels."""

    def baskets_of(tx):
        labels = tx.items["item"].to_list()
        return [{labels[id] for id in ids} for batch in tx.batches(bk.Control()) for ids in batch["items"]]

    return baskets_of
