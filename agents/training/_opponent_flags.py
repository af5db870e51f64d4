"""From the keywords `opponents`, `pool` and `exploit` to the settings that describe them."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from onecard_env import Pool
from onecard_env._players.pool import given_specs, weighted
from onecard_env._players.spec import AgentSpec

from ._descriptions import describe_agent
from ._settings import SELF_PLAY

KEYWORDS = ("opponents", "pool", "exploit")
_COMMA = re.compile(r"(?<!\d),|,(?!\d{3}\b)")  # but not the one in a weight such as 1,000


class OpponentReader:
    """`objects` gathers the agents that were not given by name, under their descriptions."""

    def __init__(self) -> None:
        self.objects: dict[str, Any] = {}
        self.pool: Pool | None = None

    def settings(self, keyword: str, value: Any) -> dict[str, Any]:
        names = weights = None
        if isinstance(value, Pool) and keyword != "exploit":
            self.pool = value
            opponents = tuple(map(self._described, given_specs(value).values()))
            weights = tuple(value.weights.values())
            names = tuple(value.names)
        elif keyword == "pool":
            pairs = value.items() if isinstance(value, Mapping) else map(weighted, _parts(value))
            members = [(name, weight) for each, weight in pairs for name in self._expanded(each)]
            opponents = tuple(name for name, _ in members)
            weights = tuple(weight for _, weight in members)
        else:
            opponents = tuple(name for each in _parts(value) for name in self._expanded(each))
        return {
            "opponents": opponents,
            "weights": weights,
            "names": None if names == opponents else names,
            "exploit": keyword == "exploit",
        }

    def _expanded(self, agent: Any) -> list[str]:
        if isinstance(agent, str) and agent.strip().lower() in SELF_PLAY:
            return [agent.strip().lower()]
        specs = AgentSpec.parse(agent).expanded()
        for spec in specs:
            if not spec.runs_code:
                _ = spec.source  # refuses an unknown name, and one that also fits a run here
        return [self._described(spec) for spec in specs]

    def _described(self, spec: AgentSpec) -> str:
        """Two objects that look alike are numbered."""
        description = plain = describe_agent(spec)
        if not spec.is_named:
            number = 1
            while self.objects.setdefault(description, spec.given) is not spec.given:
                number += 1
                description = f"{plain[:-1]} {number}>"
        return description


def _parts(value: Any) -> Iterator[Any]:
    """The agents of a list. A word may hold several, with commas, unless it names a file."""
    for word in value if isinstance(value, list | tuple) else [value]:
        if not isinstance(word, str) or any(map(_names_a_file, (word, word.rpartition("=")[0]))):
            yield word
        else:
            yield from map(str.strip, _COMMA.split(word.strip(", ")))


def _names_a_file(text: str) -> bool:
    return "," in text and any(map(os.path.exists, AgentSpec.parse(text).files))
