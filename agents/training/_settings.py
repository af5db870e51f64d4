"""Everything that decides a run. Each setting is declared here, and nowhere else.

A declaration gives the keyword of `train`, the flag with its help, the check of its value, and its
key in ``settings.json``. Its default is also what a stored run means if it lacks the key, so a
new default for new runs goes into one of the tables below the class.
"""

import dataclasses
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from onecard_env import Pool
from onecard_env.rules import OneCardRules, Rules

from ..benchmark._tasks import BUDGETS, TASKS
from ._recipes import RECIPES, RETIRED, ChampionRecipe, recipe_named
from ._values import Arguments, Code, Kind, Listed, Real, Switch, Text, Whole, Word

METHODS = ("ppo", "mmd", "champion")
MAX_ROLLOUT = 2**21  # decisions; each keeps about 2 KB
DEFAULT_STEPS = 10_000_000
SELF_PLAY = SELF, LEAGUE = ("self", "league")

# The groups of the help. A setting in one of the last three is refused where it has no effect.
RUN = "the run"
MACHINE = "the machine"
LEARNING = "learning"
PPO = "PPO and mmd"
NETWORK = "with --network"
MMD = "mmd"


class Declaration(NamedTuple):
    kind: Kind
    group: str | None  # None if it has no flag of its own
    meaning: str
    since: int  # the first version of settings.json that has it
    is_free: bool  # whether a resume may change it


def _setting(
    default: Any,
    kind: Kind,
    group: str | None,
    meaning: str,
    since: int = 1,
    *,
    free: bool = False,
) -> Any:
    declaration = Declaration(kind, group, meaning, since, free)
    return dataclasses.field(default=default, metadata={"declaration": declaration})


_FIXED_BY_TASK = (
    *("steps", "minutes", "init", "exploit", "curriculum", "wrapper", "curve_games"),
    *("recipe", "self_play", "max_episode_steps"),
)
_INCIDENTAL = (
    *("seed", "device", "threads", "eager"),
    *("eval_games", "curve_games", "checkpoint_seconds", "snapshot_steps"),
)
_SHARE = Real(0, 1)
_STEPS = Whole(1, 10**15)
_GAMES = Whole(1, 10**9)
_RECIPE = Word(tuple(RECIPES), unlisted=tuple(RETIRED))


