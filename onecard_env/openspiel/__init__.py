"""Both games for OpenSpiel. Importing this module registers ``python_onecard`` and ``python_uno``.

A game begins with four chance nodes, each of which picks one byte of a seed. That seed decides the
deal and every later shuffle, and no player sees it. The actions are those of the environments.
"""

import dataclasses
import functools
import random
from collections.abc import Callable
from typing import Any

from .._support.extras import require_extra
from .._support.seeding import seed_word
from ..cards import KEEP, action_name
from ..game import Game
from ..rules import OneCardRules, Rules, UnoRules
from ..view import View
from ._observer import Observer, events_text, hand_text, shown_text, view_text

require_extra("openspiel", "pyspiel")

import pyspiel  # noqa: E402

__all__ = ["state_from_view"]

_SEED_BYTES = 4
_ANY_BYTE = [(byte, 1 / 256) for byte in range(256)]
_LONGEST_GAME = 2**30 - 1  # OpenSpiel doubles this in a 32-bit integer


def _parameters(rules: Rules) -> dict[str, Any]:
    """OpenSpiel has no None, so 0 stands for it. Its whole numbers have 32 bits."""
    settings = dataclasses.asdict(rules).items()
    return {name: 0 if value is None else min(value, 2**31 - 1) for name, value in settings}


def _game_type(rules: Rules, max_players: int) -> Any:
    return pyspiel.GameType(
        short_name=f"python_{rules.game}",
        long_name=f"Python {rules.title}",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=max_players,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(rules),
    )


class _SpielGame(pyspiel.Game):
    _defaults: Rules
    _type: Any

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = params or {}
        settings = dict(params)
        for name, default in dataclasses.asdict(self._defaults).items():
            if default is None and settings.get(name) == 0:
                settings[name] = None
        rules = dataclasses.replace(self._defaults, **settings)
        rounds = _LONGEST_GAME if getattr(rules, "target_score", None) else rules.rounds
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=len(_ANY_BYTE),
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            # A turn takes at most three moves: a challenge, a draw, and playing or keeping.
            max_game_length=min(rounds * (3 * rules.turn_limit + 1), _LONGEST_GAME),
        )
        super().__init__(self._type, info, params)
        self.rules = rules

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_game, (self.rules,)

    def new_initial_state(self) -> "_SpielState":
        return _SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return _SEED_BYTES

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Observer | None:
        if params:
            raise ValueError(f"observers take no parameters, not {params}")
        if not isinstance(iig_obs_type, pyspiel.IIGObservationType):
            return Observer(self.rules, remembers=False)
        is_private = iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        if not (is_private and iig_obs_type.public_info):
            return None  # each of ours sees the public cards and one player's own
        return Observer(self.rules, remembers=iig_obs_type.perfect_recall)


class _OneCardGame(_SpielGame):
    _defaults = OneCardRules()
    _type = _game_type(_defaults, max_players=32)


class _UnoGame(_SpielGame):
    _defaults = UnoRules()
    _type = _game_type(_defaults, max_players=10)


class _SpielState(pyspiel.State):
    """A `Game`, and for each seat a log of all that it has seen, which gives perfect recall."""

    def __init__(self, spiel_game: _SpielGame) -> None:
        super().__init__(spiel_game)
        self._seed = b""
        self._game: Any = None  # until the deal
        self._logs = [""] * spiel_game.rules.players
        self._sampler: Callable[[], float] | None = None  # if set, it replaces the caller's

    def view(self, player: int | None = None) -> View:
        """The `View` of a seat, by default the one on turn, for the agents of onecard-env."""
        if self._game is None:
            raise ValueError("the cards are not dealt yet: apply the chance nodes' outcomes first")
        view: View = self._game.view(player)
        return view

    def current_player(self) -> int:
        if self._game is None:
            return int(pyspiel.PlayerId.CHANCE)
        return int(pyspiel.PlayerId.TERMINAL if self._game.is_over else self._game.current_player)

    def is_terminal(self) -> bool:
        return self._game is not None and self._game.is_over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(_ANY_BYTE)

    def returns(self) -> list[float]:
        """Each seat's share of the win, scaled to sum to 0. A sole winner gets 1."""
        players, winners = len(self._logs), self._game.winners if self._game else []
        if not winners:
            return [0.0] * players
        shares = [(seat in winners) / len(winners) for seat in range(players)]
        return [(players * share - 1) / (players - 1) for share in shares]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "_SpielState":
        """A state that `player` cannot tell from this one. `sampler` gives numbers in [0, 1).

        Its ``history()`` is empty, since the true one would give the deal away.
        """
        state = _SpielState(self.get_game())
        if self._game is not None:
            chance = (self._sampler or sampler)()
            state._start_from(self._game.view(player).sample(int(chance * 2**53)))
            state._logs[player], state._sampler = self._logs[player], self._sampler
        return state

    def _legal_actions(self, player: int) -> list[int]:
        actions: list[int] = self._game.legal_actions()
        return actions

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"seed byte {action}"
        return action_name(action, self.get_game().rules.game)

    def _apply_action(self, action: int) -> None:
        game = self._game
        if game is None:
            self._seed += bytes([action])
            if len(self._seed) == _SEED_BYTES:
                seed = int.from_bytes(self._seed)
                self._start_from(Game(self.get_game().rules, seed, record=False))
            return
        mover, round_before = game.current_player, game.round
        game.step(action)
        events = game.last_events
        public = events_text(events, game.rules)
        self._logs = [log + public for log in self._logs]
        if action == KEEP:
            self._logs[mover] += "keep\n"
        if game.round != round_before:
            self._log_round_so_far()
            return
        for event in events:
            if event.kind == "draw":
                self._logs[event.seat] += hand_text(game.hand(event.seat), game.rules)
            elif event.kind.startswith("challenge"):
                self._logs[mover] += f"shown {shown_text(game.view(mover))}\n"

    def _start_from(self, game: Game) -> None:
        self._game, self._logs = game, [""] * game.rules.players
        self._log_round_so_far()

    def _log_round_so_far(self) -> None:
        game = self._game
        public = f"round {game.round}, scores {game.scores}\n"
        public += events_text(game.view(0).history, game.rules)
        for seat in range(game.rules.players):
            self._logs[seat] += public + hand_text(game.hand(seat), game.rules)

    def text_for(self, player: int, remembers: bool) -> str:
        if self._game is None:
            return f"seat {player}, before the deal"
        return (self._logs[player] if remembers else "") + view_text(self.view(player))

    def __str__(self) -> str:
        if self._game is None:
            return f"before the deal, seed bytes {list(self._seed)}"
        return "\n\n".join(self.text_for(seat, False) for seat in range(len(self._logs)))


@functools.lru_cache(maxsize=64)
def _load_game(rules: Rules) -> Any:
    return pyspiel.load_game(f"python_{rules.game}", _parameters(rules))


def state_from_view(view: View, seed: int | None = None) -> Any:
    """An OpenSpiel state that agrees with `view`, with the hidden cards dealt afresh from `seed`.

    `seed` also decides what its `resample_from_infostate` gives, because OpenSpiel's ISMCTS passes
    that method an unseeded sampler. Its ``history()`` is empty.
    """
    state = _load_game(view.rules).new_initial_state()
    state._start_from(view.sample(seed))
    # Cloning does not copy a built-in method, so the clones share one stream.
    state._sampler = random.Random(int(seed_word(seed))).random
    return state


pyspiel.register_game(_OneCardGame._type, _OneCardGame)
pyspiel.register_game(_UnoGame._type, _UnoGame)
