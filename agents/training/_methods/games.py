"""The games that PPO learns from: one table, or several side by side as one batch."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.nn import functional

from onecard_env.envs.vector import VectorEnvFor

from ...benchmark._counting import CountedEnvs, Meter
from .._networks.users_network import Inputs
from .._settings import Objects, Settings
from .tables import StepResult, Table, TablePlan, Turn, inputs_of

NOBODY = -1  # among a turn's opponents: an empty seat, or the learner beside other opponents
_SAMPLE_GAMES = 32
_SAMPLE_MOVES = 6


class TrainingGames:
    """A recipe has a table for each of its rules, and `self_play` another beside each.

    With `opponents=None` the learner plays all seats. `seats` is ``[envs]``, and counts those of
    each game that have rewards. Tensors with an axis of seats are padded to `most_seats`, and
    hands to the largest table. `turn` is set by `reset` and by `step`.
    """

    turn: Turn

    def __init__(
        self,
        settings: Settings,
        objects: Objects,
        opponents: Any,
        device: torch.device,
        options: Mapping[str, Any],
    ) -> None:
        plans = _plans(settings, opponents)
        self.tables = [Table(plan, settings, objects, device, options) for plan in plans]
        self._sizes = [plan.games for plan in plans]
        self._hands = largest_table(settings)
        self.most_seats = self._hands if plans[0].tracks_seats else 1
        self.seats = self._by_game([plan.rules.players for plan in plans], device)
        self.seats.clamp_(max=self.most_seats)
        self._has_opponents = None
        if settings.self_play:
            flags = [plan.opponents is not None for plan in plans]
            self._has_opponents = self._by_game(flags, device)
        self._is_plain = len(settings.rule_shares) == 1 and not settings.self_play
        self._meets_others = opponents is not None

    def _by_game(self, values: Sequence[int], device: torch.device) -> torch.Tensor:
        return torch.tensor(values).repeat_interleave(torch.tensor(self._sizes)).to(device)

    def step_cost(self, meter: Meter) -> int:
        """What a task would charge for a step. It refuses opponents that a task does not allow."""
        [table] = self.tables
        return CountedEnvs(table.envs, table.plan.opponents, meter).cost

    def count_by(self, counted: Callable[[Any, Any], CountedEnvs]) -> None:
        [table] = self.tables
        table.envs = counted(table.envs, table.plan.opponents)

    def reset(self, seed: int) -> None:
        for number, table in enumerate(self.tables):
            table.reset(seed ^ number)
        self._join_turns()

    def step(self, actions: torch.Tensor) -> StepResult:
        """`actions` is ``[envs]``. A game that ends is dealt again."""
        parts = zip(self.tables, actions.split(self._sizes), strict=True)
        results = [table.step(part) for table, part in parts]
        self._join_turns()
        if self._is_plain:
            return results[0]
        rewards, *others = zip(*results, strict=True)
        return StepResult(_joined(rewards, self.most_seats), *map(torch.cat, others))

    def _join_turns(self) -> None:
        if self._is_plain:
            self.turn = self.tables[0].turn
            return
        inputs, players, is_new, opponents = zip(*(each.turn for each in self.tables), strict=True)
        observations, histories, masks, hands, _ = zip(*inputs, strict=True)
        met = [
            each[:, :0] if self._meets_others and table.plan.opponents is None else each
            for each, table in zip(opponents, self.tables, strict=True)
        ]
        self.turn = Turn(
            Inputs(
                torch.cat(observations),
                None if histories[0] is None else torch.cat(histories),
                torch.cat(masks),
                None if hands[0] is None else _joined(hands, self._hands),
                self._has_opponents,
            ),
            torch.cat(players),
            torch.cat(is_new),
            _joined(met, self._hands - 1, NOBODY),
        )


def _plans(settings: Settings, opponents: Any) -> list[TablePlan]:
    """A table whose share is less than one game may be left out."""
    self_play = 1.0 if opponents is None else settings.self_play
    kinds = [
        (rules, others, share * part)
        for rules, share in settings.rule_shares.items()
        for others, part in ((None, self_play), (opponents, 1 - self_play))
    ]
    totals = itertools.accumulate((share for _, _, share in kinds), initial=0.0)
    spans = itertools.pairwise(round(total * settings.envs) for total in totals)
    return [
        TablePlan(rules, end - start, others, tracks_seats=self_play > 0)
        for (rules, others, _), (start, end) in zip(kinds, spans, strict=True)
        if end > start
    ]


def largest_table(settings: Settings) -> int:
    return max(rules.players for rules in settings.rule_shares)


def _joined(tensors: Sequence[torch.Tensor], seats: int, empty: int = 0) -> torch.Tensor:
    """One after the other, each with its second axis filled up to `seats`."""
    later_axes = (0, 0) * (tensors[0].ndim - 2)
    return torch.cat(
        [
            functional.pad(each, (*later_axes, 0, seats - each.shape[1]), value=empty)
            for each in tensors
        ]
    )


def sample_positions(settings: Settings, options: Mapping[str, Any]) -> tuple[Inputs, Any]:
    """Some decisions on the CPU, which are always the same, and the frame that they are in."""
    envs: Any = VectorEnvFor(
        settings.rules.game,
        _SAMPLE_GAMES,
        rules=settings.rules,
        opponents=None,
        reward=settings.reward,
        skip_forced=True,
        show_hands=True,
        autoreset_mode="same_step",
        **options,
    )
    envs.reset(seed=0)
    for _ in range(_SAMPLE_MOVES):
        observations, *_, info = envs.step(envs.suggest("random"))
    inputs = inputs_of(observations, info).mapped(torch.tensor)
    inputs = inputs._replace(
        hands=_joined([torch.tensor(info["hands"])], largest_table(settings)),
        has_opponents=torch.zeros(_SAMPLE_GAMES, dtype=torch.bool) if settings.self_play else None,
    )
    return inputs, envs.single_observation_space.canonical
