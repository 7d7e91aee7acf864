"""Turns a file or pipe, compressed or not, into chunks of text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import BinaryIO

lazy from _typeshed import WriteableBuffer

from portfolio.errors import PortfolioError
from portfolio.files.packing import unpacked

CHUNK = 1 << 18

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
    content, packing = unpacked(io.BufferedReader(counted))
    if packing and not packing.module:
        raise PortfolioError(f"{name}: it is compressed as {packing.suffix}; unpack it first, or use .gz, .xz or .bz2")
    expansion = packing.expansion if packing else 1
    text = io.TextIOWrapper(content, encoding="utf-8-sig", errors="replace")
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
