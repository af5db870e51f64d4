"""The statistics of an ``sb3:`` agent. This module needs no torch."""

from pathlib import Path


def statistics_beside(model: str) -> Path | None:
    """A file whose name suggests saved statistics, where SB3 or its zoo would put one."""
    path = Path(model)
    files = sorted([*path.parent.glob("*.pkl"), *path.with_suffix("").glob("*.pkl")])
    words = ("norm", "stats", "statistics")
    return next((file for file in files if any(word in file.name.lower() for word in words)), None)
