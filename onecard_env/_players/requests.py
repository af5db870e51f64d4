"""How a player is asked, and what it is told."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._state.observers import ObservationEncoder
from ..rules import Rules
from .batched import encoder_for, wants_info
from .compiled import is_compiled

Info = dict[str, np.ndarray]  # "game", "seat" and "new_game", for an agent with a memory


class Interface(NamedTuple):
    """How a player is asked.

    `method` is "compiled" if kernels ask it. It is "function" if one ``act`` serves all games, and
    "act" if each seat of each game has an instance. Otherwise it is "act_views" or "act_batch".
    """

    method: str
    encoder: ObservationEncoder | None = None  # for "act_batch"
    wants_info: bool = False
    skips_forced: bool = False  # it is known to remember nothing
    has_probabilities: bool = False
    most_rows: int | None = None  # in one call of a batched agent that is slow

    @property
    def is_batched(self) -> bool:
        return self.method in ("act_views", "act_batch")

    @property
    def remembers(self) -> bool:
        return self.method == "act" or self.wants_info

    @property
    def is_policy(self) -> bool:
        """Whether it gives the probabilities of any positions, for many at once."""
        return self.method == "act_batch" and self.has_probabilities and not self.wants_info

    @property
    def reads_history(self) -> bool:
        return self.method != "compiled" and (self.encoder is None or self.encoder.history > 0)


class Request(NamedTuple):
    """A row for each waiting game, with no more than the seat on turn may know."""

    rows: int
    seen: Any  # packed views, or for "act_batch" the observations and the masks
    info: Info | None = None
    seeds: Sequence[int] = ()  # for "act": that of the seat in its game
    real_actions: np.ndarray | None = None  # if it observes in the canonical frame


def rows_of_info(info: Info, rows: Any) -> Info:
    return {name: values[rows] for name, values in info.items()}


def probabilities_method(agent: Any) -> Any:
    """The agent's method for its probabilities, or None."""
    owner = getattr(agent, "wrapped", agent)
    return getattr(owner, "probabilities_batch", None) or getattr(owner, "probabilities", None)


def interface_of(agent: Any, rules: Rules) -> Interface:
    if is_compiled(agent):
        return Interface("compiled", has_probabilities=True)
    mixes = probabilities_method(agent) is not None
    skips_forced = getattr(agent, "_skips_forced", False)
    if hasattr(agent, "act_batch"):
        encoder = encoder_for(agent, rules)
        return Interface("act_batch", encoder, wants_info(agent.act_batch), skips_forced, mixes)
    if hasattr(agent, "act_views"):
        most_rows = getattr(agent, "_most_views", None)
        return Interface("act_views", None, False, skips_forced, mixes, most_rows)
    method = "function" if getattr(agent, "_is_function", False) else "act"
    return Interface(method, has_probabilities=mixes)
