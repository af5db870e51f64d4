"""The local best response: a search that knows its opponent."""

from typing import Any

import numpy as np

from onecard_env._inference.models import check_model
from onecard_env._players.compiled import is_compiled
from onecard_env._players.player import Player
from onecard_env._players.spec import AgentSpec
from onecard_env.agent import make_agent
from onecard_env.batch import GameBatch
from onecard_env.view import View

from ._compiled import PRIOR_WINS, RESPONSE_NOISE, InferringSearch
from ._policy_search import BatchedSearch
from ._trials import OWN_MOVE

_PURPOSE = "a local best response"


class LocalBestResponse:
    """Plays to beat `opponent`, a compiled agent or a batched policy, whose policy it knows.

    It infers the hidden hands from that policy, and takes the move that does best when `opponent`
    plays every seat afterwards. What it wins above chance is a lower bound on exploitability.
    """

    def __init__(self, opponent: Any, seed: int | None = None, simulations: int = 2000) -> None:
        spec = AgentSpec.parse(opponent)
        model = make_agent(spec, 0)
        check_model(model, spec.label, _PURPOSE)
        self._search: Any
        if is_compiled(model):
            self._search = InferringSearch(seed, simulations, OWN_MOVE, model, model)
        else:
            self._search = _BatchedResponse(spec, seed, simulations, RESPONSE_NOISE)
            self.act_views = self._search.act_views
            self._most_views = BatchedSearch.MOST_VIEWS

    def act(self, view: View) -> int:
        return int(self._search.act(view))


class _BatchedResponse(BatchedSearch):
    purpose = _PURPOSE

    def prior_wins(self, player: Player, views: GameBatch) -> np.ndarray:
        return PRIOR_WINS[OWN_MOVE] * player.probabilities(views, np.arange(len(views)))
