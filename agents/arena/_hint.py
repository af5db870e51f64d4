"""Telling the user of a slow agent when the advantage estimator would save time."""

import math
import time

from onecard_env._play.advantage import check_opponent

from ._activity import tell
from ._matches import Matches, Played
from ._pairings import Against

# The fastest task so far gives the pace. The first ones are slow, as their batches are small.
_WATCH_SECONDS, _SHORTEST_RUN_SECONDS = 5, 0.5
_SLOW_SECONDS = 0.002  # a game; a faster agent gains little
_GAMES_SAVED = 10  # a cautious figure
_ESTIMATE_COST = 3000  # of one game's estimate, in games of the opponent against itself


class Hint:
    """Call `note` with each task's outcome, and `give` at the end of a short run."""

    def __init__(self, matches: Matches) -> None:
        self._matches, self._watched, self._seconds = matches, 0.0, math.inf
        self._is_due = isinstance(matches, Against) and matches.settings.playouts is None

    def note(self, played: Played) -> None:
        games = played.means[0].size * self._matches.rules.players
        is_first = not self._watched
        self._watched += played.seconds
        self._seconds = min(self._seconds, played.seconds / games)
        if self._watched > _WATCH_SECONDS and not is_first:
            self.give()

    def give(self) -> None:
        is_due, self._is_due = self._is_due, False
        if not is_due or self._watched < _SHORTEST_RUN_SECONDS or self._seconds < _SLOW_SECONDS:
            return
        seconds_then = (self._seconds + self._estimate_seconds()) / _GAMES_SAVED
        if seconds_then < self._seconds / 2:
            tell(
                f"a game takes {1000 * self._seconds:,.0f} ms; --estimator advantage would reach "
                "the same precision sooner, with far fewer games"
            )

    def _estimate_seconds(self) -> float:
        settings, opponent = self._matches.settings, self._matches.entrants[-1]
        try:
            check_opponent(opponent.compiled, settings.rules)
        except (TypeError, ValueError):
            return math.inf
        alone = Against(settings, [(opponent.name, opponent.compiled)] * 2)
        few, more = (_seconds_for(alone, deals) for deals in (1, 4))
        return _ESTIMATE_COST * max(more - few, 0) / (3 * settings.rules.players)


def _seconds_for(matches: Matches, deals: int) -> float:
    started = time.thread_time()
    matches.play(0, deals, frozenset())
    return time.thread_time() - started
