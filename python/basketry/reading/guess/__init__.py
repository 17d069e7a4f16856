"""Infer a `ReadPlan` from a sample. Every guess about a file's rows is made here; given arguments are never guessed.

Each kind of file is first reduced to an `Outline`: column names, some data rows and a layout. From
then on all formats are handled the same way.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from basketry.control import is_forked
from basketry.data.notes import Caution, RowError
from basketry.data.text.columns import as_names, find_column, folded
from basketry.data.text.sql import value_formula
from basketry.data.text.typed import Typing
from basketry.data.text.types import Notation
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument, Arguments, Message
from basketry.plugin.readers import FileError
from basketry.reading.guess import cleanups
from basketry.reading.guess.order_fields import is_on_first_lines
from basketry.reading.guess.outline import Outline, outline_of
from basketry.reading.guess.profile import Column
from basketry.reading.guess.sample import DoubtError
from basketry.reading.layouts.roles import Roles
from basketry.reading.layouts.sequences import POSITION, SEQUENCE
from basketry.reading.options import ReadOptions
from basketry.reading.parse import is_unnamed
from basketry.reading.plan import ITEMS, CleanUps, ReadPlan
from basketry.reading.rows import Rows


def sniff(rows: Rows, options: ReadOptions) -> tuple[ReadPlan, ReadOptions]:
    """Return the plan of a file, except the parts that need a `survey`, and the options with guesses filled in."""
    of_sequences = options.layout == "sequences"
    options = replace(options, partitions=list(rows.partitions), layout="baskets" if of_sequences else options.layout)
    try:
        plan, settled = _plan(rows, outline_of(rows, _with_readers_roles(options, rows)))
        return (
            (_as_sequences(plan), replace(settled, layout="sequences"))
            if of_sequences and not plan.time
            else (plan, settled)
        )
    except InputError as error:
        if isinstance(error, DoubtError | FileError | RowError) or not rows.is_file:
            raise
        failure = rows.file.error(f"{str(error)[0].lower()}{str(error)[1:]}")
        failure.hints = error.hints
        raise failure from None


def _as_sequences(plan: ReadPlan) -> ReadPlan:
    """Each basket is a sequence instead. Its id, or else its number, is the customer of its elements."""
    roles = plan.roles
    customer = roles.customer or next(iter(roles.transaction or ()), SEQUENCE)
    return replace(
        plan,
        layout="sequences",
        roles=Roles.named([], None, roles.attributes, customer, POSITION),
        has_guessed_ids=False,
    )


def _with_readers_roles(options: ReadOptions, rows: Rows) -> ReadOptions:
    """Fill in the arguments that were not given with the format's default columns."""
    contents = rows.contents
    if options.layout not in (None, contents.layout or "baskets"):
        return options
    dropped = set(map(folded, options.drop))
    free = {
        role: [name for name in as_names(names, role) if folded(name) not in dropped]
        for role, names in contents.roles.items()
    }
    attributes = [*options.attributes, *free.pop("attributes", [])]
    unset = {role: names[0] for role, names in free.items() if names and not _is_given(getattr(options, role))}
    return replace(options, attributes=attributes, **unset)  # type: ignore[arg-type]


def _is_given(argument: object) -> bool:
    return isinstance(argument, pl.Expr) or bool(argument)


def _plan(rows: Rows, outline: Outline) -> tuple[ReadPlan, ReadOptions]:
    options, file = _with_partitions(outline.options, outline.names), rows.file
    present = list(dict.fromkeys([*outline.names, *rows.partitions]))
    value = None if options.value is None else value_formula(options.value, present)
    columns = _kept_columns(present, outline, options)
    if not columns:
        raise InputError("Every column is in {}.", Argument("drop"))
    time = [find_column(name, present) for name in options.time]
    tested = [] if options.condition is None else options.condition.columns(present)
    computed = [*tested, *([] if value is None else value.columns(present))]
    loaded = list(dict.fromkeys([*columns.values(), *time, *computed]))
    attributes = [find_column(name, present) for name in options.roles.attributes if name != options.roles.time]
    cleaning, notes = _cleanups(outline, options, columns) if options.is_tidy and rows.is_file else (CleanUps(), [])
    if tested and options.layout == "long" and options.transaction and options.is_tidy:
        cleaning = _with_order_fields(cleaning, outline, columns, [*tested, *attributes, *time])
    if rows.is_file:
        notes += [*_notes_on_numbered_days(time, outline), *_unused_note(present, loaded, outline)]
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
        where=options.condition,
        value=value,
        time=time,
        typing=Typing(Notation(usual_decimal=rows.contents.decimal, stored_numbers=rows.contents.numbers)),
        typed=_typed_columns(computed, attributes, columns.get(str(options.customer)), time),
        wrapper=outline.wrapper,
        nested=outline.nested,
        not_items=outline.not_items,
        splitting=outline.splitting,
        cleanups=cleaning,
        notes=[*outline.notes, *notes],
        loaded=loaded,
        has_guessed_ids=outline.has_guessed_ids,
    )
    return plan, options


