"""The files that an ``sb3:`` agent names. This module needs no torch."""

import os
from pathlib import Path

from onecard_env._support.files import PathLike


def _model_at(path: str) -> str | None:
    """SB3 adds ".zip" when it saves, and a run's folder holds "model.zip"."""
    candidates = (path, os.path.join(path, "model.zip"), f"{path}.zip")
    return next(filter(os.path.isfile, candidates), None)


def model_files(spec: PathLike) -> tuple[str, str | None]:
    """The model's file and its statistics' file, from "MODEL" or "MODEL+STATISTICS".

    A path may itself contain "+", so every reading is tried, the whole text first.
    """
    text = os.fspath(spec)
    if model := _model_at(text):
        return model, None
    readings = [
        (_model_at(text[:at].rstrip()), os.path.expanduser(text[at + 1 :].strip()))
        for at in range(len(text))
        if text[at] == "+"
    ]
    found = [(model, statistics) for model, statistics in readings if model]
    if not found:
        raise FileNotFoundError(f"there is no Stable-Baselines3 model at {text}")
    for model, statistics in found:
        for candidate in (statistics, os.path.join(os.path.dirname(model), statistics)):
            if os.path.isfile(candidate):
                return model, candidate
    raise FileNotFoundError(f"there are no VecNormalize statistics at {found[0][1]}")


def statistics_beside(model: str) -> Path | None:
    """A file whose name suggests saved statistics, where SB3 or its zoo would put one."""
    path = Path(model)
    files = sorted([*path.parent.glob("*.pkl"), *path.with_suffix("").glob("*.pkl")])
    words = ("norm", "stats", "statistics")
    return next((file for file in files if any(word in file.name.lower() for word in words)), None)
