"""Everything that decides a run, validated, and its form in ``settings.json``."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from onecard_env._support.files import PathLike, read_text, write_atomically
from onecard_env._support.validation import boolean, refuse_unknown, whole_number
from onecard_env.rules import OneCardRules, Rules, make_rules

from ._recipes import MIXED_OPPONENTS, RECIPES

FORMAT, VERSION = "onecard-run", 3
_ADDED_IN = {
    2: ("method", "recipe", "recent_moves"),
    3: (
        *("weights", "network", "wrapper", "callback", "reward", "gamma", "epochs"),
        *("curve_games", "snapshot_steps", "magnet_weight", "magnet_rate"),
    ),
}
METHODS = ("ppo", "mmd", "champion")
MMD_ONLY = ("magnet_weight", "magnet_rate")
# For PPO from scratch. A user's network, and saved weights, get the gentler defaults of `Settings`.
OUR_NETWORK_DEFAULTS: dict[str, Any] = {
    "steps": 2_500_000,
    "learning_rate": 0.01,
    "gae_lambda": 0.3,
}
MMD_DEFAULTS: dict[str, Any] = {
    "opponents": ("self",),
    "entropy": 0.01,
    "learning_rate": 0.004,
    "envs": 1024,
}
PPO_ONLY = (
    *("network", "wrapper", "reward", "envs", "rollout_steps", "epochs"),
    *("gamma", "gae_lambda", "entropy", "device"),
)
MAX_BYTES = 2**20
MAX_ROLLOUT = 2**21  # decisions; each keeps about 2 KB of features
DEFAULT_STEPS = 10_000_000
SELF_PLAY = SELF, LEAGUE = ("self", "league")

_WHOLE = {
    "seed": (0, 2**64 - 1),
    "steps": (1, 10**15),
    "envs": (2, 2**17),
    "rollout_steps": (1, 1024),
    "epochs": (1, 100),
    "threads": (1, 256),
    "curve_games": (1, 10**9),
    "snapshot_steps": (1, 10**15),
    "eval_games": (1, 10**9),
}
_REAL = {
    "minutes": (0.001, 1e6),
    "learning_rate": (0, 1),
    "gae_lambda": (0, 1),
    "gamma": (0, 1),
    "entropy": (0, 1),
    "magnet_weight": (0, 100),
    "magnet_rate": (0, 1),
    "checkpoint_seconds": (0, 1e6),
}
_TEXT = ("init", "device", "method", "recipe", "network", "wrapper", "callback", "reward")


class Objects(NamedTuple):
    """The user's code for a run, of which the settings hold only the names."""

    network: Any = None
    wrapper: Callable[[Any], Any] | None = None
    callback: Callable[[Any], Any] | None = None
    agents: Mapping[str, Any] = {}  # by their names among the opponents


