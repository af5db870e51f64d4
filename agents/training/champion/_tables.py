"""The settings and opponents that the champions train on."""

from onecard_env.rules import OneCardRules, Rules, UnoRules

from ._critic import HEURISTIC, RANDOM, SELF

_TURNS = 600  # a young network that may draw freely can make a round last

# Each with its share of the positions.
TABLES: dict[str, dict[Rules, float]] = {
    "onecard": {
        OneCardRules(): 0.62,
        OneCardRules(players=2): 0.06,
        OneCardRules(players=3): 0.06,
        OneCardRules(players=5, initial_cards=7): 0.03,
        OneCardRules(players=6): 0.04,
        OneCardRules(players=10, decks=3): 0.02,
        OneCardRules(players=3, decks=1, initial_cards=9): 0.02,
        OneCardRules(rounds=2): 0.03,
        OneCardRules(rounds=5): 0.03,
        OneCardRules(mixed_stacking=True): 0.03,
        OneCardRules(free_draw=True, max_turns=_TURNS): 0.04,
        OneCardRules(players=2, free_draw=True, mixed_stacking=True, max_turns=_TURNS): 0.02,
    },
    "uno": {
        UnoRules(players=2): 0.36,
        UnoRules(): 0.34,
        UnoRules(players=3): 0.06,
        UnoRules(players=6): 0.04,
        UnoRules(players=10): 0.02,
        UnoRules(players=3, action_copies=1): 0.02,
        UnoRules(players=2, target_score=150): 0.02,
        UnoRules(rounds=2): 0.02,
        UnoRules(stacking=True): 0.03,
        UnoRules(players=2, stacking=True): 0.02,
        UnoRules(free_draw=True, stacking=True, max_turns=_TURNS): 0.04,
        UnoRules(players=2, free_draw=True, max_turns=_TURNS): 0.03,
    },
}
OPPONENTS = {SELF: 0.45, HEURISTIC: 0.25, RANDOM: 0.3}
