"""The formats of Orange: .basket, and .tab with its rows of types and of roles below the names."""

import re
from collections.abc import Iterator
from itertools import zip_longest

import polars as pl

from basketry import Contents, InputFile, reader
from basketry.builtin.readers.delimited import Dialect, lines_of

_TYPES = ("", "c", "continuous", "d", "discrete", "s", "string", "text", "t", "time", "basket")
_ROLES = ("class", "c", "meta", "m", "ignore", "i", "weight", "w")
_ENTRY = r'(?:"[^"]*"|[^,;|"]|")+'
_COMMENT = r'^((?:"[^"]*"|[^"#])*)#.*'
_UNKNOWN = ("", "?", "~", ".")
_QUANTITY = r"=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*$"


def _header(file: InputFile) -> dict[int, list[str]] | None:
    """The row of types of a .tab file and any row of roles, by row index; None for other tab-separated text."""
    rows = ([cell.strip() for cell in line.split("\t")] for line in file.sample().split("\n")[:20])
    filled = [(at, row) for at, row in enumerate(rows) if any(row)]
    if len(filled) < 3:
        return None
    (types_at, types), (roles_at, roles) = filled[1:3]
    are_roles = all(word in _ROLES or "=" in word for word in re.split(r"(?<!\\) +", " ".join(roles).strip()))
    if not _are_types(types, roles):
        return None
    if are_roles and _are_roles(roles, roles_at - types_at):
        return {types_at: types, roles_at: roles}
    # Where no column has a role, that row is blank.
    return {types_at: types} if roles_at > types_at + 1 else None


def _are_types(row: list[str], below: list[str]) -> bool:
    """A type may also be the list of the values, but those alone could be data."""
    is_declared = any(cell in _TYPES[1:] for cell in row) or "class" in below
    return is_declared and all(cell in _TYPES or " " in cell for cell in row)


def _are_roles(row: list[str], distance: int) -> bool:
    """After a blank row, which may have been the row of roles, a row such as `m` is data."""
    return distance == 1 or bool({"class", "meta", "ignore"}.intersection(row))


@reader(extensions=[".basket"], recognises=lambda file: file.is_named(".tab") and _header(file) is not None)
def orange(file: InputFile) -> Iterator[Contents]:
    """Orange's .basket and .tab files."""
    header = None if file.is_named(".basket") else _header(file)
    return _baskets(file) if header is None else _table(file, header)


def _baskets(file: InputFile) -> Iterator[Contents]:
    """An item may have a quantity, as in `gin=2`. Those make the column `quantity`, which `value=` may name."""
    quantity = pl.element().str.extract(_QUANTITY).cast(pl.Float64).fill_null(1)
    name = pl.element().str.replace(_QUANTITY, "").str.strip_chars().str.replace(r'^"(.*)"$', "${1}")
    for block in file.blocks():
        lines = lines_of(block).str.replace(_COMMENT, "${1}")
        entries = lines.filter(lines.str.contains(r"[^\s\x1a]")).str.extract_all(_ENTRY)
        entries = entries.list.eval(pl.element().filter((quantity > 0) & (name != "")))
        frame = pl.DataFrame({"basket": entries.list.eval(name), "quantity": entries.list.eval(quantity)})
        yield Contents(frame, layout="baskets", roles={"basket": "basket"})


def _table(file: InputFile, header: dict[int, list[str]]) -> Iterator[Contents]:
    """Yield the columns as they are declared. A meta or a string is not mined, and a weight is a frequency."""
    rows, rest = Dialect("\t").ragged(file.utf8())
    if rest:
        raise file.error("a quote is not closed, or is in the wrong place")
    is_filled = rows.list.join("").str.strip_chars() != ""
    names = [name.strip() for name in rows.filter(is_filled)[0]]
    is_data = is_filled & (pl.int_range(len(rows), eager=True) > max(header))
    if len(long := (is_data & (rows.list.slice(len(names)).list.join("").str.strip_chars() != "")).arg_true()):
        raise file.error_at("row", long[0] + 1, f"has more than the {len(names):,} cells of the header")
    types, flags = [*header.values(), []][:2]
    columns, unmined, weights = [], [], []
    for at, (name, kind, flag) in enumerate(zip_longest(names, types[: len(names)], flags[: len(names)], fillvalue="")):
        words = set(flag.split())
        if words & {"i", "ignore"} or not name:
            continue
        cells = rows.filter(is_data).list.get(at, null_on_oob=True).str.strip_chars().alias(name)
        cells = cells.set(cells.is_in(_UNKNOWN).fill_null(False), None)
        columns.append(cells.cast(pl.Categorical) if kind in ("d", "discrete") or " " in kind else cells)
        if words & {"w", "weight"}:
            weights.append(name)
        elif words & {"m", "meta"} or kind in ("s", "string", "text"):
            unmined.append(name)
    if ignored := len(list(filter(None, names))) - len(columns):
        file.notes.append(f"Left out {ignored:,} of the columns, which the file says to ignore.")
    roles = {"attributes": unmined, "frequency": weights}
    yield Contents(pl.DataFrame(columns), layout="table", roles=roles)
