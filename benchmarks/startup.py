"""Seconds from a fresh interpreter to a first step."""

import os
import statistics
import subprocess
import sys
import tempfile
from time import perf_counter

_IMPORT = "import sys, onecard_env; assert not {'numba', 'torch'} & set(sys.modules)"
_STEP = """
import gymnasium
env = gymnasium.make("onecard_env:OneCard-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def _seconds(code: str, **variables: str) -> float:
    start = perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)
    return perf_counter() - start


def start_up_times(rounds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        first = _seconds(_STEP, NUMBA_CACHE_DIR=cache)
        warm = [_seconds(_STEP, NUMBA_CACHE_DIR=cache) for _ in range(rounds)]
    return {
        "`import onecard_env`": statistics.median(_seconds(_IMPORT) for _ in range(rounds)),
        "make, reset and step": statistics.median(warm),
        "the same on first use, compiling": first,
    }
