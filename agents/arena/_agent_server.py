"""The process that starts and ends the processes of isolated agents.

It imports the engine once, and forks for each agent. So an agent's process starts in milliseconds,
shares most of its memory, and holds nothing of the games. When the arena's end of the control
socket closes, for whatever reason, the server kills everything that it has started.
"""

import contextlib
import json
import mmap
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading

from onecard_env.game import Game
from onecard_env.rules import Rules, make_rules

from ._agent_process import PROGRESS_BYTES, serve_agent
from ._processes import ONE_THREAD, adopt_orphans, die_with, kill_children

_NUMBER = struct.Struct("q")  # each request and reply
_START = 0  # the request for a new process; any other is the id of a process to end
_MAIN = (
    "import json, sys; sys.path[:], *arguments = json.loads(sys.argv[1]); "
    "from onecard_agents.arena._agent_server import serve; serve(*arguments)"
)


class ServerClosed(BaseException):
    """The run is ending, so the thread that gets this has nothing left to do."""


class AgentServer:
    """The arena's handle on the server, which starts on first use. Threads may share it."""

    def __init__(self, rules: Rules) -> None:
        if not hasattr(os, "fork"):
            raise ValueError("a move time and forfeits need Linux or macOS, to isolate the agents")
        self._rules, self._lock = rules, threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_ready = self._is_closed = False

    def start_process(self) -> tuple[int, socket.socket, "memoryview[float]"]:
        """A new process: its id, the channel to it, and its `progress` array."""
        ours, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as shared:
            shared.truncate(PROGRESS_BYTES)
            progress = memoryview(mmap.mmap(shared.fileno(), PROGRESS_BYTES)).cast("d")
            return self._request(_START, theirs.fileno(), shared.fileno()), ours, progress

    def end_process(self, process: int) -> int:
        """Kill a process with all that it has started. Returns its exit code."""
        return self._request(process)

    def close(self) -> None:
        """End every process. Threads that still wait for one get `ServerClosed`."""
        self._is_closed = True
        with contextlib.suppress(AttributeError, OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        with self._lock:
            if self._process is not None:
                if not self._is_ready:
                    self._process.kill()
                self._process.wait()
                self._control.close()

    def _request(self, number: int, *descriptors: int) -> int:
        with self._lock:
            if self._process is None and not self._is_closed:
                self._launch()
            with contextlib.suppress(AttributeError, OSError, struct.error):
                if not self._is_ready:
                    self._is_ready = bool(self._control.recv(1))
                socket.send_fds(self._control, [_NUMBER.pack(number)], descriptors)
                return int(_NUMBER.unpack(self._control.recv(_NUMBER.size))[0])
        if self._is_closed:
            raise ServerClosed
        raise ChildProcessError("the process that starts the isolated agents has ended")

    def _launch(self) -> None:
        self._control, theirs = socket.socketpair()
        arguments = [list(map(str, sys.path)), theirs.fileno(), self._rules.to_dict()]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _MAIN, json.dumps(arguments)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the arena's to answer
                env=os.environ | ONE_THREAD,
            )


def serve(descriptor: int, rules: dict) -> None:
    control, processes = socket.socket(fileno=descriptor), set()
    adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        _load_kernels(make_rules(**rules))
        control.sendall(b"!")
        while (request := socket.recv_fds(control, _NUMBER.size, 2))[0]:
            [number], descriptors = _NUMBER.unpack(request[0]), request[1]
            if number == _START:
                processes.add(reply := _fork(control, *descriptors))
            else:
                processes.remove(number)
                _kill_group(number)
                reply = os.waitstatus_to_exitcode(os.waitpid(number, 0)[1])
            control.sendall(_NUMBER.pack(reply))
    except ConnectionError:
        pass
    finally:
        for process in processes:
            _kill_group(process)
        kill_children()
    os._exit(0)


def _load_kernels(rules: Rules) -> None:
    """Those that agents are likely to call, so that not every process loads them again."""
    game = Game(rules, 0).view().sample(0)
    game.step(game.legal_actions()[0])
    game.view().observation()


def _fork(control: socket.socket, channel: int, shared: int) -> int:
    server = os.getpid()
    if process := os.fork():
        os.close(channel)
        os.close(shared)
        return process
    try:
        control.close()
        os.setsid()
        die_with(server)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(1, 2)  # the null device
        progress = memoryview(mmap.mmap(shared, PROGRESS_BYTES)).cast("d")
        serve_agent(socket.socket(fileno=channel), progress)
    finally:
        os._exit(1)


def _kill_group(process: int) -> None:
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(process, signal.SIGKILL)
