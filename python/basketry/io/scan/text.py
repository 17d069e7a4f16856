"""A text file as blocks of whole rows, in UTF-8, whatever its encoding and its compression."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import IO

from basketry.control import Control
from basketry.errors import InputError
from basketry.io.opening import DECOMPRESSORS
from basketry.plugin.readers import InputFile, detected_encoding

# More rows and bytes than any guess about a file looks at.
_OPENING_ROWS, _OPENING_BYTES = 4096, 1 << 16
# The least that is read at a time: enough to tell an encoding by.
_LEAST_BYTES = 1 << 16
_FOOTER_BYTES = 1 << 12


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file, decompressed."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        head = stream.read(8)
        stream.seek(0)
        for signature, decompressed in DECOMPRESSORS.items():
            if re.match(signature, head):
                stream = stack.enter_context(decompressed(stream))
        yield stream


def blocks(stream: IO[bytes], file: InputFile, size: int, control: Control) -> Iterator[tuple[bytes, bool]]:
    """The opening of the text and then blocks of about `size` bytes, each with whether it is the last."""
    for block, following in pairwise(chain(_whole_rows(_utf8(stream, file, size), file, control), [None])):
        assert block is not None
        yield block, following is None


def _whole_rows(pieces: Iterator[bytes], file: InputFile, control: Control) -> Iterator[bytes]:
    separator = {None: ",;|\t", "tab": "\t", "\\t": "\t", "space": " "}.get(file.separator, file.separator or ",")
    edge = re.escape(separator.encode())
    # A quote opens a cell only at its start: elsewhere it is just a character, as in 12" pizza.
    cell = rb'(?: *+"[^"]*+(?:""[^"]*+)*+"|(?! *+"))[^%b\n]*+' % edge
    row = rb'(?:[^"\n]*+\n|%b(?:[%b]%b)*+\n)' % (cell, edge, cell)
    rows, opening = re.compile(row + b"*+"), re.compile(row + b"{%d}+" % _OPENING_ROWS)
    ready, rest, is_opening = b"", b"", True
    for piece in pieces:
        control.check()
        rest += piece
        if is_opening:
            end = 0
            while end < _OPENING_BYTES and (match := opening.match(rest, end)):
                end = match.end()
            end = end if end >= _OPENING_BYTES else 0
        else:
            end = rows.match(rest).end() if b'"' in rest else rest.rfind(b"\n") + 1  # type: ignore[union-attr]
        # The last few lines are no block of their own, or a footer would be cut in two.
        if len(rest[:end].strip()) > _FOOTER_BYTES:
            yield from [ready] if ready else []
            ready, rest, is_opening = rest[:end], rest[end:], False
        elif len(rest) > max(control.max_memory // 8, 1 << 24):
            raise file.error("a row does not end within max_memory. A quote may not be closed; or pass separator=")
    yield ready + rest


def _utf8(stream: IO[bytes], file: InputFile, size: int) -> Iterator[bytes]:
    """The encoding is that of the first piece that is not plain ASCII."""
    newlines, decoder = io.IncrementalNewlineDecoder(None, translate=True), None
    encoding, size = file.encoding, max(size, _LEAST_BYTES)
    while True:
        data = stream.read(size) + stream.readline(size)
        is_first = decoder is None
        if is_first and (encoding or not data.isascii() or b"\0" in data):
            encoding = encoding or _detected(data, file)
            decoder = _decoder(encoding)
        try:
            text = data.decode() if decoder is None else decoder.decode(data, final=not data)
            yield newlines.decode(text.removeprefix("\ufeff") if is_first else text, final=not data).encode()
        except UnicodeError as error:
            raise file.error(f"it is damaged, or is not in {encoding}. Pass the right encoding=") from error
        if not data:
            return


def _detected(data: bytes, file: InputFile) -> str:
    encoding = detected_encoding(data)
    if encoding is None:
        raise file.error("it is not text, or its encoding is unusual. Pass format= or encoding=")
    if encoding not in ("ascii", "utf-8", "utf-8-sig"):
        file.notes.append(f"Took the encoding to be {encoding}; if letters look wrong, pass encoding=.")
    return "utf-8" if encoding == "ascii" else encoding


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        # This refuses the codecs that are no text encodings, such as base64.
        "a".encode(encoding)
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try 'utf-8', 'cp1252' or 'utf-16'.") from None
