"""What import-linter cannot see: who reads the private fields of the transactions."""

import ast
from pathlib import Path

import basketry as bk

PACKAGE = Path(bk.__file__).parent


def test_only_the_data_package_touches_the_private_fields_of_transactions():
    names = {*dir(bk.Transactions), *bk.Transactions.__dataclass_fields__}
    private = {name for name in names if name.startswith("_") and not name.startswith("__")}
    assert {"_data", "_labels"} <= private
    touched = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for path in PACKAGE.rglob("*.py")
        if PACKAGE / "data" not in path.parents
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if (isinstance(node, ast.Attribute) and node.attr in private and ast.unparse(node.value) != "self")
        or (isinstance(node, ast.keyword) and node.arg in private)
    ]
    assert touched == []
