"""Who is at a table now. An open page keeps asking for its state, so silence means away."""

import time

HERE = "here"
AWAY = "away"
AT_NEXT_GAME = "next"
AT_ANOTHER_TABLE = "elsewhere"


class Presence:
    def __init__(self, seats: int, away_after: float) -> None:
        self._away_after = away_after
        # After a deal or a restart, everybody has the usual time to show up.
        self._heard = [time.monotonic()] * seats
        self._gone_to: dict[int, str] = {}

    def hear(self, seat: int) -> None:
        self._heard[seat] = time.monotonic()
        self._gone_to.pop(seat, None)

    def leave(self, seat: int, place: str) -> None:
        self._gone_to[seat] = place

    def of(self, seat: int) -> str:
        is_silent = time.monotonic() - self._heard[seat] > self._away_after
        return self._gone_to.get(seat, AWAY if is_silent else HERE)

    def is_here(self, seat: int) -> bool:
        return self.of(seat) == HERE

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - max(self._heard)
