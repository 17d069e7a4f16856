import basketry as bk
import pytest


@pytest.fixture
def read(tmp_path):
    """Read a file with the given content."""

    def read(content, name="data.csv", **arguments):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return bk.read(tmp_path / name, **arguments)

    return read
