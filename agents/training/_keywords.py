"""From the keywords of `train`, which are also the command's flags, to a run's settings."""

import argparse
import dataclasses
import functools
import inspect
import os
import shlex
from collections.abc import Mapping
from typing import Any

from onecard_env._players.registry import BundledName
from onecard_env._players.spec import AgentSpec, agent_label
from onecard_env._state.settings import checked_rules
from onecard_env._support.extras import require_extra
from onecard_env._support.validation import refuse_unknown
from onecard_env._words.rule_flags import declarations, rules_from_flags
from onecard_env.rules import Rules

from .._network.shipped import champion_name
from ..benchmark._tasks import TASKS
from . import _opponent_flags
from ._champion_schedules import schedule_for
from ._descriptions import (
    absolute,
    arguments_of,
    describe,
    describe_agent,
    describe_code,
    is_object,
    runs_code,
)
from ._recipes import RECIPES, champions_pool, refuse_retired
from ._settings import (
    CODE,
    DECLARATIONS,
    FINE_TUNING_DEFAULTS,
    MMD_DEFAULTS,
    OUR_NETWORK_DEFAULTS,
    SELF_PLAY,
    USERS_NETWORK_DEFAULTS,
    Objects,
    Settings,
)

_OF_OPPONENTS = ("opponents", "weights", "names", "exploit")
# What settings.json said of a partial and of a pool up to version 3, which cannot be compared.
_UNKNOWN_CODE = "partial"
_UNKNOWN_POOL = ("<Pool>",)
# A network's arguments are a setting of their own, and a callback's often gather results.
_WITHOUT_ARGUMENTS = ("network", "callback")
# A setting that is given takes the place of the default that only refines it.
_REFINED_BY = {"entropy": "first_entropy", "gae_lambda": "value_lambda"}


