"""OpenSpiel's bots as agents."""

import inspect
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from onecard_env import Agent, View
from onecard_env._players.compiled import require_turn
from onecard_env._support.extras import require_extra
from onecard_env._support.validation import whole_number

_SEAT_NAMES = ("player", "player_id", "pid", "seat")  # a parameter that gets it despite a default


def from_openspiel(make_bot: Callable[..., Any], seed: int = 0) -> Agent:
    """An agent that asks an OpenSpiel bot, with a state that is built from the view alone.

    ``make_bot(game)`` or ``make_bot(game, player)`` returns a bot with ``step(state)``. If it has a
    parameter named `seed`, that gets a 31-bit number. A bot is not told the other moves, so it must
    choose from the state alone. `seed` decides the hidden cards of the states.
    """
    require_extra("openspiel", "pyspiel")
    if not callable(make_bot):
        raise TypeError(f"make_bot must be a function from a game to a bot, not {make_bot!r}")
    return _OpenSpielAgent(make_bot, whole_number("seed", seed, 0))


class _OpenSpielAgent:
    def __init__(self, make_bot: Callable[..., Any], seed: int) -> None:
        self.__name__ = "openspiel"
        self._make_bot = make_bot
        self._seed = seed
        self._bots: dict[Any, Any] = {}

    def act_views(self, views: list[View]) -> list[int]:
        """A bot may be costly to make, so one serves its seat in all games."""
        return [self.act(view) for view in views]

    def act(self, view: View) -> int:
        from onecard_env.openspiel import state_from_view

        require_turn(view)
        legal = view.legal_actions()
        if len(legal) == 1:
            return legal[0]
        # The seeds depend on the view, so that copies of this agent do not repeat one stream.
        entropy = [self._seed, zlib.crc32(view.observation().tobytes())]
        deal_seed, bot_seed = np.random.SeedSequence(entropy).generate_state(2).tolist()
        state = state_from_view(view, deal_seed)
        key = (view.rules, view.seat)
        if key not in self._bots:
            self._bots[key] = self._new_bot(state.get_game(), view.seat, bot_seed >> 1)
        return int(self._bots[key].step(state))

    def _new_bot(self, game: Any, player: int, seed: int) -> Any:
        import pyspiel

        parameters = dict(inspect.signature(self._make_bot).parameters)
        keywords = {"seed": seed} if parameters.pop("seed", None) else {}
        after_game = [each for each in parameters.values() if each.kind != each.VAR_KEYWORD][1:]
        for_seat = next((each for each in after_game if each.name in _SEAT_NAMES), None)
        needs_second = bool(after_game) and after_game[0].default is inspect.Parameter.empty
        if for_seat and for_seat.kind != for_seat.POSITIONAL_ONLY:
            bot = self._make_bot(game, **keywords, **{for_seat.name: player})
        elif for_seat or needs_second:
            bot = self._make_bot(game, player, **keywords)
        else:
            bot = self._make_bot(game, **keywords)
        if isinstance(bot, pyspiel.ISMCTSBot | pyspiel.MCTSBot):
            name = type(bot).__name__
            raise TypeError(
                f"pyspiel.{name} crashes on games written in Python; use the {name} of "
                f"open_spiel.python.algorithms.{name.removesuffix('Bot').lower()}"
            )
        return bot

    def __reduce__(self) -> tuple[Any, ...]:
        """Bots cannot be copied or pickled, so a copy makes its own."""
        return _OpenSpielAgent, (self._make_bot, self._seed)
