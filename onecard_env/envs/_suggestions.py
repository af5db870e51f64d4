"""An agent's moves for a whole batch, without playing them."""

from typing import Any

import numpy as np

from .._inference.models import model_of
from .._kernel.canonical import to_canonical
from .._kernel.cpu import suggest_actions
from .._kernel.policies import derive_fractions
from .._kernel.rules.rounds import SUGGESTION_PURPOSE
from .._players.batched import draw_actions
from .._players.compiled import bind
from .._players.player import Player
from .._players.spec import agent_label
from ..agent import agent_names
from ..cards import DRAW
from ..history import require_history
from ._episodes import Episodes


def suggest(batch: Episodes, agent: Any) -> np.ndarray:
    """``[games]``: the agent's action in each game, and the draw in one that is over."""
    bound = batch.named_policies.get(agent) if isinstance(agent, str) else None
    if bound is None:
        player = model_of(agent, batch.rules, "suggest")
        bound = _bind(batch, player) if player.is_compiled else None
    with batch.lock:
        batch.require_play()
        actions = _ask_policy(batch, player) if bound is None else _ask_kernel(batch, bound, agent)
        if batch.frames is not None:
            to_canonical(batch.frames, actions)
    return actions


def _bind(batch: Episodes, player: Player) -> tuple[int, int, np.ndarray]:
    """The addresses of the policy and of its parameters, and the array that holds those."""
    policy, parameters = bind(player.agent, batch.rules)
    bound = policy, parameters.ctypes.data, parameters
    name = player.spec.given
    if isinstance(name, str) and name in agent_names():  # a file may change, so it is read again
        batch.named_policies[name] = bound
    return bound


def _ask_kernel(batch: Episodes, bound: tuple[int, int, np.ndarray], agent: Any) -> np.ndarray:
    actions = np.empty(len(batch.rows), np.int64)
    try:
        suggest_actions(batch.rows, batch.episodes, bound[0], bound[1], actions)
    except BaseException as error:
        batch.raise_fault(error, agent_label(agent))
    return actions


def _ask_policy(batch: Episodes, player: Player) -> np.ndarray:
    """As for a compiled agent, its chance comes from the position, and uses up no stream."""
    if player.interface.reads_history and batch.logs.shape[1] == 0:
        raise ValueError(
            f"{player.name} reads the history, which this environment does not keep; "
            "make it with a history of at least 1"
        )
    actions = np.full(len(batch.rows), DRAW)
    live = np.flatnonzero(~(batch.episodes["terminated"] | batch.states["is_over"]))
    if player.interface.reads_history:
        require_history(batch.states[live])
    if len(live):
        episodes = batch.episodes[live]
        fractions = np.empty(len(live))
        derive_fractions(
            episodes["next_seed"].copy(), SUGGESTION_PURPOSE - episodes["steps"], fractions
        )
        actions[live] = draw_actions(player.probabilities(batch.games, live), fractions)
    return actions
