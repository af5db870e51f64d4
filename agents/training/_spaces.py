"""Telling the game from a model's spaces."""

from gymnasium import spaces

from onecard_env.observation import observation_space
from onecard_env.rules import OneCardRules, UnoRules


def game_of(observations: spaces.Space, actions: spaces.Space) -> str:
    for rules in (OneCardRules, UnoRules):
        fits = observations.shape == observation_space(rules.game).shape
        if fits and actions == spaces.Discrete(rules.num_actions):
            return rules.game
    raise ValueError(
        f"observations of shape {observations.shape} with actions {actions} "
        "are those of neither OneCard-v0 nor Uno-v0"
    )
