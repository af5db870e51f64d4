"""An environment of strings, in which a language model is the learner."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from onecard_env import Game, View
from onecard_env._inference.models import require_short_game
from onecard_env._players.registry import BundledName
from onecard_env._state.rows import moves_of, rows_of
from onecard_env._state.settings import checked_rules
from onecard_env._support.validation import choice, whole_number
from onecard_env._words.wording import seat_names, status_words
from onecard_env.envs.single import OneCardEnv, UnoEnv
from onecard_env.rules import Rules

from ..advice import advise
from ..advice._playouts import MAX_DEALS, MIN_DEALS
from ._prompt import default_prompt, retry_prompt
from ._replies import read_move
from ._text_space import AnyText

_HEURISTIC = BundledName("heuristic")
_BAD_REPLY = -1.0  # no move pays less
_NO_CHOICE = "The game ended before you had a choice.\nLegal moves: draw"

Step = tuple[str, float, bool, bool, dict[str, Any]]


class TextEnv(gymnasium.Env[str, str]):
    """Observations are prompts, and actions are replies. Forced moves are played without asking.

    Args:
        rules: any rules; or "onecard" or "uno", and then the rules' settings are keywords.
        opponents: as for the other environments, which also get the further `settings`.
        reward: "win" pays the share of the win. "regret" pays for each move minus the chance of
            winning that it gave up, as `advise` estimates it on `deals` deals.
        prompt: a function from a `View` to the prompt.
        retries: a reply without a legal move pays -1, and the prompt comes again with the reason.
            After so many repeats in a row, the next such reply ends the episode.
    """

    def __init__(
        self,
        rules: Rules | str,
        opponents: Any = _HEURISTIC,
        *,
        reward: str = "win",
        deals: int = 1000,
        prompt: Callable[[View], str] = default_prompt,
        retries: int = 2,
        **settings: Any,
    ) -> None:
        if not callable(prompt):
            raise TypeError("prompt must be a function from a View to the text of a prompt")
        if isinstance(rules, str):
            game = choice("game", rules, ["onecard", "uno"])
        else:
            game = checked_rules(rules).game
            settings["rules"] = rules
        maker = UnoEnv if game == "uno" else OneCardEnv
        self._env = maker(opponents=opponents, skip_forced=True, **settings)
        self.rules = self._env.rules
        self._prompt = prompt
        self._pays_regret = choice("reward", reward, ["win", "regret"]) == "regret"
        if self._pays_regret:
            require_short_game(self.rules, 1, "reward='regret' plays each move out")
        self._deals = whole_number("deals", deals, MIN_DEALS, MAX_DEALS)
        self._retries = whole_number("retries", retries, 0, 100)
        self.observation_space = AnyText()
        self.action_space = AnyText()
        self._view: View | None = None  # what the next reply answers; None outside an episode
        self._ending: Step | None = None  # of a game that ended before the first choice
        self._regrets: tuple[bytes, dict[int, float]] = b"", {}  # for the last view that was judged

    @property
    def game(self) -> Game:
        """A copy of the game in play. It shows every hand, so it is not for the learner."""
        return self._env.game

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """``options={"game": game}`` starts from that position, as often as you like."""
        _, info = self._env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        self._ending = None
        if info["action_mask"].sum() > 1:
            return self._observe(info), info
        first_step = self._play(int(info["action_mask"].argmax()), regret=0.0)
        prompt, _, terminated, truncated, later_info = first_step
        if terminated or truncated:  # such a game counts too, so one step pays for it
            self._ending = first_step
            return _NO_CHOICE, info
        return prompt, later_info

    def step(self, action: str) -> Step:
        if ending := self._ending:
            self._ending = None
            return ending
        if (view := self._view) is None:
            raise ResetNeeded("no game is in play: call reset() first")
        try:
            move = read_move(view, action)
        except ValueError as reason:
            return self._refuse(view, action, str(reason))
        return self._play(move, self._regret(view, move) if self._pays_regret else 0.0)

    def _refuse(self, view: View, reply: str, reason: str) -> Step:
        self._bad_replies += 1
        info = copy.deepcopy(self._info) | {"illegal_action": True}
        _pay_only(view.seat, _BAD_REPLY, info)
        if self._bad_replies > self._retries:
            self._view = None
            return f"You forfeit with that reply: {reason}.", _BAD_REPLY, True, False, info
        again = retry_prompt(self._prompt(view), reply, reason, view)
        return again, _BAD_REPLY, False, False, info

    def _play(self, move: int, regret: float) -> Step:
        mover = self.game.current_player
        self._view = None
        _, reward, terminated, truncated, info = self._env.step(move)
        if self._pays_regret:
            reward = 0.0 - regret  # and never -0.0
            _pay_only(mover, reward, info)
        if terminated or truncated:
            text = status_words(self.game, seat_names(self.rules, None)) + "."
            return text, reward, terminated, truncated, info
        return self._observe(info), reward, False, False, info

    def _observe(self, info: dict[str, Any]) -> str:
        self._view = self.game.view(info["seat"])
        self._bad_replies = 0
        self._info = copy.deepcopy(info)
        return self._prompt(self._view)

    def _regret(self, view: View, move: int) -> float:
        """The deals depend on the view alone, so all rollouts from a position are paid alike."""
        position = rows_of(view).tobytes() + moves_of(view).tobytes()
        if self._regrets[0] != position:
            ranked = advise(view, deals=self._deals)
            self._regrets = position, {each.action: each.behind for each in ranked}
        return self._regrets[1][move]


def _pay_only(seat: int, reward: float, info: dict[str, Any]) -> None:
    """Make the rewards of all seats, which an info has with ``opponents=None``, say the same."""
    if "rewards" in info:
        info["rewards"] = np.zeros_like(info["rewards"])
        info["rewards"][seat] = reward
