"""The episodes behind every environment: resets, steps, and what they give."""

import functools
import itertools
import struct
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from .._kernel import canonical
from .._kernel import episodes as kernel
from .._kernel.batch import EPISODE, READY
from .._kernel.machine.compiler import entry_point
from .._kernel.observe import write_hands
from .._players.pool import Pool
from .._players.runner import Runner
from .._state.errors import IllegalAction, action_array, action_number, refusal
from .._support.seeding import seed_word
from .._support.validation import boolean, whole_number
from ..game import Game
from ..observation import observation_space
from ..records import Record
from ._arrays import Arrays, Outcomes, OutputBuffers
from ._keywords import encoder_for, lineup_of, read_keywords, reset_options, write_plan
from ._pool_seats import PoolSeats
from ._start_positions import Origin, StartPosition, start_position
from ._threads import SharedWork

MAX_ENVS = 2**22
_ARRAY, _INT64 = np.ndarray, np.dtype(np.int64)
# Fewer games are quicker to step than to hand over. Without opponents, a step is shorter still.
_GAMES_PER_THREAD, _GAMES_PER_THREAD_ALONE = 512, 2048

Positions = dict[int, StartPosition]
# Of one game: reward, terminated, truncated, illegal and seat, the first fields of its EPISODE.
Outcome = tuple[float, bool, bool, bool, int]
_OUTCOME = struct.Struct("".join(EPISODE[number].char for number in range(5)))


