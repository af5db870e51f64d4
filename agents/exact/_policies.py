"""An agent's probabilities at many information sets at once."""

from collections.abc import Callable

import numpy as np

from onecard_env._kernel.rules.state import NONE
from onecard_env._players.compiled import UnknownChance, reads_its_seat
from onecard_env._players.player import Player
from onecard_env._players.requests import Info, rows_of_info
from onecard_env._state.rows import logs_of, masks_of, rows_of, states_of
from onecard_env.agent import AgentError
from onecard_env.batch import GameBatch, blank_batch
from onecard_env.rules import Rules

from ._walk import replay

BATCH = 8192
_TRIALS = 16_384  # decisions that a Python agent makes twice, to show that it answers the same

# From the games, the indices of some and their info to ``[n, actions]`` probabilities.
Ask = Callable[[GameBatch, np.ndarray, Info], np.ndarray]


class TreePolicy:
    """One player in a tree. `sets` are records of `INFORMATION_SET`, and `paths` lead to them.

    It tries the player on a sample of the sets, and refuses one that it cannot measure exactly.
    """

    def __init__(self, player: Player, sets: np.ndarray, paths: np.ndarray) -> None:
        self._player = player
        self._rules = player.rules
        self._games_asked = 0
        self._ask: Ask = self._probabilities
        self.remembers = player.interface.wants_info
        if player.is_compiled:
            self.sees_its_seat = reads_its_seat(player.agent)
            return
        sample = np.random.default_rng(0).choice(len(sets), _TRIALS if len(sets) else 0)
        sets = sets[sample]
        paths = paths[sample]
        if not player.interface.has_probabilities or self._remembers_by_acting(sets, paths):
            self._ask = self._moves
            self.remembers = player.interface.remembers
            self._refuse_chance(sets, paths)
        self.sees_its_seat = self.remembers or player.interface.encoder is None

    def ask(self, sets: np.ndarray, paths: np.ndarray, starter: int = 0) -> np.ndarray:
        """The probabilities of the legal actions, one set after the other."""
        return self._walk(sets, paths, starter, self._ask if self.remembers else None, self._ask)

    def _remembers_by_acting(self, sets: np.ndarray, paths: np.ndarray) -> bool:
        """Whether its probabilities change once it has made its earlier moves."""
        if not self._player.interface.remembers:
            return False
        sets = sets[: _TRIALS // 4]
        paths = paths[: _TRIALS // 4]
        plain = self.ask(sets, paths)
        try:
            after_moves = self._walk(sets, paths, 0, self._any_move, self._player.probabilities)
        except AgentError:  # it has no moves that work, and so no memory of any
            return False
        return not np.allclose(plain, after_moves, rtol=0, atol=1e-6)

    def _refuse_chance(self, sets: np.ndarray, paths: np.ndarray) -> None:
        """Ask twice, in growing batches so that a slow agent is refused soon."""
        for some in np.split(np.arange(len(sets)), 2 ** np.arange(4, 14)):
            first, second = (self.ask(sets[some], paths[some]) for _ in range(2))
            if np.array_equal(first, second):
                continue
            if self._player.interface.has_probabilities:
                raise ValueError(
                    f"agent {self._player.name} uses chance and remembers its game, so no figure "
                    "for it would be exact; let it read view.history, or measure it in the arena"
                )
            raise _unknown_chance(self._player.name)

    def _walk(
        self, sets: np.ndarray, paths: np.ndarray, starter: int, on_the_way: Ask | None, last: Ask
    ) -> np.ndarray:
        """Ask `last` at each set, after `on_the_way` at each earlier turn of its seat.

        Where the player leaves a path, it never reaches that set, and any answer will do.
        """
        seats = sets["seat"].astype(int) ^ starter
        lengths = sets["length"].copy()
        paths = _mirrored(paths, self._rules) if starter else paths
        legal = masks_of(sets["legal"], self._rules).view(bool)
        answers = legal / legal.sum(axis=1, keepdims=True)
        games = blank_batch(self._rules, len(sets), paths.shape[1])
        waiting = np.arange(len(sets))
        turn = 0 if on_the_way else NONE
        while len(waiting):
            own = seats[waiting]
            taken = np.empty(len(waiting), int)  # the action with which each path goes on
            replay(
                paths[waiting], lengths[waiting], own, turn, rows_of(games), logs_of(games), taken
            )
            self._give_seeds(games, own)
            info = {"game": waiting, "seat": own, "new_game": np.full(len(own), turn <= 0)}
            arrived = np.flatnonzero(taken == NONE)
            if len(arrived):
                answers[waiting[arrived]] = last(games, arrived, rows_of_info(info, arrived))
            going = np.flatnonzero(taken != NONE)
            if on_the_way is None or not len(going):
                break
            answer = on_the_way(games, going, rows_of_info(info, going))
            waiting = waiting[going[answer[np.arange(len(going)), taken[going]] > 0]]
            turn += 1
        return np.asarray(answers[legal])

    def _give_seeds(self, games: GameBatch, seats: np.ndarray) -> None:
        """Each game gives its agent another seed, so that chance cannot hide behind one."""
        indices = np.arange(len(seats))
        seeds = (self._games_asked + indices).astype(np.uint64) << np.uint64(32)
        states_of(games)["seats"]["rng_seed"][indices, seats] = seeds
        self._games_asked += len(seats)

    def _probabilities(self, games: GameBatch, indices: np.ndarray, info: Info) -> np.ndarray:
        try:
            return self._player.probabilities(games, indices, info if self.remembers else None)
        except UnknownChance:
            raise _unknown_chance(self._player.name) from None

    def _moves(self, games: GameBatch, indices: np.ndarray, info: Info) -> np.ndarray:
        return np.eye(self._rules.num_actions)[self._player.choose(games, indices, info)]

    def _any_move(self, games: GameBatch, indices: np.ndarray, info: Info) -> np.ndarray:
        """Let the player move, and stay on each path whatever it chose."""
        return np.ones_like(self._moves(games, indices, info))


def _unknown_chance(name: str) -> ValueError:
    return ValueError(
        f"{UnknownChance(name)}, so no figure for it would be exact; "
        "give it one, or measure it in the arena"
    )


def starts_of(counts: np.ndarray) -> np.ndarray:
    return np.asarray(counts.cumsum(dtype=int) - counts)


def _mirrored(paths: np.ndarray, rules: Rules) -> np.ndarray:
    """The paths with the seats exchanged: their hands, One Card's cuts, and who starts."""
    dealt = 2 * rules.initial_cards
    order = np.arange(paths.shape[1])
    order[1 : dealt + 1] = np.roll(order[1 : dealt + 1], rules.initial_cards)
    if rules.game == "onecard":
        order[dealt + 1 : dealt + 3] = dealt + 2, dealt + 1
    mirrored = np.ascontiguousarray(paths[:, order])
    mirrored[:, 0] += 1
    return mirrored
