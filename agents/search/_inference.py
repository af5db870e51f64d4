"""Search on deals that are inferred from the opponents' choices."""

from typing import Any

import numpy as np

from onecard_env._kernel.toolkit import IllegalPolicyMove
from onecard_env._play.agent_loading import agent_label
from onecard_env._play.compiled_agent import CompiledAgent, bind, require_turn, seeded_copy
from onecard_env._play.posterior import MIN_NOISE, Sampler, checked_noise
from onecard_env._play.replays import compiled_agent
from onecard_env._state.observers import layout_of
from onecard_env._state.rows import rows_of
from onecard_env._support.seeding import seed_word
from onecard_env._support.validation import whole_number
from onecard_env.agent import AgentError
from onecard_env.view import View

from .._network.shipped import champion_network
from ..neural import ChampionAgent
from ._playouts import MAX_SIMULATIONS, NETWORK_PRIOR, add_wins, write_network_scores

_DEALS_AT_ONCE = 32
_DEALS_A_CHAIN = 768  # then the sampler starts afresh, in case it is caught among similar deals
_DEVIATION = 0.55  # of the gap between two moves' results on one deal, roughly
_PRIOR_DEALS = 200  # what the prior is worth
_DROP_AT = 1.2  # standard errors behind the best move
# In simulated wins. The UNO network misses much of what choices reveal, so its score counts for
# little. The One Card champion is seldom wrong, and keeps `NETWORK_PRIOR`.
_OWN_MOVE_PRIOR, _UNO_PRIOR = 4.0, 0.8


class _InferringSearch:
    """Plays each move out on the same deals, and drops moves as they fall behind."""

    def __init__(self, seed: int | None, model: CompiledAgent, simulations: int, noise: float):
        self._seeds = np.random.PCG64(int(seed_word(seed)))
        self._model, self._noise = model, checked_noise(noise)
        self._simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)

    def _prior(self, view: View, actions: np.ndarray) -> np.ndarray:
        """A head start for each action, in simulated wins."""
        raise NotImplementedError

    def act(self, view: View) -> int:
        require_turn(view)
        actions = np.array(view.legal_actions())
        if len(actions) == 1:
            return int(actions[0])
        try:
            return self._search(view, actions)
        except IllegalPolicyMove as error:
            raise AgentError(f"agent {agent_label(self._model)} failed: {error}") from None

    def _search(self, view: View, actions: np.ndarray) -> int:
        policy, parameters = bind(self._model, view.rules)
        sampler, seed = Sampler(view, self._model, self._noise), int(self._seeds.random_raw())
        wins, budget, dealt = self._prior(view, actions), self._simulations, 0
        while True:
            reach = _DROP_AT * _DEVIATION * (dealt + _PRIOR_DEALS) ** 0.5
            close = wins >= wins.max() - reach * (1 if dealt else 2)
            actions, wins = actions[close], wins[close]
            deals = min(budget // len(actions), _DEALS_AT_ONCE)
            if deals == 0 or len(actions) == 1:
                return int(actions[wins.argmax()])
            if dealt % _DEALS_A_CHAIN == 0:
                sampler.start(seed + dealt)
            add_wins(sampler.draw(deals), actions, policy, parameters.ctypes.data, wins)
            budget, dealt = budget - deals * len(actions), dealt + deals


class SearchV1Agent(_InferringSearch):
    """`champion-v1`, corrected by playouts on deals that explain the opponents' moves.

    It takes the opponents to play as `champion`, but for a share `noise` of their moves.
    `simulations` bounds the rounds played out for one decision.
    """

    def __init__(
        self, seed: int | None = None, simulations: int = 1500, noise: float = 0.1
    ) -> None:
        super().__init__(seed, ChampionAgent(0), simulations, noise)

    def _prior(self, view: View, actions: np.ndarray) -> np.ndarray:
        scores = np.empty(len(actions))
        network = champion_network("champion-v1", layout_of(view.rules))
        write_network_scores(rows_of(view), network.ctypes.data, actions, scores)
        return (_UNO_PRIOR if view.rules.game == "uno" else NETWORK_PRIOR) * scores


class LocalBestResponse(_InferringSearch):
    """Plays to beat `opponent`, any compiled agent, whose policy it knows.

    It infers the hidden hands from that policy, and takes the move that does best when `opponent`
    plays every seat afterwards. What it wins above chance is a lower bound on exploitability.
    """

    def __init__(self, opponent: Any, seed: int | None = None, simulations: int = 2000) -> None:
        model = compiled_agent(opponent, "a local best response")
        super().__init__(seed, model, simulations, 5 * MIN_NOISE)

    def _prior(self, view: View, actions: np.ndarray) -> np.ndarray:
        own = seeded_copy(self._model, int(self._seeds.random_raw())).act(view)
        return _OWN_MOVE_PRIOR * (actions == own)