@dataclass(frozen=True)
class Settings:
    """A run ends at `steps` or after `minutes`, whichever comes first."""

    rules: Rules = dataclasses.field(default_factory=OneCardRules)
    opponents: tuple[str, ...] = _setting(
        ("heuristic",), Listed(str), None, "one for all other seats, one for each, or a pool"
    )
    weights: tuple[float, ...] | None = _setting(
        None, Listed(float), None, "make the opponents a pool", since=3
    )
    names: tuple[str, ...] | None = _setting(
        None, Listed(str), None, "what a Pool calls the opponents", since=4
    )
    exploit: bool = _setting(False, Switch(), None, "measure against the opponent alone")

    steps: int | None = _setting(None, _STEPS, RUN, "decisions in all, as in 5e6 or 5M", free=True)
    minutes: float | None = _setting(
        None, Real(0.001, 1e6), RUN, "train for this long instead", free=True
    )
    task: str | None = _setting(
        None, Word(tuple(TASKS)), RUN, f"run a benchmark's task: {', '.join(TASKS)}", since=4
    )
    budget: str | None = _setting(
        None, Word(tuple(BUDGETS)), RUN, "the task's budget: small (default) or large", since=4
    )
    seed: int = _setting(0, Whole(0, 2**64 - 1), RUN, "decides the first weights and all deals")
    init: str | None = _setting(
        None, Text("WEIGHTS"), RUN, "start from a file of weights, a run, or a champion"
    )
    eval_games: int | None = _setting(
        None, _GAMES, RUN, "games for each last evaluation (default up to 400,000)", free=True
    )
    curve_games: int | None = _setting(
        None, _GAMES, RUN, "games for each point of the curve (default up to 200,000)", since=3
    )
    checkpoint_seconds: float = _setting(
        15.0, Real(0, 1e6), RUN, "time between checkpoints", free=True
    )
    snapshot_steps: int | None = _setting(
        None, _STEPS, RUN, "keep the agent every so many steps", since=3, free=True
    )
    callback: str | None = _setting(
        None, Code(), RUN, "a function that is called after each update", since=3
    )

    method: str = _setting(
        "ppo", Word(METHODS), LEARNING, "ppo; mmd, for mixed play; or champion", since=2
    )
    recipe: str | None = _setting(
        None, _RECIPE, LEARNING, f"train a champion: {', '.join(RECIPES)}", since=2
    )
    recent_moves: bool = _setting(
        False, Switch(), LEARNING, "champion, in UNO: also read the recent moves", since=2
    )
    learning_rate: float = _setting(2e-3, _SHARE, LEARNING, "the highest learning rate")

    network: str | None = _setting(
        None, Code(("mlp",), "FILE.py:Net"), PPO, "mlp, or your own torch module", since=3
    )
    reward: str = _setting(
        "win", Word(("win", "score", "margin")), PPO, "win, score or margin", since=3
    )
    wrapper: str | None = _setting(
        None, Code(), PPO, "wraps the vector environment, to shape the reward", since=3
    )
    curriculum: str | None = _setting(
        None, Code(), PPO, "gives a start position, or None, for each deal's seed", since=4
    )
    envs: int = _setting(2048, Whole(2, 2**17), PPO, "games played at once")
    rollout_steps: int = _setting(16, Whole(1, 1024), PPO, "decisions in each game for an update")
    max_episode_steps: int | None = _setting(
        None, _STEPS, PPO, "decisions after which a training game ends with no winner", since=5
    )
    epochs: int = _setting(1, Whole(1, 100), PPO, "passes over each rollout", since=3)
    gamma: float = _setting(1.0, _SHARE, PPO, "the discount for each decision", since=3)
    gae_lambda: float = _setting(0.6, _SHARE, PPO, "the advantage estimate's lambda")
    value_lambda: float | None = _setting(
        None, _SHARE, PPO, "the lambda of the critic's targets, if it differs", since=4
    )
    clip_range: float = _setting(0.2, Real(0, 100), PPO, "PPO's bound on a ratio", since=4)
    entropy: float = _setting(0.003, _SHARE, PPO, "the weight of the entropy bonus")
    first_entropy: float | None = _setting(
        None, _SHARE, PPO, "a weight at the start, from which it falls to --entropy", since=4
    )

    network_arguments: Mapping[str, Any] | None = _setting(
        None, Arguments(), NETWORK, "keywords for its class, as in width=256", since=4
    )
    self_play: float = _setting(
        0.0, _SHARE, NETWORK, "the share of the games in which it plays every seat", since=5
    )
    temperature: float | None = _setting(
        None, _SHARE, NETWORK, "of the saved agent's softmax (default 0; 1 with mmd)", since=5
    )
    minibatch: int | None = _setting(
        None, Whole(1, MAX_ROLLOUT), NETWORK, "decisions in a minibatch (default --envs)", since=4
    )
    critic: str = _setting(
        "own", Word(("hands", "own")), NETWORK, "hands adds one that sees all; or own", since=4
    )
    critic_width: int = _setting(128, Whole(16, 8192), NETWORK, "that critic's units", since=4)
    optimiser: str = _setting(
        "adam", Code(("muon", "adam")), NETWORK, "muon, adam, or f(parameters, lr)", since=4
    )
    loss: str | None = _setting(
        None, Code(), NETWORK, "a function of a minibatch, in place of PPO's loss", since=4
    )
    eager: bool = _setting(
        False, Switch(), NETWORK, "use neither bfloat16 nor CUDA graphs", since=4, free=True
    )

    magnet_weight: float = _setting(
        0.4, Real(0, 100), MMD, "the pull toward a slow copy of the policy", since=3
    )
    magnet_rate: float = _setting(
        0.2, _SHARE, MMD, "how far that copy follows at each update", since=3
    )

    device: str = _setting("cpu", Text("NAME"), PPO, "a torch device, or auto", free=True)
    threads: int = _setting(1, Whole(1, 256), MACHINE, "cores for one run", free=True)

    def __post_init__(self) -> None:
        for name, declaration in DECLARATIONS.items():
            value = getattr(self, name)
            if value is not None or getattr(Settings, name) is not None:
                object.__setattr__(self, name, declaration.kind.checked(name, value))
        if self.steps is None and self.minutes is None and not self.task:
            object.__setattr__(self, "steps", DEFAULT_STEPS)
        self._check_task()
        self._check_sizes()
        self._check_opponents()
        self._check_method()
        self._check_tables()
        if self.recent_moves and self.rules.game != "uno":
            raise ValueError("only a network for UNO can read the recent moves")

    def _check_task(self) -> None:
        if not self.task:
            if self.budget:
                raise ValueError("budget is that of a task: add --task, or give --steps instead")
            return
        object.__setattr__(self, "budget", self.budget or "small")
        if self.rules != TASKS[self.task].rules:
            raise ValueError(f"the task {self.task} has its own rules")
        if self.method == "champion":
            raise ValueError("a task cannot count the playouts of the champion's method")
        for name in (name for name in _FIXED_BY_TASK if getattr(self, name)):
            raise ValueError(f"a task does not let you set {name}")

    def _check_sizes(self) -> None:
        rollout = self.envs * self.rollout_steps
        if rollout > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps must be at most {MAX_ROLLOUT:,}")
        if self.minibatch and rollout % self.minibatch:
            raise ValueError(f"minibatch must divide envs times rollout_steps, here {rollout:,}")

    def _check_opponents(self) -> None:
        count = len(self.opponents)
        if self.weights is not None:
            names = self.names or self.opponents
            if len(self.weights) != count or len(names) != count:
                raise ValueError("a pool's weights and names must have an entry for each opponent")
            if LEAGUE in self.opponents or len(set(names)) < count:
                raise ValueError("a pool names each agent once, and cannot hold the league")
            return
        others = self.rules.players - 1
        if count not in (1, others):
            raise ValueError(f"{count} opponents for {others} other seats: name one, or one a seat")
        if count > 1 and set(self.opponents) & set(SELF_PLAY):
            raise ValueError("'self' and 'league' fill all other seats, so name no other opponent")
        if self.exploit and (count > 1 or self.opponents[0] in SELF_PLAY):
            raise ValueError("exploit needs one frozen agent as the opponent")

    def _check_method(self) -> None:
        is_champion = self.method == "champion"
        if self.method != "mmd":
            self._refuse_changes(MMD, "the method 'mmd' only")
        if is_champion:
            self._refuse_changes(PPO, "the methods 'ppo' and 'mmd' only")
        if not self.network:
            self._refuse_changes(NETWORK, "runs with --network only")
        if self.recent_moves and not is_champion:
            raise ValueError(
                "recent moves need the method 'champion'; "
                "mlp reads them with --network-arguments observation=extended"
            )
        if is_champion and len(self.opponents) > 1 and self.weights is None:
            raise ValueError("the champion's method takes one opponent or a pool, for all seats")

    def _check_tables(self) -> None:
        if self.exploit and self.self_play:
            raise ValueError("a best response meets only its opponent, so leave out self_play")
        if (self.recipe or self.self_play) and (self.wrapper or self.curriculum):
            raise ValueError("a wrapper or a curriculum does not go with a recipe or self_play")
        if (recipe := recipe_named(self.recipe)) is None:
            return
        if isinstance(recipe, ChampionRecipe) and self.method != "champion":
            raise ValueError(f"the recipe {self.recipe!r} needs the method 'champion'")
        if not isinstance(recipe, ChampionRecipe) and not self.network:
            raise ValueError(f"the recipe {self.recipe!r} needs a network")
        if self.rules != recipe.main_rules:
            raise ValueError(f"the recipe {self.recipe!r} has its own rules")
        if len(self.opponents) > 1 and self.weights is None:
            raise ValueError("a recipe takes one opponent or a pool, for tables of every size")

    def _refuse_changes(self, group: str, owner: str) -> None:
        for name, declaration in DECLARATIONS.items():
            if declaration.group == group and getattr(self, name) != getattr(Settings, name):
                raise ValueError(f"{name} is a setting of {owner}")

    @property
    def fixed_opponents(self) -> tuple[str, ...]:
        """Those that the last evaluation plays against too."""
        return tuple(name for name in self.opponents if name not in SELF_PLAY and not self.weights)

    @property
    def rule_shares(self) -> Mapping[Rules, float]:
        """What it trains on. A best response by `network` keeps to the rules of its evaluation."""
        recipe = recipe_named(self.recipe)
        is_response = self.exploit and self.network
        return recipe.rules if recipe and not is_response else {self.rules: 1.0}

    @property
    def writes_model(self) -> bool:
        """Whether the run saves a model for Stable-Baselines3."""
        return not self.network and self.method != "champion"

    def experiment(self) -> dict[str, Any]:
        """The settings in which the seeds of one experiment agree."""
        facts = {name: getattr(self, name) for name in DECLARATIONS if name not in _INCIDENTAL}
        facts |= {name: os.path.basename(facts[name]) for name in CODE if facts[name]}
        facts["init"] = bool(self.init)  # each seed may go on from a run of its own
        return facts

    def share_done(self, steps: int, seconds: float) -> float:
        """How much of the budget is spent, from 0 to 1."""
        shares = steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)
        return min(max(shares), 1.0)

    def entropy_at(self, share_done: float) -> float:
        """The entropy's weight, which falls quickly at first and slowly at the end."""
        first = self.entropy if self.first_entropy is None else self.first_entropy
        return self.entropy + (first - self.entropy) * (1 - share_done) ** 2


