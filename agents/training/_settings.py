"""Everything that decides a run, validated, and its form in ``settings.json``."""

import dataclasses
import json
import math
from dataclasses import dataclass
from typing import Any

from onecard_env._support.files import PathLike, read_text, write_atomically
from onecard_env._support.validation import boolean, refuse_unknown, whole_number
from onecard_env.rules import OneCardRules, Rules, make_rules

from ._recipes import RECIPES

FORMAT, VERSION = "onecard-run", 2
_SINCE_VERSION_2 = ("method", "recipe", "recent_moves")
METHODS = ("ppo", "champion")
PPO_ONLY = ("envs", "rollout_steps", "gae_lambda", "entropy", "device")
MAX_BYTES = 2**20
MAX_ROLLOUT = 2**21  # decisions; each keeps about 2 KB of features
DEFAULT_STEPS = 10_000_000
SELF_PLAY = ("self", "league")

_WHOLE = {
    "seed": (0, 2**64 - 1),
    "steps": (1, 10**15),
    "envs": (2, 2**17),  # advantages are normalised over one step of all games
    "rollout_steps": (1, 1024),
    "threads": (1, 256),
    "eval_games": (1, 10**9),
}
_REAL = {
    "minutes": (0.001, 1e6),
    "learning_rate": (0, 1),
    "gae_lambda": (0, 1),
    "entropy": (0, 1),
    "checkpoint_seconds": (0, 1e6),
}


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

    def __post_init__(self) -> None:
        try:
            self._check_each()
        except TypeError as error:
            raise ValueError(str(error)) from None
        if self.steps is None and self.minutes is None:
            object.__setattr__(self, "steps", DEFAULT_STEPS)
        if self.envs * self.rollout_steps > MAX_ROLLOUT:
            raise ValueError(f"envs times rollout_steps must be at most {MAX_ROLLOUT:,}")
        count, others = len(self.opponents), self.rules.players - 1
        if count not in (1, others):
            raise ValueError(f"{count} opponents for {others} other seats: name one, or one a seat")
        if count > 1 and set(self.opponents) & set(SELF_PLAY):
            raise ValueError("'self' and 'league' fill all other seats, so name no other opponent")
        if self.exploit and (count > 1 or self.opponents[0] in SELF_PLAY):
            raise ValueError("exploit needs one frozen agent as the opponent")
        self._check_method()

    def _check_method(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be ppo or champion, not {self.method!r}")
        if self.method == "ppo":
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
            raise ValueError(f"{changed[0]} is a setting of the method 'ppo' only")
        if len(self.opponents) > 1:
            raise ValueError("the champion's method takes one opponent, for all other seats")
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
            elif name in ("init", "device", "method", "recipe") and not isinstance(value, str):
                raise ValueError(f"{name} must be text, not {value!r}")
        boolean("exploit", self.exploit)
        boolean("recent_moves", self.recent_moves)
        if not isinstance(self.opponents, tuple) or set(map(type, self.opponents)) != {str}:
            raise ValueError('opponents must be a list of agents, such as ["heuristic"]')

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
    names = [name for name in names if version > 1 or name not in _SINCE_VERSION_2]
    refuse_unknown(content, names, "a run")
    if missing := [name for name in names if name not in content]:
        raise ValueError(f"{missing[0]!r} is missing")
    if not isinstance(content["rules"], dict):
        raise ValueError('rules must be an object, such as {"game": "uno"}')
    content["rules"] = make_rules(**content["rules"])
    if isinstance(content["opponents"], list):
        content["opponents"] = tuple(content["opponents"])
    return Settings(**content)
