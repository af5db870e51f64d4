"""The same work in this checkout and in an earlier commit, each in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .timing import pinned, take_turn

ROOT = Path(__file__).parents[1]


@contextlib.contextmanager
def checked_out(commit: str) -> Iterator[Path]:
    """A folder from which that commit's packages can be imported."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(
            ["git", "archive", commit, "onecard_env", "agents"], cwd=ROOT
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        Path(folder, "agents").rename(Path(folder, "onecard_agents"))
        yield Path(folder)


class Remote:
    """Work in another process, which imports the packages from `folder` if one is given."""

    def __init__(self, folder: Path | None, work: str) -> None:
        paths = os.pathsep.join(map(str, [folder, ROOT] if folder else [ROOT]))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "benchmarks.release", work],
            env=os.environ | {"PYTHONPATH": paths},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def turn(self, seconds: float) -> tuple[float, float]:
        print(seconds, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def close(self) -> None:
        self._process.communicate()


def _work(name: str):
    from . import ours

    return {
        "vector steps": lambda: ours.vector_steps("OneCard-v0", opponents=None, numpy_choice=True),
        "vector steps against heuristic": lambda: ours.vector_steps(
            "OneCard-v0", numpy_choice=True
        ),
        "Uno-v0 vector steps": lambda: ours.vector_steps(
            "Uno-v0", opponents=None, numpy_choice=True
        ),
        "single steps": lambda: ours.single_steps("OneCard-v0"),
        "arena games of four heuristics": lambda: ours.arena_games("heuristic", 80_000),
        "arena games of four champions": lambda: ours.arena_games("champion", 10_000),
        "arena games of a Python strategy": lambda: ours.arena_games(
            ours.longest_suit, 4000, 1, "random"
        ),
    }[name]()


WORKS = [
    *("vector steps", "vector steps against heuristic", "Uno-v0 vector steps", "single steps"),
    *("arena games of four heuristics", "arena games of four champions"),
    "arena games of a Python strategy",
]

if __name__ == "__main__":
    work = _work(sys.argv[1])
    with pinned(1):
        for line in sys.stdin:
            print(json.dumps(take_turn(work, float(line))), flush=True)
