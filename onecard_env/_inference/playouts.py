"""Trying moves on deals. The moves of one deal meet the same cards and the same chance."""

import numpy as np

from .._kernel.games import reseed_games
from .._kernel.inference.playouts import PLAYERS, play_moves, write_outcomes
from .._players.compiled import bind
from .._players.player import Player
from .._players.runner import Runner
from ..batch import GameBatch
from .models import faults_of

_GAMES_AT_ONCE = 16_384


def with_new_chance(deals: GameBatch, rng: np.random.Generator) -> GameBatch:
    """The same batch, changed in place so that its shuffles and its seats' choices come anew."""
    reseed_games(deals._rows, rng.integers(2**64, size=len(deals), dtype=np.uint64))
    return deals


def move_outcomes(
    deals: GameBatch,
    indices: np.ndarray,
    actions: np.ndarray,
    player: Player,
    finisher: Player | None = None,
) -> np.ndarray:
    """``[n]``: what each legal action gives the seat on turn, in the deal of its index.

    `player` plays every seat to the end of the round, and `finisher` plays the later rounds. The
    outcome is a win share. Without a finisher, the round's margin stands for later rounds.
    """
    outcomes = np.empty(len(indices))
    if player.is_compiled and (finisher is None or finisher.is_compiled):
        roles = {"player": player, "finisher": finisher}
        bound = {role: bind(each.agent, deals.rules) for role, each in roles.items() if each}
        players = np.zeros(1, PLAYERS)
        for role, (policy, parameters) in bound.items():
            players[role] = policy, parameters.ctypes.data
        with faults_of(player):
            play_moves(deals._rows, indices, actions, players, outcomes)
        return outcomes
    for first in range(0, len(indices), _GAMES_AT_ONCE):
        part = slice(first, first + _GAMES_AT_ONCE)
        ends = deals[indices[part]]
        rounds = ends._states["round"].copy()
        ends.step(actions[part])
        Runner(deals.rules, ends, [player.for_playouts()]).play_on(last_rounds=rounds)
        if finisher is not None:
            Runner(deals.rules, ends, [finisher.for_playouts()]).play_on()
        write_outcomes(deals._rows, indices[part], ends._rows, finisher is not None, outcomes[part])
    return outcomes
