"""Whole games between agents, with no learner at the table."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._kernel import batch
from .._kernel.rules.state import NONE
from .._state.errors import AgentError
from ..rules import Rules
from .batch import Batch
from .compiled_agent import bind, is_compiled

ASK_AGAIN = NONE  # in place of an action: the seat has a new agent, which makes the move


class Results(NamedTuple):
    """By game and place in the line-up."""

    wins: np.ndarray  # 1/k for each of k winners
    scores: np.ndarray
    truncated: np.ndarray  # by game


def play_matches(games: Batch, seeds: np.ndarray, first_seats: np.ndarray) -> Results:
    """Play ``Game(rules, seeds[i])`` to its end, with place 0 in seat ``first_seats[i]``.

    Every place of `games` needs an agent, and it needs room for as many games as there are seeds.
    """
    count, players = len(seeds), games.rules.players
    if count > len(games.rows) or ((first_seats < 0) | (first_seats >= players)).any():
        raise ValueError("the matches do not fit this batch")
    games.episodes["pause"] = batch.READY
    games.episodes["next_seed"][:count] = seeds
    games.episodes["learner"][:count] = first_seats
    wins, scores = np.empty((count, players)), np.empty((count, players), np.int64)
    actions, resume = np.zeros(count, np.int64), False
    while games.run_kernel(
        batch.run_matches,
        *(resume, games.rows, games.logs, games.plans, games.episodes, actions, wins, scores),
    ):
        actions, resume = games.answer_pauses()[:count], True
    return Results(wins, scores, games.states["truncated"][:count].copy())


class MixedBatch(Batch):
    """Games for `play_matches` in which each game has a line-up of its own.

    `agents` are made already, and `names` are for messages. Call `seat` before playing.
    """

    def __init__(
        self, rules: Rules, games: int, agents: Sequence[Any], names: Sequence[str], record: bool
    ) -> None:
        self.agents, self.names, self._record = agents, names, record
        self.lineups = np.full((games, rules.players), NONE, np.int64)
        lineup = [*agents, *[agents[0]] * (rules.players - len(agents))]
        super().__init__(rules, games, lineup, record, np.zeros(games, batch.PLAN))

    @functools.cached_property
    def states(self) -> np.ndarray:
        return super().states

    def seat(self, lineups: np.ndarray) -> None:
        """Put ``agents[lineups[i, place]]`` in each place of game i."""
        count, players = lineups.shape
        if np.array_equal(self.lineups[:count], lineups):
            return
        self.lineups[:count] = lineups
        self.plans["policies"][:count, :players] = self._policies[lineups]
        self.plans["parameters"][:count, :players] = self._parameters[lineups]
        if not self._record and self._observes.any():
            self.states["unobserved"][:count] = ~self._observes[lineups].any(1)

    def replace(self, index: int, agent: int) -> None:
        """Give the seat on turn in game `index` to another agent, for the rest of the game."""
        place = self.place_on_turn(index)
        self.lineups[index, place] = agent
        self.plans["policies"][index, place] = self._policies[agent]
        self.plans["parameters"][index, place] = self._parameters[agent]

    def place_on_turn(self, indices: Any) -> Any:
        seats = self.states["current_player"][indices]
        return (seats - self.episodes["learner"][indices]) % self.rules.players

    def answer_pauses(self) -> np.ndarray:
        pauses = self.episodes["pause"]
        if (pauses == batch.NEEDS_LOG).any():
            self.reserve_log(self.logs.shape[1] + 1)
        waiting = np.flatnonzero(pauses == batch.NEEDS_AGENT)
        on_turn = self.lineups[waiting, self.place_on_turn(waiting)]
        numbers = sorted(set(on_turn.tolist()))
        groups = [waiting[on_turn == number] for number in numbers]
        actions = np.full(len(pauses), NONE, np.int64)
        for indices, answer in zip(groups, self.ask_each(numbers, groups), strict=True):
            actions[indices] = answer
        return actions

    def ask_each(self, numbers: list[int], groups: list[np.ndarray]) -> Iterable[Any]:
        """The actions of each of these agents in its group of games."""
        for number, indices in zip(numbers, groups, strict=True):
            yield self.ask(self.agents[number], self.names[number], indices)

    def name_on_turn(self, index: int) -> str:
        return self.names[self.lineups[index, self.place_on_turn(index)]]

    def _fault_of_policy(self, error: BaseException, agent: Any = None) -> AgentError | None:
        """A `@strategy` words its own fault, under its function's name. Use the name in `names`."""
        fault = super()._fault_of_policy(error, agent)
        if fault is None or not isinstance(error, AgentError):
            return fault
        index = int((self.episodes["pause"] == batch.PLAYING).argmax())
        return self._fault(self.name_on_turn(index), index, str(error).split(" failed: ", 1)[-1])

    def _bind(self) -> None:
        self._policies = np.full(len(self.agents), batch.PYTHON_AGENT, np.int64)
        self._parameters = np.zeros(len(self.agents), np.int64)
        self._observes = np.ones(len(self.agents), bool)
        self._bound = {
            number: bind(agent, self.rules)
            for number, agent in enumerate(self.agents)
            if is_compiled(agent)
        }
        for number, (policy, parameters) in self._bound.items():
            self._policies[number], self._parameters[number] = policy, parameters.ctypes.data
            self._observes[number] = self.agents[number]._observes
