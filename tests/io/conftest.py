import basketry as bk
import pytest


@pytest.fixture
def read(tmp_path):
    """Read a file with the given content."""

    def read(content, name="data.csv", **arguments):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return bk.read(tmp_path / name, **arguments)

    return read


@pytest.fixture
def baskets_of():
    """The baskets in some transactions, as sets of labels."""

    def baskets_of(tx):
        labels = tx.items["item"].to_list()
        return [{labels[id] for id in ids} for batch in tx.batches(bk.Control()) for ids in batch["items"]]

    return baskets_of
