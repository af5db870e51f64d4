"""One Card and UNO: a compiled engine, and reinforcement-learning environments on it.

Importing the package registers ``OneCard-v0``, ``Uno-v0``, ``UnoOfficial-v0``, and the small games
``UnoTiny-v0``, ``UnoSmall-v0`` and ``UnoMedium-v0``. Numba loads on first use of a game.
"""

import importlib
import re
import sys
from typing import TYPE_CHECKING, Any

# Ctrl-C during the imports of one of our commands should print no traceback.
if re.search(r"(^|[/\\])(onecard(-[a-z]+)?|unolang)(\.exe)?$", "".join(sys.argv[:1])):
    sys.excepthook = lambda kind, *error: (
        sys.exit(130) if kind is KeyboardInterrupt else sys.__excepthook__(kind, *error)
    )

import gymnasium

from ._support import VERSION
from .cards import (
    CHALLENGE,
    DRAW,
    KEEP,
    action_card,
    action_id,
    action_name,
    action_suit,
    card_actions,
    card_id,
    card_name,
    rank_of,
    suit_of,
)
from .rules import _SMALL_GAMES, OneCardRules, UnoRules, make_rules

if TYPE_CHECKING:
    from .agent import Agent, AgentError, Pool, make_agent
    from .batch import GameBatch
    from .envs.aec import aec_env
    from .game import Game, IllegalAction
    from .history import Event
    from .observation import decode_observation, observation_slices
    from .records import Record, RecordError
    from .view import View

__version__ = VERSION

__all__ = [
    "CHALLENGE",
    "DRAW",
    "KEEP",
    "Agent",
    "AgentError",
    "Event",
    "Game",
    "GameBatch",
    "IllegalAction",
    "OneCardRules",
    "Pool",
    "Record",
    "RecordError",
    "UnoRules",
    "View",
    "action_card",
    "action_id",
    "action_name",
    "action_suit",
    "aec_env",
    "card_actions",
    "card_id",
    "card_name",
    "decode_observation",
    "make_agent",
    "make_rules",
    "observation_slices",
    "rank_of",
    "suit_of",
]

_HOME_OF = {
    "Agent": "agent",
    "AgentError": "agent",
    "Event": "history",
    "Game": "game",
    "GameBatch": "batch",
    "IllegalAction": "game",
    "Pool": "agent",
    "Record": "records",
    "RecordError": "records",
    "View": "view",
    "aec_env": "envs.aec",
    "decode_observation": "observation",
    "make_agent": "agent",
    "observation_slices": "observation",
}


def __getattr__(name: str) -> Any:
    if name in ("compiled", "esolang", "openspiel", "render", "sb3", "selfplay"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


for _name in ("OneCard", "Uno", "UnoOfficial", *_SMALL_GAMES):
    _class = "Uno" if _name in _SMALL_GAMES else _name
    gymnasium.register(
        f"{_name}-v0",
        entry_point=f"onecard_env.envs.single:{_class}Env",
        vector_entry_point=f"onecard_env.envs.vector:{_class}VectorEnv",
        kwargs=_SMALL_GAMES.get(_name),
    )

for _name in ("OneCard", "Uno", "UnoOfficial"):  # for learners without masks
    gymnasium.register(
        f"{_name}Unmasked-v0",
        entry_point=gymnasium.spec(f"{_name}-v0").entry_point,
        vector_entry_point=gymnasium.spec(f"{_name}-v0").vector_entry_point,
        kwargs={"illegal_action": "nearest", "skip_forced": True},
    )

for _name in ("OneCard", "Uno"):  # for language models
    gymnasium.register(
        f"{_name}Text-v0", "onecard_agents.bridges:TextEnv", kwargs={"rules": _name.lower()}
    )
