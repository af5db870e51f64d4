"""A game's whole tree, and the exact figures that follow from it."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from onecard_env._kernel.rules.state import CARDS, NONE
from onecard_env._players.player import Player
from onecard_env._players.spec import AgentSpec
from onecard_env._state.rows import blank_row, empty_log
from onecard_env._state.settings import checked_rules
from onecard_env.rules import Rules, make_rules

from ._policies import BATCH, TreePolicy, starts_of
from ._sequence_form import best_gain, improve, make_plan
from ._solution import Solution
from ._walk import ENDING, INFORMATION_SET, NODE, WALK, estimate_nodes, walk_on

MAX_NODES = 30_000_000
_MIN_TOLERANCE = 1e-8
_SHARES = np.array([[0, 1, 0, 0.5], [0, 0, 1, 0.5]])  # by seat, and by the set of winners


class Plans(list[np.ndarray]):
    """An agent's plan if seat 0 starts, and if it can tell the seats apart, if seat 1 does."""


class GameTree:
    """Every history of a game for two without reshuffles. `rules` may also be an id.

    Agents are anything that `make_agent` takes, or a torch network as `train` takes it. One that
    uses chance needs a method ``probabilities``: of a view, or with the arguments of its
    ``act_batch``. Long work shows a bar in a terminal or notebook, unless `progress` is false.

    With one given starter, `histories` counts whole games, and `information_sets` the choices.
    """

    def __init__(self, rules: Rules | str, *, progress: bool = True) -> None:
        self.rules = make_rules(rules) if isinstance(rules, str) else checked_rules(rules)
        self._shows_progress = progress
        if self.rules.players != 2 or self.rules.reshuffle:
            raise ValueError(
                "an exact tree needs players=2 and reshuffle=False, or else it is far too large, "
                "and a small pack: try UnoTiny-v0, UnoSmall-v0 or UnoMedium-v0"
            )
        estimate = _estimate_size(self.rules)
        if not estimate <= 1.5 * MAX_NODES:
            raise _too_large(f"about {estimate:.0e}" if estimate < 1e300 else "over 1e+300")
        room = min(int(1.5 * estimate) + 1000, MAX_NODES)
        while not self._walk_in_memory(room, estimate):
            if room == MAX_NODES:
                raise _too_large(f"about {max(estimate, room):.1e} or more")
            room = min(4 * room, MAX_NODES)

        # An agent without a memory is asked once for each view, which many sets may share.
        sets = self._sets
        self._keys, self._examples, views = np.unique(sets["view"], True, True)
        self._counts = sets["count"][self._examples]
        shifts = starts_of(self._counts)[views] - sets["first"]
        self._in_view = shifts.repeat(sets["count"]) + np.arange(2, self._sequences)

    def exploitability(self, agent: Any) -> float:
        """A best response's share of the wins against the agent, less one half, over both seats."""
        return float(np.mean([self._best_gain(plan) for plan in self._plans(agent)]))

    def win_rate(self, agent: Any, opponent: Any) -> float:
        """The agent's share of the wins, over both seats. A shared win counts half."""
        own = self._plans(agent)
        other = self._plans(opponent)
        pairs = [(own[0], other[0]), (own[-1], other[-1])]
        return float(np.mean([self._share(0, a, b) + self._share(1, b, a) for a, b in pairs])) / 2

    def solve(self, tolerance: float = 1e-4) -> Solution:
        """An agent whose exploitability is at most `tolerance`."""
        if not _MIN_TOLERANCE <= tolerance <= 0.5:
            raise ValueError(f"tolerance must be from {_MIN_TOLERANCE} to 0.5, not {tolerance}")
        sets = self._sets
        policy = np.concatenate([[1, 1], 1 / sets["count"].repeat(sets["count"])])
        plan = self._plan(policy[2:])
        (regrets, gains, total) = np.zeros((3, self._sequences))
        by_seat = [sets[sets["seat"] == seat] for seat in range(2)]
        next_check = 10.0
        with self._bar("solving", math.log(1 / tolerance)) as show:
            for number in itertools.count(1):
                for own in by_seat:
                    improve(own, self._endings, policy, plan, regrets, gains, number)
                total += number**2 * plan
                if number < next_check:
                    continue
                table = self._by_view(total)
                next_check = 1.15 * number + 10
                played = self._plan(table[self._in_view])
                if (gap := self._best_gain(played)) <= tolerance:
                    break
                if self._best_gain(total / total[0]) < tolerance / 100:
                    raise ValueError(
                        f"in this game a policy of views stays exploitable by {gap:.2g}, since a "
                        "view forgets part of what a challenge showed; raise the tolerance"
                    )
                show(math.log(1 / gap))
        starter_wins = self._share(0, played, played)
        starts = starts_of(self._counts)
        return Solution(self.rules, max(gap, 0.0), starter_wins, self._keys, starts, table)

    def __repr__(self) -> str:
        return f"<GameTree of {self.rules.title}, {self.information_sets:,} information sets>"

    def _walk_in_memory(self, room: int, estimate: float) -> bool:
        try:
            return self._walk(room, estimate)
        except MemoryError:
            raise MemoryError(
                f"this game's tree has about {estimate:.0e} nodes, and this process may not use "
                "that much memory; use fewer cards, or fewer kinds of card"
            ) from None

    def _walk(self, room: int, estimate: float) -> bool:
        """Whether the tree has room in so many nodes. Memory is taken only as it is used."""
        depth = 4 * self.rules.pack_size + 4  # a card is drawn, with an action, kept and played
        walks = np.zeros(1, WALK)
        nodes = np.zeros(depth + 1, NODE)
        walks["sequences"] = 2
        nodes[0] = (1, 0, NONE, 1.0, (0, 1), (0, 0), 0, False)
        rows = blank_row(self.rules).repeat(depth + 1, axis=0)
        logs = empty_log(1, depth)
        sets = np.zeros(room, INFORMATION_SET)
        endings = np.zeros(room, ENDING)
        paths = np.zeros((room, depth), np.uint8)
        path = np.zeros(depth, np.uint8)
        walk = walks[0]
        tree = sets, paths, np.zeros(room + 1, np.int32), endings
        with self._bar("walking the tree", estimate) as show:
            while walk["depth"] >= 0 and walk["nodes"] < room:
                walk_on(walks, nodes, rows, logs, path, tree, min(walk["nodes"] + 2**18, room))
                show(walk["nodes"])
        self.histories = int(walk["endings"])
        self.information_sets = int(walk["sets"])
        self._sets = sets[: walk["sets"]]
        self._paths = paths[: walk["sets"]]
        self._endings = endings[: walk["endings"]]
        self._sequences = int(walk["sequences"])
        return bool(walk["depth"] < 0)

    def _plans(self, agent: Any) -> Plans:
        """Ask the agent. The result stands for it in later calls, which need not ask again."""
        if isinstance(agent, Plans):
            return agent
        spec = AgentSpec.parse(agent)
        if isinstance(spec.given, Solution) and spec.given.rules == self.rules:
            return Plans([self._plan(spec.given._probabilities[self._in_view])])
        policy = TreePolicy(Player(spec, self.rules), self._sets, self._paths)
        asked = np.arange(len(self._sets)) if policy.remembers else self._examples
        plans = Plans()
        for starter in range(2 if policy.sees_its_seat else 1):
            answers = [np.empty(0)]
            with self._bar(f"asking {spec.label}", len(asked)) as show:
                for start in range(0, len(asked), BATCH):
                    some = asked[start : start + BATCH]
                    answers.append(policy.ask(self._sets[some], self._paths[some], starter))
                    show(start)
            probabilities = np.concatenate(answers)
            plans.append(
                self._plan(probabilities if policy.remembers else probabilities[self._in_view])
            )
        return plans

    def _plan(self, policy: np.ndarray) -> np.ndarray:
        plan = np.empty(self._sequences)
        make_plan(self._sets, np.concatenate([[1, 1], policy]), plan)
        return plan

    def _best_gain(self, plan: np.ndarray) -> float:
        return best_gain(self._sets, self._endings, plan, np.empty(self._sequences))

    def _share(self, seat: int, starter_plan: np.ndarray, other_plan: np.ndarray) -> float:
        endings = self._endings
        sequences = self._endings["sequences"]
        chances = endings["chance"] * starter_plan[sequences[:, 0]] * other_plan[sequences[:, 1]]
        return float(np.sum(chances * _SHARES[seat][endings["winners"]]))

    def _by_view(self, plan: np.ndarray) -> np.ndarray:
        """The policy of views that mixes as the plan does over the sets behind each view."""
        chances = self._sets["chance"].repeat(self._sets["count"])
        weights = np.bincount(self._in_view, chances * plan[2:]) + 1e-200
        totals = np.add.reduceat(weights, starts_of(self._counts))
        return np.asarray(weights / totals.repeat(self._counts))

    @contextlib.contextmanager
    def _bar(self, words: str, total: float) -> Iterator[Callable[[float], None]]:
        console = Console(stderr=True)
        is_long = getattr(self, "histories", total) > 10_000
        is_shown = self._shows_progress and is_long and (console.is_terminal or console.is_jupyter)
        with Progress(console=console, transient=True, disable=not is_shown) as bar:
            task = bar.add_task(words.replace("[", r"\["), total=total)
            yield lambda done: bar.update(task, completed=done)


def _estimate_size(rules: Rules) -> float:
    """From more random games for a small pack, whose size is in doubt and whose games are short."""
    scratch = np.zeros(rules.pack_size + 1, np.uint8), np.zeros(CARDS, np.int16)
    games = 400_000 // rules.pack_size**2 + 1
    rows = blank_row(rules).repeat(2, axis=0)
    return estimate_nodes(np.zeros(1, WALK), rows, *scratch, games)


def _too_large(size: str) -> ValueError:
    return ValueError(
        f"this game's tree has {size} nodes, and the limit is {MAX_NODES:,}; "
        "use fewer cards, or fewer kinds of card"
    )
