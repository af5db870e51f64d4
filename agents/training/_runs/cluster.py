"""Finishing runs on Ray. The nodes need no shared disk: files travel there, and come back."""

import contextlib
import dataclasses
import tempfile
from pathlib import Path

from onecard_env._players.spec import AgentSpec
from onecard_env._support.files import write_atomically

from ..._cluster import connected, ray
from ..._sent_files import files_to_send, mirrored
from .._descriptions import is_object
from .._networks.stored_code import loaded
from .._settings import SELF_PLAY, Objects, Settings
from .._settings_file import save_settings
from . import folder as files
from .group import Runs, finish_run, pack

Contents = dict[str, bytes]  # by relative path
_INPUTS, _RUN = "inputs", "run"  # the folders of a task


def finish_on_ray(runs: Runs, objects: Objects, address: str) -> None:
    inputs, objects, moved = _opponents_to_send(runs[0][1], objects)
    packed = pack(objects)
    with connected(address), contextlib.ExitStack() as locks:
        shared = ray.put(inputs)
        tasks = {}
        for folder, settings in runs:
            locks.enter_context(files.locked(folder))
            device = device_on_cluster(settings.device, ray.cluster_resources().get("GPU", 0))
            needs = {"num_cpus": settings.threads, "num_gpus": int(device == "cuda")}
            there = dataclasses.replace(settings, device=device)
            task = ray.remote(**needs)(_finish_elsewhere)
            arguments = folder.name, _contents(folder), there, packed, shared, moved
            tasks[task.remote(*arguments)] = folder, settings
        try:
            while tasks:
                [done], _ = ray.wait(list(tasks))
                if isinstance(contents := ray.get(done), ValueError):
                    raise contents
                folder, settings = tasks.pop(done)
                _write(folder, contents)
                save_settings(folder / files.SETTINGS, settings)
        except ray.exceptions.RayError as error:
            raise ValueError(f"the Ray cluster could not finish the runs: {error}") from error
        finally:
            for task in tasks:
                ray.cancel(task, force=True)


def device_on_cluster(device: str, gpus: float) -> str:
    """A task that reserves a GPU sees only that one, as "cuda"."""
    kind = device.strip().lower().partition(":")[0]
    if kind == "auto":
        return "cuda" if gpus else "cpu"
    if kind == "cuda" and not gpus:
        raise ValueError(f"cannot use device {device!r}: the Ray cluster has no GPU")
    return kind


def _opponents_to_send(
    settings: Settings, objects: Objects
) -> tuple[Contents, Objects, dict[str, str]]:
    """The opponents' files; the objects, with the code of modules; and names for those files.

    In a name, each path is below "{}", which stands for the folder that the files are put into.
    """
    names = [name for name in settings.opponents if name not in SELF_PLAY and not is_object(name)]
    specs = {name: AgentSpec.parse(name) for name in names}
    named = [file for spec in specs.values() for file in spec.files]
    paths = files_to_send(named, [spec.folder for spec in specs.values()])
    inputs = {mirrored(Path(), path).as_posix(): path.read_bytes() for path in paths}
    moved = {
        name: spec.respelled(lambda path: mirrored(Path("{}"), Path(path).resolve()).as_posix())
        for name, spec in specs.items()
        if spec.files
    }
    by_value = {name: spec.source for name, spec in specs.items() if spec.module and not spec.inner}
    # The settings describe a pool whole, so the node makes it anew.
    return inputs, objects._replace(agents={**objects.agents, **by_value}, pool=None), moved


def _finish_elsewhere(
    name: str,
    contents: Contents,
    settings: Settings,
    packed: bytes,
    inputs: Contents,
    moved: dict[str, str],
) -> Contents | ValueError:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, _INPUTS)
        folder = Path(scratch, _RUN, name)
        _write(root, inputs)
        _write(folder, contents)
        objects = loaded(packed)
        agents = {name: text.replace("{}", str(root)) for name, text in moved.items()}
        try:
            finish_run(
                folder, settings, objects._replace(agents={**objects.agents, **agents}), f"{name}: "
            )
        except ValueError as error:
            return ValueError(f"{name}: {error}")  # as a value, which Ray neither wraps nor logs
        return _contents(folder)


def _contents(folder: Path) -> Contents:
    paths = files.own_files(folder)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Path, contents: Contents) -> None:
    for name in sorted(contents, key=files.EVALUATION.__eq__):  # the sign of a finished run last
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, contents[name])
