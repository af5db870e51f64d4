"""Playing a run's deals on a Ray cluster."""

import functools
import itertools
import tempfile
import zipfile
from collections.abc import Callable, Sequence, Set
from pathlib import Path
from typing import Any

import onecard_env

from ..._cluster import connected, ray
from ..._sent_files import files_to_send, mirrored
from .._playing.entrants import Entrant, load_player
from .._playing.matches import Matches, Played
from .._playing.referee import ArenaSettings
from .sources import Source, source_of
from .worker_pool import PlayedTasks, WorkerPool, play_on

_RETRIES = 5  # of a task whose actor or node died


class _Table:
    """A Ray actor, which plays on one CPU. Its workers end with it."""

    def __init__(
        self,
        release: str,
        kind: type[Matches],
        settings: ArenaSettings,
        agents: list[tuple[str, Any]],
    ) -> None:
        if release != onecard_env.__version__:
            raise ValueError(f"a node has onecard-env {onecard_env.__version__}, not {release}")
        entrants = [Entrant(name, agent, settings.rules) for name, agent in agents]
        self._matches = kind(settings, entrants)
        self._worker_pool = WorkerPool(self._matches, 1)
        for entrant in entrants:
            if isinstance(entrant.spec.given, Source):
                self._worker_pool.start_worker(entrant, entrant.spec.given.below(Path.cwd()))
            elif entrant.spec.given is not None:
                entrant.player = load_player(entrant.name, entrant.spec, settings.rules)

    def play(self, first: int, last: int, absent: frozenset[int]) -> Played | ValueError:
        """An agent's fault comes back as a value, which Ray neither wraps nor logs."""
        try:
            return self._matches.play(first, last, absent)
        except ValueError as error:
            return error


def play_on_ray(
    worker_pool: WorkerPool, deals: int, workers: int | None, withdrawn: Set[int], address: str
) -> PlayedTasks:
    matches = worker_pool.matches
    # Ray's public calls upload a folder only while they connect, and the caller may be connected.
    from ray._private.runtime_env.working_dir import upload_working_dir_if_needed

    worker_pool.shutdown()
    with tempfile.TemporaryDirectory() as folder, connected(address):
        archive = Path(folder, "entrants.zip")
        agents = _pack(matches.entrants, withdrawn, worker_pool.start, archive)
        files = upload_working_dir_if_needed({"working_dir": archive}, include_gitignore=False)
        actor = ray.remote(
            num_cpus=1, max_restarts=-1, max_task_retries=_RETRIES, runtime_env=files
        )(_Table)
        free = max(1, int(ray.available_resources().get("CPU", 0)))
        # We hold the reference, since an actor that starts again needs its arguments again.
        run = onecard_env.__version__, type(matches), matches.settings, ray.put(agents)
        tables = [actor.remote(*run) for _ in range(min(workers or free, free))]
        turns = itertools.cycle(tables)
        pending = set()

        def submit(first: int, last: int, absent: frozenset[int]) -> Callable[[], Played]:
            pending.add(reference := next(turns).play.remote(first, last, absent))
            return functools.partial(collect, reference)

        def collect(reference: object) -> Played:
            outcome: Played | ValueError = ray.get(reference)
            pending.remove(reference)
            if isinstance(outcome, ValueError):
                raise outcome
            return outcome

        try:
            yield from play_on(submit, 3 * len(tables), matches, 0, deals, withdrawn)
        except ray.exceptions.RayError as error:
            raise ValueError(f"the Ray cluster could not finish the games: {error}") from error
        finally:
            for reference in pending:  # or Ray would try them again
                ray.cancel(reference)
            for table in tables:
                ray.kill(table)


def _pack(
    entrants: Sequence[Entrant], absent: Set[int], start: Path, archive: Path
) -> list[tuple[str, Any]]:
    """Each entrant's name, with its compiled agent or its `Source`. The files go into `archive`."""
    agents = list[tuple[str, Any]]()
    files: list[Path] = []
    folders: list[Path | None] = []
    for number, entrant in enumerate(entrants):
        agent = entrant.player.agent if entrant.is_compiled else None
        if agent is None and number not in absent:
            agent = source_of(entrant, start, is_portable=True)
            files += entrant.spec.files
            folders += [entrant.spec.folder, agent.import_root]
        agents.append((entrant.name, agent))
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for path in (start, *files_to_send(files, folders)):
            packed.write(path, mirrored(Path(), path))
    return agents
