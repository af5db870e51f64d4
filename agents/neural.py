"""Agents that play a trained network, compiled and without torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onecard_env._kernel.machine.memory import policy_address
from onecard_env._kernel.observations.vector_layout import SIZE
from onecard_env._kernel.rules.state import STATE
from onecard_env._players.compiled import CompiledAgent, require_turn
from onecard_env._state.observers import layout_of
from onecard_env._state.rows import rows_of
from onecard_env._support.files import PathLike
from onecard_env.rules import Rules
from onecard_env.view import View

from ._network.compiled_scorer import CompiledScorer
from ._network.features import ACTIONS
from ._network.scores import score_view, weigh_actions
from ._network.shipped import CompiledNetwork, champion_network, load_compiled, require_game
from ._network.situation import LAYOUTS

__all__ = ["BestAgent", "ChampionAgent", "ChampionV1Agent", "ChampionV2Agent", "NetworkAgent"]


class _Network(CompiledAgent):
    def _network_for(self, layout: str) -> CompiledNetwork:
        raise NotImplementedError

    def _parameters(self, rules: Rules) -> np.ndarray:
        return self._network_for(layout_of(rules)).parameters(rules)

    def _address(self, rules: Rules) -> int:
        return policy_address(self._network_for(layout_of(rules)).policy, STATE)

    def _scorer_address(self, rules: Rules) -> int:
        return policy_address(self._network_for(layout_of(rules)).scorer, STATE)

    def _probabilities(self, rules: Rules, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return self._softmax(rules, rows, indices, 0.0)

    def _preferences(self, rules: Rules, rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
        network = self._network_for(layout_of(rules))
        return self._softmax(rules, rows, indices, network.search_temperature)

    def _softmax(
        self, rules: Rules, rows: np.ndarray, indices: np.ndarray, least_temperature: float
    ) -> np.ndarray:
        weights = np.zeros((len(indices), rules.num_actions))
        scorer = self._scorer_address(rules)
        parameters = self._parameters(rules)
        weigh_actions(rows, indices, scorer, parameters.ctypes.data, least_temperature, weights)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def scores(self, observations: Any) -> np.ndarray:
        """The network's score for every action, as float32, with -inf for the illegal ones.

        `observations` is an array of vector observations, with the batch in its first dimensions,
        or a list of views of the seat on turn. An MLP, and a network that reads recent moves, need
        views. The scores are logits: only their differences within one decision have a meaning.
        """
        if isinstance(observations, View):
            return self._score_views([observations])[0]
        if (
            isinstance(observations, Sequence)
            and observations
            and isinstance(observations[0], View)
        ):
            return self._score_views(observations)
        try:
            values = np.require(observations, np.float32, ["C", "W", "A"])
        except (TypeError, ValueError):
            raise ValueError("scores needs an array of observations, or a list of views") from None
        layout = next((name for name in LAYOUTS if values.shape[-1:] == (SIZE[name],)), None)
        if layout is None:
            sizes = " or ".join(str(SIZE[name]) for name in LAYOUTS)
            raise ValueError(f"vector observations have {sizes} values, not shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("the observations have values that are not finite")
        rows = values.reshape(-1, SIZE[layout])
        scores = self._network_for(layout).score_observations(rows, layout)
        return scores.reshape(*values.shape[:-1], ACTIONS[layout])

    def _score_views(self, views: Sequence[View]) -> np.ndarray:
        layout = layout_of(views[0].rules)
        scorer = self._scorer_address(views[0].rules)
        network = self._network_for(layout)
        scores = np.full((len(views), ACTIONS[layout]), -np.inf, np.float32)
        for view, row in zip(views, scores, strict=True):
            require_turn(view)
            if layout_of(view.rules) != layout:
                raise ValueError("the views must be of one game, with one set of actions")
            score_view(rows_of(view), scorer, network.parameters(view.rules).ctypes.data, row)
        return scores


class NetworkAgent(_Network):
    """Plays by the scores of saved weights. `path` is a file or a run's folder.

    They are those of our own network or of ``--network mlp``, and serve any settings of the
    game that they were trained for, which is `game`.
    """

    def __init__(self, path: PathLike, seed: int | None = None) -> None:
        super().__init__(seed)
        self._network = load_compiled(path)
        self.game = self._network.game
        self._source = str(path)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A user's stored network may hold an agent, whose weights were once a bare array."""
        vars(self).update(state)
        if isinstance(self._network, np.ndarray):
            self._network = CompiledScorer(self.game, self._network)

    def _network_for(self, layout: str) -> CompiledNetwork:
        require_game(self._source, self.game, layout)
        return self._network


def agent_of(game: str, network: np.ndarray) -> NetworkAgent:
    """An agent that plays an array of one `NETWORK`, and follows any change to it."""
    agent = object.__new__(NetworkAgent)
    CompiledAgent.__init__(agent, 0)
    agent.game = game
    agent._network = CompiledScorer(game, network)
    agent._source = "the trained network"
    return agent


class ChampionAgent(_Network):
    """A shipped network for the game in play. It reads only the vector observation."""

    _name = "champion"

    def _network_for(self, layout: str) -> CompiledNetwork:
        return champion_network(self._name, layout)


class ChampionV1Agent(ChampionAgent):
    """In UNO, a network that also predicts the opponents' hands from their recent moves.

    It mixes between moves of almost equal score. In One Card it plays as `ChampionAgent`.
    """

    _name = "champion-v1"


class ChampionV2Agent(ChampionAgent):
    """`ChampionV1Agent`, trained further. In UNO it also predicts single cards, and mixes more."""

    _name = "champion-v2"


class BestAgent(ChampionAgent):
    """The strongest shipped network for the game in play. It moves on with each release."""

    _name = "best"
