"""Looking up the games and their settings by name."""

from typing import Any

from ..cards import _TITLES as TITLES
from ..rules import OneCardRules, Rules, UnoRules
from ..rules import _field_names as setting_names
from ..rules import _rules_class as rules_class_of

__all__ = ["TITLES", "checked_rules", "rules_class_of", "setting_names"]


def checked_rules(rules: Any) -> Rules:
    if not isinstance(rules, OneCardRules | UnoRules):
        raise TypeError(f"rules must be a OneCardRules or UnoRules instance, not {rules!r}")
    return rules
