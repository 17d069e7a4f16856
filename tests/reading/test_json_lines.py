"""Lines of one shape are parsed by a short cut, which must give the table that any JSON parser gives."""

import json
import random

import pytest
from basketry import InputFile
from basketry.builtin.readers import json_lines
from basketry.builtin.readers.json import json as reader

VALUES = {
    "id": [7, -3, 10**17, None],
    "price": [1.5, 2, 1e-5, None],
    "naïve (name)": ["tea", 'a "b"', "back\\", "crème", "{[", "", None],
    "paid": [True, False, None],
}
ODD_ROWS = [{"id": 1.5}, {"more": 1}, {"paid": None, "id": 2}]


@pytest.mark.parametrize("seed", range(10))
def test_the_table_has_every_value_whether_or_not_a_late_line_is_odd(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(json_lines, "_BLOCK_BYTES", 3000)
    rows = [{key: rng.choice(values) for key, values in VALUES.items()} for _ in range(130)]
    if is_odd := seed % 2:
        rows = [{**row, "id": 7} for row in rows]
        odd = ODD_ROWS[seed % 3]
        rows[-2] = odd if len(odd) > 1 else rows[-2] | odd
    style = {"separators": rng.choice([(",", ":"), (", ", ": ")]), "ensure_ascii": False}
    text = rng.choice(["\n", "\r\n", "\n\n"]).join(json.dumps(row, **style) for row in rows).encode()
    assert (json_lines.regular_lines(InputFile("a.jsonl", text)) is None) == bool(is_odd)
    blank = dict.fromkeys(key for row in rows for key in row)
    assert reader.function(InputFile("a.jsonl", text)).data.to_dicts() == [blank | row for row in rows]
