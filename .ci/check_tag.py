"""Exit with an error unless a release's tag is `v` and basketry's version."""

import sys
import tomllib
from pathlib import Path

manifest = tomllib.loads((Path(__file__).parents[1] / "Cargo.toml").read_text("utf-8"))
version = manifest["workspace"]["package"]["version"]
if sys.argv[1] != f"v{version}":
    sys.exit(f"The tag is {sys.argv[1]}, but Cargo.toml has the version {version}.")
