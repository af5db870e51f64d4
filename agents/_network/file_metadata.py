"""The metadata entry that says what one of our safetensors files holds."""

from pathlib import Path
from typing import Any

_KEY = "onecard"  # one entry, since safetensors writes several in no fixed order


def label(kind: str, version: int, game: str) -> dict[str, str]:
    return {_KEY: f"format=onecard-{kind} version={version} game={game}"}


def labelled_game(path: Path, file: Any, kind: str, version: int) -> str:
    """The game that an open file is for, if it is of this kind and version."""
    entries = (file.metadata() or {}).get(_KEY, "").split()
    facts = dict(entry.partition("=")[::2] for entry in entries)
    if facts.get("format") != f"onecard-{kind}":
        raise ValueError(f"{path} holds no onecard-env {kind}")
    if facts.get("version") != str(version):
        raise ValueError(
            f"{path} has format version {facts.get('version')}, and this onecard-env reads "
            f"version {version}: upgrade it"
        )
    return str(facts.get("game"))
