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


def table_of(name, *flags):
    command = [sys.executable, "-m", f"benchmarks.{name}", *flags]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], encoding="utf-8")


@pytest.mark.slow
def test_the_league_of_two_styles_runs_to_its_tables(tmp_path):
    flags = ["--small", "--apart=1", "--together=1", "--games=20", "--out", tmp_path]
    assert "| long, in the league | short, in the league |" in table_of("long_games", *flags)


@pytest.mark.slow
def test_a_run_is_measured_beside_best():
    flags = ["tests/data/training/run-v4", "--games=20", "--response-games=2"]
    printed = table_of("champion", *flags)
    for measure in ("2 | gain of a local best response", "4 | time of a review", "unfinished"):
        assert measure in printed