@dataclass(frozen=True)
class Settings:
    """A run ends at `steps` or after `minutes`, whichever comes first."""

    rules: Rules = dataclasses.field(default_factory=OneCardRules)
    opponents: tuple[str, ...] = ("heuristic",)  # one for all other seats, or one for each
    exploit: bool = False  # measure against the opponent instead of the usual agents
    seed: int = 0
    init: str | None = None
    steps: int | None = None
    minutes: float | None = None
    envs: int = 2048
    rollout_steps: int = 16
    learning_rate: float = 2e-3
    gae_lambda: float = 0.6
    entropy: float = 0.003
    device: str = "cpu"
    threads: int = 1
    eval_games: int | None = None
    checkpoint_seconds: float = 15.0
    method: str = "ppo"
    recipe: str | None = None  # the champion's method then trains on that recipe's mix of rules
    recent_moves: bool = False  # whether the champion's method trains a network that reads them
    weights: tuple[float, ...] | None = None  # makes the opponents a pool
    network: str | None = None
    wrapper: str | None = None
    callback: str | None = None
    reward: str = "win"
    gamma: float = 1.0
    epochs: int = 1
    curve_games: int | None = None
    snapshot_steps: int | None = None
    magnet_weight: float = 0.4
    magnet_rate: float = 0.2

    def __post_init__(self) -> None:
        try:
            self._check_each()
        except TypeError as error:
            raise ValueError(str(error)) from None
        if self.steps is None and self.minutes is None:
            object.__setattr__(self, "steps", DEFAULT_STEPS)
        if self.envs * self.rollout_steps > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps must be at most {MAX_ROLLOUT:,}")
        self._check_opponents()
        self._check_method()

    def _check_opponents(self) -> None:
        count, others = len(self.opponents), self.rules.players - 1
        if self.weights is not None:
            if not isinstance(self.weights, tuple) or len(self.weights) != count:
                raise ValueError("weights must be a list with a number for each opponent")
            if LEAGUE in self.opponents or len(set(self.opponents)) < count:
                raise ValueError("a pool names each agent once, and cannot hold the league")
            return
        if count not in (1, others):
            raise ValueError(f"{count} opponents for {others} other seats: name one, or one a seat")
        if count > 1 and set(self.opponents) & set(SELF_PLAY):
            raise ValueError("'self' and 'league' fill all other seats, so name no other opponent")
        if self.exploit and (count > 1 or self.opponents[0] in SELF_PLAY):
            raise ValueError("exploit needs one frozen agent as the opponent")

    def _check_method(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be ppo, mmd or champion, not {self.method!r}")
        changed = [name for name in MMD_ONLY if getattr(self, name) != getattr(Settings, name)]
        if changed and self.method != "mmd":
            raise ValueError(f"{changed[0]} is a setting of the method 'mmd' only")
        if self.method != "champion":
            if self.recipe is not None or self.recent_moves:
                raise ValueError("a recipe and recent moves need the method 'champion'")
            return
        if self.recipe is not None:
            if self.recipe not in RECIPES:
                raise ValueError(
                    f"unknown recipe {self.recipe!r}; choose from {', '.join(RECIPES)}"
                )
            if self.rules != RECIPES[self.recipe].main_rules:
                raise ValueError(f"the recipe {self.recipe!r} has its own rules")
        if changed := [name for name in PPO_ONLY if getattr(self, name) != getattr(Settings, name)]:
            raise ValueError(f"{changed[0]} is a setting of the methods 'ppo' and 'mmd' only")
        if len(self.opponents) > 1 and self.weights is None:
            raise ValueError("the champion's method takes one opponent or a pool, for all seats")
        if self.recent_moves and self.rules.game != "uno":
            raise ValueError("only a network for UNO can read the recent moves")

    def _check_each(self) -> None:
        for field in dataclasses.fields(self):
            name, value = field.name, getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if name in _WHOLE:
                whole_number(name, value, *_WHOLE[name])
            elif name in _REAL:
                low, high = _REAL[name]
                if type(value) not in (int, float) or not low <= value <= high:
                    raise ValueError(f"{name} must be from {low} to {high:,.0f}, not {value!r}")
            elif name in _TEXT and not isinstance(value, str):
                raise ValueError(f"{name} must be text, not {value!r}")
        boolean("exploit", self.exploit)
        boolean("recent_moves", self.recent_moves)
        if not isinstance(self.opponents, tuple) or set(map(type, self.opponents)) != {str}:
            raise ValueError('opponents must be a list of agents, such as ["heuristic"]')

    @property
    def fixed_opponents(self) -> tuple[str, ...]:
        """Those that the last evaluation plays against too."""
        return tuple(name for name in self.opponents if name not in SELF_PLAY and not self.weights)

    def share_done(self, steps: int, seconds: float) -> float:
        """How much of the budget is spent, from 0 to 1."""
        shares = steps / (self.steps or math.inf), seconds / 60 / (self.minutes or math.inf)
        return min(max(shares), 1.0)


def save_settings(path: PathLike, settings: Settings) -> None:
    content = {"format": FORMAT, "version": VERSION} | dataclasses.asdict(settings)
    content["rules"] = settings.rules.to_dict()
    write_atomically(path, json.dumps(content, indent=2) + "\n")


def load_settings(path: PathLike) -> Settings:
    text = read_text(path, MAX_BYTES)
    try:
        return _from_content(json.loads(text, object_pairs_hook=_without_repeats))
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not JSON: {error.msg}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        if name in content:
            raise ValueError(f"{name!r} is given twice")
        is_whole = isinstance(value, float) and value.is_integer() and name not in _REAL
        content[name] = int(value) if is_whole else value  # as in "steps": 2e7
    return content


def _from_content(content: Any) -> Settings:
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise ValueError("these are not the settings of a training run")
    if (version := whole_number("version", content.pop("version", None), 1)) > VERSION:
        raise ValueError(
            f"the format's version is {version}, and this onecard-env reads up to version {VERSION}"
        )
    names = [field.name for field in dataclasses.fields(Settings)]
    later = [name for since, added in _ADDED_IN.items() if since > version for name in added]
    names = [name for name in names if name not in later]
    refuse_unknown(content, names, "a run")
    if missing := [name for name in names if name not in content]:
        raise ValueError(f"{missing[0]!r} is missing")
    if not isinstance(content["rules"], dict):
        raise ValueError('rules must be an object, such as {"game": "uno"}')
    content["rules"] = make_rules(**content["rules"])
    if version == 2 and (content["method"], content["opponents"]) == ("champion", [LEAGUE]):
        recipe = RECIPES.get(content["recipe"])  # there, "league" stood for a fixed mix
        pool = recipe.pool if recipe else MIXED_OPPONENTS
        content |= {"opponents": list(pool), "weights": list(pool.values())}
    content |= {name: tuple(value) for name, value in content.items() if isinstance(value, list)}
    return Settings(**content)
