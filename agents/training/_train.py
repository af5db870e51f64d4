"""`train`: one run or a group of seeds, begun or resumed."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from onecard_env import Pool
from onecard_env._players.pool import agents_of
from onecard_env._players.saved_files import model_files
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike
from onecard_env._support.validation import whole_number

from ._keywords import Keywords
from ._runs import folder as files
from ._runs.finished import Run
from ._settings import SELF_PLAY, Objects, Settings, load_settings

MAX_SEEDS = 1000
_EXTRA = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "filelock")
_OWN = ("out", "overwrite", "resume", "seeds", "workers", "ray")


def train(
    network: Any = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    resume: PathLike | None = None,
    seeds: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    **keywords: Any,
) -> Any:
    """Train an agent into the folder `out`, evaluate it, and return its `Run`.

    `network` is a torch module's class; without one, our own network is trained. There is a keyword
    for each flag of ``onecard-train --help``, such as `steps`, `seed` and `opponents`, and `rules`
    takes a rules object. Where a flag names code, its keyword also takes the object itself.

    With `seeds`, so many runs are trained, and the result is a list. Ctrl-C saves the run, and
    `resume` goes on with it.
    """
    asked = Keywords({"network": network, **keywords}, _OWN)
    workers = None if workers is None else whole_number("workers", workers, 1)
    folder = None if out is None else Path(os.path.expanduser(out))
    if resume is not None:
        group = Path(os.path.expanduser(resume))
        group = group.parent if group.name in (files.SETTINGS, files.CHECKPOINT) else group
        if overwrite or (folder and folder.resolve() != group.resolve()):
            raise ValueError(
                "--resume goes on in the run's own folder: leave out --out and --overwrite"
            )
        runs = _stored_runs(group, asked, seeds)
        require_extra("train", *_EXTRA)
    else:
        settings = asked.new_settings()
        if overwrite and not folder:
            raise ValueError("--overwrite needs --out, to say which run to replace")
        count = None if seeds is None else whole_number("seeds", seeds, 1, MAX_SEEDS)
        require_extra("train", *_EXTRA)
        group, runs = _begin(folder, overwrite, settings, asked.objects, count)
    from ._runs import group as groups  # it loads torch

    is_group, places = runs[0][0] != group, [path.absolute() for path, _ in runs]
    if ray is not None:
        groups.finish_on_ray(runs, groups.pack(_with_agents(asked.objects, runs[0][1])), ray)
    elif is_group:
        workers = workers or max(1, (os.cpu_count() or 1) // runs[0][1].threads)
        groups.finish_on_cores(group, runs, groups.pack(asked.objects), workers)
    else:
        groups.finish_run(*runs[0], asked.objects)
    finished = [
        Run(os.path.relpath(place) if not group.is_absolute() else place) for place in places
    ]
    return finished if is_group else finished[0]


def _stored_runs(group: Path, asked: Keywords, seeds: int | None) -> list[tuple[Path, Settings]]:
    folders = files.runs_in(group)
    if seeds not in (None, len(folders)):
        raise ValueError(f"{group} holds {len(folders)} runs, which a resume cannot change")
    stored = [load_settings(folder / files.SETTINGS) for folder in folders]
    if len(folders) > 1 and asked.given.get("seed") == min(each.seed for each in stored):
        del asked.given["seed"]
    return list(zip(folders, map(asked.resumed_settings, stored), strict=True))


def _begin(
    out: Path | None, overwrite: bool, first: Settings, objects: Objects, seeds: int | None
) -> tuple[Path, list[tuple[Path, Settings]]]:
    """Write each run's first checkpoint. Whatever can be refused is, before a file is touched."""
    from ._runs.training import Training, own_torch_state

    all_settings = [dataclasses.replace(first, seed=first.seed + n) for n in range(seeds or 1)]
    names = [f"seed-{settings.seed}" if seeds else "" for settings in all_settings]
    if out:
        _check_out(out, [out / name for name in names], overwrite, first)
    runs = []
    for name, settings in zip(names, all_settings, strict=True):
        with own_torch_state(settings.threads):
            try:
                training = Training(settings, objects)
            except TypeError as error:  # what make_agent raises for something that is no agent
                raise ValueError(str(error)) from error
            training.prepare()
        out = out or files.numbered(Path("runs"), settings.rules.game)
        with files.locked(out / name):
            (files.remove_run if overwrite else files.require_unused)(out / name)
            training.begin(out / name)
        runs.append((out / name, settings))
    assert out is not None
    return out, runs


def _check_out(out: Path, folders: list[Path], overwrite: bool, settings: Settings) -> None:
    own = {
        os.path.realpath(each / name) for each in folders for name in ("", files.AGENT, files.MODEL)
    }
    snapshots = {os.path.realpath(each / files.SNAPSHOTS) for each in folders}
    for file in map(_file_of, settings.opponents):
        if overwrite and (file in own or os.path.dirname(file) in snapshots):
            raise ValueError(f"the run would write over its opponent in {out}")
    if not overwrite:
        for folder in folders:
            files.require_unused(folder)
    stored = {
        path.parent for path in (*out.glob(files.SETTINGS), *out.glob("seed-*/" + files.SETTINGS))
    }
    if others := sorted(stored - set(folders)):
        raise ValueError(f"{others[0]} is a run of its own, and would get mixed with the new ones")


def _file_of(agent: str) -> str:
    prefix, _, rest = agent.partition(":")
    if prefix.lower() == "sb3":
        return os.path.realpath(model_files(os.path.expanduser(rest))[0])
    return os.path.realpath(rest if prefix.lower() == "torch" else agent)


def _with_agents(objects: Objects, settings: Settings) -> Objects:
    """Load the opponents here, for a machine that lacks their files."""
    names = set(settings.opponents) - {*SELF_PLAY, *objects.agents}
    loaded = agents_of(Pool(sorted(names))) if names else {}
    return objects._replace(agents={**objects.agents, **loaded})
