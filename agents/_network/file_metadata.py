"""The metadata entry that says what one of our safetensors files holds."""

from pathlib import Path
from typing import Any

_KEY = "onecard"  # one entry, since safetensors writes several in no fixed order


def label(kind: str, version: int, game: str) -> dict[str, str]:
    return {_KEY: f"format=onecard-{kind} version={version} game={game}"}


def read_label(path: Path, file: Any, kind: str, versions: tuple[int, ...]) -> tuple[str, int]:
    """The game and the version of an open file, which must be of this kind."""
    entries = (file.metadata() or {}).get(_KEY, "").split()
    facts = dict(entry.partition("=")[::2] for entry in entries)
    if facts.get("format") != f"onecard-{kind}":
        raise ValueError(f"{path} holds no onecard-env {kind}")
    if facts.get("version") not in [str(version) for version in versions]:
        raise ValueError(
            f"{path} has format version {facts.get('version')}, and this onecard-env reads "
            f"up to version {max(versions)}: upgrade it"
        )
    return str(facts.get("game")), int(facts["version"])
