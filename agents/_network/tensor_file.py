"""Our safetensors files: numbers and nothing that can run, with a label and a checksum."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from onecard_env._state.settings import TITLES
from onecard_env._support.files import PathLike, write_atomically

_KEY = "onecard"  # one entry, since safetensors writes several in no fixed order

MODULE_KIND = "module"  # a user's network, whose file also holds its code

Tensors = dict[str, np.ndarray]


class TensorFile(NamedTuple):
    game: str
    version: int
    tensors: Tensors
    facts: dict[str, str]  # those of the label that only its kind has


class TensorFormat(NamedTuple):
    kind: str
    version: int  # the one that is written; all earlier ones are read
    checked_since: int  # the first version with a checksum
    max_mib: int

    def save(
        self,
        path: PathLike,
        game: str,
        tensors: Mapping[str, np.ndarray],
        facts: dict[str, str] | None = None,
    ) -> None:
        """The same tensors give the same bytes. No fact may hold a space."""
        arrays = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        if sum(array.nbytes for array in arrays.values()) > self.max_mib * 2**20:
            raise ValueError(f"{path} would be larger than the limit of {self.max_mib:,} MiB")
        label = {"format": f"onecard-{self.kind}", "version": self.version, "game": game}
        label |= {"sha256": _checksum(game, arrays, facts or {}), **(facts or {})}
        metadata = {_KEY: " ".join(f"{name}={value}" for name, value in label.items())}
        write_atomically(path, safetensors.numpy.save(arrays, metadata))

    def load(self, path: Path) -> TensorFile:
        with _opened(path) as (file, facts):
            self._check_kind(path, facts.pop("format", ""))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        game, version, checksum = (facts.pop(name, "") for name in ("game", "version", "sha256"))
        if version not in map(str, range(1, self.version + 1)):
            raise ValueError(
                f"{path} has format version {version}, and this onecard-env reads "
                f"up to version {self.version}: upgrade it"
            )
        if game not in TITLES:
            raise ValueError(f"{path} is for the unknown game {game!r}")
        has_checksum = checksum or int(version) >= self.checked_since
        if has_checksum and checksum != _checksum(game, tensors, facts):
            raise ValueError(f"{path} is damaged: its content does not fit its checksum")
        return TensorFile(game, int(version), tensors, facts)

    def _check_kind(self, path: Path, stated: str) -> None:
        if stated == f"onecard-{MODULE_KIND}" and self.kind != MODULE_KIND:
            raise ValueError(
                f"{path} holds a torch network, and playing it runs its code; "
                f"if you trust it, write 'torch:{path}'"
            )
        if stated != f"onecard-{self.kind}":
            raise ValueError(f"{path} holds no onecard-env {self.kind}")
        if path.stat().st_size > (self.max_mib + 1) * 2**20:  # with room for the header
            raise ValueError(f"{path} is larger than the limit of {self.max_mib:,} MiB")


def label_of(path: Path) -> dict[str, str]:
    """It is not checked, and no tensor is read."""
    with _opened(path) as (_, label):
        return label


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, str]]]:
    if path.stat().st_size == 0 or not path.is_file():
        raise ValueError(f"{path} is damaged, or no safetensors file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            entries = (file.metadata() or {}).get(_KEY, "").split()
            yield file, dict(entry.partition("=")[::2] for entry in entries)
    except (safetensors.SafetensorError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or no safetensors file: {error}") from None


def _checksum(game: str, tensors: Tensors, facts: dict[str, str]) -> str:
    digest = hashlib.sha256(game.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].tobytes())
    for name in sorted(facts):
        digest.update(f"{name}={facts[name]}".encode())
    return digest.hexdigest()
