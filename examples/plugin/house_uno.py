"""A variant of UNO under an id of its own, and an agent that pyproject.toml gives a name."""

import random

import gymnasium

from onecard_env import action_card, suit_of

_UNO = gymnasium.spec("Uno-v0")  # importing onecard_env has registered it
gymnasium.register(
    "HouseUno-v0",
    entry_point=_UNO.entry_point,
    vector_entry_point=_UNO.vector_entry_point,
    kwargs={"players": 3, "stacking": True, "opponents": "hoarder"},
)


class Hoarder:
    """Plays at random, but holds on to its wilds while it has another card to play."""

    def __init__(self, seed=None):
        self._random = random.Random(seed)

    def act(self, view):
        legal = view.legal_actions()
        plays = [action for action in legal if action_card(action) is not None]
        plain = [action for action in plays if suit_of(action_card(action)) is not None]
        return self._random.choice(plain or plays or legal)