def _typed_columns(computed: list[str], attributes: list[str], customer: str | None, time: list[str]) -> list[str]:
    """The columns to type while reading. Any other is typed when it is first compared.

    That suits the customer's id, which seldom is, and a forked child, which must encode lines without a query.
    """
    described = [] if is_forked() else [name for name in attributes if name != customer]
    return list(dict.fromkeys([*computed, *described, *([" ".join(time)] if time else [])]))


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
    # Several columns of the time are joined, and are not kept one by one.
    parts = [
        name
        for name in options.time
        if options.time[1:] and name not in (*options.roles.columns, options.item, options.basket)
    ]
    if options.layout in ("table", "onehot") and not options.items:
        dropped = {found[name] for name in (*options.drop, *parts)}
        return {name: name for name in present if name not in dropped}
    is_gathered = options.layout == "baskets" and options.basket is None
    return {name: found[name] for name in options.used if name not in parts} | ({ITEMS: ITEMS} if is_gathered else {})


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
    own = {name: columns[find_column(name, names)] for name in (*roles.keys, *roles.attributes) if name != roles.time}
    texts = {name: spelt for name, spelt in own.items() if outline.is_text(spelt)}
    ids = dict.fromkeys(texts[name] for name in (*(roles.transaction or ()), roles.customer) if name in texts)
    keys = [own[name] for name in roles.transaction or () if name in own]
    is_long, customer = options.layout == "long", own.get(str(roles.customer))
    # Where the customer is part of a transaction's id, a null would drop its lines.
    guest = cleanups.guest_id(outline.cells(customer)) if customer and roles.customer not in roles.keys else None
    filled_down = _written_once(keys, columns[str(options.item)], outline) if is_long else []
    found = replace(
        outline.cleanups,
        subtotals=is_long and roles.keys[0] in own,
        trimmed=list(dict.fromkeys(texts.values())),
        missing_ids=[name for name in ids if cleanups.has_coded_ids(outline.cells(name))],
        filled_down=filled_down,
        guest=guest,
    )
    notes = [
        f"{name!r} is written only in the first line of each transaction, and was filled down." for name in filled_down
    ]
    if found.guest is not None:
        note = "In {!r}, {!r} seems to stand for guests, and was read as no known customer. {} keeps it as one."
        notes.append(Message(note, roles.customer, found.guest, Arguments(tidy=False)))
    for note in notes:
        warn(note)
    return found, notes


def _notes_on_numbered_days(time: Sequence[str], outline: Outline) -> list[str]:
    """A spreadsheet's dates lose their format easily, and nobody means them as numbers. Seconds since 1970 may be."""
    if len(time) != 1 or outline.options.time_format or Column(time[0], outline.cells(time[0])).time_format != "excel":
        return []
    note = "{!r} looks like the day numbers of a spreadsheet, and was read as plain numbers. For dates, pass {}."
    return [Caution(Message(note, time[0], Arguments(time_format="excel")))]


def _with_order_fields(found: CleanUps, outline: Outline, columns: dict[str, str], names: Sequence[str]) -> CleanUps:
    keys = [columns.get(key, key) for key in outline.options.transaction or ()]
    ids = list(map("\0".join, zip(*map(outline.cells, keys), strict=False)))
    has_any = any(is_on_first_lines(ids, outline.cells(name)) for name in outline.sampled)
    candidates = [name for name in dict.fromkeys(names) if name != columns[str(outline.options.item)]]
    return replace(found, may_be_order_fields=candidates, has_order_fields=has_any)


def _written_once(keys: Sequence[str], item: str, outline: Outline) -> list[str]:
    return [name for name in keys if cleanups.is_written_once(outline.cells(name), outline.cells(item))]
