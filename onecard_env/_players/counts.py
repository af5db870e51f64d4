"""Events that agents count, such as a language model's bad replies, for the arena's report.

An agent may play in many processes, and inside another agent. So it counts here, and whoever asked
it takes the counts right after.
"""

_counts: dict[str, int] = {}


def count(event: str, times: int) -> None:
    _counts[event] = _counts.get(event, 0) + times


def take_counts() -> dict[str, int]:
    """What was counted in this process since the last call."""
    taken = _counts.copy()
    _counts.clear()
    return taken