class Episodes(Runner):
    """A batch of games in which a caller plays one seat, or all of them.

    Callers hold `lock` while they use it. `in_play` is false from any `begin_` method until
    `finish`, so whatever interrupts the work between them leads to `ResetNeeded`.
    """

    # What `_prepare_process` makes. Slots stay out of a pickle, and they leave fewer than 30
    # attributes in the dict, beyond which CPython takes longer to find each.
    __slots__ = (
        "_action", "_games_in_first_call", "_outcome", "_run_episodes", "_shape", "_shared_work",
        "_unread_outcomes", "indices", "lock", "named_policies", "new",
    )  # fmt: skip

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
        games = whole_number("the number of environments", games, 1, MAX_ENVS)
        threads = whole_number("threads", threads, 1, 256)
        if not (given.curriculum is None or callable(given.curriculum)):
            raise TypeError("curriculum must be a function from a seed to a Game or None")
        self.curriculum, self.plays_all = given.curriculum, given.opponents is None
        self.show_hands = boolean("show_hands", given.show_hands)
        self.observer = observer = encoder_for(rules, given)
        self.pooled = PoolSeats(given.opponents) if isinstance(given.opponents, Pool) else None
        lineup = lineup_of(None if self.pooled else given.opponents, rules.players)
        super().__init__(rules, games, lineup, boolean("record", given.record), observer.nbytes)
        write_plan(self.plans, rules, given)
        self._illegal_action = given.illegal_action.strip().lower()
        if observer.history:
            self.keep_history()
        self._follow_pool()

        fewest = _GAMES_PER_THREAD_ALONE if self.plays_all else _GAMES_PER_THREAD
        shares = max(1, min(threads, games // fewest))
        self._spans = list(itertools.pairwise(games * part // shares for part in range(shares + 1)))
        self.frames: np.ndarray | None = None  # with `canonical`, those of the last observations
        self._origins: dict[int, Origin] = {}
        self.in_play = self.any_illegal = self._is_seeded = self._has_warned = False
        self.is_over, self._agents_need_seed = False, True
        self._prepare_process()

    def _prepare_process(self) -> None:
        """Make what a pickle leaves out."""
        games = len(self.rows)
        self.lock = threading.RLock()
        self.plans["encoder"] = self.observer.encoder
        self.new = OutputBuffers(self.rules, games, self.observer, self.show_hands)
        self.indices, self._shape, self._action = np.arange(games), (games,), np.zeros(1, np.int64)
        self._unread_outcomes = self.new.outcomes()
        self._outcome: Callable[[], Outcome] = functools.partial(
            _OUTCOME.unpack_from, self.episodes.view(np.uint8).data
        )
        # With threads or a curriculum, a step's first call only checks the actions.
        self._games_in_first_call = games * (self.curriculum is None and len(self._spans) == 1)
        any_actions = np.broadcast_to(0, 2)  # neither contiguous nor writable
        arrays = any_actions, *self.new.arrays(), *self._unread_outcomes
        self._run_episodes = entry_point(kernel.run_episodes, 0, 0, 0, *self._games(), *arrays)
        self._shared_work: SharedWork | None = None
        self.named_policies: dict[str, tuple[int, int, np.ndarray]] = {}  # for `suggest`

    def __getstate__(self) -> dict[str, Any]:
        with self.lock:
            return super().__getstate__()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        self._prepare_process()

    def _follow_pool(self) -> None:
        if self.pooled:
            self.pooled.follow(self, int(self.episodes["next_seed"][0]) >> 32)

    def _games(self) -> tuple[np.ndarray, ...]:
        return self.rows, self.logs, self.plans, self.episodes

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
        count = len(self.rows)
        self._follow_pool()
        if chosen is not None and not chosen.all():
            self.require_play()
        marks = np.ones(count, np.int64) if chosen is None else chosen.astype(np.int64)
        given = {
            index: seed_word(seed)
            for index, seed in enumerate(seeds or ())
            if seed is not None and marks[index]
        }
        next_seeds = self.episodes["next_seed"].copy()
        if not self._is_seeded:
            next_seeds = np.random.SeedSequence().generate_state(count, np.uint64)
        if given:
            next_seeds[list(given)] = list(given.values())
        positions = self._positions(marks.nonzero()[0], next_seeds, games or {})

        self.in_play = False
        if self._shared_work is not None:
            self._shared_work.stop()
        self.episodes["next_seed"], self.episodes["pause"] = next_seeds, READY
        self.episodes["has_position"], self._is_seeded = False, True
        if 0 in given or self._agents_need_seed:
            for number, member in enumerate(self.members):
                own = np.random.SeedSequence(int(next_seeds[0]), spawn_key=(number,))
                member.reseed(int(own.generate_state(1)[0]))
            self._agents_need_seed = False
        self._load(positions)
        self._run(kernel.RESET_CHOSEN, marks, arrays, self._unread_outcomes)
        if self.observer.canonical:
            self._enter_frames(*arrays[:2])

    def begin_step(self, actions: Any, arrays: Arrays, outcomes: Outcomes | None = None) -> None:
        """One action a game. A game that had ended ignores its action and starts again."""
        if not self.in_play:
            self.require_play()
        if self.pooled:
            self._follow_pool()
        checked = actions
        if not (
            type(actions) is _ARRAY and actions.dtype is _INT64 and actions.shape == self._shape
        ):
            checked = action_array(actions, len(self.rows))
        if self.frames is not None:
            checked = np.array(checked)
            canonical.to_real(self.frames, checked)
        observations, masks, rewards = arrays
        outcomes = reward, terminated, truncated, seats = outcomes or self._unread_outcomes
        for parameters in self.watched:
            parameters.notice_changes()
        self.in_play = False
        try:
            paused, illegal = self._run_episodes(
                kernel.CHECK_AND_STEP, 0, self._games_in_first_call,
                self.rows, self.logs, self.plans, self.episodes, checked,
                observations, masks, rewards, reward, terminated, truncated, seats,
            )  # fmt: skip
        except Exception as error:
            self.raise_fault(error)
        if paused == kernel.REFUSED:
            self.in_play = True
            raise self._refusal(illegal, int(np.asarray(actions)[illegal]), int(checked[illegal]))
        self.any_illegal = illegal > 0
        if paused:
            self._resume(paused, arrays, outcomes)
        elif not self._games_in_first_call:
            self.in_play = True
            self._load(self._positions_for_ended())
            self._run(kernel.STEP, checked, arrays, outcomes)
        if self.frames is not None:
            self._enter_frames(observations, masks)

    def _enter_frames(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Find each game's canonical frame, and turn these usual arrays into it."""
        self.frames = self.episodes["frame"] = self._relabel(self.indices, observations, masks)

    def _relabel(self, indices: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> Any:
        frames: Any = self.observer.frames(self.rows, indices, self.seats()[indices])
        self.observer.relabel(self.rows, indices, frames, observations, masks)
        return frames

    def begin_game(self, seed: int | None, options: Any) -> tuple[Arrays, Outcome]:
        """`begin_reset` for a batch of one game."""
        games = {0: reset_options(options, ["game"]).get("game")}
        self.begin_reset([seed], arrays := self.new.arrays(), None, games)
        self.is_over = False
        return arrays, self._outcome()

    def begin_move(self, action: Any) -> tuple[Arrays, Outcome]:
        """`begin_step` for a batch of one game, which does not start again by itself."""
        if type(action) is not int:
            action = action_number(action)
        if self.is_over or not 0 <= action < self.rules.num_actions:
            self.require_play()
            if self.is_over:
                raise IllegalAction("the game is over: call reset()")
            raise refusal(self.game(0), action)
        self._action[0] = action
        self.begin_step(self._action, arrays := self.new.arrays())
        outcome = self._outcome()
        self.is_over = outcome[1] or outcome[2]
        return arrays, outcome

    def begin_restart(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Start again the games that have ended, and write their first observations."""
        self.in_play, was_illegal = False, self.any_illegal
        ended = np.flatnonzero(self.ended())
        self._load(self._positions_for_ended())
        arrays = observations, masks, self.new.rewards()
        self._run(kernel.RESTART_ENDED, self.indices, arrays, self._unread_outcomes)
        self.any_illegal = was_illegal
        if self.frames is not None:
            fresh = observations[ended], masks[ended]
            self.frames[ended] = self.episodes["frame"][ended] = self._relabel(ended, *fresh)
            observations[ended], masks[ended] = fresh

    def finish(self) -> None:
        self.in_play = True
        if self.any_illegal and not self._has_warned:
            self._has_warned = True
            if self.plans[0]["illegal_action"] == kernel.FORFEIT:
                warnings.warn(
                    "An illegal action forfeited the game. Choose among those in "
                    "info['action_mask'] or action_masks(), or use an id for learners without "
                    "masks: OneCardUnmasked-v0, UnoUnmasked-v0 or UnoOfficialUnmasked-v0.",
                    stacklevel=3,
                )

    def reset(self, seeds: Sequence[int | None] | None) -> Arrays:
        """A whole reset, for a caller that needs only the basic arrays."""
        self.begin_reset(seeds, arrays := self.new.arrays())
        self.finish()
        return arrays

    def step(self, actions: Any) -> Arrays:
        self.begin_step(actions, arrays := self.new.arrays())
        self.finish()
        return arrays

    def _run(self, command: int, actions: np.ndarray, arrays: Arrays, outcomes: Outcomes) -> None:
        self.in_play = False
        paused, illegal = self.run_kernel(self._call, command, actions, arrays, outcomes)
        self.any_illegal = illegal > 0
        self._resume(paused, arrays, outcomes)

    def _resume(self, paused: int, arrays: Arrays, outcomes: Outcomes) -> None:
        while paused:
            answers = self.answer_pauses()
            paused, _ = self.run_kernel(self._call, kernel.RESUME, answers, arrays, outcomes)

    def _call(self, command: int, actions: np.ndarray, arrays: Arrays, outcomes: Outcomes) -> Any:
        rest = (*self._games(), actions, *arrays, *outcomes)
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
        if positions:
            self.reserve_log(max(len(position.log) for position in positions.values()) + 1)
        return positions

    def _load(self, positions: Positions) -> None:
        for index, (row, log, origin) in positions.items():
            self.in_play = False
            self.rows[index], self.logs[index, : len(log)] = row[0], log
            self.episodes["has_position"][index], self._origins[index] = True, origin

    def require_play(self) -> None:
        if not self.in_play:
            raise ResetNeeded("no game is in play: call reset() first")

    def game(self, index: int) -> Game:
        origin = self._origins[index] if self.episodes["from_position"][index] else ()
        return Game._in_batch(self.rules, self.rows, self.logs, index, *origin)

    def game_in_play(self, index: int) -> Game:
        with self.lock:
            self.require_play()
            return self.game(whole_number("index", index, 0, len(self.rows) - 1))

    def ended(self) -> np.ndarray:
        ended: np.ndarray = self.episodes["terminated"] | self.episodes["truncated"]
        return ended

    def masks(self) -> np.ndarray:
        with self.lock:
            self.require_play()
            kernel.write_masks(self.rows, self.episodes, masks := self.new.empty["action_mask"]())
            if self.frames is not None:
                canonical.relabel_masks(self.rows, self.frames, masks)
            return masks

    def ending_info(self, index: int) -> dict[str, Any]:
        """What an episode's last step adds to its info."""
        return {"record": Record.from_game(self.game(index))} if self.record else {}

    def observation_space(self) -> Any:
        return observation_space(self.rules, **self.observer.options)

    def action_space(self) -> Any:
        """A saved model keeps its space, and so can replace illegal actions as in training."""
        space: Any = spaces.Discrete(self.rules.num_actions)
        space.illegal_action = self._illegal_action
        space.canonical = self.observer.canonical
        return space

    def seats(self) -> np.ndarray:
        """Whose observation each game gives."""
        return self.episodes["seat"].astype(np.int64)

    def with_history(self, observations: np.ndarray, out: np.ndarray | None = None) -> Any:
        out = self.new.empty["history"]() if out is None else out
        games = self.rows, self.logs, self.indices
        histories = self.observer.histories(*games, self.seats(), self.frames, out)
        return {"observation": observations, "history": histories}

    def hands(self, indices: np.ndarray, seats: np.ndarray, out: Any = None) -> np.ndarray:
        if out is None:
            out = np.empty((len(indices), *self.new.forms["hands"][0][1:]), np.uint8)
        write_hands(self.rows, indices, seats, out)
        if self.frames is not None:
            is_all = indices is self.indices
            frames = self.frames if is_all else self.observer.frames(self.rows, indices, seats)
            canonical.relabel_hands(frames, out)
        return out

    def real_actions(self, out: np.ndarray | None = None) -> np.ndarray:
        """``[games, actions]``: the usual id of each canonical action."""
        out = self.new.empty["real_actions"]() if out is None else out
        canonical.write_real_actions(self.frames, out)
        return out

    def observe_again(self, indices: np.ndarray, observations: Any, infos: Any) -> None:
        """Bring these games' other arrays up to date, after `begin_restart`."""
        games, seats = (self.rows, self.logs, indices), self.seats()[indices]
        if self.observer.history:
            frames = None if self.frames is None else self.frames[indices]
            observations["history"][indices] = self.observer.histories(*games, seats, frames)
        if self.show_hands:
            infos["hands"][indices] = self.hands(indices, seats)
        if self.frames is not None:
            real_actions = self.observer.real_actions(self.rows, indices, seats)
            infos["real_actions"][indices] = real_actions
