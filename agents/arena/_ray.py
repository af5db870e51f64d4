"""Playing a run's deals on a Ray cluster. Only this file imports Ray."""

import contextlib
import functools
import logging
import socket
import urllib.parse
from collections.abc import Callable, Iterator, Set

import onecard_env
from onecard_env._support.extras import require_extra

from ._executors import Executor, Outcomes, play_on
from ._matches import Matches, Played
from ._remote_files import files_for
from ._remote_worker import play_remotely
from ._serialization import pack

require_extra("ray", "ray")

import ray

_RETRIES = 5  # of a task whose worker or node died
_CONNECT_SECONDS = 5


def play_on_ray(
    matches: Matches, deals: int, workers: int | None, withdrawn: Set[int], address: str
) -> Outcomes:
    playing = [each for at, each in enumerate(matches.entrants) if at not in withdrawn]
    run = pack(matches, frozenset(withdrawn)), files_for(playing)
    matches.close()
    with _connected(address.strip()):
        stored, pending = ray.put(run), set()
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(play_remotely)

        def submit(first: int, last: int, absent: frozenset[int]) -> Callable[[], Played]:
            reference = task.remote(onecard_env.__version__, stored, first, last, absent)
            pending.add(reference)
            return functools.partial(collect, reference)

        def collect(reference: object) -> Played:
            outcome: Played | ValueError = ray.get(reference)
            pending.remove(reference)
            if isinstance(outcome, ValueError):
                raise outcome
            return outcome

        backlog = workers or 3 * max(1, int(ray.cluster_resources().get("CPU", 0)))
        try:
            yield from play_on(Executor(submit, backlog), matches, 0, deals, withdrawn)
        except ray.exceptions.RayError as error:
            users = ", ".join(entrant.name for entrant in playing if entrant.is_users)
            games = f"the games of {users}" if users else "the games"
            raise ValueError(f"the Ray cluster could not finish {games}: {error}") from error
        finally:
            for reference in pending:
                ray.cancel(reference, force=True)  # only force ends an agent that hangs


@contextlib.contextmanager
def _connected(address: str) -> Iterator[None]:
    """Join the cluster for a while. A connection that the caller has made is used as it is."""
    if ray.is_initialized():
        yield
        return
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ray.exceptions.RayError) as error:
        raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Fail at once where Ray would retry for many minutes."""
    parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
    with contextlib.suppress(ValueError):  # a port that is no number
        if parts.hostname and parts.port:
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
            return
    raise ValueError(f"a Ray address is auto, HOST:PORT or ray://HOST:PORT, not {address!r}")
