"""What runs in an isolated agent's process.

The arena sends pickled requests, each the name of a method of `_Host` and its arguments. The
process answers in lines of JSON: ``["fault", row, reason, is_stall]`` for each decision that fails,
and then ``["done", value]`` or ``["failed", reason]``.

Actions go into `progress`, an array of floats that both processes share. From it the arena also
sees how long the present decision has taken, and keeps the earlier actions if it kills the process.
"""

import contextlib
import os
import random
import socket
from collections.abc import Callable, Iterable, Iterator
from json import dumps  # by name, since the agent may patch the modules
from pathlib import Path
from pickle import load, loads
from time import monotonic
from typing import Any

import numpy as np

from onecard_env._play import agent_folders
from onecard_env._play.batched_agents import observer_for, wants_info
from onecard_env._state.errors import action_array, action_number
from onecard_env.game import Game
from onecard_env.view import unpack_view

from ._compiling import around_compiling
from ._entrants import Entrant, source_line
from ._settings import Settings

# In `progress`: the row being decided, when that began, the seconds spent on earlier rows, and
# from ACTIONS on an action for each row.
ROW, STARTED, SECONDS, ACTIONS = range(4)
MAX_ROWS = 1024
HANDOVER_SECONDS = 5  # allowed before and after decisions, for the arena's own code
PROGRESS_BYTES = 8 * (ACTIONS + MAX_ROWS)
_COMPILE_SECONDS = 120  # in all, for which the clock stops
_LONGEST_REASON = 500
_METHODS = "act_batch", "act_views", "act"  # in order of preference
_SPARE_BYTES = 2**26  # for reporting that the memory has run out


def too_slow(limit: float) -> str:
    return f"it took more than the limit of {limit:g} s"


def serve_agent(channel: socket.socket, progress: "memoryview[float]") -> None:
    channel.set_inheritable(False)
    os.register_at_fork(after_in_child=lambda: os.close(channel.detach()))
    requests, host = channel.makefile("rb"), _Host(channel, progress)
    around_compiling(host.clock_stopped)
    while True:
        method, *arguments = load(requests)
        try:
            host.send("done", getattr(host, method)(*arguments))
        except BaseException as error:
            host.send("failed", host.reason_for(error, is_worded=isinstance(error, ValueError)))


class _Host:
    def __init__(self, channel: socket.socket, progress: "memoryview[float]") -> None:
        self._channel = channel
        self._progress: Any = progress
        self._compile_seconds_left = float(_COMPILE_SECONDS)

    @contextlib.contextmanager
    def clock_stopped(self) -> Iterator[None]:
        since = monotonic()
        self._progress[STARTED] += self._compile_seconds_left
        yield
        self._compile_seconds_left = max(0, self._compile_seconds_left - (monotonic() - since))
        self._progress[STARTED] -= self._compile_seconds_left

    def send(self, *message: Any) -> None:
        self._channel.sendall(dumps(message).encode() + b"\n")

    def load(self, name: str, pickled: bytes, settings: Settings, mirror: Path | None) -> None:
        self._settings = settings
        _limit_memory(int(settings.memory_limit * 2**30))
        if mirror is not None:
            agent_folders.use_mirror(mirror)
        self._entrant = Entrant(name, loads(pickled), settings.rules)
        self._entrant.load()

    def start(self, seed: int, global_seed: int) -> dict[str, Any]:
        """Make the agent afresh. Returns how it is to be asked."""
        random.seed(global_seed)
        np.random.seed(global_seed)
        self._agent = self._entrant.fresh(seed)
        self._met: set[tuple[int, int]] = set()
        method = next(name for name in _METHODS if hasattr(self._agent, name))
        if method != "act_batch":
            return {"method": method}
        observer = observer_for(self._agent, self._settings.rules)
        options = {"observation": observer.kind, "history": observer.history}
        return {"method": method, "options": options, "wants_info": wants_info(self._agent)}

    def act(self, views: list[bytes]) -> None:
        act, progress = self._agent.act, self._progress
        for row, view in enumerate(views_from(self._settings.rules, views)):
            progress[STARTED] = monotonic()
            progress[ROW] = row
            try:
                action = act(view)
                progress[ACTIONS + row] = action if type(action) is int else action_number(action)
            except BaseException as error:
                self._report([row], error)
            self._stop_clock((row,))

    def act_views(self, views: list[bytes]) -> None:
        unpacked = list(views_from(self._settings.rules, views))
        self._act_at_once(self._agent.act_views, [unpacked], len(unpacked))

    def act_batch(self, *question: Any) -> None:
        for info in question[2:]:  # after a restart, every game is new to this process
            keys = list(zip(info["game"].tolist(), info["seat"].tolist(), strict=True))
            info["new_game"] = info["new_game"] | [key not in self._met for key in keys]
            self._met.update(keys)
        self._act_at_once(self._agent.act_batch, question, len(question[1]))

    def _act_at_once(self, act: Callable[..., Any], question: Any, count: int) -> None:
        rows = range(count)
        self._progress[STARTED] = monotonic()
        self._progress[ROW] = 0
        try:
            actions = action_array(act(*question), len(rows))
            np.asarray(self._progress)[ACTIONS:][: len(rows)] = actions
        except BaseException as error:
            self._report(rows, error)
        self._stop_clock(rows)

    def _stop_clock(self, rows: Any) -> None:
        seconds, limit = monotonic() - self._progress[STARTED], self._settings.move_time
        self._progress[SECONDS] += seconds
        self._progress[STARTED] = monotonic() + HANDOVER_SECONDS
        if limit is not None and seconds > limit * len(rows):
            for row in rows:
                self.send("fault", row, too_slow(limit), True)

    def _report(self, rows: Iterable[int], error: BaseException) -> None:
        if isinstance(error, MemoryError):
            raise error  # only a new process frees what has leaked
        reason = self.reason_for(error)
        for row in rows:
            self.send("fault", row, reason, False)

    def reason_for(self, error: BaseException, is_worded: bool = False) -> str:
        if isinstance(error, MemoryError) or isinstance(error.__cause__, MemoryError):
            _limit_memory(_SPARE_BYTES)
            limit = self._settings.memory_limit
            return f"it ran out of memory, of which the limit is {limit:g} GiB{source_line(error)}"
        if is_worded:
            return str(error)[:_LONGEST_REASON]
        return f"{type(error).__name__}: {error}"[:_LONGEST_REASON] + source_line(error)


def _limit_memory(more_bytes: int) -> None:
    """Let this process allocate that much more. Only Linux holds it to that."""
    import resource  # not on Windows

    with contextlib.suppress(OSError, ValueError):
        data_pages = int(Path("/proc/self/statm").read_text().split()[5])
        limit = data_pages * resource.getpagesize() + more_bytes
        resource.setrlimit(
            resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1])
        )
        Path("/proc/self/oom_score_adj").write_text("1000")  # if the machine runs out, end this one


def views_from(rules: Any, packed_views: Any) -> Any:
    return (unpack_view(rules, packed, Game._continuing) for packed in packed_views)
