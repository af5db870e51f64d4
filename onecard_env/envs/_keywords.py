"""The environments' keywords, checked and turned into the kernel's plan."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._kernel import episodes
from .._kernel.batch import PLAN
from .._kernel.rules.card_sets import UNO_POINTS
from .._kernel.rules.state import NONE
from .._support.validation import boolean, choice, suggestion, whole_number
from ..rules import Rules, UnoRules

_REWARDS = {"win": episodes.WIN, "score": episodes.SCORE, "margin": episodes.MARGIN}
_ILLEGAL = {"forfeit": episodes.FORFEIT, "raise": episodes.RAISE, "first": episodes.PLAY_FIRST}
_NO_LIMIT = 2**62


def plan_for(
    rules: Rules,
    plays_all: bool,
    seat: int | None,
    reward: str,
    skip_forced: bool,
    illegal_action: str,
    max_episode_steps: int | None,
) -> np.ndarray:
    if plays_all and seat is not None:
        raise ValueError("with opponents=None the caller plays every seat, so leave out seat")
    plans = np.zeros(1, PLAN)
    reward = choice("reward", reward, list(_REWARDS))
    plans["reward"], plans["forfeit_reward"] = _REWARDS[reward], forfeit_reward(rules, reward)
    plans["illegal_action"] = _ILLEGAL[choice("illegal_action", illegal_action, list(_ILLEGAL))]
    plans["seat"] = NONE if seat is None else whole_number("seat", seat, 0, rules.players - 1)
    plans["skip_forced"] = boolean("skip_forced", skip_forced)
    plans["plays_all"] = plays_all
    steps = _NO_LIMIT if max_episode_steps in (None, -1) else max_episode_steps  # -1 as in `make`
    plans["max_steps"] = whole_number("max_episode_steps", steps, 1, _NO_LIMIT)
    return plans


def forfeit_reward(rules: Rules, reward: str) -> float:
    """A reward below the return of any game played by the rules."""
    if reward == "win" or (reward == "score" and rules.game == "uno"):
        return -1.0
    if not isinstance(rules, UnoRules):
        return -float(rules.pack_size * rules.rounds)
    pack_points = int(np.dot(rules.pack, UNO_POINTS.astype(np.int64)))
    return -float(pack_points * rules.rounds + (rules.target_score or 0))


def lineup_of(opponents: Any, players: int) -> list[Any]:
    if not isinstance(opponents, list | tuple):
        return [None, *[opponents] * (players - 1)]
    if len(opponents) != players - 1:
        raise ValueError(
            f"opponents lists {len(opponents)} agents, but {players} players need {players - 1}"
        )
    if any(opponent is None for opponent in opponents):
        raise ValueError("a list of opponents cannot hold None; opponents=None plays every seat")
    return [None, *opponents]


def reset_options(options: Any, known: Sequence[str]) -> Mapping[str, Any]:
    """An unknown option is only a warning, because PettingZoo's tests pass one."""
    if not options:
        return {}
    if not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {type(options).__name__}")
    for name in options:
        if name not in known:
            hint = suggestion(str(name), known)
            warnings.warn(f"reset ignores the unknown option {name!r}; {hint}", stacklevel=3)
    return options