DECLARATIONS: dict[str, Declaration] = {
    field.name: field.metadata["declaration"]
    for field in dataclasses.fields(Settings)
    if field.metadata
}
CODE = {name: each.kind for name, each in DECLARATIONS.items() if isinstance(each.kind, Code)}

# The defaults of new runs. The first two are for PPO, and the third changes the second with `init`.
OUR_NETWORK_DEFAULTS: dict[str, Any] = {
    "steps": 2_500_000,
    "learning_rate": 0.01,
    "gae_lambda": 0.3,
}
USERS_NETWORK_DEFAULTS: dict[str, Any] = {
    "optimiser": "muon",
    "critic": "hands",
    "gae_lambda": 0.6,
    "value_lambda": 0.8,
    "first_entropy": 0.25,
    "entropy": 0.04,
}
FINE_TUNING_DEFAULTS: dict[str, Any] = {"learning_rate": 3e-4, "first_entropy": None}
MMD_DEFAULTS: dict[str, Any] = {
    "opponents": ("self",),
    "entropy": 0.01,
    "learning_rate": 0.004,
    "envs": 1024,
}


class Objects(NamedTuple):
    """The user's objects for a run, of which the settings hold only descriptions."""

    network: Any = None
    wrapper: Callable[[Any], Any] | None = None
    callback: Callable[[Any], Any] | None = None
    curriculum: Callable[[int], Any] | None = None
    optimiser: Callable[..., Any] | None = None
    loss: Callable[[Any], Any] | None = None
    agents: Mapping[str, Any] = {}  # by their descriptions among the opponents
    pool: Pool | None = None
    members: Mapping[str, Any] = {}  # by name: those that a callback had added to the pool
