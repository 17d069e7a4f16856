"""Atomic file writes."""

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
    """Yield an empty temporary file next to `path`. It replaces `path` on success, and is removed on failure."""
    # A symlink stays a symlink, and its target is replaced.
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {str(path)!r}: it is read-only, or is not a regular file.")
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
    """The filename prefix of this machine's drafts. It is per machine because only local processes are visible."""
    return f".basketry-{zlib.crc32(platform.node().encode()):08x}-"


def _remove_abandoned(folder: Path) -> None:
    """Remove the drafts of processes that were killed while writing."""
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
    """Sync a file to disk. Some file systems only report a full disk at this point."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report an I/O or Polars error as an `InputError` about `path`."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"Cannot write {str(path)!r}: there is no folder {str(path.parent)!r}.") from error
    except (OSError, pl.exceptions.PolarsError) as error:
        problem = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"Cannot write {str(path)!r}: {problem.rstrip('.')}.") from error
