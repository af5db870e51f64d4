"""The games and their settings by name, as `rules` declares them. This needs no Numba."""

from typing import Any

from ..cards import _TITLES as TITLES
from ..rules import _GAMES as RULES_CLASSES
from ..rules import _OFFICIAL as OFFICIAL
from ..rules import OneCardRules, Rules, UnoRules
from ..rules import _rules_class as rules_class_of
from ..rules import _Setting as Setting
from ..rules import _setting_names as setting_names
from ..rules import _settings as settings_of

__all__ = [
    "OFFICIAL",
    "RULES_CLASSES",
    "TITLES",
    "Setting",
    "changed_settings",
    "checked_rules",
    "rules_class_of",
    "setting_names",
    "settings_of",
]


def changed_settings(rules: Rules) -> dict[str, Any]:
    """The settings that differ from their defaults, for captions."""
    return {
        setting.name: getattr(rules, setting.name)
        for setting in settings_of(rules.__class__)
        if getattr(rules, setting.name) != setting.default
    }


def checked_rules(rules: Any) -> Rules:
    if not isinstance(rules, OneCardRules | UnoRules):
        raise TypeError(f"rules must be a OneCardRules or UnoRules instance, not {rules!r}")
    return rules
