"""`train`: one run or a group of seeds, begun or resumed."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import loky

from onecard_env._players.saved_files import weights_file
from onecard_env._players.spec import AgentSpec
from onecard_env._support.extras import require_extra
from onecard_env._support.files import PathLike
from onecard_env._support.validation import whole_number

from ._keywords import Keywords
from ._runs import folder as files
from ._runs.finished import Run
from ._settings import SELF_PLAY, Objects, Settings
from ._settings_file import load_settings

MAX_SEEDS = 1000
_EXTRA = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "filelock")
_OWN = ("out", "overwrite", "resume", "members", "config", "seeds", "workers", "ray")

Runs = list[tuple[Path, Settings]]


def train(
    network: Any = None,
    *,
    out: PathLike | None = None,
    overwrite: bool = False,
    resume: PathLike | None = None,
    members: Mapping[str, Any] | None = None,
    config: PathLike | None = None,
    seeds: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    **keywords: Any,
) -> Any:
    """Train an agent into the folder `out`, evaluate it, and return its `Run`.

    `network` is "mlp" or a torch module's class; without one, our own network is trained. There is
    a keyword for each flag of ``onecard-train --help``, such as `steps`, `seed` and `opponents`,
    and `rules` takes a rules object. Where a flag names code, its keyword also takes the object.

    With `seeds`, so many runs are trained, and the result is a list. Ctrl-C saves the run, and
    `resume` goes on with it. `config` is the ``settings.json`` of a run to repeat.
    """
    asked = Keywords({"network": network, **keywords}, _OWN)
    workers = None if workers is None else whole_number("workers", workers, 1)
    folder = None if out is None else Path(os.path.expanduser(out))
    if resume is not None:
        group = _folder_of(resume)
        if overwrite or config or (folder and folder.resolve() != group.resolve()):
            raise ValueError(
                "--resume goes on in the run's own folder, with its own settings: "
                "leave out --out, --overwrite and --config"
            )
        runs = _stored_runs(group, asked, seeds)
        require_extra("train", *_EXTRA)
        objects = asked.objects(runs[0][1])._replace(members=dict(members or {}))
    else:
        if members:
            raise ValueError("--members is for --resume; a new run takes --pool")
        if overwrite and not folder:
            raise ValueError("--overwrite needs --out, to say which run to replace")
        settings = _new_settings(asked, config)
        count = None if seeds is None else whole_number("seeds", seeds, 1, MAX_SEEDS)
        require_extra("train", *_EXTRA)
        objects = asked.objects(settings)
        group, runs = _begin(folder, overwrite, settings, objects, count, ray is not None)

    places = [path.absolute() for path, _ in runs]
    _finish(group, runs, objects, workers, ray)
    finished = [Run(place if group.is_absolute() else os.path.relpath(place)) for place in places]
    return finished[0] if runs[0][0] == group else finished


def _folder_of(path: PathLike) -> Path:
    given = Path(os.path.expanduser(path))
    return given.parent if given.name in (files.SETTINGS, files.CHECKPOINT) else given


def _new_settings(asked: Keywords, config: PathLike | None) -> Settings:
    if config is None:
        return asked.new_settings()
    path = Path(os.path.expanduser(config))
    return asked.repeated_settings(load_settings(path / files.SETTINGS if path.is_dir() else path))


def _stored_runs(group: Path, asked: Keywords, seeds: int | None) -> Runs:
    folders = files.runs_in(group)
    if seeds not in (None, len(folders)):
        raise ValueError(f"{group} holds {len(folders)} runs, which a resume cannot change")
    stored = [load_settings(folder / files.SETTINGS) for folder in folders]
    if len(folders) > 1 and asked.given.get("seed") == min(each.seed for each in stored):
        del asked.given["seed"]
    if len({str((each.network, each.network_arguments)) for each in stored}) > 1:
        raise ValueError(f"the runs in {group} have different networks; resume them one by one")
    return list(zip(folders, map(asked.resumed_settings, stored), strict=True))


def _begin(
    out: Path | None,
    overwrite: bool,
    first: Settings,
    objects: Objects,
    seeds: int | None,
    is_remote: bool,
) -> tuple[Path, Runs]:
    """Write each run's first checkpoint. Whatever can be refused is, before a file is touched."""
    from ._runs.task import training_for
    from ._runs.training import own_torch_state

    all_settings = [dataclasses.replace(first, seed=first.seed + n) for n in range(seeds or 1)]
    names = [f"seed-{settings.seed}" if seeds else "" for settings in all_settings]
    if out:
        _check_out(out, [out / name for name in names], overwrite, first)
    runs = []
    for name, settings in zip(names, all_settings, strict=True):
        # A checkpoint is the same on every device, and this machine may lack the cluster's.
        here = dataclasses.replace(settings, device="cpu") if is_remote else settings
        with own_torch_state(settings.threads):
            try:
                training = training_for(here, objects)
            except TypeError as error:  # what make_agent raises for something that is no agent
                raise ValueError(str(error)) from error
            training.prepare()
            out = out or files.numbered(Path("runs"), settings.rules.game)
            with files.locked(out / name):
                files.require_room(out / name, overwrite, settings)
                for path in files.own_files(out / name):
                    path.unlink()
                training.begin(out / name, settings)
        runs.append((out / name, settings))
    assert out is not None
    return out, runs


def _check_out(out: Path, folders: list[Path], overwrite: bool, settings: Settings) -> None:
    for folder in folders:
        files.require_room(folder, overwrite, settings)
    doomed = {path.resolve() for folder in folders for path in files.own_files(folder)}
    opponents = [name for name in settings.opponents if name not in SELF_PLAY]
    inputs = {f"its opponent {name}": AgentSpec.parse(name).files for name in opponents}
    if settings.init and os.path.isabs(settings.init):
        inputs[f"its first weights, {settings.init}"] = [
            Path(weights_file(settings.init)).resolve()
        ]
    for what, paths in inputs.items():
        if doomed.intersection(paths):
            raise ValueError(f"the run would delete {what}; choose another --out")
    stored = filter(files.holds_run, (out, *out.glob("seed-*")))
    if others := sorted(set(stored) - set(folders)):
        raise ValueError(f"{others[0]} is a run of its own, and would get mixed with the new ones")


def _finish(
    group: Path, runs: Runs, objects: Objects, workers: int | None, ray: str | None
) -> None:
    from ._runs import group as groups  # it loads torch

    folder, settings = runs[0]
    if ray is not None:
        from ._runs.cluster import finish_on_ray

        finish_on_ray(runs, objects, ray)
    elif folder == group:
        groups.finish_run(folder, settings, objects)
    else:
        workers = workers or max(1, loky.cpu_count() // settings.threads)
        groups.finish_on_cores(group, runs, objects, workers)
