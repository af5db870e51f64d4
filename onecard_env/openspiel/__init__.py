"""Both games for OpenSpiel. Importing this module registers ``python_onecard`` and ``python_uno``.

In a small game without reshuffles, a chance node deals each card, so the whole tree can be walked.
Any other game begins with four chance nodes, each of which picks one byte of a seed. That seed
decides the deal and every later shuffle, and no player sees it. The actions are the environments'.
"""

import dataclasses
import functools
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernel.machine.bits import members
from .._kernel.rules.chance import CARD, DEAL, prepare_move
from .._kernel.rules.state import CARDS
from .._state.rows import blank_row, empty_log
from .._support.extras import require_extra
from .._support.seeding import seed_word
from .._words.rule_flags import listed_cards
from ..cards import KEEP, action_name, card_name
from ..game import Game
from ..rules import OneCardRules, Rules, UnoRules, make_rules
from ..view import View
from ._observer import Observer, events_text, hand_text, shown_text, view_text

require_extra("openspiel", "pyspiel")

import pyspiel  # noqa: E402

__all__ = ["load_game", "state_from_view"]

_SEED_BYTES = 4
_ANY_BYTE = tuple((byte, 1 / 256) for byte in range(256))
_LONGEST_GAME = 2**30 - 1  # OpenSpiel doubles this in a 32-bit integer
_SMALL_PACK = 24  # cards
_LONGEST_WALK = 2000  # moves


def _parameters(rules: Rules) -> dict[str, Any]:
    """OpenSpiel has no None, so 0 stands for it. Its whole numbers have 32 bits."""
    settings = dataclasses.asdict(rules)
    cards = ";".join(card_name(card, rules.game) for card in settings.pop("cards") or ())
    numbers = {
        name: 0 if value is None else min(value, 2**31 - 1) for name, value in settings.items()
    }
    return numbers | {"cards": cards}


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
        parameter_specification=_parameters(rules) | {"decks": 0},  # it depends on `cards`
    )


