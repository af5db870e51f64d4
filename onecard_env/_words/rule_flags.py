"""The command-line flags that choose a game and its settings, made from the rules' declaration."""

import argparse
from collections.abc import Container
from typing import Any

from .._state.settings import (
    OFFICIAL,
    RULES_CLASSES,
    Setting,
    changed_settings,
    setting_names,
    settings_of,
)
from ..rules import Rules, UnoRules, make_rules


def declarations() -> dict[str, dict[type[Rules], Setting]]:
    """For each setting's name, its declaration in each game that has it."""
    found: dict[str, dict[type[Rules], Setting]] = {}
    for rules_class in RULES_CLASSES.values():
        for setting in settings_of(rules_class):
            found.setdefault(setting.name, {})[rules_class] = setting
    return found


def flag_of(name: str) -> str:
    """A switch that is on by default has a flag that turns it off."""
    is_on = any(setting.default is True for setting in declarations().get(name, {}).values())
    return ("--no-" if is_on else "--") + name.replace("_", "-")


def listed_cards(text: str) -> list[str | int]:
    """Names or ids, between commas or semicolons."""
    entries = filter(None, map(str.strip, text.replace(";", ",").split(",")))
    return [int(entry) if entry.isdecimal() else entry for entry in entries]


def add_rule_flags(parser: argparse.ArgumentParser, *, without: Container[str] = ()) -> None:
    """Add ``--game``, ``--official`` and a flag for each setting. One not given parses as None."""
    add = parser.add_argument_group("rules").add_argument
    add("--game", metavar="NAME", help="onecard (default), uno, or an id such as UnoSmall-v0")
    printed = f"UNO by its printed rules: --game uno {' '.join(map(flag_of, OFFICIAL))}"
    add("--official", action="store_true", default=None, help=printed)
    for name, by_game in declarations().items():
        if name in without:
            continue
        flag = flag_of(name)
        words = _help(by_game)
        setting = next(iter(by_game.values()))
        if setting.is_switch:
            add(flag, dest=name, action="store_const", const=not setting.default, help=words)
        elif setting.limits is None:
            add(flag, type=listed_cards, metavar="CARD,...", help=words)
        else:
            add(flag, type=int, metavar="N", help=words)


def settings_from_flags(args: argparse.Namespace) -> tuple[type[Rules], dict[str, Any]]:
    """The game, and the settings that were given. A flag of the other game is a ValueError."""
    named = make_rules(("uno" if args.official else "onecard") if args.game is None else args.game)
    rules_class = type(named)
    if args.official and rules_class is not UnoRules:
        raise ValueError(f"--official is for --game uno, not for {rules_class.title}")
    settings = changed_settings(named) | (OFFICIAL if args.official else {})
    for name, by_game in declarations().items():
        if (value := getattr(args, name, None)) is None:
            continue
        if name not in setting_names(rules_class):
            raise ValueError(
                f"{rules_class.title} has no setting {flag_of(name)}; "
                f"it is for --game {next(iter(by_game)).game}"
            )
        settings[name] = value
    return rules_class, settings


def rules_from_flags(args: argparse.Namespace) -> Rules:
    rules_class, settings = settings_from_flags(args)
    return rules_class(**settings)


def given_rule_flags(args: argparse.Namespace) -> list[str]:
    """The names of those that were given, for a command that takes its rules from a record."""
    names = ("game", "official", *declarations())
    return [name for name in names if getattr(args, name, None) is not None]


def _help(by_game: dict[type[Rules], Setting]) -> str:
    (first_game, first), *others = by_game.items()
    words = first.meaning if others else f"{first_game.title}: {first.meaning}"
    if first.limits is not None and first.default is not None:
        defaults = [str(first.default)]
        for game, each in others:
            if each.default != first.default:
                defaults.append(f"or {each.default} in {game.title}")
        words += f" (default {', '.join(defaults)})"
    return words.replace("%", "%%")
