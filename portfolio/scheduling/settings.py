"""What a solve asks of the scheduler."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from portfolio.scheduling import constants as tuned
from portfolio.scheduling.actions import Action, Run
from portfolio.scheduling.ledger import LEAN, PLAIN, Contender


class Settings(NamedTuple):
    limit: float = math.inf
    jobs: int = 1
    soft: bool = False
    # Gamma, per second. By default it is chosen for each action, by `haste`.
    discount: float | None = None
    seed: int = 0
    # Runs before the belief is first asked.
    opening: Action | None = None
    # Whether the opener may give way to another lean setting. And whether it must, on a huge formula, to the defaults.
    free_opener: bool = False
    shipped_opener: bool = False
    # The solvers among which the belief is to pick the one that opens, the usual one first.
    openers: tuple[str, ...] = ()
    shortest: float = tuned.SHORTEST
    # From 0, where only solving within the limit counts, to 1, where only the time to an answer does.
    haste: float = tuned.SCENARIO_HASTE
    # Whether the opening run keeps a core to itself, so that more cores are never slower than that solver alone.
    anchored: bool = False


def sized(settings: Settings, contenders: Sequence[Contender], literals: int) -> Settings:
    """Fits the settings to real solvers on a formula of this size, which each of them must first load."""
    opener = next((contender for contender in contenders if contender.complete), contenders[0])
    others = [contender for contender in contenders if contender.complete and contender != opener]
    openers: tuple[str, ...] = ()
    if literals > tuned.LARGEST_LEAN_OPENING:
        if settings.shipped_opener:
            opener = next((contender for contender in others if contender.setting == PLAIN), opener)
    elif literals >= tuned.CHOSEN_OPENING and settings.free_opener and opener.setting:
        openers = opener.name, *(contender.name for contender in others if contender.setting == LEAN)
    opening = tuned.OPENING + tuned.OPENING_PER_LITERAL * literals * (1 + literals / tuned.HUGE_LITERALS)
    shortest = tuned.SHORTEST + tuned.SHORTEST_PER_LITERAL * literals
    return settings._replace(
        # An opener that keeps its core goes on anyway, and the sooner it is heard from, the sooner it can have more.
        opening=Action(Run(opener.name), 0.0, shortest if settings.jobs > 1 and opener.shares else opening),
        openers=openers if len(openers) > 1 else (),
        shortest=shortest,
        haste=tuned.HASTE,
        anchored=settings.jobs > 1,
    )