class Keywords:
    """`given` has the settings that were asked for, each in its one spelling."""

    def __init__(self, keywords: Mapping[str, Any], others: tuple[str, ...]) -> None:
        flags = [name for name, each in DECLARATIONS.items() if each.group]
        rule_flags = ["game", "official", *declarations()]
        known = [*flags, *rule_flags, *_opponent_flags.KEYWORDS, "rules", *others]
        refuse_unknown(keywords, known, "train")
        asked = {name: value for name, value in keywords.items() if value is not None}
        self._rules = asked.get("rules")
        self._rule_flags = {name: asked[name] for name in rule_flags if name in asked}
        if self._rules is not None and self._rule_flags:
            raise ValueError(f"give rules or separate settings, not both: {min(self._rule_flags)}")

        given = {name: asked[name] for name in flags if name in asked}
        self._code: dict[str, Any] = {}
        self._arguments = _arguments(given.pop("network_arguments", {}))
        self._read_code(given)
        if "init" in given:
            given["init"] = _first_weights(given["init"])
        self.given = {name: _checked(name, value) for name, value in given.items()}
        if "steps" in given or "minutes" in given:
            self.given = {"steps": None, "minutes": None} | self.given

        self._opponents = _opponent_flags.OpponentReader()
        chosen = [name for name in _opponent_flags.KEYWORDS if name in asked]
        if len(chosen) > 1:
            raise ValueError(f"{' and '.join(chosen)} exclude each other")
        for keyword in chosen:
            self.given |= self._opponents.settings(keyword, asked[keyword])

    def _read_code(self, given: dict[str, Any]) -> None:
        """Load what is no bundled name, and leave its description in `given`."""
        for name in CODE.keys() & given.keys():
            value = given[name]
            if isinstance(value, str) and value.strip().lower() in CODE[name].bundled:
                given[name] = value.strip().lower()
                continue
            self._code[name] = _callable(name, value)
            given[name] = describe_code(value)
            if name in _WITHOUT_ARGUMENTS and isinstance(value, functools.partial):
                given[name] = agent_label(value.func)
            if given[name] in CODE[name].bundled:  # the user's own, by the name of one of ours
                given[name] += "()"
        if arguments := arguments_of(self._code.get("network")) | describe(self._arguments):
            given["network_arguments"] = arguments

    def objects(self, settings: Settings) -> Objects:
        """The user's code for a run with these settings. The network has its arguments."""
        code = dict(self._code)
        if settings.network:
            network = code.get("network") or _bundled_network()
            known = arguments_of(network)
            stored = settings.network_arguments or {}
            missing = {name: value for name, value in stored.items() if name not in known}
            arguments = missing | self._arguments
            code["network"] = functools.partial(network, **arguments) if arguments else network
        return Objects(**code, agents=self._opponents.objects, pool=self._opponents.pool)

    def _rules_over(self, settings: Mapping[str, Any]) -> Rules:
        if self._rules is not None:
            return checked_rules(self._rules)
        flags = {"game": None, "official": None, **settings, **self._rule_flags}
        return rules_from_flags(argparse.Namespace(**flags))

    def new_settings(self) -> Settings:
        """The keywords, over the defaults of the recipe, the method and the network."""
        given = dict(self.given)
        rules = self._rules_over({})
        if "recipe" in given:
            refuse_retired(given["recipe"])
            recipe = RECIPES[given["recipe"]]
            if self._rules is None and not self._rule_flags:
                rules = recipe.main_rules
            given = _over_recipe(recipe.settings, given)
        if "task" in given:
            given.setdefault("steps", None)
            if self._rules is None and not self._rule_flags:
                rules = TASKS[given["task"]].rules
        if given.get("network") == "mlp":
            given["network_arguments"] = _bundled_sizes() | given.get("network_arguments", {})
        return Settings(rules, **_unrefined(_defaults(given), given) | given)

    def repeated_settings(self, stored: Settings) -> Settings:
        """The keywords, over the settings of another run."""
        self._require_code(stored)
        given = dict(self.given)
        refuse_retired(given.get("recipe", stored.recipe))
        if _same("network", given.get("network", stored.network), stored.network):
            arguments = {**(stored.network_arguments or {}), **given.get("network_arguments", {})}
            given["network_arguments"] = arguments or None
        else:
            given.setdefault("network_arguments", None)
        return dataclasses.replace(stored, rules=self._rules_over(stored.rules.to_dict()), **given)

    def resumed_settings(self, stored: Settings) -> Settings:
        """Keywords may repeat a run's settings, but change only its budget and how it is run."""
        stored = self._completed(stored)
        given = dict(self.given)
        if self._is_pool_of(stored):
            given |= {name: getattr(stored, name) for name in _OF_OPPONENTS}
        if "network_arguments" in given and not arguments_of(self._code.get("network")):
            given["network_arguments"] = {
                **(stored.network_arguments or {}),
                **given["network_arguments"],
            }
        rules = stored.rules.to_dict()
        free = {name for name, each in DECLARATIONS.items() if each.is_free}
        for name, value in (self._rules_over(rules).to_dict() | given).items():
            before = (vars(stored) | rules).get(name)
            if name not in free and not _same(name, value, before):
                raise ValueError(
                    f"the run has {name}={before!r}, which a resume cannot change; "
                    "--init starts a new run from its weights"
                )
        self._require_code(stored)
        return dataclasses.replace(stored, **given)

    def _completed(self, stored: Settings) -> Settings:
        """With what is given now, where the settings of an earlier release do not say."""
        unknown = [name for name in CODE if getattr(stored, name) == _UNKNOWN_CODE]
        unknown += ["network_arguments"] if "network" in unknown else []
        unknown += _OF_OPPONENTS if stored.opponents == _UNKNOWN_POOL else []
        now = {name: self.given[name] for name in unknown if name in self.given}
        return dataclasses.replace(stored, **now)

    def _is_pool_of(self, stored: Settings) -> bool:
        """Whether the run's own `Pool` is given, as its callback may have left it."""
        if self._opponents.pool is None or not (stored.callback and stored.weights):
            return False
        count = len(stored.opponents)
        has_names = tuple(self._opponents.pool.names[:count]) == (stored.names or stored.opponents)
        return has_names and _same("opponents", self.given["opponents"][:count], stored.opponents)

    def _require_code(self, stored: Settings) -> None:
        """Stored settings only describe code. To run it, the user must give it again."""
        flags: list[str] = []
        objects: list[str] = []
        for name, kind in CODE.items():
            value = getattr(stored, name)
            if value and value not in kind.bundled and name not in self.given:
                if _is_name_of_code(value):
                    flags += [f"--{name}", value]
                else:
                    objects.append(f"{name}={value}")
        for name, value in (stored.network_arguments or {}).items():
            if is_object(value) and name not in self.given.get("network_arguments", {}):
                objects.append(f"the network's {name}={value}")
        opponents = [name for name in stored.opponents if name not in SELF_PLAY]
        if "opponents" not in self.given and any(map(runs_code, opponents)):
            if stored.names or any(map(is_object, opponents)):
                objects.append(f"the opponents {', '.join(stored.opponents)}")
            else:
                flags += _opponent_flag(stored)
        if objects:
            raise ValueError(
                f"the run was given objects; give them to train again: {'; '.join(objects)}"
            )
        if flags:
            raise ValueError(f"the run loads code; if you trust it, add {shlex.join(flags)}")


