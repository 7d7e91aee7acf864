"""Integers to and from decimal text, a whole array at a time."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from portfolio.cnf.formula import Indices

_NUMERIC = b"0123456789- \t\n\v\f"
_INTEGER = re.compile(rb"[-+]?0*[1-9][0-9]*|0+")
_WORD = re.compile(rb"\S+")
# Entry n keeps the digit values of a word's last n bytes.
_LAST_DIGITS = np.array([0x0F0F0F0F0F0F0F0F >> 8 * (8 - n) << 8 * (8 - n) for n in range(9)], np.uint64)
_PADDING = 8


class NotAnIntegerError(ValueError):
    def __init__(self, offset: int) -> None:
        self.offset = offset


def word_at(text: bytes, offset: int) -> str:
    """The word that starts at `offset`, fit for a message."""
    word = text[offset : offset + 41].split()[0].decode(errors="replace")
    return word if len(word) <= 40 else word[:37] + "..."


def parse_integers(text: bytes) -> tuple[NDArray[np.int64], Indices]:
    """The value and the offset of each word in `text`. Values are cut to 18 digits, so none wraps around."""
    if text.translate(None, _NUMERIC):
        _refuse_other_words(text)
    padded = b" " * _PADDING + text + b" "
    codes = np.frombuffer(padded, np.uint8)
    inside = codes > ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    before, last = edges[0::2], edges[1::2]
    first = codes[1:].take(before)
    negative = first == ord("-")
    digits = last - before
    digits -= first < ord("0")

    # Load the last eight bytes of each word as one number, then add up its digits in pairs, fours and eights.
    windows = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    words = windows[last - 7]
    words &= _LAST_DIGITS.take(digits, mode="clip")
    for width, mask in ((1, 0x00FF00FF00FF00FF), (2, 0x0000FFFF0000FFFF), (4, 0xFFFFFFFF)):
        words *= np.uint64(1 + (10**width << 8 * width))
        words >>= np.uint64(8 * width)
        words &= np.uint64(mask)
    values = words.view(np.int64)

    offsets = before - (_PADDING - 1)
    if np.count_nonzero(codes == ord("-")) != np.count_nonzero(negative):
        _refuse_other_words(text)
    for long in np.flatnonzero(digits > 8).tolist():
        values[long] = int(padded[before[long] + 1 : last[long] + 1].lstrip(b"+-0")[:18] or 0)
    if (negative & (values == 0)).any():
        _refuse_other_words(text)
    values *= 1 - 2 * negative.view(np.int8)
    return values, offsets


def _refuse_other_words(text: bytes) -> None:
    for word in _WORD.finditer(text):
        if not _INTEGER.fullmatch(word[0]):
            raise NotAnIntegerError(word.start())


def format_integers(values: NDArray[np.integer], separators: NDArray[np.uint8]) -> bytes:
    """Each value in decimal, followed by its separator."""
    rest = np.abs(values).astype(np.uint32)
    width = len(str(rest.max(initial=0)))
    cells = np.zeros((len(values), width + 2), np.uint8)
    cells[:, 0] = (values < 0) * np.uint8(ord("-"))
    cells[:, -1] = separators
    for column in range(width, 0, -1):
        higher = rest // 10
        digit = (rest - 10 * higher).astype(np.uint8) + np.uint8(ord("0"))
        cells[:, column] = digit if column == width else digit * (rest > 0)
        rest = higher
    return cells.tobytes().translate(None, b"\0")
