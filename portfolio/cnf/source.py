"""Turns a file or pipe, compressed or not, into chunks of text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO

from portfolio.errors import PortfolioError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 1 << 18

# Leading bytes -> the module that unpacks them, and an expansion that no real formula reaches.
# Deflate cannot pass 1,032-fold, so its bombs need a lower bar.
_COMPRESSIONS = {
    b"\x1f\x8b": ("gzip", 100),
    b"\xfd7zXZ": ("lzma", 2000),
    b"\x5d\x00\x00": ("lzma", 2000),
    b"BZh": ("bz2", 2000),
}
_HARMLESS_SIZE = 1 << 25


class _Counted(io.RawIOBase):
    """Counts the bytes taken from a stream, since a pipe cannot tell its position."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._stream.read(len(view))
        view[: len(data)] = data
        self.count += len(data)
        return len(data)


def text_chunks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """The stream's text as UTF-8, with no byte order mark and with every line break as a line feed."""
    counted = _Counted(stream)
    packed = io.BufferedReader(counted)
    head = packed.peek(8)
    module, expansion = next((how for magic, how in _COMPRESSIONS.items() if head.startswith(magic)), (None, 1))
    unpacked = import_module(module).open(packed) if module else packed
    text = io.TextIOWrapper(unpacked, encoding="utf-8-sig", errors="replace")
    size = 0
    while chunk := _next_chunk(text, name):
        size += len(chunk)
        if size > _HARMLESS_SIZE + expansion * counted.count:
            raise PortfolioError(
                f"{name}: it expands more than {expansion}-fold, like a decompression bomb; "
                "if it is a real formula, unpack it first"
            )
        yield chunk.encode()


def _next_chunk(text: io.TextIOWrapper, name: str) -> str:
    try:
        return text.read(CHUNK)
    except EOFError:
        raise PortfolioError(f"{name}: the file is incomplete: its compressed data stop short") from None
    except MemoryError:
        raise
    except Exception as error:  # zlib, lzma and bz2 share no narrower base class
        raise PortfolioError(f"{name}: cannot read or unpack it: {error}") from None