def _unrefined(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    replaced = {_REFINED_BY[name] for name in given.keys() & _REFINED_BY}
    return {name: value for name, value in defaults.items() if name not in replaced}


def _over_recipe(preset: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    preset = _unrefined(preset, given)
    if given.get("exploit"):  # a best response needs neither
        preset.pop("self_play", None)
        preset.pop("temperature", None)
    arguments = preset.pop("network_arguments", {})
    settings = preset | dict(given)
    if arguments and settings["network"] == preset["network"]:
        settings["network_arguments"] = arguments | given.get("network_arguments", {})
    return settings


def _defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """Where those of a new run differ from the declared ones."""
    method = given.get("method")
    if method == "champion":
        pool = champions_pool(given.get("recipe"))
        schedule = schedule_for(given.get("init"), given.get("recent_moves", False))
        return {
            "opponents": tuple(pool),
            "weights": tuple(pool.values()),
            "learning_rate": schedule.learning_rate,
        }
    if method == "mmd":
        return dict(MMD_DEFAULTS)
    if "network" not in given:
        return {} if "init" in given else dict(OUR_NETWORK_DEFAULTS)
    return USERS_NETWORK_DEFAULTS | (FINE_TUNING_DEFAULTS if "init" in given else {})


def _first_weights(given: Any) -> str:
    """A champion's name, or else an absolute path."""
    if champion_name(BundledName(name := describe_agent(given))):
        _ = AgentSpec.parse(given).source  # refuses a name that also fits a run here
        return name
    return os.path.abspath(os.path.expanduser(given))


def _checked(name: str, value: Any) -> Any:
    try:
        return DECLARATIONS[name].kind.checked(name, value)
    except TypeError as error:
        raise ValueError(str(error)) from None


def _same(name: str, value: Any, before: Any) -> bool:
    """Whether two values of a setting mean the same, however they spell a path or a class."""
    if name == "opponents":
        return value == before or list(map(absolute, value)) == list(map(absolute, before))
    if name in CODE and value and before and not is_object(value):
        return bool(_own_name(value) == _own_name(before))
    return bool(value == before)


def _own_name(code: str) -> str:
    """That of the class or function, without its file, which may have moved."""
    return code.rpartition(":")[2].rpartition(".")[2].removesuffix("()")


def _is_name_of_code(text: Any) -> bool:
    return not is_object(text) and ":" in os.path.splitdrive(text)[1]


def _callable(name: str, given: Any) -> Any:
    if isinstance(given, str | os.PathLike) and not _is_name_of_code(given):
        others = "".join(f", or write {word}" for word in CODE[name].bundled)
        raise ValueError(f"name the {name} with its file or module, as in 'mine.py:Thing'{others}")
    if not callable(found := AgentSpec.parse(given).source):
        raise ValueError(f"the {name} {agent_label(given)} cannot be called")
    return found


def _arguments(given: Any) -> dict[str, Any]:
    """From a dict, or from the pairs of the flag."""
    try:
        return dict(given)
    except (TypeError, ValueError):
        raise ValueError(f"network_arguments must be a dict, not {given!r}") from None


def _bundled_network() -> Any:
    require_extra("train", "torch")
    from .mlp import MLP

    return MLP


def _bundled_sizes() -> dict[str, Any]:
    parameters = inspect.signature(_bundled_network()).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def _opponent_flag(settings: Settings) -> list[str]:
    if settings.weights is None:
        return ["--exploit" if settings.exploit else "--opponents", *settings.opponents]
    return ["--pool", *map("{}={}".format, settings.opponents, settings.weights)]
