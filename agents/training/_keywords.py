"""From the keywords of `train`, which are also the command's flags, to a run's settings."""

import argparse
import dataclasses
import os
import shlex
from collections.abc import Mapping
from typing import Any

from onecard_env import Pool
from onecard_env._players.pool import weighted
from onecard_env._players.spec import AgentSpec, agent_label
from onecard_env._state.settings import checked_rules
from onecard_env._support.files import expand
from onecard_env._support.validation import refuse_unknown
from onecard_env._words.rule_flags import declarations, rules_from_flags
from onecard_env.agent import agent_names
from onecard_env.rules import Rules

from .._network.shipped import champion_name
from ._recipes import MIXED_OPPONENTS, RECIPES, schedule_for
from ._settings import MMD_DEFAULTS, OUR_NETWORK_DEFAULTS, SELF_PLAY, Objects, Settings

_CODE = ("network", "wrapper", "callback")
_FREE_ON_RESUME = (
    *("steps", "minutes", "device", "threads"),
    *("eval_games", "checkpoint_seconds", "snapshot_steps", *_CODE),
)


class Keywords:
    """`given` has the settings that were asked for, and `objects` the code that they name."""

    def __init__(self, keywords: Mapping[str, Any], others: tuple[str, ...]) -> None:
        names = [field.name for field in dataclasses.fields(Settings) if field.name != "weights"]
        rule_names = ["game", "official", *declarations()]
        refuse_unknown(keywords, [*names, *rule_names, "pool", *others], "train")
        given = {name: value for name, value in keywords.items() if value is not None}
        self._rules = given.pop("rules", None)
        self._rule_flags = {name: given.pop(name) for name in rule_names if name in given}
        if self._rules is not None and self._rule_flags:
            raise ValueError(f"give rules or separate settings, not both: {min(self._rule_flags)}")
        self._agents: dict[str, Any] = {}
        self._read_opponents(given)
        code = {name: _code(name, given[name]) for name in _CODE if name in given}
        self.objects = Objects(**code, agents=self._agents)
        given |= {name: agent_label(given[name]) for name in code}
        if "init" in given:
            init = os.path.expanduser(given["init"])
            given["init"] = champion_name(init) or os.path.abspath(init)
        if "steps" in given or "minutes" in given:
            given = {"steps": None, "minutes": None} | given
        if isinstance(steps := given.get("steps"), float) and steps.is_integer():  # as in 5e6
            given["steps"] = int(steps)
        self.given = given

    def _read_opponents(self, given: dict[str, Any]) -> None:
        chosen = {
            name: given.pop(name) for name in ("opponents", "pool", "exploit") if name in given
        }
        if len(chosen) > 1:
            raise ValueError(f"{' and '.join(chosen)} exclude each other")
        for keyword, value in chosen.items():
            if keyword == "pool" and not isinstance(value, Pool):
                pairs = value.items() if isinstance(value, Mapping) else map(weighted, value)
                members = [(name, weight) for each, weight in pairs for name in self._names(each)]
                names, weights = tuple(zip(*members, strict=True)) or ((), ())
            else:
                listed = value if isinstance(value, list | tuple) else [value]
                names, weights = tuple(name for each in listed for name in self._names(each)), None
            given |= {"opponents": names, "weights": weights, "exploit": keyword == "exploit"}

    def _names(self, agent: Any) -> list[str]:
        """Names in one spelling, and paths in a form that a resume finds from any folder."""
        if not isinstance(agent, str | os.PathLike):
            known = [name for name, each in self._agents.items() if each is agent]
            name = f"<{agent_label(agent)}{f' {len(self._agents) + 1}' * bool(self._agents)}>"
            self._agents.setdefault(known[0] if known else name, agent)
            return known or [name]
        word, names = os.fspath(agent), []
        is_whole = ":" in word or os.path.exists(word)
        for part in map(str.strip, [word] if is_whole else word.strip(", ").split(",")):
            prefix = "torch:" * part.lower().startswith("torch:")
            for path in expand(os.path.expanduser(part[len(prefix) :])):
                if part.lower() in (*agent_names(), *SELF_PLAY):
                    names.append(part.lower())
                else:
                    names.append(prefix + os.path.abspath(path) if os.path.exists(path) else part)
        return names

    def _rules_over(self, settings: Mapping[str, Any]) -> Rules:
        if self._rules is not None:
            return checked_rules(self._rules)
        flags = {"game": None, "official": None, **settings, **self._rule_flags}
        return rules_from_flags(argparse.Namespace(**flags))

    def new_settings(self) -> Settings:
        """The keywords, over the defaults of the recipe and of the method."""
        given, rules, pool = dict(self.given), self._rules_over({}), MIXED_OPPONENTS
        if recipe := RECIPES.get(given.get("recipe", "")):
            if self._rules is None and not self._rule_flags:
                rules = recipe.main_rules
            preset = {
                "steps": recipe.steps,
                "init": recipe.init,
                "recent_moves": recipe.recent_moves,
            }
            given, pool = preset | given, recipe.pool
        if "recipe" in given:
            given.setdefault("method", "champion")
        if (method := given.get("method", Settings.method)) == "champion":
            given = {"opponents": tuple(pool), "weights": tuple(pool.values())} | given
            schedule = schedule_for(given.get("init"), given.get("recent_moves", False))
            given.setdefault("learning_rate", schedule.learning_rate)
        elif method == "mmd":
            given = MMD_DEFAULTS | given
        elif not given.keys() & {"network", "init"}:
            given = OUR_NETWORK_DEFAULTS | given
        return Settings(rules, **given)

    def resumed_settings(self, stored: Settings) -> Settings:
        """Keywords may repeat a run's settings, but change only its budget and how it is run."""
        rules, given = stored.rules.to_dict(), self.given
        for name, value in (self._rules_over(rules).to_dict() | given).items():
            before = (vars(stored) | rules).get(name)
            if value != before and (name not in _FREE_ON_RESUME or (name in _CODE and not before)):
                raise ValueError(
                    f"the run has {name}={before!r}, which a resume cannot change; "
                    "--init starts a new run from its weights"
                )
        code = [name for name in _CODE if getattr(stored, name) and name not in given]
        flags = [word for name in code for word in (f"--{name}", getattr(stored, name))]
        if "opponents" not in given and any(map(_runs_code, stored.opponents)):
            flags += _opponent_flag(stored)
        if flags:
            raise ValueError(f"the run loads code; if you trust it, add {shlex.join(flags)}")
        return dataclasses.replace(stored, **given)


def _code(name: str, given: Any) -> Any:
    if isinstance(given, str | os.PathLike) and ":" not in os.path.splitdrive(given)[1]:
        raise ValueError(f"name the {name} with its file or module, as in 'mine.py:Thing'")
    if not callable(found := AgentSpec.parse(given).source):
        raise ValueError(f"the {name} {agent_label(given)} cannot be called")
    return found


def _runs_code(opponent: str) -> bool:
    return ":" in os.path.splitdrive(opponent)[1] or opponent.startswith("<")


def _opponent_flag(settings: Settings) -> list[str]:
    if settings.weights is None:
        return ["--exploit" if settings.exploit else "--opponents", *settings.opponents]
    return ["--pool", *map("{}={}".format, settings.opponents, settings.weights)]
