"""Playing a run's deals on a Ray cluster. Only this file imports Ray."""

import contextlib
import functools
import itertools
import logging
import socket
import tempfile
import urllib.parse
from collections.abc import Callable, Iterator, Set
from pathlib import Path
from typing import Any

import onecard_env
from onecard_env._support.extras import require_extra

from .._playing.entrants import Entrant, load_member
from .._playing.matches import Matches, Played
from .._playing.settings import Settings
from .crew import Crew
from .luggage import pack
from .schedule import Outcomes, play_on
from .sources import Source

require_extra("ray", "ray")

import ray

# Ray's public calls upload a folder only while they connect, and the caller may be connected.
from ray._private.runtime_env.working_dir import upload_working_dir_if_needed

_RETRIES = 5  # of a task whose actor or node died
_CONNECT_SECONDS = 5


class _Table:
    """A Ray actor, which plays on one CPU. Its workers end with it."""

    def __init__(
        self, release: str, kind: type[Matches], settings: Settings, agents: list[tuple[str, Any]]
    ) -> None:
        if release != onecard_env.__version__:
            raise ValueError(f"a node has onecard-env {onecard_env.__version__}, not {release}")
        entrants = [Entrant(name, agent, settings.rules) for name, agent in agents]
        self._matches = kind(settings, entrants)
        self._crew = Crew(self._matches, 1)
        for entrant in entrants:
            if isinstance(entrant.spec, Source):
                self._crew.hire(entrant, entrant.spec.below(Path.cwd()))
            elif entrant.spec is not None:
                entrant.member = load_member(entrant.name, entrant.spec, settings.rules)

    def play(self, first: int, last: int, absent: frozenset[int]) -> Played | ValueError:
        """An agent's fault comes back as a value, which Ray neither wraps nor logs."""
        try:
            return self._matches.play(first, last, absent)
        except ValueError as error:
            return error


def play_on_ray(
    matches: Matches, crew: Crew, deals: int, workers: int | None, withdrawn: Set[int], address: str
) -> Outcomes:
    crew.dismiss()
    with tempfile.TemporaryDirectory() as folder, _connected(address.strip()):
        archive = Path(folder, "entrants.zip")
        agents = pack(matches.entrants, withdrawn, crew.start, archive)
        files = upload_working_dir_if_needed({"working_dir": archive}, include_gitignore=False)
        actor = ray.remote(
            num_cpus=1, max_restarts=-1, max_task_retries=_RETRIES, runtime_env=files
        )(_Table)
        free = max(1, int(ray.available_resources().get("CPU", 0)))
        run = onecard_env.__version__, type(matches), matches.settings, agents
        tables = [actor.remote(*run) for _ in range(min(workers or free, free))]
        turns = itertools.cycle(tables)

        def submit(first: int, last: int, absent: frozenset[int]) -> Callable[[], Played]:
            return functools.partial(_collect, next(turns).play.remote(first, last, absent))

        try:
            yield from play_on(submit, 3 * len(tables), matches, 0, deals, withdrawn)
        except ray.exceptions.RayError as error:
            raise ValueError(f"the Ray cluster could not finish the games: {error}") from error
        finally:
            for table in tables:
                ray.kill(table)


def _collect(reference: object) -> Played:
    outcome: Played | ValueError = ray.get(reference)
    if isinstance(outcome, ValueError):
        raise outcome
    return outcome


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
