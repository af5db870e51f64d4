"""What runs in a worker process. `worker.py` is the other side.

A request is a pickle of the name of a method of `_Host` and its arguments. The reply is a pickle of
its result, or of the error that it raised.
"""

import contextlib
import mmap
import os
import signal
import sys
import warnings
from collections import Counter
from pickle import dump, load, loads  # by name, since the agent may patch the modules
from time import perf_counter
from typing import Any

import numpy as np
from numba.core import event

from onecard_env._inference.estimator import FinishedGames, estimate_win_shares
from onecard_env._players.blame import reason_for
from onecard_env._players.by_value import users_modules
from onecard_env._players.counts import take_counts
from onecard_env._players.player import Player
from onecard_env._players.requests import Interface, Request
from onecard_env.agent import AgentError

from .._playing.entrants import LoadFailure, load_player
from .._playing.generators import seed_generators
from .._playing.referee import MAX_ROWS, Answers, ArenaSettings, FaultLog, Games, Referee
from .sources import Source, pickled

# Both processes share an array of floats, so the run sees how a worker is getting on even when it
# is stuck or dead. It holds a count of the agent's steps, the row that it is deciding or IDLE,
# whether Numba is compiling, and from ACTIONS on the answers to the request so far.
STEPS, ROW, COMPILING, ACTIONS = range(4)
IDLE = -1
PROGRESS_BYTES = 8 * (ACTIONS + MAX_ROWS)

_progress: Any = None


def too_slow(limit: float) -> str:
    return f"it took more than the limit of {limit:g} s"


def serve(requests: int, replies: int, progress: str) -> None:
    """Answer requests until the pipe closes. The arguments are two descriptors and a path."""
    global _progress
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to answer
    with open(progress, "r+b") as file:
        _progress = memoryview(mmap.mmap(file.fileno(), PROGRESS_BYTES)).cast("d")
    host = _Host()
    event.register("numba:compiler_lock", host)
    with open(requests, "rb") as reader, open(replies, "wb") as writer:
        reply: Any = os.getpid()
        with contextlib.suppress(EOFError, BrokenPipeError):
            while True:
                _progress[ROW] = IDLE
                dump(reply, writer)
                writer.flush()
                method, *arguments = load(reader)
                try:
                    reply = getattr(host, method)(*arguments)
                except (AgentError, LoadFailure) as error:
                    reply = error
                except BaseException as error:  # the agent's own class must not reach the run
                    reply = ChildProcessError(reason_for(error))


def _begin_step(row: int = 0) -> None:
    _progress[STEPS] += 1
    _progress[ROW] = row


class _WatchedPlayer(Player):
    """Shows each decision in the shared array."""

    def answer_row(self, request: Request, row: int) -> int:
        _begin_step(row)
        action = Player.answer_row(self, request, row)
        _progress[ROW] = IDLE
        return action

    def answer_together(self, request: Request) -> list[int]:
        _begin_step()
        actions = Player.answer_together(self, request)
        _progress[ROW] = IDLE
        return actions


class _Host(event.Listener):
    """Holds one entrant. It also listens for Numba's compiling, which is not the agent's time."""

    def __init__(self) -> None:
        self._compile_seconds = 0.0
        self._others: dict[int, Player] = {}

    def on_start(self, _event: Any) -> None:
        _progress[COMPILING] += 1
        self._compile_seconds -= perf_counter() * (_progress[COMPILING] == 1)

    def on_end(self, _event: Any) -> None:
        _progress[COMPILING] -= 1
        self._compile_seconds += perf_counter() * (_progress[COMPILING] == 0)

    def load(
        self, name: str, source: Source, settings: ArenaSettings
    ) -> tuple[Interface, list[str]]:
        """Returns how the agent is to be asked, and the warnings from its loading."""
        _begin_step()
        self._settings = settings
        os.chdir(source.folder)
        seed_generators(settings.seed % 2**32)
        if source.import_root and str(source.import_root) not in sys.path:
            sys.path.insert(0, str(source.import_root))
        with warnings.catch_warnings(record=True) as caught:
            spec = loads(source.spec) if isinstance(source.spec, bytes) else source.spec
            self._loaded = load_player(name, spec, settings.rules, _WatchedPlayer)
        interface = Interface("function") if self._loaded.is_compiled else self._loaded.interface
        return interface, [str(warning.message) for warning in caught]

    def compiled_agent(self) -> bytes:
        """A pickle that another process can load without running the agent's files."""
        agent = self._loaded.agent if self._loaded.is_compiled else None
        return pickled(self._loaded.name, agent, users_modules())

    def start(self, seed: int) -> None:
        _begin_step()
        seed_generators(seed)
        self._met: set[tuple[int, int]] = set()
        self._player = self._loaded.fresh(seed)

    def answer(self, request: Request) -> Answers:
        """It stops at the first fault."""
        if self._player.interface.wants_info and (info := request.info):
            # After a restart, every game is new to this process.
            keys = list(zip(info["game"], info["seat"], strict=True))
            info["new_game"] |= np.array([key not in self._met for key in keys])
            self._met.update(keys)
        with self._player.spec.working():
            return self._timed_answers(request)._replace(counts=take_counts())

    def _timed_answers(self, request: Request) -> Answers:
        player = self._player
        limit = self._settings.move_time
        actions: list[int] = []
        total = 0.0
        for row in range(1 if player.interface.is_batched else request.rows):
            started = perf_counter() - self._compile_seconds
            try:
                if player.interface.is_batched:
                    new = player.answer_together(request)
                else:
                    new = [player.answer_row(request, row)]
                    _progress[ACTIONS + row] = new[0]
            except BaseException as error:
                return Answers(actions, total, reason_for(error))
            seconds = perf_counter() - self._compile_seconds - started
            total += seconds
            if limit is not None and seconds > limit * len(new):
                return Answers(actions, total, too_slow(limit), True)
            actions += new
        return Answers(actions, total)

    def play(
        self, new: dict[int, bytes], keys: list[int], seeds: list[int], games: Games
    ) -> tuple[np.ndarray, Counter[str]]:
        """Play whole games. `keys` name the members: the others have come in `new`, once."""
        self._others |= {key: loads(member) for key, member in new.items()}
        members = [self._others.get(key, self._loaded) for key in keys]
        logs = [FaultLog() for _ in members]
        measures = Referee(self._settings, len(games.seeds), members, logs).measure(seeds, games)
        return measures, logs[members.index(self._loaded)].counts

    def estimate(self, games: FinishedGames, playouts: int) -> np.ndarray:
        return estimate_win_shares(games, self._loaded, playouts)
