"""The episodes behind every environment: its keywords, checked, and the kernel call for a step."""

import functools
import itertools
import os
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from .._engine.batch import Batch, action_array
from .._engine.errors import refusal
from .._engine.observers import layout_of
from .._engine.settings import rules_class_of, setting_names
from .._kernel import batch
from .._kernel.knowledge.vector_layout import SIZE
from .._kernel.rules.card_sets import UNO_POINTS
from .._kernel.rules.state import NONE
from .._support.seeding import seed_word
from .._support.validation import boolean, choice, refuse_unknown, whole_number
from ..rules import Rules, UnoRules
from ._recycler import Recycler

MAX_ENVS = 2**22
METADATA: dict[str, Any] = {"render_modes": ["ansi", "human", "rgb_array"], "render_fps": 2}

_REWARDS = {"win": batch.WIN, "score": batch.SCORE, "margin": batch.MARGIN}
_ILLEGAL = {"forfeit": batch.FORFEIT, "raise": batch.RAISE, "first": batch.PLAY_FIRST}
_KEYWORDS = ("opponents", "seat", "reward", "skip_forced", "illegal_action", "record")
_GAMES_PER_THREAD = 512  # fewer are quicker to step than to hand over

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # observations, masks, every seat's rewards


def forfeit_reward(rules: Rules, reward: str) -> float:
    """A reward below the return of any game played by the rules."""
    if reward == "win" or (reward == "score" and rules.game == "uno"):
        return -1.0
    if not isinstance(rules, UnoRules):
        return -float(rules.pack_size * rules.rounds)
    pack_points = int(np.dot(rules.pack, UNO_POINTS.astype(np.int64)))
    return -float(pack_points * rules.rounds + (rules.target_score or 0))


def _lineup(opponents: Any, players: int) -> list[Any]:
    if not isinstance(opponents, list | tuple):
        return [None, *[opponents] * (players - 1)]
    if len(opponents) != players - 1:
        raise ValueError(
            f"opponents lists {len(opponents)} agents, but {players} players need {players - 1}"
        )
    if any(opponent is None for opponent in opponents):
        raise ValueError("a list of opponents cannot hold None; opponents=None plays every seat")
    return [None, *opponents]


@functools.cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(threads, "onecard-env")


