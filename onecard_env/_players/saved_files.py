"""The files of trained agents, from the text after ``sb3:`` or ``torch:``."""

import os

from .._support.files import PathLike

FILE_IN_RUN = "agent.safetensors"


def weights_file(path: PathLike) -> str:
    """The file itself, or the one in a run's folder."""
    return os.path.join(path, FILE_IN_RUN) if os.path.isdir(path) else os.fspath(path)


def split_network(text: str) -> tuple[str, str | None]:
    """A run, and the name of its class, from "RUN" or "RUN+CLASS". Either may contain "+"."""
    if os.path.exists(text) or "+" not in text:
        return text, None
    pluses = [at for at, letter in enumerate(text) if letter == "+"]
    at = next((at for at in reversed(pluses) if os.path.exists(text[:at])), pluses[-1])
    return text[:at], text[at + 1 :]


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
