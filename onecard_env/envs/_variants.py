"""From an environment's id and keywords to its rules."""

import importlib
from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from .._state.settings import OFFICIAL, checked_rules, setting_names
from .._support.validation import refuse_unknown
from ..rules import Rules, make_rules

Settings = dict[str, Any]


class _DefaultId(str):
    """An id that the caller did not choose, so that ``rules=`` may choose the game instead."""


DEFAULT_ID = _DefaultId("OneCard-v0")


def resolve_id(
    env_id: str, settings: Settings, ignored: Iterable[str] = ()
) -> tuple[str, Settings]:
    """One of our games, and the keywords that a variant was registered with under the given ones.

    `ignored` are registered keywords that mean nothing in the caller's interface.
    """
    if env_id is DEFAULT_ID and (rules := settings.get("rules")) is not None:
        is_dict = isinstance(rules, Mapping)
        return rules.get("game", env_id) if is_dict else checked_rules(rules).game, settings
    try:
        make_rules(env_id)
    except ValueError:
        if (spec := _registered(env_id)) is None:
            raise
    else:
        is_unmasked = "unmasked" in env_id.lower()
        return env_id, (gymnasium.spec("UnoUnmasked-v0").kwargs if is_unmasked else {}) | settings
    creator: Any = spec.entry_point
    creator = load_env_creator(creator) if isinstance(creator, str) else creator
    if not getattr(creator, "__module__", "").startswith(__package__) or spec.additional_wrappers:
        raise ValueError(f"{env_id} has code or wrappers of its own, so only Gymnasium can make it")
    registered = {name: value for name, value in spec.kwargs.items() if name not in ignored}
    if spec.max_episode_steps is not None:
        registered["max_episode_steps"] = spec.max_episode_steps
    return creator._game, registered | settings


def _registered(env_id: str) -> EnvSpec | None:
    module, _, name = str(env_id).strip().rpartition(":")
    if module:
        importlib.import_module(module)
    specs = gymnasium.registry.values()
    versions = [spec for spec in specs if name in (spec.id, spec.id.rpartition("-v")[0])]
    return max(versions, key=lambda spec: spec.version or 0, default=None)


def rules_from(game: str, rules: Any, settings: Settings, keywords: Iterable[str]) -> Rules:
    """The rules given as an object, or as separate settings. `keywords` are for the hints."""
    default = make_rules(game)
    for name in settings:
        try:
            refuse_unknown([name], [*setting_names(type(default)), *keywords], default.title)
        except TypeError as error:  # TorchRL looks for Python's own words
            raise TypeError(f"{error} (unexpected keyword argument {name!r})") from None
    if rules is None:
        return make_rules(game, **settings)
    if isinstance(rules, Mapping):  # as a spec's JSON has them
        rules = make_rules(**{"game": default.game, **rules})
    if checked_rules(rules).game != default.game:
        raise ValueError(f"these rules are for {rules.title}, but the id is for {default.title}")
    if settings:
        raise ValueError(f"give rules or separate settings, not both: rules and {min(settings)}")
    if default.cards and rules != default:
        raise ValueError(f"{game} has its own rules; for others, use the id Uno-v0")
    if missing := [
        name for name in OFFICIAL if getattr(default, name, 0) > getattr(rules, name, 0)
    ]:
        raise ValueError(
            f"these rules lack {missing[0]}: use UnoRules.official(), or the id Uno-v0"
        )
    return checked_rules(rules)
