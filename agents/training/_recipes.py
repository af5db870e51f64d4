"""What the champion's method trains on, and the recipes of the shipped weights."""

from collections.abc import Mapping
from dataclasses import dataclass

from onecard_env.rules import OneCardRules, Rules, UnoRules


@dataclass(frozen=True)
class Schedule:
    """The numbers of the learning method."""

    # The policy tends to the softmax of the moves' win probabilities divided by a temperature,
    # which falls from the first value to the last.
    first_temperature: float
    last_temperature: float
    learning_rate: float
    critic_rate: float  # also the belief network's learning rate
    weight_decay: float
    horizon: int  # a move is followed for this many of the learner's turns
    trace: float  # λ: the weight of later turns against the critic's estimate at each
    forced_share: float  # the share of turns without a choice that the critic learns from
    critic_only: float  # the share of the run, at its start, in which the policy stays as it is
    # Taken from the value of a voluntary draw, for each card held. Under `free_draw`, hoarding
    # cards costs almost nothing, and self-play would drift into games of hundreds of turns.
    draw_cost: float
    margin: float  # most moves that score this far below the best are not tried


SCORE_UNIT = 0.002  # the win probability that a point of a saved network's score stands for
FROM_SCRATCH = Schedule(0.02, 0.004, 0.01, 0.01, 0.1, 3, 0.7, 0.3, 0.0, 0.0, float("inf"))
FINE_TUNING = Schedule(0.004, SCORE_UNIT, 1e-3, 3e-3, 0.01, 6, 0.85, 0.12, 0.07, 0.0015, 4.0)
# Warmer, so that a move that the first network rates far too low still gets a gradient.
LEARNING_TO_READ = Schedule(0.012, 0.006, 3e-3, 8e-3, 0.03, 4, 0.8, 0.12, 0.05, 0.0007, 4.0)
MIXED_OPPONENTS = {"self": 0.45, "heuristic": 0.25, "random": 0.3}


@dataclass(frozen=True)
class Recipe:
    """`rules` and `opponents` give each one's share of the positions."""

    rules: Mapping[Rules, float]
    opponents: Mapping[str, float]
    steps: int
    init: str | None = None
    recent_moves: bool = False
    duel_opponents: Mapping[str, float] | None = None  # in place of `opponents`, for two players
    init_layout: str | None = None  # whose weights `init` stands for, if not those of the rules

    @property
    def main_rules(self) -> Rules:
        """The rules of the evaluations."""
        return next(iter(self.rules))

    @property
    def pool(self) -> dict[str, float]:
        """All its opponents, with their shares under the main rules."""
        return dict.fromkeys(self.opponents, 0.0) | dict(self.shares(self.main_rules))

    def shares(self, rules: Rules) -> Mapping[str, float]:
        return self.duel_opponents if self.duel_opponents and rules.players == 2 else self.opponents


def schedule_for(init: str | None, recent_moves: bool) -> Schedule:
    if init is None:
        return FROM_SCRATCH
    return LEARNING_TO_READ if recent_moves else FINE_TUNING


_TURNS = 600  # an untrained network that may draw freely can make a round very long

_OFFICIAL: dict[Rules, float] = {
    UnoRules.official(players=2, max_turns=_TURNS): 0.58,
    UnoRules.official(max_turns=_TURNS): 0.26,
    UnoRules.official(players=3, max_turns=_TURNS): 0.05,
    UnoRules.official(players=7, max_turns=_TURNS): 0.02,
    UnoRules.official(players=2, target_score=150, max_turns=_TURNS): 0.02,
    UnoRules.official(players=3, draw_until_playable=True, max_turns=_TURNS): 0.02,
    UnoRules(players=2, challenge=True): 0.03,
    UnoRules(challenge=True): 0.02,
}
_MOSTLY_DUELS: dict[Rules, float] = {
    UnoRules(players=2): 0.68,
    UnoRules(): 0.18,
    UnoRules(players=3): 0.04,
    UnoRules(players=7): 0.02,
    UnoRules(players=2, target_score=150): 0.01,
    UnoRules(rounds=2): 0.01,
    UnoRules(stacking=True): 0.015,
    UnoRules(players=2, stacking=True): 0.015,
    UnoRules(free_draw=True, stacking=True, max_turns=_TURNS): 0.015,
    UnoRules(players=2, free_draw=True, max_turns=_TURNS): 0.015,
}

RECIPES = {
    "onecard": Recipe(
        {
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
        MIXED_OPPONENTS,
        74_000_000,
    ),
    "uno": Recipe(
        {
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
        MIXED_OPPONENTS,
        37_000_000,
    ),
    "uno-official": Recipe(
        _OFFICIAL, {"self": 0.8, "heuristic": 0.2}, 3_000_000, init="champion", init_layout="uno"
    ),
    "uno-v1": Recipe(
        _MOSTLY_DUELS,
        {"self": 0.4, "heuristic": 0.2, "random": 0.4},
        22_000_000,
        duel_opponents={"self": 0.4, "champion": 0.45, "heuristic": 0.08, "random": 0.07},
        init="champion",
        recent_moves=True,
    ),
    "uno-official-v1": Recipe(
        _OFFICIAL,
        {"self": 0.5, "champion": 0.35, "heuristic": 0.15},
        3_500_000,
        init="champion",
        recent_moves=True,
    ),
    "uno-v2": Recipe(
        _MOSTLY_DUELS,
        {"self": 0.4, "heuristic": 0.3, "random": 0.3},
        30_000_000,
        duel_opponents={"self": 0.64, "champion-v1": 0.1, "heuristic": 0.14, "random": 0.12},
        init="champion-v1",
        recent_moves=True,
    ),
    "uno-official-v2": Recipe(
        _OFFICIAL
        | {
            UnoRules.official(players=2, max_turns=_TURNS): 0.72,
            UnoRules.official(max_turns=_TURNS): 0.12,
        },
        {"self": 0.6, "heuristic": 0.4},
        25_000_000,
        duel_opponents={"self": 0.7, "champion-v1": 0.2, "heuristic": 0.1},
        init="champion-v1",
        recent_moves=True,
    ),
}
