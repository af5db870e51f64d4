"""Playing moves to the end of the game on deals that agree with a view, and their intervals."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from onecard_env._engine.agent_loading import agent_label
from onecard_env._engine.compiled_agent import bind, is_compiled
from onecard_env._engine.kernel import IllegalPolicyMove, came_from_interrupt
from onecard_env._engine.rows import rows_of
from onecard_env._support.extras import MissingExtra
from onecard_env.agent import AgentError, make_agent
from onecard_env.rules import Rules
from onecard_env.view import View

from ..search._playouts import play_out

MIN_DEALS, MAX_DEALS = 100, 1_000_000
MAX_ROUNDS_LEFT, MAX_TARGET_SCORE = 100, 5000


class Playouts:
    """`agent` plays every seat."""

    def __init__(self, rules: Rules, first_round: int, agent: Any) -> None:
        target = getattr(rules, "target_score", None) or 0
        if rules.rounds - first_round >= MAX_ROUNDS_LEFT or target > MAX_TARGET_SCORE:
            raise ValueError(
                f"each move is played out to the end of the game, which allows at most "
                f"{MAX_ROUNDS_LEFT} rounds to go and a target score of {MAX_TARGET_SCORE:,}"
            )
        self.label, self._agent = agent_label(agent), make_agent(agent, 0)
        if not is_compiled(self._agent):
            raise ValueError(
                "games are played out by a bundled agent, saved weights or a @strategy, "
                f"and {self.label} is none of these"
            )
        bind(self._agent, rules)  # refuses weights for another game

    def wins(
        self, view: View, actions: Sequence[int], deals: int, seeds: np.random.SeedSequence
    ) -> np.ndarray:
        """Win shares, with a column for each action. The rows are independent of each other."""
        policy, parameters = bind(self._agent, view.rules)
        wins = np.empty((deals, len(actions)), np.float32)
        try:
            play_out(
                rows_of(view),
                seeds.generate_state(deals, np.uint64),
                np.array(actions),
                policy,
                parameters.ctypes.data,
                wins,
            )
        except Exception as error:
            if isinstance(error, AgentError) or came_from_interrupt(error):
                raise
            kind = "" if isinstance(error, IllegalPolicyMove) else f"{type(error).__name__}: "
            raise AgentError(f"agent {self.label} failed: {kind}{error}") from error
        return wins


def check_loads(spec: str) -> None:
    """For commands: whatever stops a user's agent from being made becomes a ValueError."""
    try:
        make_agent(spec, 0)
    except (OSError, ValueError, MissingExtra):
        raise
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot load {spec}: {type(error).__name__}: {error}") from None


def margin(samples: np.ndarray, deals: int, tail: float = 0.025) -> float:
    """How far above or below the samples' mean the truth may lie, with probability `tail` beyond.

    It is never less than 3 / deals, the most that can be shown by deals that all agree.
    """
    return max(-NormalDist().inv_cdf(tail) * standard_error(samples), 3 / deals)


def standard_error(samples: np.ndarray) -> float:
    return float(samples.std(ddof=1, dtype=float) / len(samples) ** 0.5)
