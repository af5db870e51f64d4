"""Our safetensors files: numbers and nothing that can run, with a label and a checksum."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from onecard_env._state.settings import TITLES
from onecard_env._support.files import PathLike, write_atomically

_KEY = "onecard"  # one entry, since safetensors writes several in no fixed order

Tensors = dict[str, np.ndarray]


class TensorFormat(NamedTuple):
    kind: str
    version: int  # the one that is written; all earlier ones are read
    checked_since: int  # the first version with a checksum
    max_mib: int

    def save(self, path: PathLike, game: str, tensors: Mapping[str, np.ndarray]) -> None:
        """The same tensors give the same bytes."""
        arrays = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
        label = f"format=onecard-{self.kind} version={self.version} game={game}"
        metadata = {_KEY: f"{label} sha256={_checksum(game, arrays)}"}
        write_atomically(path, safetensors.numpy.save(arrays, metadata))

    def load(self, path: Path) -> tuple[str, int, Tensors]:
        """The file's game, version and tensors."""
        if path.stat().st_size > self.max_mib * 2**20 or not path.is_file():
            raise ValueError(
                f"{path} holds no {self.kind}: that is a file of at most {self.max_mib:,} MiB"
            )
        try:
            with safetensors.safe_open(path, "numpy") as file:
                entries = (file.metadata() or {}).get(_KEY, "").split()
                facts = dict(entry.partition("=")[::2] for entry in entries)
                if facts.get("format") != f"onecard-{self.kind}":
                    raise ValueError(f"{path} holds no onecard-env {self.kind}")
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, TypeError) as error:
            raise ValueError(f"{path} is damaged, or no safetensors file: {error}") from None
        game, version = facts.get("game", ""), facts.get("version", "")
        if version not in map(str, range(1, self.version + 1)):
            raise ValueError(
                f"{path} has format version {version}, and this onecard-env reads "
                f"up to version {self.version}: upgrade it"
            )
        if game not in TITLES:
            raise ValueError(f"{path} is for the unknown game {game!r}")
        has_checksum = int(version) >= self.checked_since or "sha256" in facts
        if has_checksum and facts.get("sha256") != _checksum(game, tensors):
            raise ValueError(f"{path} is damaged: its content does not fit its checksum")
        return game, int(version), tensors


def _checksum(game: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(game.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name].tobytes())
    return digest.hexdigest()
