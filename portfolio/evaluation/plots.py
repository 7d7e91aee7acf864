"""An evaluation's figures, as SVG."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from portfolio.runs.dataset import Seconds

# Names stay text: no TeX between dollar signs, and no outlines in place of letters.
_STYLE: dict[Any, object] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "portfolio",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
}


@contextmanager
def _drawing(out: io.StringIO, height: float = 4.0) -> Iterator[Axes]:
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(5.6, height), layout="constrained")
        yield figure.add_subplot()
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})


def _log_time(axes: Axes, name: str, limit: float, top: float) -> None:
    axes.set(**{f"{name}scale": "log", f"{name}lim": (limit / 1000, top)})
    axis = getattr(axes, f"{name}axis")
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def cactus(times: Mapping[str, Seconds], limit: float) -> str:
    with _drawing(out := io.StringIO()) as axes:
        lines = []
        for each in times.values():
            solved = np.sort(each[each <= limit])
            steps = np.concatenate(([0], solved, [limit])).clip(limit / 1000)
            lines += axes.step(steps, np.append(np.arange(len(solved) + 1), len(solved)), where="post")
        _log_time(axes, "x", limit, limit)
        axes.set(xlabel="seconds", ylabel="formulas solved", ylim=0)
        axes.legend(lines, list(times), loc="upper left")
    return out.getvalue()


def scatter(ours: Seconds, theirs: Seconds, their_name: str, limit: float) -> str:
    with _drawing(out := io.StringIO()) as axes:
        x, y = (np.where(each <= limit, each, 1.5 * limit).clip(limit / 900) for each in (theirs, ours))
        axes.plot([limit / 1000, 2 * limit], [limit / 1000, 2 * limit], color="grey", linewidth=0.8)
        axes.axhline(limit, color="grey", linestyle=":")
        axes.axvline(limit, color="grey", linestyle=":")
        axes.scatter(x, y, s=12, alpha=0.5)
        _log_time(axes, "x", limit, 2 * limit)
        _log_time(axes, "y", limit, 2 * limit)
        axes.set(xlabel=f"{their_name}, seconds", ylabel="portfolio, seconds")
    return out.getvalue()


def bars(values: Mapping[str, float], label: str) -> str:
    names = sorted(values, key=values.__getitem__)
    with _drawing(out := io.StringIO(), height=1 + 0.25 * len(names)) as axes:
        axes.barh(range(len(names)), [values[name] for name in names], tick_label=names)
        axes.set(xlabel=label, xlim=0, ylim=(-0.6, len(names) - 0.4))
    return out.getvalue()
