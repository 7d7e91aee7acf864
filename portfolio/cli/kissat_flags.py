"""Kissat's command line, so that a caller of Kissat can call us."""

from __future__ import annotations

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import NoReturn

from portfolio import __version__
lazy from portfolio.native.kissat import option_ranges, parsed_option

_PLAIN = dict.fromkeys(("bumpreasons", "chrono", "compact", "eagersubsume", "jumpreasons", "otfs", "preprocess"), 0)
_PLAIN |= dict.fromkeys(("reorder", "rephase", "restartreusetrail", "simplify", "tumble"), 0) | {"stable": 2}
_CONFIGURATIONS = {
    "--default": {},
    "--sat": {"target": 2, "restartint": 50},
    "--unsat": {"stable": 0},
    "--plain": _PLAIN,
    "--basic": _PLAIN | {"minimize": 0, "reduce": 0, "restart": 0},
}
# Kissat's other spellings of what we have, and of what makes no difference to us.
_TRUE, _FALSE = r"(?:true|0*[1-9]\d*)", r"(?:false|0+)"
_RESPELLINGS = {
    rf"--(quiet|statistics|verbose)={_TRUE}": r"--\1",
    rf"--(quiet|statistics|verbose)={_FALSE}|--no-(quiet|statistics|verbose)": "",
    rf"--binary={_FALSE}": "--no-binary",
    "--forced": "--force",
    "--relax": "--relaxed",
    "--stricter|--pedantic": "--strict",
    rf"--binary(={_TRUE})?|--(no-)?colou?rs?|--partial|--(no-)?profile(=\d+)?": "",
}
_ABOUT = {
    "--banner": f"portfolio {__version__}, with Kissat 4.0.4",
    "--build": f"portfolio {__version__}, with Kissat 4.0.4 from python-sat",
    "--compiler": f"Python {sys.version.split()[0]}",
    "--copyright": "portfolio is under the MIT licence. Kissat is by Armin Biere and others.",
    "--id": __version__,
}


def parse(parser: ArgumentParser, words: Sequence[str]) -> Namespace:
    """`kissat_options` holds what is for Kissat alone."""
    end = words.index("--") if "--" in words else len(words)
    ours, theirs = list[str](), list[str]()
    for word in words[:end]:
        if not word.startswith("--"):
            ours.append(word)
        elif word := _respelled(word):
            (ours if word.partition("=")[0] in parser._option_string_actions else theirs).append(word)
    options = _options(theirs, parser)
    arguments = parser.parse_intermixed_args([*ours, *words[end:]])
    arguments.kissat_options = options
    return arguments


def _respelled(word: str) -> str:
    for pattern, replacement in _RESPELLINGS.items():
        if found := re.fullmatch(pattern, word):
            return found.expand(replacement)
    return word


def _options(words: list[str], parser: ArgumentParser) -> dict[str, int]:
    if not words:
        return {}
    # As in Kissat, single options count for more than a configuration, wherever they stand.
    options = {name: value for word in words for name, value in _CONFIGURATIONS.get(word, {}).items()}
    for word in words:
        if word in _ABOUT:
            _print_and_exit(_ABOUT[word])
        elif word == "--range":
            _print_and_exit("\n".join(" ".join(map(str, row)) for row in option_ranges()))
        elif own := re.fullmatch(r"--(conflicts|decisions|leanconflicts)=(\d{1,10})(?:e(\d))?", word):
            options[own[1]] = min(int(own[2]) * 10 ** int(own[3] or 0), 2**31 - 1)
        elif option := parsed_option(word):
            options[option[0]] = option[1]
        elif word not in _CONFIGURATIONS:
            parser.error(f"{word} is no option of ours or of Kissat's, or its value is out of range")
    return options


def _print_and_exit(text: str) -> NoReturn:
    print(text)
    raise SystemExit(0)
