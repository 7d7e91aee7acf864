"""Models on disk: a .npz of plain arrays, with a format version."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

import numpy as np

from portfolio.errors import PortfolioError
from portfolio.features import feature_names
from portfolio.models import KINDS, Model

FORMAT_VERSION = 1
SHIPPED_MODELS = Path(__file__).parents[1] / "data" / "models"


def save_model(model: Model, path: Path) -> None:
    head = {
        "kind": model.kind,
        "solvers": model.solvers,
        "features": np.array(model.features, str),
        "cutoff": model.cutoff,
    }
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, **head, **model.arrays)  # type: ignore[arg-type]
        # An earlier model stays whole until the new one is.
        draft.replace(path)
    except OSError as error:
        raise PortfolioError(f"{path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def load_model(name: str) -> Model:
    """A model to solve with: the shipped one of a kind, or the one in a file."""
    if name in KINDS:
        return _shipped(name)
    model = read_model(Path(name))
    if foreign := [feature for feature in model.features if feature not in feature_names()]:
        raise PortfolioError(f"{name}: it needs features that portfolio does not compute, such as {foreign[0]!r}")
    return model


@cache
def _shipped(kind: str) -> Model:
    return read_model(SHIPPED_MODELS / f"{kind}.npz")


def read_model(path: Path) -> Model:
    try:
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file["format_version"])) != FORMAT_VERSION:
                raise PortfolioError(f"{path}: model format {version} needs a newer release of portfolio")
            arrays = {name: file[name] for name in file.files if name != "format_version"}
        kind, solvers, features, cutoff = (
            arrays.pop(name).tolist() for name in ("kind", "solvers", "features", "cutoff")
        )
        model = Model(KINDS[KINDS.index(kind)], tuple(solvers), tuple(features), cutoff, arrays)
        # Using it once shows whether its arrays fit together.
        model.ranking(origin := np.zeros(len(features)), model.belief(origin))
    except PortfolioError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise PortfolioError(f"{path}: {error.strerror}") from None
    except Exception:  # zipfile, zlib and numpy each fail in ways of their own
        raise PortfolioError(f"{path}: it is damaged, or is not a model from `portfolio train`") from None
    return model
