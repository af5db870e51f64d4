"""Seconds from a fresh interpreter to a first step."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

STAGES = "`import onecard_env`", "the first make, reset and step, compiling", "the same, compiled"
_IMPORT = "import sys, onecard_env; assert not {'numba', 'torch'} & set(sys.modules)"
_STEP = """
import gymnasium
env = gymnasium.make("onecard_env:OneCard-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def _seconds(code: str, **variables: str) -> float:
    start = perf_counter()
    command = [sys.executable, "-P", "-c", code]
    subprocess.run(command, env=os.environ | variables, check=True, stderr=subprocess.DEVNULL)
    return perf_counter() - start


def _one_start(folder: Path | None) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(folder or "")}
        return [_seconds(code, **variables) for code in (_IMPORT, _STEP, _STEP)]


def start_up_times(other: Path, turns: int) -> np.ndarray:
    """By stage, side and turn. The sides are this checkout, and the packages in `other`."""
    return np.transpose([[_one_start(None), _one_start(other)] for _ in range(turns)])
