"""Telling from a model's spaces which observation it was trained on."""

from typing import Any

import numpy as np
from gymnasium import spaces

from onecard_env._state.observers import SLICES_OF, ObservationEncoder, layout_of
from onecard_env.rules import OneCardRules, UnoRules

RULES = {layout_of(rules): rules for rules in (OneCardRules(), UnoRules(), UnoRules.official())}
_TITLES = {"onecard": "One Card", "uno": "UNO", "uno-challenge": "UNO with challenges"}


def require_layout(player: str, layout: str, masks: Any) -> None:
    """Refuse masks of another game than the one that `player` was trained for."""
    if (count := np.shape(masks)[-1]) != RULES[layout].num_actions:
        given = next((name for name in RULES if RULES[name].num_actions == count), None)
        other = _TITLES[given] if given else f"a game of {count} actions"
        raise ValueError(f"{player} plays {_TITLES[layout]}, not {other}")


def encoder_of(observations: spaces.Space, actions: spaces.Space) -> ObservationEncoder:
    """The form of observation that has these spaces. A wrapper may have replaced one of them."""
    frame = getattr(actions, "canonical", False) or getattr(observations, "canonical", False)
    parts: Any = observations.spaces if isinstance(observations, spaces.Dict) else None
    history = 0
    if parts and set(parts) == {"observation", "history"} and parts["history"].shape[1:] == (4,):
        observations = parts["observation"]
        history = parts["history"].shape[0]
    for rules in RULES.values():
        for kind in SLICES_OF:
            encoder = ObservationEncoder(rules, kind, history, frame)
            if observations.shape == (encoder.size,) and actions == spaces.Discrete(
                rules.num_actions
            ):
                return encoder
    raise ValueError(
        f"observations of shape {observations.shape} with actions {actions} "
        "are those of neither OneCard-v0 nor Uno-v0 nor UnoOfficial-v0"
    )
