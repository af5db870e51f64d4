"""Playing a run's deals on a Ray cluster. Only this file imports Ray."""

import contextlib
import functools
import logging
import socket
import tempfile
import urllib.parse
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import onecard_env
from onecard_env._support.extras import require_extra

from . import _serialization
from ._executors import Engine, play_on
from ._matches import Matches, Played
from ._remote_files import Luggage, luggage_for

require_extra("ray", "ray")

import ray

_RETRIES = 5  # of a task whose worker or node died
_CONNECT_SECONDS = 5

_unpacked: dict[str, tempfile.TemporaryDirectory[str]] = {}


def play_on_ray(
    matches: Matches, deals: int, workers: int | None, address: str
) -> Generator[Played, None, None]:
    cargo = _serialization.pack(matches), luggage_for(matches.entrants), onecard_env.__version__
    with _connected(address.strip()):
        stored, pending = ray.put(cargo), set()
        task = ray.remote(num_cpus=1, max_retries=_RETRIES)(_play_on_worker)

        def submit(first: int, last: int) -> Callable[[], Played]:
            reference = task.remote(stored, first, last)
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
            yield from play_on(Engine(submit, backlog), matches, 0, deals)
        except ray.exceptions.RayError as error:
            raise ValueError(f"the Ray cluster could not finish the games: {error}") from error
        finally:
            for reference in pending:
                ray.cancel(reference)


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


def _play_on_worker(
    cargo: tuple[_serialization.Parcel, Luggage, str], first: int, last: int
) -> Played | ValueError:
    """An agent's fault comes back as a value, which Ray neither wraps nor logs."""
    parcel, luggage, release = cargo
    if release != onecard_env.__version__:
        return ValueError(f"a worker has onecard-env {onecard_env.__version__}, not {release}")
    if parcel.token not in _unpacked:
        _unpacked.clear()
        folder = tempfile.TemporaryDirectory(prefix="onecard-arena-")
        luggage.unpack(Path(folder.name))
        _unpacked[parcel.token] = folder
    relocate = functools.partial(luggage.relocated, Path(_unpacked[parcel.token].name))
    try:
        return _serialization.unpack(parcel, relocate).play(first, last)
    except ValueError as error:
        return error
