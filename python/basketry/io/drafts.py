"""Files that appear whole or not at all."""

import os
import platform
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from basketry.data.frames import first_line
from basketry.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, which takes its place if the block ends well and is removed if not."""
    # A link stays a link, and what it points to is replaced.
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {str(path)!r}: it is read-only, or is not an ordinary file.")
    _remove_abandoned(target.parent)
    draft = target.with_name(f"{_prefix()}{os.getpid()}-{secrets.token_hex(4)}{target.suffix}")
    draft.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        flush(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _prefix() -> str:
    """How the names of this machine's drafts begin. Another machine's processes cannot be seen from here."""
    return f".basketry-{zlib.crc32(platform.node().encode()):08x}-"


def _remove_abandoned(folder: Path) -> None:
    """Remove the drafts of processes that were killed while they wrote."""
    with suppress(OSError):
        for draft in folder.glob(f"{_prefix()}*"):
            process = draft.name.removeprefix(_prefix()).partition("-")[0]
            if process.isdecimal() and not _is_running(int(process)):
                draft.unlink(missing_ok=True)


def _is_running(process: int) -> bool:
    import psutil

    try:
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return True


def flush(path: Path) -> None:
    """Wait until a file is on the disk. Some file systems admit only then that they are full."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the disk or of Polars as an `InputError` about `path`."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"Cannot write {str(path)!r}: there is no folder {str(path.parent)!r}.") from error
    except (OSError, pl.exceptions.PolarsError) as error:
        problem = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"Cannot write {str(path)!r}: {problem.rstrip('.')}.") from error
