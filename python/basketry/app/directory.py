"""Atomically replace the previous run in a directory with a new one.

The directory may contain other files, so it cannot simply be swapped. The run is written to `new` in a hidden folder.
Then the previous run's files move to `old`, manifest first, and the new files move in, manifest last, so a directory
with a manifest always has that complete run. The contents of the hidden folder show how far this got, so the same code
rolls back after an error and, on the next run, after a crash.

A file belongs to the previous run only if its manifest lists it and it is unchanged. No other file is touched.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from basketry.app import manifest
from basketry.errors import InputError
from basketry.results.drafts import flush, writing

_WORK = ".basketry-work"
_LOCK = ".basketry-lock"


def check_directory(directory: Path, names: Collection[str], inputs: Collection[Path]) -> None:
    """Raise `InputError` now if a run could not put files of these names there later."""
    with writing(directory):
        nearest = next(folder for folder in (directory, *directory.absolute().parents) if os.path.lexists(folder))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write in {str(nearest)!r}: it is read-only, or is not a folder.")
        if directory.exists():
            with FileLock(directory / _LOCK):
                _settle(directory)
                _replaceable(directory, names, inputs)


@contextmanager
def publishing(directory: Path, inputs: Collection[Path]) -> Iterator[Path]:
    """Yield an empty folder for a run and its manifest, which replace the previous run if the block succeeds."""
    new, old = directory / _WORK / "new", directory / _WORK / "old"
    with writing(directory):
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / _LOCK):
            _settle(directory)
            try:
                new.mkdir(parents=True)
                yield new
                names = [*manifest.outputs_in(new), manifest.NAME]
                for name in names:
                    flush(new / name)
                last = _replaceable(directory, names, inputs)
                old.mkdir()
                for name in last:
                    (directory / name).rename(old / name)
                for name in names:
                    (new / name).rename(directory / name)
            finally:
                _settle(directory)


def _replaceable(directory: Path, names: Collection[str], inputs: Collection[Path]) -> list[str]:
    """The files of the last run, the manifest first, if nothing else is in the way of `names`."""
    listed = manifest.outputs_in(directory)
    last = [manifest.NAME] if (directory / manifest.NAME).exists() else []
    for name in dict.fromkeys([*names, *listed]):
        path = directory / name
        if name == manifest.NAME or not os.path.lexists(path):
            continue
        is_input = path.exists() and any(map(path.samefile, inputs))
        if not is_input and _is_intact(path, listed.get(name)):
            last.append(name)
        elif name in names:
            why = (
                "an input of this run"
                if is_input
                else "changed since the last run"
                if name in listed
                else "not from a run"
            )
            raise InputError(
                f"{str(path)!r} is {why}, and will not be overwritten. Move it, or choose another directory."
            )
    return last


def _is_intact(path: Path, recorded: object) -> bool:
    return recorded is not None and path.is_file() and not path.is_symlink() and manifest.fingerprint(path) == recorded


def _settle(directory: Path) -> None:
    """Restore the previous run if the new one is incomplete, and remove the hidden folder."""
    new, old, back = (directory / _WORK / name for name in ("new", "old", "back"))
    if old.is_dir() and (new / manifest.NAME).exists():
        for name, recorded in manifest.outputs_in(new).items():
            if not (new / name).exists() and _is_intact(directory / name, recorded):
                (directory / name).rename(new / name)
        # From here on, whatever is in the directory is the last run's, even if the new run had the same bytes.
        old.rename(back)
    for path in sorted(back.glob("*"), key=lambda path: path.name == manifest.NAME):
        if not os.path.lexists(directory / path.name):
            path.rename(directory / path.name)
    if (directory / _WORK).exists():
        shutil.rmtree(directory / _WORK)
