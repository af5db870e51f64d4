"""Search over a `GameBatch`, for any agent that gives its probabilities in batches."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onecard_env._inference.models import check_model, model_of
from onecard_env._inference.playouts import move_outcomes, with_new_chance
from onecard_env._inference.sampling import checked_noise
from onecard_env._players.compiled import require_turn
from onecard_env._players.player import Player
from onecard_env._players.spec import AgentSpec
from onecard_env._support.seeding import seed_word
from onecard_env._support.validation import whole_number
from onecard_env.agent import make_agent
from onecard_env.batch import GameBatch
from onecard_env.rules import Rules
from onecard_env.view import View

from ._beliefs import Belief, deals_by_belief
from ._compiled import MAX_SIMULATIONS
from ._trials import reach_after

_FIRST_DEALS = 64  # each later stage has twice as many, for the moves that are left
_SIMULATIONS_A_DEAL = 4  # a deal is used again with other shuffles, since inferring it costs more
_MOST_DEALS = 4096
# Simulated wins that one nat of divergence costs. One Card's moves differ far less than UNO's.
_DIVERGENCE_WEIGHTS = {"uno": 2.0, "onecard": 12.0}
_LEAST_PROBABILITY = 1e-4  # so that clear evidence can bring in a move that the agent never makes


class BatchedSearch:
    """Takes the move with the most wins, prior and simulated. Moves drop out as they fall behind.

    The agent of `spec` explains the opponents' moves, and plays every seat in a simulation.
    """

    MOST_VIEWS = 16  # in one call
    purpose = "a search"
    _belief: Belief | None = None

    def __init__(self, spec: AgentSpec, seed: int | None, simulations: int, noise: float) -> None:
        self._spec = spec
        self._rng = np.random.default_rng(int(seed_word(seed)))
        self._simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        self._noise = checked_noise(noise)
        self._players: dict[Rules, Player] = {}
        self._most_views = self.MOST_VIEWS

    def prior_wins(self, player: Player, views: GameBatch) -> np.ndarray:
        """``[views, actions]``: the wins that each move is given before any simulation."""
        raise NotImplementedError

    def act(self, view: View) -> int:
        return self.act_views([view])[0]

    def act_views(self, views: Sequence[View]) -> list[int]:
        for view in views:
            require_turn(view)
        actions = [view.legal_actions()[0] for view in views]
        choices = [at for at, view in enumerate(views) if len(view.legal_actions()) > 1]
        if choices:
            wins = self._wins([views[at] for at in choices])
            for at, action in zip(choices, wins.argmax(axis=1).tolist(), strict=True):
                actions[at] = action
        return actions

    def _wins(self, given: list[View]) -> np.ndarray:
        """``[views, actions]``, with minus infinity for a move that is illegal or dropped out."""
        views = GameBatch.of(given)
        if views.rules not in self._players:
            self._players[views.rules] = model_of(self._spec, views.rules, self.purpose)
        player = self._players[views.rules]
        wins = np.where(views.masks(), self.prior_wins(player, views), -np.inf)
        _drop_trailing(wins, np.zeros(len(wins), int))
        is_open = np.isfinite(wins).sum(axis=1) > 1
        if self._simulations and is_open.any():
            open_views = [given[at] for at in np.flatnonzero(is_open)]
            wins[is_open] = self._simulate(player, open_views, wins[is_open])
        return wins

    def _simulate(self, player: Player, views: list[View], wins: np.ndarray) -> np.ndarray:
        count = min(-(-self._simulations // _SIMULATIONS_A_DEAL), _MOST_DEALS)
        worlds = self._deal(player, views, count)
        budgets = np.full(len(views), self._simulations)
        dealt = np.zeros(len(views), int)
        stage = _FIRST_DEALS
        while True:
            contenders = np.isfinite(wins).sum(axis=1)
            deals = np.where(contenders > 1, np.minimum(budgets // contenders, stage), 0)
            if not deals.any():
                return wins
            owners = np.arange(len(views)).repeat(deals)
            numbers = np.concatenate(list(map(np.arange, dealt, dealt + deals)))
            batch = with_new_chance(worlds[owners * count + numbers % count], self._rng)
            indices, actions = (each.copy() for each in np.isfinite(wins[owners]).nonzero())
            outcomes = move_outcomes(batch, indices, actions, player)
            np.add.at(wins, (owners[indices], actions), outcomes)
            budgets -= deals * contenders
            dealt += deals
            stage = min(2 * stage, _MOST_DEALS)
            _drop_trailing(wins, dealt)

    def _deal(self, player: Player, views: list[View], count: int) -> GameBatch:
        """`count` deals for each view, one view after the other."""
        if self._belief is not None:
            return deals_by_belief(self._belief, views, count, self._rng)
        seed = int(self._rng.integers(2**63))
        return GameBatch.of(views).repeat(count).sample(seed, player, noise=self._noise)


def _drop_trailing(wins: np.ndarray, dealt: np.ndarray) -> None:
    reach = np.array([reach_after(deals) for deals in dealt.tolist()])
    wins[wins < (wins.max(axis=1) - reach)[:, None]] = -np.inf


class PolicySearch(BatchedSearch):
    """`agent`, improved by one step at each choice. It is a compiled agent or a batched policy.

    Each legal move is played out on the same sampled deals, with `agent` in every seat. The policy
    that gains most from that, less `divergence_weight` times its divergence from the agent's own
    probabilities p, is in proportion to ``p * exp(wins / divergence_weight)``. The search takes
    its most probable move. `simulations` bounds the rounds played out for one decision.

    The deals explain the opponents' moves as the agent's, but for a share `noise` of them. Your
    own ``belief(view, count, seed)`` may deal instead: it returns `count` games that agree with the
    view, as a `GameBatch` or a list.
    """

    def __init__(
        self,
        agent: Any,
        seed: int | None = None,
        simulations: int = 2000,
        *,
        noise: float = 0.05,
        divergence_weight: float | None = None,
        belief: Callable[[View, int, int], Any] | None = None,
    ) -> None:
        super().__init__(AgentSpec.parse(agent), seed, simulations, noise)
        check_model(make_agent(self._spec, 0), self._spec.label, self.purpose)
        weight = divergence_weight
        if weight is not None and not (isinstance(weight, numbers.Real) and 0 <= weight < np.inf):
            raise ValueError(f"divergence_weight must be a number from 0 up, not {weight!r}")
        if belief is not None and not callable(belief):
            raise TypeError("belief must be a function of a view, a count and a seed")
        self._divergence_weight = weight
        self._belief = belief

    def prior_wins(self, player: Player, views: GameBatch) -> np.ndarray:
        weight = self._divergence_weight
        weight = _DIVERGENCE_WEIGHTS[views.rules.game] if weight is None else weight
        preferences = player.preferences(views, np.arange(len(views)))
        return np.asarray(weight * np.log(preferences + _LEAST_PROBABILITY))
