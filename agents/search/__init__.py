"""Information-set search: a base agent's opinion, corrected by playing sampled deals."""

from typing import Any

import numpy as np

from onecard_env._play.compiled_agent import CompiledAgent, bind, parameters_of
from onecard_env._state.rows import aligned_zeros
from onecard_env._support.validation import whole_number
from onecard_env.agent import make_agent
from onecard_env.rules import Rules

from .._heuristic.scoring import WEIGHTS
from ..heuristics import HeuristicAgent
from ..neural import ChampionAgent, NetworkAgent
from ._inference import LocalBestResponse, SearchV1Agent
from ._playouts import HEURISTIC_PRIOR, MAX_SIMULATIONS, NETWORK_PRIOR, SEARCH, play_searched

__all__ = ["LocalBestResponse", "SearchAgent", "SearchV1Agent"]


class SearchAgent(CompiledAgent):
    """Tries its moves on deals sampled from its view, as `View.sample` draws them.

    `simulations` bounds the rounds played out for one decision. `base` gives the prior:
    "champion", "heuristic", a `HeuristicAgent`, or saved weights.
    """

    _policy = play_searched

    def __init__(
        self, seed: int | None = None, simulations: int = 1000, base: Any = "champion"
    ) -> None:
        super().__init__(seed)
        self._simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        agent = make_agent(base, 0)
        if not isinstance(agent, HeuristicAgent | ChampionAgent | NetworkAgent):
            raise ValueError(f"base must be a heuristic or a network, not {base!r}")
        self._base = agent

    def _parameters(self, rules: Rules) -> np.ndarray:
        search = aligned_zeros((1,), SEARCH)
        has_network = not isinstance(self._base, HeuristicAgent)
        if has_network:
            search["network"] = parameters_of(self._base, rules)
        heuristic = HeuristicAgent(0) if has_network else self._base
        search["policy"], weights = bind(heuristic, rules)
        search["weights"] = weights.view(WEIGHTS)
        search["prior_wins"] = NETWORK_PRIOR if has_network else HEURISTIC_PRIOR
        search["simulations"], search["has_network"] = self._simulations, has_network
        return search
