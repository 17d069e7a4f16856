"""The record of a run: what went in, with which settings and software, and what came out.

It adds no timestamps or absolute paths, so the same run gives the same manifest anywhere.
"""

import hashlib
import json
import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_json

from basketry import _core
from basketry.app.config import Config
from basketry.data import Counter
from basketry.errors import InputError
from basketry.passwords import public_settings
from basketry.plugin.addresses import is_uri
from basketry.plugin.registry import list_plugins

NAME = "manifest.json"
VERSION = 1
_KEY = "basketry_manifest"


def fingerprint(path: Path) -> dict[str, Any]:
    """The size and the hash of a file."""
    with path.open("rb") as file:
        return {"bytes": path.stat().st_size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def describe_run(
    config: Config, inputs: Mapping[Path | str, Mapping[str, Any]], tx: Counter, tables: Mapping[str, pl.DataFrame]
) -> dict[str, Any]:
    """The manifest, without its `outputs`. `inputs` has the fingerprint of each file, and none of an address."""
    plugins = list_plugins().filter(pl.col("plugin") != "basketry", pl.col("kind") != "failed")
    folder = config.path("").absolute()
    return {
        _KEY: VERSION,
        "settings": public_settings(config.resolved()),
        "inputs": [{"path": _relative(path, folder), **found} for path, found in inputs.items()],
        "data": {"transactions": tx.total, "items": tx.items.height, "notes": _notes(tx, config)},
        "bins": getattr(tx, "bins", {}),
        "versions": {"basketry": _core.__version__, "polars": pl.__version__, "python": platform.python_version()},
        "plugins": dict(plugins["plugin", "version"].rows()),
        "rows": {name: table.height for name, table in tables.items()},
    }


def _relative(place: Path | str, folder: Path) -> str:
    if is_uri(place):
        return str(place)
    path = Path(place).absolute()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _notes(tx: Counter, config: Config) -> Sequence[str]:
    return [note.replace(f"'{config.path('')}{os.sep}", "'") for note in getattr(tx, "notes", ())]


def write_manifest(manifest: Mapping[str, Any], folder: Path) -> None:
    """Put the manifest in a folder."""
    (folder / NAME).write_bytes(to_json(manifest, indent=2, inf_nan_mode="strings") + b"\n")


def outputs_in(folder: Path) -> dict[str, Any]:
    """The fingerprint of each file that the manifest in a folder lists; nothing if there is no manifest."""
    path = folder / NAME
    if not os.path.lexists(path):
        return {}
    try:
        manifest = json.loads(path.read_bytes())
        is_newer = manifest[_KEY] > VERSION
        # An output must be a bare file name, whatever an edited manifest says.
        outputs = (
            {} if is_newer else {name: one for name, one in manifest["outputs"].items() if Path(name).name == name}
        )
    except (ValueError, KeyError, TypeError, AttributeError, IsADirectoryError, FileNotFoundError):
        raise InputError(
            f"{str(path)!r} is not the manifest of a run, and will not be overwritten. Move it, or choose another "
            "directory."
        ) from None
    if is_newer:
        raise InputError(
            f"{str(path)!r} has version {manifest[_KEY]}, and this basketry reads up to {VERSION}. Upgrade basketry, "
            "or choose another directory."
        )
    return outputs