class Episodes(Batch):
    """A batch of games in which a caller plays one seat, or all of them."""

    def __init__(
        self,
        game: str,
        games: int,
        threads: int = 1,
        callers_keywords: Sequence[str] = (),
        /,
        opponents: Any = "heuristic",
        seat: int | None = None,
        reward: str = "win",
        skip_forced: bool = False,
        illegal_action: str = "forfeit",
        record: bool = False,
        **settings: Any,
    ) -> None:
        rules_class = rules_class_of(game)
        known = [*setting_names(rules_class), *_KEYWORDS, "render_mode", *callers_keywords]
        refuse_unknown(settings, known, rules_class.title)
        rules = rules_class(**settings)
        games = whole_number("the number of environments", games, 1, MAX_ENVS)
        threads = whole_number("threads", threads, 1, 256)
        if opponents is None and seat is not None:
            raise ValueError("with opponents=None the caller plays every seat, so leave out seat")
        plans = np.zeros(1, batch.PLAN)
        reward = choice("reward", reward, list(_REWARDS))
        plans["reward"], plans["forfeit_reward"] = _REWARDS[reward], forfeit_reward(rules, reward)
        plans["illegal_action"] = _ILLEGAL[choice("illegal_action", illegal_action, list(_ILLEGAL))]
        plans["seat"] = NONE if seat is None else whole_number("seat", seat, 0, rules.players - 1)
        plans["skip_forced"] = boolean("skip_forced", skip_forced)
        plans["plays_all"] = self.plays_all = opponents is None
        self.record = boolean("record", record)
        super().__init__(rules, games, _lineup(opponents, rules.players), self.record, plans)

        shares = max(1, min(threads, games // _GAMES_PER_THREAD))
        self._spans = list(itertools.pairwise(games * part // shares for part in range(shares + 1)))
        self.shapes = (
            (games, SIZE[layout_of(rules)]),
            (games, rules.num_actions),
            (games, rules.players),
        )
        self._observations = Recycler(self.shapes[0], np.float32)
        self._masks = Recycler(self.shapes[1], np.int8)
        self.in_play = self.any_illegal = False
        self._seeded = self._warned = False

    def reset(self, seeds: Sequence[int | None] | None, chosen: np.ndarray | None = None) -> Arrays:
        """Deal the `chosen` games, by default all. Without a seed, a game's stream goes on."""
        count = len(self.rows)
        if chosen is not None and not chosen.all():
            self.require_play()
        marks = np.ones(count, np.int64) if chosen is None else chosen.astype(np.int64)
        given = {
            index: seed_word(seed)
            for index, seed in enumerate(seeds or ())
            if seed is not None and marks[index]
        }
        if not self._seeded:
            self.episodes["next_seed"] = np.random.SeedSequence().generate_state(count, np.uint64)
        if given:
            self.episodes["next_seed"][list(given)] = list(given.values())
        if 0 in given or not self._seeded:
            self.seed_agents(int(self.episodes["next_seed"][0]))
        self._seeded = True
        return self.run(batch.RESET_CHOSEN, marks)

    def step(self, actions: Any) -> Arrays:
        """One action a game. A game that had ended ignores its action and is dealt again."""
        self.require_play()
        checked = action_array(actions, len(self.rows))
        index = batch.first_refused(
            self.rows, self.plans, self.episodes, checked, self.rules.num_actions
        )
        if index != NONE:
            error = refusal(self.game(index), int(np.asarray(actions)[index]))
            raise type(error)(f"environment {index}: {error}")
        return self.run(batch.STEP, checked)

    def restart_ended(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Deal the games that have ended, and write their first observations over the last."""
        rewards = np.zeros(self.shapes[2])
        self.run(
            batch.RESTART_ENDED, np.zeros(len(masks), np.int64), (observations, masks, rewards)
        )

    def ended(self) -> np.ndarray:
        ended: np.ndarray = self.episodes["terminated"] | self.episodes["truncated"]
        return ended

    def masks(self) -> np.ndarray:
        self.require_play()
        masks = np.empty(self.shapes[1], np.int8)
        batch.write_masks(self.rows, self.episodes, masks)
        return masks

    def new_arrays(self) -> Arrays:
        return self._observations.empty(), self._masks.empty(), np.zeros(self.shapes[2])

    def run(self, command: int, actions: np.ndarray, arrays: Arrays | None = None) -> Arrays:
        arrays = arrays or self.new_arrays()
        paused, illegal = self._call(command, actions, arrays)
        self.any_illegal = illegal > 0
        self.settle(paused, arrays)
        if illegal:
            self.warn_of_forfeit()
        return arrays

    def settle(self, paused: int, arrays: Arrays) -> None:
        """Finish a kernel call. If an agent fails on the way, only a reset goes on from there."""
        self.in_play = False
        while paused:
            paused, _ = self._call(batch.RESUME, self.answer_pauses(), arrays)
        self.in_play = True

    def warn_of_forfeit(self) -> None:
        if not self._warned and self.plans[0]["illegal_action"] == batch.FORFEIT:
            self._warned = True
            warnings.warn(
                "An illegal action forfeited the game. Choose among those in info['action_mask'] "
                "or action_masks(), or make the environment with illegal_action='first'.",
                stacklevel=4,
            )

    def require_play(self) -> None:
        if not self.in_play:
            raise ResetNeeded("no game is in play: call reset() first")

    def _call(self, command: int, actions: np.ndarray, arrays: Arrays) -> tuple[int, int]:
        rest = (self.rows, self.logs, self.plans, self.episodes, actions, *arrays)
        own, *others = self._spans
        if not others:
            return batch.run_episodes(command, *own, *rest)
        pool = _pool(len(others), os.getpid())
        futures = [pool.submit(batch.run_episodes, command, *span, *rest) for span in others]
        try:
            counts = [batch.run_episodes(command, *own, *rest)]
        finally:
            theirs = [future.result() for future in futures]
        paused, illegal = map(sum, zip(*counts, *theirs, strict=True))
        return paused, illegal

    def ending_info(self, index: int) -> dict[str, Any]:
        """What an episode's last step adds to its info."""
        if not self.record:
            return {}
        from ..records import Record

        return {"record": Record.from_game(self.game(index))}

    def render(self, index: int, mode: str | None) -> Any:
        """Game `index` as the render `mode` asks for it."""
        if mode is None:
            warnings.warn("render() needs a render_mode, given on creation", stacklevel=3)
            return None
        self.require_play()
        from .. import render

        if mode == "rgb_array":
            return render.picture(self.game(index))
        text = render.text(self.game(index))
        if mode == "ansi":
            return text
        print(text)
        return None


def render_mode_of(mode: str | None) -> str | None:
    return None if mode is None else choice("render_mode", mode, METADATA["render_modes"])
