"""Install a wheel, an sdist or a git URL into a new environment, and do the main job with it outside the checkout.

Any further arguments are plugins to install with it.
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

SHOP = Path(__file__).parents[1] / "examples" / "shop.csv"
# Windows has no time zones of its own. Berlin's clocks went back on this day, which was 25 hours long.
ZONED = """
import basketry as bk, polars as pl
days = pl.Series(["2024-10-27", "2024-10-28"]).str.to_datetime(time_zone="Europe/Berlin")
tx = bk.Transactions.from_baskets([["tent"], ["map"]], customer=["ann", "ann"], time=days)
assert tx.times[1].isoformat() == "2024-10-28T00:00:00+01:00"
assert bk.mine_sequences(tx, min_count=1, min_size=2, max_gap="1d")["sequence"].to_list() == [[["tent"], ["map"]]]
"""


def main(package: str, *plugins: str) -> None:
    """Exit with an error unless `init` and `run` find a planted rule and draw the report, and a time keeps its zone."""
    url, *plugin_urls = (one if "://" in one else Path(one).resolve().as_uri() for one in (package, *plugins))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder / "env", with_pip=True)
        scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")

        def run(program: str, *arguments: str) -> None:
            subprocess.run([scripts / program, *arguments], cwd=folder, check=True)

        run("python", "-m", "pip", "install", "--quiet", f"basketry[plot] @ {url}", *plugin_urls)
        # A plugin that cannot be loaded gives a warning.
        run("python", "-W", "error::UserWarning", "-c", "import basketry; basketry.list_plugins()")
        run("python", "-c", ZONED)
        shutil.copy(SHOP, folder)
        run("basketry", "init", "shop.csv", "--value", "quantity * 2")
        run("python", "-m", "basketry", "run", "analysis.toml", "--set", "output.formats=['csv', 'xlsx', 'sqlite']")
        if any("sql" in Path(plugin).name for plugin in plugins):
            for database in ("shop.duckdb", "shop.sqlite"):
                run("basketry", "show", "analysis-output/discover.csv", "-o", f"{database}?table=rules")
        with (folder / "analysis-output" / "discover.csv").open(encoding="utf-8-sig") as file:
            first = next(csv.DictReader(file))
        page = (folder / "analysis-output" / "report.html").read_text("utf-8")
    if (first["antecedent"], first["consequent"], first["count"]) != ("{tomato sauce}", "{pasta}", "290"):
        sys.exit(f"The first rule is wrong: {first}")
    if "How the rules connect the items" not in page:
        sys.exit("The report has no network.")


if __name__ == "__main__":
    main(*sys.argv[1:])
