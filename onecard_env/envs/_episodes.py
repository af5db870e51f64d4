"""The resets and steps behind every environment."""

import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._kernel import canonical, cpu
from .._kernel.batch import NEEDS_DEAL, NEEDS_OBSERVATION
from .._kernel.machine.compiler import entry_point
from .._state.errors import IllegalAction, action_array, refusal
from .._support.seeding import seed_word
from .._support.validation import whole_number
from ..history import require_history
from ._arrays import Arrays, StepResults
from ._episode_state import EpisodeState
from ._keywords import read_keywords
from ._start_positions import StartPosition, start_position
from ._threads import SharedWork

_ARRAY = np.ndarray
_INT64 = np.dtype(np.int64)
# Fewer games are quicker to step than to hand over. Without opponents, a step is shorter still.
_GAMES_PER_THREAD = 512
_GAMES_PER_THREAD_ALONE = 2048

Positions = dict[int, StartPosition]


class Episodes(EpisodeState):
    """`in_play` is false from any `begin_` method until `finish`, so whatever interrupts the work
    between them leads to `ResetNeeded`.
    """

    __slots__ = ("_games_in_first_call", "_run_episodes", "_shape", "_shared_work", "_unread")

    def __init__(
        self,
        game: str,
        games: int,
        threads: int = 1,
        callers_keywords: Sequence[str] = (),
        /,
        **settings: Any,
    ) -> None:
        rules, given = read_keywords(game, settings, callers_keywords)
        threads = whole_number("threads", threads, 1, 256)
        if not (given.curriculum is None or callable(given.curriculum)):
            raise TypeError("curriculum must be a function from a seed to a Game or None")
        super().__init__(rules, games, given)
        self.curriculum = given.curriculum
        games = len(self.rows)
        fewest = _GAMES_PER_THREAD_ALONE if self.plays_all else _GAMES_PER_THREAD
        shares = max(1, min(threads, games // fewest))
        self._spans = list(itertools.pairwise(games * part // shares for part in range(shares + 1)))
        self.any_illegal = self._is_seeded = self._has_warned = False
        self._agents_need_seed = True
        self._prepare_process()

    def _prepare_process(self) -> None:
        super()._prepare_process()
        games = len(self.rows)
        self._shape = (games,)
        self._unread = self.new.results()  # for callers that read the episodes instead
        # With threads or a curriculum, a step's first call only checks the actions.
        self._games_in_first_call = games * (self.curriculum is None and len(self._spans) == 1)
        any_actions = np.broadcast_to(0, 2)  # neither contiguous nor writable
        arrays = any_actions, *self.new.arrays(), *self._unread
        self._run_episodes = entry_point(cpu.run_episodes, 0, 0, 0, *self._memory(), *arrays)
        self._shared_work: SharedWork | None = None

    def _memory(self) -> tuple[np.ndarray, ...]:
        return self.rows, self.logs, self.config, self.episodes

    def seed_from(self, generator: np.random.Generator) -> None:
        """Let the generator decide every later deal."""
        with self.lock:
            self.episodes["next_seed"] = generator.integers(0, 2**64, len(self.rows), np.uint64)
            self._is_seeded = self._agents_need_seed = True

    def begin_reset(
        self,
        seeds: Sequence[int | None] | None,
        arrays: Arrays,
        chosen: np.ndarray | None = None,
        games: Mapping[int, Any] | None = None,
    ) -> None:
        """Start the `chosen` episodes, by default all. Without a seed, a game's stream goes on.

        `games` are positions to start from, by index. What is refused changes nothing.
        """
        self.follow_pool()
        if chosen is not None and not chosen.all():
            self.require_play()
        given = {
            index: seed_word(seed)
            for index, seed in enumerate(seeds or ())
            if seed is not None and (chosen is None or chosen[index])
        }
        next_seeds = self.episodes["next_seed"].copy()
        if not self._is_seeded:
            next_seeds = np.random.SeedSequence().generate_state(len(self.rows), np.uint64)
        if given:
            next_seeds[list(given)] = list(given.values())
        indices = self.indices if chosen is None else np.flatnonzero(chosen)
        positions = self._positions(indices, next_seeds, games or {})

        self.in_play = False
        if self._shared_work is not None:
            self._shared_work.stop()
        self.episodes["next_seed"] = next_seeds
        self.episodes["has_position"] = False
        self.episodes["pause"] = (
            NEEDS_DEAL if chosen is None else np.where(chosen, NEEDS_DEAL, NEEDS_OBSERVATION)
        )
        self._is_seeded = True
        if 0 in given or self._agents_need_seed:
            self._seed_members(int(next_seeds[0]))
        self._load(positions)
        observations, masks, rewards = arrays
        rewards.fill(0)
        self._run(cpu.RESUME, self.indices, arrays, self._unread)
        if self.observer.canonical:
            self._enter_frames(observations, masks)

    def begin_step(self, actions: Any, arrays: Arrays, results: StepResults | None = None) -> None:
        """Play ``[games]`` actions. A game that had ended ignores its action and starts again."""
        if not self.in_play:
            self.require_play()
        if self.pooled:
            self.follow_pool()
        checked = actions
        if not (
            type(actions) is _ARRAY and actions.dtype is _INT64 and actions.shape == self._shape
        ):
            checked = action_array(actions, len(self.rows))
        if self.frames is not None:
            checked = np.array(checked)
            canonical.to_real(self.frames, checked)
        observations, masks, rewards = arrays
        results = reward, terminated, truncated, seats = results or self._unread
        for parameters in self.watched:
            parameters.notice_changes()
        self.in_play = False
        try:  # this is `_run`, written out for speed
            paused, illegal = self._run_episodes(
                cpu.CHECK_AND_STEP, 0, self._games_in_first_call,
                self.rows, self.games._logs, self.config, self.episodes, checked,
                observations, masks, rewards, reward, terminated, truncated, seats,
            )  # fmt: skip
        except Exception as error:
            self.raise_fault(error)
        if paused == cpu.REFUSED:
            self.in_play = True
            raise self._refusal(illegal, int(np.asarray(actions)[illegal]), int(checked[illegal]))
        self.any_illegal = illegal > 0
        if paused:
            self._resume(paused, arrays, results)
        elif not self._games_in_first_call:
            self.in_play = True
            self._load(self._positions_for_ended())
            self._run(cpu.STEP, checked, arrays, results)
        if self.frames is not None:
            self._enter_frames(observations, masks)

    def begin_restart(self, ended: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
        """Start again the games that have ended, with these indices, and write their rows."""
        self.in_play = False
        was_illegal = self.any_illegal
        self._load(self._positions_for_ended())
        self.episodes["pause"][ended] = NEEDS_DEAL
        arrays = observations, masks, self.new.rewards()
        self._run(cpu.RESUME, self.indices, arrays, self._unread)
        self.any_illegal = was_illegal
        if self.frames is not None:
            fresh = observations[ended], masks[ended]
            self.frames[ended] = self.episodes["frame"][ended] = self._relabel(ended, *fresh)
            observations[ended], masks[ended] = fresh

    def finish(self) -> None:
        self.in_play = True
        if self.any_illegal and not self._has_warned:
            self._has_warned = True
            if self.illegal_action == "forfeit":
                warnings.warn(
                    "An illegal action forfeited the game. Choose among those in "
                    "info['action_mask'] or action_masks(), or use an id for learners without "
                    "masks: OneCardUnmasked-v0, UnoUnmasked-v0 or UnoOfficialUnmasked-v0.",
                    stacklevel=3,
                )

    def _seed_members(self, seed: int) -> None:
        for number, member in enumerate(self.members):
            own = np.random.SeedSequence(seed, spawn_key=(number,))
            member.reseed(int(own.generate_state(1)[0]))
        self._agents_need_seed = False

    def _run(self, command: int, actions: np.ndarray, arrays: Arrays, results: StepResults) -> None:
        self.in_play = False
        paused, illegal = self.run_kernel(self._call, command, actions, arrays, results)
        self.any_illegal = illegal > 0
        self._resume(paused, arrays, results)

    def _resume(self, paused: int, arrays: Arrays, results: StepResults) -> None:
        while paused:
            answers = self.answer_pauses()
            paused, _ = self.run_kernel(self._call, cpu.RESUME, answers, arrays, results)

    def _call(self, command: int, actions: np.ndarray, arrays: Arrays, results: StepResults) -> Any:
        rest = (*self._memory(), actions, *arrays, *results)
        if len(self._spans) == 1:
            return self._run_episodes(command, 0, len(actions), *rest)
        calls = [(command, *span, *rest) for span in self._spans]
        self._shared_work = SharedWork(self._run_episodes, calls)
        return map(sum, zip(*self._shared_work.run(), strict=True))

    def _refusal(self, index: int, given: int, real: int) -> Exception:
        if self.frames is None or not 0 <= given < self.rules.num_actions:
            error = refusal(self.game(index), given)
        else:
            reason = refusal(self.game(index), real)
            error = IllegalAction(f"canonical action {given} is {real} in the usual ids: {reason}")
        return error if len(self.rows) == 1 else type(error)(f"environment {index}: {error}")

    def _positions_for_ended(self) -> Positions:
        if self.curriculum is None:
            return {}
        return self._positions(np.flatnonzero(self.ended()), self.episodes["next_seed"], {})

    def _positions(
        self, indices: np.ndarray, seeds: np.ndarray, games: Mapping[int, Any]
    ) -> Positions:
        """The games that are given, or else the curriculum's, checked."""
        positions = {}
        for index in indices.tolist() if games or self.curriculum else ():
            game = games.get(index)
            if game is None and self.curriculum is not None:
                game = self.curriculum(int(seeds[index]))
            if game is not None:
                has_log = self.logs.shape[1] > 0
                positions[index] = start_position(game, self.rules, self.record, has_log)
                if self._shows_history():
                    require_history(game._state)
        if positions:
            self.reserve_log(max(len(position.log) for position in positions.values()) + 1)
        return positions

    def _shows_history(self) -> bool:
        """To the caller, or to a batched opponent. A view refuses a missing history by itself."""
        encoders = [self.observer, *(member.interface.encoder for member in self.members)]
        return any(encoder and encoder.history for encoder in encoders)

    def _load(self, positions: Positions) -> None:
        for index, (row, log, origin) in positions.items():
            self.in_play = False
            self.rows[index] = row[0]
            self.logs[index, : len(log)] = log
            self.games._set_origin(index, *origin)
            self.episodes["has_position"][index] = True
