"""The benchmarks run. Their figures are never tested."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_quick_run_prints_ratios_and_draws_them(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "--quick", "--plot", tmp_path / "plot.png"]
    command += ["--only", "steps", "arena", "threads", "growth"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    for measure in ("RLCard", "OpenSpiel in C++", "threads=2", "bytes a game"):
        assert measure in printed
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
