"""The searches that run in one kernel, on compiled agents."""

from typing import Any

import numpy as np

from onecard_env._inference.models import faults_of
from onecard_env._inference.sampling import MIN_NOISE, Chain, by_seat, checked_noise
from onecard_env._players.compiled import CompiledAgent, Parameters, bind, require_turn
from onecard_env._players.player import Player
from onecard_env._players.registry import BundledName
from onecard_env._state.rows import moves_of, rows_of
from onecard_env._support.validation import whole_number
from onecard_env.agent import make_agent
from onecard_env.rules import Rules
from onecard_env.view import View

from ..heuristics import HeuristicAgent
from ..neural import ChampionAgent, ChampionV1Agent, NetworkAgent
from ._trials import HEURISTIC, NETWORK, OWN_MOVE, TRIAL, play_searched

_CHAMPION = BundledName("champion")
MAX_SIMULATIONS = 1_000_000
RESPONSE_NOISE = 5 * MIN_NOISE  # of a model that is the opponent's true policy
# Simulated wins that one point of the prior is worth. A network is seldom far wrong.
PRIOR_WINS = {NETWORK: 12.0, HEURISTIC: 5.0, OWN_MOVE: 4.0}
_UNO_NETWORK_WINS = 0.8  # beside inferred deals, which know much that the network misses


class _Search(CompiledAgent):
    """`base` gives the prior, and `player` plays every seat in a simulation."""

    _policy = play_searched

    def __init__(
        self, seed: int | None, simulations: int, prior: int, base: Any, player: Any
    ) -> None:
        super().__init__(seed)
        self._simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        self._prior = prior
        self._base = base
        self._player = player

    def _parameters(self, rules: Rules) -> np.ndarray:
        trial = np.zeros(1, TRIAL).view(Parameters)
        (policy, player), (_, base) = trial.kept = (
            bind(self._player, rules),
            bind(self._base, rules),
        )
        trial["players"]["player"] = (policy, player.ctypes.data)
        trial["base"] = base.ctypes.data
        if self._prior == NETWORK:
            trial["scorer"] = self._base._scorer_address(rules)
        trial["prior"] = self._prior
        trial["prior_wins"] = PRIOR_WINS[self._prior]
        trial["simulations"] = self._simulations
        return trial


class SearchAgent(_Search):
    """Tries its moves on deals that agree with the certain evidence in its view.

    They are quicker to draw than those of `View.sample`, and not quite uniform.
    `simulations` bounds the rounds played out for one decision. `base` gives the prior:
    "champion", "heuristic", a `HeuristicAgent`, or saved weights.
    """

    def __init__(
        self, seed: int | None = None, simulations: int = 1000, base: Any = _CHAMPION
    ) -> None:
        agent = make_agent(base, 0)
        if isinstance(agent, HeuristicAgent):
            super().__init__(seed, simulations, HEURISTIC, agent, agent)
        elif isinstance(agent, ChampionAgent | NetworkAgent):
            super().__init__(seed, simulations, NETWORK, agent, HeuristicAgent(0))
        else:
            raise ValueError(f"base must be a heuristic or a network, not {base!r}")


class InferringSearch(_Search):
    """Its deals explain the opponents' moves as those of `player`. So it reads the history."""

    _noise = RESPONSE_NOISE

    def act(self, view: View) -> int:
        require_turn(view)
        if len(actions := view.legal_actions()) == 1:
            return actions[0]
        trial = self._parameters(view.rules)
        if self._prior == NETWORK and view.rules.game == "uno":
            trial["prior_wins"] = _UNO_NETWORK_WINS
        model = Player(self._player, view.rules)
        models = by_seat([model] * (view.rules.players - 1), view.seat)
        chain = Chain(models, rows_of(view), view.seat, moves_of(view), self._noise)
        with faults_of(model), chain:
            trial["dealer"] = chain.dealer()
            trial["drops_early"] = True
            return self._ask(view, self._address(view.rules), trial.ctypes.data)


class SearchV1Agent(InferringSearch):
    """`champion-v1`, corrected by playouts on deals that explain the opponents' moves.

    It takes the opponents to play as `champion`, but for a share `noise` of their moves.
    `simulations` bounds the rounds played out for one decision.
    """

    def __init__(
        self, seed: int | None = None, simulations: int = 1500, noise: float = 0.1
    ) -> None:
        super().__init__(seed, simulations, NETWORK, ChampionV1Agent(0), ChampionAgent(0))
        self._noise = checked_noise(noise)
