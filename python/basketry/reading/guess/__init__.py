"""Infer a `ReadPlan` from a sample. Every guess about a file's rows is made here; given arguments are never guessed.

Each kind of file is first reduced to an `Outline`: column names, some data rows and a layout. From
then on all formats are handled the same way.
"""

from collections.abc import Sequence
from dataclasses import replace

from basketry.data.notes import RowError
from basketry.data.text.columns import find_column, folded
from basketry.data.text.conditions import tested_column
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument
from basketry.plugin.readers import FileError
from basketry.reading.guess import cleanups
from basketry.reading.guess.outline import Outline, outline_of
from basketry.reading.guess.sample import DoubtError
from basketry.reading.layouts.roles import value_expression
from basketry.reading.options import ReadOptions
from basketry.reading.parse import is_unnamed
from basketry.reading.plan import ITEMS, CleanUps, ReadPlan
from basketry.reading.rows import Rows


def sniff(rows: Rows, options: ReadOptions) -> tuple[ReadPlan, ReadOptions]:
    """Return the plan of a file, except the parts that need a `survey`, and the options with guesses filled in."""
    try:
        outline = outline_of(rows, _with_readers_roles(replace(options, partitions=list(rows.partitions)), rows))
        return _plan(rows, outline)
    except (DoubtError, FileError, RowError):
        raise
    except InputError as error:
        raise rows.file.error(f"{str(error)[0].lower()}{str(error)[1:]}") from None


def _with_readers_roles(options: ReadOptions, rows: Rows) -> ReadOptions:
    """Fill in the arguments that were not given with the format's default columns."""
    if options.layout not in (None, "baskets"):
        return options
    roles = rows.contents.roles.items()
    unset = {role: name for role, name in roles if getattr(options, role) is None and name not in options.drop}
    return replace(options, **unset)  # type: ignore[arg-type]


def _plan(rows: Rows, outline: Outline) -> tuple[ReadPlan, ReadOptions]:
    options, file = _with_partitions(outline.options, outline.names), rows.file
    present = list(dict.fromkeys([*outline.names, *rows.partitions]))
    if options.value is not None:
        options = replace(options, value=value_expression(options.value, present))
    columns = _kept_columns(present, outline, options)
    if not columns:
        raise InputError("Every column is in {}.", Argument("drop"))
    computed = [tested_column(name, present) for name in options.tested]
    computed += [find_column(name, present) for name in options.valued]
    loaded = list(dict.fromkeys([*columns.values(), *computed]))
    cleaning, notes = _cleanups(outline, options, columns) if options.is_tidy and rows.is_file else (CleanUps(), [])
    assert options.layout is not None
    plan = ReadPlan(
        format=rows.reader.name,
        encoding=file.decoded_as,
        dialect=file.dialect,
        layout=options.layout,
        skip_rows=outline.skip_rows,
        header=outline.has_header_row,
        names=outline.names,
        columns=columns,
        roles=options.roles,
        item=options.item,
        basket=options.basket or (ITEMS if options.layout == "baskets" else None),
        flags=_flags(rows.contents.flags, columns, options),
        decimal=options.decimal or rows.contents.decimal,
        wrapper=outline.wrapper,
        nested=outline.nested,
        not_items=outline.not_items,
        splitting=outline.splitting,
        cleanups=cleaning,
        notes=[*outline.notes, *notes, *_unused_note(present, loaded, outline)],
        loaded=loaded,
        has_guessed_ids=outline.has_guessed_ids,
    )
    return plan, options


def _with_partitions(options: ReadOptions, names: Sequence[str]) -> ReadOptions:
    """Where each row is a transaction, the partitions that have no other role are attributes."""
    if options.layout not in ("baskets", "onehot") or options.is_transposed:
        return options
    taken = set(map(folded, [*options.used, *options.drop, *names])) if options.partitions else set()
    free = [name for name in options.partitions if folded(name) not in taken]
    is_merged = options.layout == "baskets" and options.roles.keys
    return options if is_merged else replace(options, attributes=[*options.attributes, *free])


def _kept_columns(present: Sequence[str], outline: Outline, options: ReadOptions) -> dict[str, str]:
    """Map each kept column from its name in the arguments to its name in the file."""
    exact = set(present)
    found = {name: name if name in exact else find_column(name, present) for name in (*options.used, *options.drop)}
    if options.layout in ("table", "onehot") and not options.items:
        dropped = {found[name] for name in options.drop}
        return {name: name for name in present if name not in dropped}
    is_gathered = options.layout == "baskets" and options.basket is None
    return {name: found[name] for name in options.used} | ({ITEMS: ITEMS} if is_gathered else {})


def _flags(declared: Sequence[str], columns: dict[str, str], options: ReadOptions) -> list[str]:
    """The flag columns that were given, plus those that the format declares and that have no other role."""
    if options.layout != "table":
        return []
    taken = set(map(folded, options.used))
    return [*options.flags, *(name for name in declared if name in columns and folded(name) not in taken)]


def _unused_note(present: Sequence[str], loaded: Sequence[str], outline: Outline) -> list[str]:
    if outline.not_items is not None:
        return []
    used = set(loaded)
    unused = [name for name in present if name not in used and not (is_unnamed(name) and not any(outline.cells(name)))]
    return [f"Left out the {'column' if len(unused) == 1 else 'columns'} {some_of(unused, 10)}."] if unused else []


def _cleanups(outline: Outline, options: ReadOptions, columns: dict[str, str]) -> tuple[CleanUps, list[str]]:
    """The clean-ups of a file, and notes on those that change what is read."""
    roles, names = options.roles, list(columns)
    own = {name: columns[find_column(name, names)] for name in (*roles.keys, *roles.attributes)}
    texts = {name: spelt for name, spelt in own.items() if outline.is_text(spelt)}
    ids = dict.fromkeys(texts[name] for name in (*(roles.transaction or ()), roles.customer) if name in texts)
    keys = [own[name] for name in roles.transaction or ()]
    is_long = options.layout == "long"
    filled_down = _written_once(keys, columns[str(options.item)], outline) if is_long else []
    found = replace(
        outline.cleanups,
        subtotals=is_long,
        trimmed=list(dict.fromkeys(texts.values())),
        missing_ids=[name for name in ids if cleanups.has_coded_ids(outline.cells(name))],
        filled_down=filled_down,
    )
    notes = [
        f"{name!r} is written only in the first line of each transaction, and was filled down." for name in filled_down
    ]
    for note in notes:
        warn(note)
    return found, notes


def _written_once(keys: Sequence[str], item: str, outline: Outline) -> list[str]:
    return [name for name in keys if cleanups.is_written_once(outline.cells(name), outline.cells(item))]
