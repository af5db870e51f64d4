"""The recipes of the champions: each is a mix of rules, and the settings that train on it."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onecard_env.rules import OneCardRules, Rules, UnoRules

from ._champion_schedules import MIXED_OPPONENTS

_TURNS = 600  # an untrained network that may draw freely can make a round very long


@dataclass(frozen=True)
class Recipe:
    """`rules` gives each one's share of the decisions. The flags of a run go over `settings`."""

    rules: Mapping[Rules, float]
    settings: Mapping[str, Any]

    @property
    def main_rules(self) -> Rules:
        """The rules of the evaluations."""
        return next(iter(self.rules))


@dataclass(frozen=True)
class ChampionRecipe(Recipe):
    """One for the champion's method, whose opponents may depend on the size of the table."""

    opponents: Mapping[str, float]
    duel_opponents: Mapping[str, float] | None = None  # in place of `opponents`, for two players

    @property
    def pool(self) -> dict[str, float]:
        """All its opponents, with their shares under the main rules."""
        return dict.fromkeys(self.opponents, 0.0) | dict(self.shares(self.main_rules))

    def shares(self, rules: Rules) -> Mapping[str, float]:
        return self.duel_opponents if self.duel_opponents and rules.players == 2 else self.opponents


def _with_turn_limit(mix: Mapping[Rules, float]) -> dict[Rules, float]:
    return {
        dataclasses.replace(rules, max_turns=_TURNS) if rules.free_draw else rules: share
        for rules, share in mix.items()
    }


_ONE_CARD: dict[Rules, float] = {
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
    OneCardRules(free_draw=True): 0.04,
    OneCardRules(players=2, free_draw=True, mixed_stacking=True): 0.02,
}
_UNO: dict[Rules, float] = {
    UnoRules(players=2): 0.68,
    UnoRules(): 0.18,
    UnoRules(players=3): 0.04,
    UnoRules(players=7): 0.02,
    UnoRules(players=2, target_score=150): 0.01,
    UnoRules(rounds=2): 0.01,
    UnoRules(stacking=True): 0.015,
    UnoRules(players=2, stacking=True): 0.015,
    UnoRules(free_draw=True, stacking=True): 0.015,
    UnoRules(players=2, free_draw=True): 0.015,
}
_OFFICIAL: dict[Rules, float] = {
    UnoRules.official(players=2): 0.58,
    UnoRules.official(): 0.26,
    UnoRules.official(players=3): 0.05,
    UnoRules.official(players=7): 0.02,
    UnoRules.official(players=2, target_score=150): 0.02,
    UnoRules.official(players=3, draw_until_playable=True): 0.02,
    UnoRules(players=2, challenge=True): 0.03,
    UnoRules(challenge=True): 0.02,
}

_V3 = {
    "network": "mlp",
    # Small enough for reviews, which play it millions of times, and for the wheel.
    "network_arguments": {"width": 256, "observation": "extended"},
    "critic_width": 512,
    "steps": 2_000_000_000,
    "envs": 32_768,
    "device": "auto",
    "first_entropy": 0.12,
    "entropy": 0.016,
    "self_play": 0.8,
    # With a lower `max_turns`, the observation's `turns_used` would differ from a real game's.
    "max_episode_steps": 1000,
    "checkpoint_seconds": 60,
    "curve_games": 20_000,  # they are played on the CPU, while the GPU waits
}
_V2 = {"method": "champion", "init": "champion-v1", "recent_moves": True}

RECIPES = {
    # One Card's champion is quick, and a wider network would more than double a review's time.
    "onecard-v3": Recipe(
        _ONE_CARD,
        _V3 | {"network_arguments": {"width": 128, "observation": "extended"}, "self_play": 0.5},
    ),
    # In UNO, an agent that always plays its best move gives its hand away.
    "uno-v3": Recipe(_UNO, _V3 | {"temperature": 1.0}),
    "uno-official-v3": Recipe(_OFFICIAL, _V3 | {"temperature": 1.0}),
    "uno-v2": ChampionRecipe(
        _with_turn_limit(_UNO),
        _V2 | {"steps": 30_000_000},
        {"self": 0.4, "heuristic": 0.3, "random": 0.3},
        {"self": 0.64, "champion-v1": 0.1, "heuristic": 0.14, "random": 0.12},
    ),
    "uno-official-v2": ChampionRecipe(
        _with_turn_limit(
            _OFFICIAL | {UnoRules.official(players=2): 0.72, UnoRules.official(): 0.12}
        ),
        _V2 | {"steps": 25_000_000},
        {"self": 0.6, "heuristic": 0.4},
        {"self": 0.7, "champion-v1": 0.2, "heuristic": 0.1},
    ),
}

# These start no new run. A stored run names its recipe, and needs the mix to go on.
_FIRST_UNO: dict[Rules, float] = {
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
    UnoRules(free_draw=True, stacking=True): 0.04,
    UnoRules(players=2, free_draw=True): 0.03,
}
RETIRED = {
    "onecard": ChampionRecipe(_with_turn_limit(_ONE_CARD), {}, MIXED_OPPONENTS),
    "uno": ChampionRecipe(_with_turn_limit(_FIRST_UNO), {}, MIXED_OPPONENTS),
    "uno-official": ChampionRecipe(
        _with_turn_limit(_OFFICIAL), {}, {"self": 0.8, "heuristic": 0.2}
    ),
    "uno-v1": ChampionRecipe(
        _with_turn_limit(_UNO),
        {},
        {"self": 0.4, "heuristic": 0.2, "random": 0.4},
        {"self": 0.4, "champion": 0.45, "heuristic": 0.08, "random": 0.07},
    ),
    "uno-official-v1": ChampionRecipe(
        _with_turn_limit(_OFFICIAL), {}, {"self": 0.5, "champion": 0.35, "heuristic": 0.15}
    ),
}


def recipe_named(name: str | None) -> Recipe | None:
    return (RECIPES | RETIRED).get(name or "")


def champions_pool(name: str | None) -> Mapping[str, float]:
    """The default opponents of the champion's method, with this recipe or with none."""
    recipe = recipe_named(name)
    return recipe.pool if isinstance(recipe, ChampionRecipe) else MIXED_OPPONENTS


def refuse_retired(name: str | None) -> None:
    if name in RETIRED:
        raise ValueError(
            f"the recipe {name!r} is gone, since it no longer made its network, which is still "
            f"bundled; train a new one with --recipe {str(name).removesuffix('-v1')}-v3"
        )
