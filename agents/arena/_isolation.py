"""An entrant in a process of its own, as the arena sees it. `_agent_process` is the other side."""

import contextlib
import json
import math
import pickle
import socket
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from onecard_env._play import agent_folders

from ._activity import LOADING, MOVING, running
from ._agent_process import ACTIONS, HANDOVER_SECONDS, MAX_ROWS, ROW, SECONDS, STARTED, too_slow
from ._agent_server import AgentServer
from ._processes import how_it_ended
from ._serialization import pickled_agent
from ._settings import Settings

_ROWS_A_TIMED_CALL = 32  # for a batched agent, whose call may take the move time for each row
_LOOK_SECONDS = 0.05


class Fault(NamedTuple):
    reason: str
    is_stall: bool  # a timeout or a dead process, which costs the run time


class LoadFailure(ValueError):
    """An agent cannot be loaded or made. The arguments are its name and the reason."""

    @property
    def reason(self) -> str:
        return str(self.args[1]).removeprefix(f"cannot start agent {self.args[0]}: ")

    def __str__(self) -> str:
        return f"cannot start agent {self.args[0]}: {self.reason}"


class _Ended(Exception):
    """The process is gone, for the given reason. `row` is the one that it was deciding."""

    def __init__(self, reason: str, row: int) -> None:
        self.reason, self.row = reason, row


class IsolatedEntrant:
    """Stands in for `Entrant`. Its process starts again whenever it has been killed or has died."""

    compiled, is_users = None, True

    def __init__(self, name: str, spec: Any, settings: Settings, server: AgentServer) -> None:
        self.name, self.spec, self._settings, self._server = name, spec, settings, server
        self.form: dict[str, Any] = {}  # how the agent is to be asked
        self.seconds = 0.0  # that its decisions have taken
        self._process: int | None = None
        self._seeds = 0, 0

    def load(self) -> None:
        if self._process is None:
            pickled = pickled_agent(self.name, self.spec, "name it as 'file.py:Thing'")
            self._process, self._channel, self._progress = self._server.start_process()
            self._prepare("load", self.name, pickled, self._settings, agent_folders.mirror())

    def start(self, seed: int, global_seed: int) -> None:
        """Make the agent afresh, with the global generators of its process seeded."""
        self.load()
        self._seeds = seed, global_seed
        self.form = self._prepare("start", *self._seeds)

    def close(self) -> int:
        """End the process, if there is one. Returns its exit code."""
        process, self._process = self._process, None
        if process is None:
            return 0
        with self._channel:
            return self._server.end_process(process)

    def answers(
        self, question: Callable[[slice], tuple[Any, ...]], count: int
    ) -> Iterator[tuple[slice, np.ndarray, dict[int, Fault]]]:
        """Ask about `count` rows. Yields, piece by piece, the rows, actions and faults by row.

        A piece ends early where the process has to be started again.
        """
        method, limit = self.form["method"], self._settings.move_time
        is_batched = method != "act"
        most = _ROWS_A_TIMED_CALL if is_batched and limit is not None else MAX_ROWS
        first = 0
        while first < count:
            if self._process is None:
                self.start(*self._seeds)
            size, faults = min(most, count - first), dict[int, Fault]()
            seconds = math.inf if limit is None else limit * (size if is_batched else 1)
            request = method, *question(slice(first, first + size))
            try:
                self._call(request, seconds, MOVING, faults)
            except _Ended as end:
                failed = range(size) if is_batched else [end.row]
                faults |= dict.fromkeys(failed, Fault(end.reason, True))
                size = failed[-1] + 1
            self.seconds += self._progress[SECONDS]
            actions = np.array(self._progress[ACTIONS : ACTIONS + size])
            yield slice(first, first + size), actions, faults
            first += size

    def _prepare(self, *request: Any) -> Any:
        try:
            return self._call(request, self._settings.load_time or math.inf, LOADING, {})
        except _Ended as end:
            raise LoadFailure(self.name, end.reason) from None

    def _call(
        self, request: tuple[Any, ...], seconds: float, patience: int, faults: dict[int, Fault]
    ) -> Any:
        """The reply to a request, in which no step may take more than `seconds`."""
        progress: Any = self._progress
        slack = HANDOVER_SECONDS if patience == MOVING else 0
        progress[ROW], progress[STARTED], progress[SECONDS] = 0, time.monotonic() + slack, 0
        row, unread = 0, b""
        with running(self.name, patience) as steps:
            # Anything but well-formed replies means that the process is of no more use.
            with contextlib.suppress(OSError, ValueError, TypeError):
                self._channel.settimeout(None if seconds == math.inf else seconds + slack)
                self._channel.sendall(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
                self._channel.settimeout(_LOOK_SECONDS)
                while (received := _receive(self._channel)) != b"":
                    *lines, unread = (unread + (received or b"")).split(b"\n")
                    for kind, *content in map(json.loads, lines):
                        if kind == "done":
                            return content[0]
                        if kind == "failed":
                            raise self._end(str(content[0]), int(progress[ROW]))
                        faults[content[0]] = Fault(*content[1:])
                    steps[0] += row != (row := int(progress[ROW]))
                    taken = time.monotonic() - progress[STARTED]
                    if taken > seconds:
                        progress[SECONDS] += taken
                        limit = self._settings.move_time if slack else seconds
                        raise self._end(too_slow(limit or 0), row)
            raise _Ended(f"its process {how_it_ended(self.close())}", int(progress[ROW]))

    def _end(self, reason: str, row: int) -> _Ended:
        self.close()
        return _Ended(reason, row)


def _receive(channel: socket.socket) -> bytes | None:
    """None if nothing has come within the channel's timeout, and b"" at its end."""
    try:
        return channel.recv(2**16)
    except TimeoutError:
        return None
