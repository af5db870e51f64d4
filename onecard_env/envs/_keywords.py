"""The environments' keywords, checked and turned into the kernel's ENV_CONFIG."""

import difflib
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._kernel import episodes
from .._kernel.rules.card_sets import UNO_POINTS
from .._kernel.rules.state import NONE
from .._players.pool import Pool
from .._players.registry import BundledName
from .._state.observers import ObservationEncoder
from .._support.validation import boolean, choice, suggestion, whole_number
from ..game import Game
from ..rules import Rules, UnoRules, make_rules
from ._variants import rules_from

_REWARDS = {"win": episodes.WIN, "score": episodes.SCORE, "margin": episodes.MARGIN}
_ILLEGAL = {
    "forfeit": episodes.FORFEIT,
    "raise": episodes.RAISE,
    "first": episodes.PLAY_FIRST,
    "nearest": episodes.PLAY_NEAREST,
}
_NO_LIMIT = 2**62
_OPTIONS = ("game", "games", "reset_mask", "seed")  # a misspelt one of these is no wrapper's own

_Maker = TypeVar("_Maker")


class EnvKeywords(NamedTuple):
    """What every environment takes, besides the settings of its rules."""

    rules: Rules | Mapping[str, Any] | None = None
    opponents: Any = BundledName("heuristic")
    seat: int | None = None
    reward: str = "win"
    skip_forced: bool = False
    illegal_action: str = "forfeit"
    record: bool = False
    observation: str = "vector"
    history: int = 0
    canonical: bool | str = False
    show_hands: bool = False
    curriculum: Callable[[int], Game | None] | None = None
    max_episode_steps: int | None = None


def read_keywords(
    game: str, settings: dict[str, Any], others: Sequence[str]
) -> tuple[Rules, EnvKeywords]:
    """`others` are the interface's own keywords, for the hint about an unknown one."""
    names = [name for name in EnvKeywords._fields if name in settings]
    given = EnvKeywords(**{name: settings.pop(name) for name in names})
    return rules_from(game, given.rules, settings, [*given._fields, "render_mode", *others]), given


def show_keywords(maker: _Maker, without: Sequence[str] = ()) -> _Maker:
    """Spell out the ``**settings`` of a class or function, for `help` and for notebooks."""
    shown: Any = maker
    own = inspect.signature(shown.__init__ if inspect.isclass(maker) else shown)
    *parameters, rest = own.parameters.values()
    parameters = [each for each in parameters if each.name != "self"]
    game = getattr(shown, "_game", None)
    defaults = EnvKeywords._field_defaults | (make_rules(game).to_dict() if game else {})
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
        if name not in ("game", *without)
    ]
    shown.__signature__ = own.replace(parameters=[*parameters, rest])
    return maker


def encoder_for(rules: Rules, given: EnvKeywords) -> ObservationEncoder:
    encoder = ObservationEncoder(rules, given.observation, given.history, given.canonical)
    pays_points = choice("reward", given.reward, list(_REWARDS)) != "win"
    if encoder.canonical and pays_points and rules.game == "uno":  # whose numbers then differ
        return ObservationEncoder(rules, given.observation, given.history, "suits")
    return encoder


def write_config(config: np.ndarray, rules: Rules, given: EnvKeywords) -> None:
    plays_all = given.opponents is None
    seat = given.seat
    if plays_all and seat is not None:
        raise ValueError("with opponents=None the caller plays every seat, so leave out seat")
    reward = choice("reward", given.reward, list(_REWARDS))
    config["reward"] = _REWARDS[reward]
    config["forfeit_reward"] = forfeit_reward(rules, reward)
    config["illegal_action"] = _ILLEGAL[choice("illegal_action", given.illegal_action, [*_ILLEGAL])]
    config["seat"] = NONE if seat is None else whole_number("seat", seat, 0, rules.players - 1)
    config["skip_forced"] = boolean("skip_forced", given.skip_forced)
    config["plays_all"] = plays_all
    steps = given.max_episode_steps
    steps = _NO_LIMIT if steps in (None, -1) else steps  # -1 as in `make`
    config["max_steps"] = whole_number("max_episode_steps", steps, 1, _NO_LIMIT)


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
    if any(isinstance(opponent, Pool) for opponent in opponents):
        raise ValueError("a pool fills all other seats, so give opponents=pool and no list")
    return [None, *opponents]


def reset_options(options: Any, known: Sequence[str], stacklevel: int = 3) -> Mapping[str, Any]:
    """An option that may be a wrapper's is only a warning. PettingZoo's tests pass one too."""
    if not options:
        return {}
    if not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {type(options).__name__}")
    for name in options.keys() - known:
        hint = suggestion(str(name), known)
        value = options[name]
        values = value if isinstance(value, list | tuple) else [value]
        is_ours = difflib.get_close_matches(str(name).lower(), _OPTIONS, cutoff=0.75)
        if is_ours or any(isinstance(each, Game) for each in values):
            raise ValueError(f"this reset has no option {name!r}; {hint}")
        warnings.warn(f"reset ignores the unknown option {name!r}; {hint}", stacklevel=stacklevel)
    return options