class _SpielGame(pyspiel.Game):
    _defaults: Rules
    _type: Any

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = params or {}
        settings = params | {"cards": listed_cards(params.get("cards", "")) or 0}
        for name, default in dataclasses.asdict(self._defaults).items():
            if (default is None or name == "decks") and settings.get(name) == 0:
                del settings[name]
        rules = make_rules(self._defaults.game, **settings)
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
        self.moves_walked = 0
        self.deals_cards = not rules.reshuffle and rules.pack_size <= _SMALL_PACK

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules,)

    def new_initial_state(self) -> "_SpielState":
        return _SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.rules.pack_size + 1 if self.deals_cards else _SEED_BYTES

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
        self._original_id = id(self)  # a clone keeps it, and so knows that it is one
        self._is_walked = False
        self._move = [DEAL]  # that waits for chance, as `chance.py` spells it
        self._outcomes: Any = _ANY_BYTE  # empty unless chance is on turn
        if spiel_game.deals_cards:
            self._try_move()

    def view(self, player: int | None = None) -> View:
        """The `View` of a seat, by default the one on turn, for the agents of onecard-env."""
        if self._game is None:
            raise ValueError("the cards are not dealt yet: apply the chance nodes' outcomes first")
        view: View = self._game.view(player)
        return view

    def current_player(self) -> int:
        if self._outcomes:
            return int(pyspiel.PlayerId.CHANCE)
        return int(pyspiel.PlayerId.TERMINAL if self._game.is_over else self._game.current_player)

    def is_terminal(self) -> bool:
        return self._game is not None and self._game.is_over

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self._outcomes)

    def returns(self) -> list[float]:
        """Each seat's share of the win, scaled to sum to 0. A sole winner gets 1."""
        players = len(self._logs)
        winners = self._game.winners if self._game else []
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
            state._logs[player] = self._logs[player]
            state._sampler = self._sampler
        return state

    def _legal_actions(self, player: int) -> list[int]:
        actions: list[int] = self._game.legal_actions()
        return actions

    def _action_to_string(self, player: int, action: int) -> str:
        name = self.get_game().rules.game
        if player != pyspiel.PlayerId.CHANCE:
            return action_name(action, name)
        if not self.get_game().deals_cards:
            return f"seed byte {action}"
        return card_name(action, name) if action < CARDS else f"seat {action - CARDS} starts"

    def _apply_action(self, action: int) -> None:
        spiel_game = self.get_game()
        if spiel_game.deals_cards:
            self._add_to_move(action)
        elif self._game is not None:
            self._refuse_long_walk()
            self._step(action)
        else:
            self._seed += bytes([action])
            if len(self._seed) == _SEED_BYTES:
                seed = int.from_bytes(self._seed)
                spiel_game.moves_walked = 0
                is_clone = self._original_id != id(self)
                self._is_walked = is_clone and seed == 0
                self._start_from(Game(spiel_game.rules, seed, record=False))

    def _refuse_long_walk(self) -> None:
        """Stop an algorithm that visits every state.

        It is known by how it begins: it clones its way to the seed 0, and then stays in that deal.
        """
        if not self._is_walked:
            return
        self.get_game().moves_walked += 1
        if self.get_game().moves_walked > _LONGEST_WALK:
            raise ValueError(
                "an algorithm is walking this game's whole tree, which would never end; that needs "
                f"reshuffle=False and at most {_SMALL_PACK} cards, as in load_game('UnoTiny-v0')"
            )

    def _add_to_move(self, action: int) -> None:
        """Take a player's action, or chance's choice of a card or of the seat that starts."""
        legal = dict(self._outcomes) if self._outcomes else self._game.legal_actions()
        if action not in legal:
            raise ValueError(f"{action} is not among the legal actions of this state")
        if not self._outcomes:
            self._move = [action]
        elif action < CARDS:
            self._move.append(CARD + action)
        else:
            self._move[0] += action - CARDS
        self._try_move(has_starter=action >= CARDS)

    def _try_move(self, has_starter: bool = False) -> None:
        """Make the move, or else find what chance must decide next: a card, or who starts."""
        rules = self.get_game().rules
        counts = np.zeros(CARDS, np.int16)
        rows = blank_row(rules).copy() if self._game is None else self._game._rows
        starters = members(prepare_move(rows, np.array(self._move, np.uint8), counts))
        total = int(counts.sum())
        self._outcomes = [(card, n / total) for card, n in enumerate(counts.tolist()) if n]
        if starters and self._game is not None:
            self._step(self._move[0])
        elif starters and has_starter:
            self._start_from(Game._continuing(rules, rows, empty_log(1, 0)[0], recorded=False))
        elif starters:
            self._outcomes = [(CARDS + seat, 1 / len(starters)) for seat in starters]

    def _step(self, action: int) -> None:
        game = self._game
        mover = game.current_player
        round_before = game.round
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
        self._game = game
        self._logs = [""] * game.rules.players
        self._outcomes = ()
        self._log_round_so_far()

    def _log_round_so_far(self) -> None:
        game = self._game
        public = f"round {game.round}, scores {game.scores}\n"
        public += events_text(game.view(0).history, game.rules)
        public += f"discard {game.discard}\n" if game.discard else ""
        for seat in range(game.rules.players):
            self._logs[seat] += public + hand_text(game.hand(seat), game.rules)

    def text_for(self, player: int, remembers: bool) -> str:
        if self._game is None:
            return f"seat {player}, before the deal"
        return (self._logs[player] if remembers else "") + view_text(self.view(player))

    def __str__(self) -> str:
        if self._game is None:
            return f"before the deal, after the chance outcomes {self.history()}"
        seats = [self.text_for(seat, False) for seat in range(len(self._logs))]
        pending = [f"drawing for the move {self._move}"] if self._outcomes else []
        return "\n\n".join(seats + pending)


@functools.lru_cache(maxsize=64)
def load_game(rules: Rules | str) -> Any:
    """The OpenSpiel game for these rules, or for an id such as "UnoTiny-v0"."""
    rules = make_rules(rules) if isinstance(rules, str) else rules
    return pyspiel.load_game(f"python_{rules.game}", _parameters(rules))


def state_from_view(view: View, seed: int | None = None) -> Any:
    """An OpenSpiel state that agrees with `view`, with the hidden cards dealt afresh from `seed`.

    `seed` also decides what its `resample_from_infostate` gives, because OpenSpiel's ISMCTS passes
    that method an unseeded sampler. Its ``history()`` is empty.
    """
    state = load_game(view.rules).new_initial_state()
    state._start_from(view.sample(seed))
    # Cloning does not copy a built-in method, so the clones share one stream.
    state._sampler = random.Random(int(seed_word(seed))).random
    return state


pyspiel.register_game(_OneCardGame._type, _OneCardGame)
pyspiel.register_game(_UnoGame._type, _UnoGame)
