"""Seconds from a fresh interpreter to a first step."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

_IMPORT = "import sys, onecard_env; assert not {'numba', 'torch'} & set(sys.modules)"
_STEP = """
import gymnasium
env = gymnasium.make("onecard_env:OneCard-v0")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""


def _seconds(code: str, **variables: str) -> float:
    start = perf_counter()
    subprocess.run([sys.executable, "-P", "-c", code], env=os.environ | variables, check=True)
    return perf_counter() - start


def start_up_times(folder: Path | None) -> dict[str, float]:
    """With a `folder`, of the packages in it."""
    with tempfile.TemporaryDirectory() as cache:
        variables = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(folder or "")}
        imports = [_seconds(_IMPORT, **variables) for _ in range(5)]
        first, *warm = [_seconds(_STEP, **variables) for _ in range(6)]
    return {
        "`import onecard_env`": statistics.median(imports),
        "make, reset and step": statistics.median(warm),
        "the same on first use, compiling": first,
    }
