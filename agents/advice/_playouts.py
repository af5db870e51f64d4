"""Playing moves to the end of the game on deals that agree with a view, and their intervals."""

import contextlib
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numba import int64

from onecard_env._kernel.toolkit import (
    GAME_END,
    IllegalPolicyMove,
    came_from_interrupt,
    copy_into,
    kernel,
    play_until,
    resample,
    stack_game_buffer,
    state_in,
    win_share,
)
from onecard_env._play.agent_loading import agent_label, fixed_name
from onecard_env._play.compiled_agent import bind
from onecard_env._play.posterior import Sampler
from onecard_env._play.replays import compiled_agent
from onecard_env._state.rows import rows_of
from onecard_env.agent import AgentError
from onecard_env.rules import Rules
from onecard_env.view import View

MIN_DEALS, MAX_DEALS = 100, 1_000_000
MAX_ROUNDS_LEFT, MAX_TARGET_SCORE = 100, 5000
_DEALS_PER_CHAIN = 256  # starting a chain costs about as much as 300 playouts
_NO_SEEDS = np.empty(0, np.uint64)


@kernel
def _play_out(rows: Any, seeds: Any, actions: Any, policy: int, parameters: int, wins: Any) -> None:
    """Set ``wins[deal, move]`` to the mover's win share when `policy` plays the game to its end.

    `rows` are the deals. With `seeds`, it holds one view instead, and each seed deals it afresh.
    """
    deal_buffer, buffer = stack_game_buffer(), stack_game_buffer()
    for row in range(len(wins)):
        deal = copy_into(deal_buffer, state_in(rows, 0 if len(seeds) else row))
        mover = int64(deal.current_player)
        if len(seeds):
            resample(deal, mover, seeds[row])
        for column in range(len(actions)):
            state = copy_into(buffer, deal)
            play_until(state, actions[column], policy, parameters, int64(GAME_END))
            wins[row, column] = win_share(state, mover)


class Playouts:
    """`agent` plays every seat. `opponents` is the model for inference, as in `View.sample`."""

    def __init__(self, rules: Rules, first_round: int, agent: Any, opponents: Any) -> None:
        target = getattr(rules, "target_score", None) or 0
        if rules.rounds - first_round >= MAX_ROUNDS_LEFT or target > MAX_TARGET_SCORE:
            raise ValueError(
                f"each move is played out to the end of the game, which allows at most "
                f"{MAX_ROUNDS_LEFT} rounds to go and a target score of {MAX_TARGET_SCORE:,}"
            )
        self.label = fixed_name(agent, rules)
        self._agent = compiled_agent(agent, "playing games out")
        self._policy, self._parameters = bind(self._agent, rules)
        self._models_label, self._opponents = agent_label(opponents), opponents
        if not isinstance(opponents, list | tuple | None):
            self._opponents = compiled_agent(opponents, "a model of the opponents")
            bind(self._opponents, rules)  # refuses weights for another game

    def wins(
        self,
        view: View,
        actions: Sequence[int],
        deals: int,
        stream: np.random.SeedSequence,
        min_chains: int = 12,
    ) -> np.ndarray:
        """Win shares, with a column for each action and rows that are independent of each other.

        A row is one deal. Inferred deals come from Markov chains, so then it is one chain's mean.
        """
        if self._opponents is None or not has_history(view):
            return self._play(rows_of(view), stream.generate_state(deals, np.uint64), actions)
        sampler, means = Sampler(view, self._opponents), []
        chains = max(deals // _DEALS_PER_CHAIN, min_chains)
        for chain, seed in enumerate(stream.generate_state(chains, np.uint64).tolist()):
            with _faults_of(self._models_label):
                sampler.start(seed)
                rows = sampler.draw((deals + chain) // chains)  # these add up to `deals`
            means.append(self._play(rows, _NO_SEEDS, actions).mean(axis=0, dtype=float))
        return np.array(means)

    def _play(self, rows: np.ndarray, seeds: np.ndarray, actions: Sequence[int]) -> np.ndarray:
        wins = np.empty((len(seeds) or len(rows), len(actions)), np.float32)
        with _faults_of(self.label):
            _play_out(
                rows, seeds, np.array(actions), self._policy, self._parameters.ctypes.data, wins
            )
        return wins


@contextlib.contextmanager
def _faults_of(label: str) -> Iterator[None]:
    """Turn a compiled policy's illegal move or exception into an `AgentError`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, AgentError) or came_from_interrupt(error):
            raise
        kind = "" if isinstance(error, IllegalPolicyMove) else f"{type(error).__name__}: "
        raise AgentError(f"agent {label} failed: {kind}{error}") from error


def has_history(view: View) -> bool:
    """Whether another seat has moved in this round."""
    return any(
        event.kind != "cut" and event.seat not in (None, view.seat) for event in view.history
    )


def margin(samples: np.ndarray, deals: int, tail: float = 0.025) -> float:
    """Half the width of an interval for the mean, which leaves probability `tail` on each side.

    It is never less than 3 / deals, the most that can be shown by deals that all agree.
    """
    if len(samples) == deals:
        quantile = NormalDist().inv_cdf(1 - tail)
    else:  # the means of a few chains
        from scipy.special import stdtrit

        quantile = float(stdtrit(len(samples) - 1, 1 - tail))
    return max(quantile * standard_error(samples), 3 / deals)


def standard_error(samples: np.ndarray) -> float:
    return float(samples.std(ddof=1, dtype=float) / len(samples) ** 0.5)
