"""RLCard and OpenSpiel, each driven in the quickest way that we found."""

import random
from time import perf_counter

import gymnasium
import numpy as np
import pyspiel
import rlcard
from open_spiel.python.observation import make_observation

from .timing import Work


def _crazy_eights():
    return pyspiel.load_game("crazy_eights", {"players": 4, "use_special_cards": True})


def rlcard_steps() -> Work:
    """One game of its UNO. A step returns the observation and the legal actions."""
    env, rng = rlcard.make("uno", {"seed": 0}), random.Random(0)

    def work():
        start = perf_counter()
        state, _ = env.reset()
        steps, seconds = 0, perf_counter() - start
        while not env.is_over():
            action = rng.choice(list(state["legal_actions"]))
            start = perf_counter()
            state, _ = env.step(action)
            steps, seconds = steps + 1, seconds + perf_counter() - start
        return steps, seconds

    return work


def open_spiel_steps(as_lists: bool = False) -> Work:
    """One game from Python, the deal included.

    Its observer fills one reused array. `as_lists` takes the observation and the mask as new
    lists instead, which is the plain way.
    """
    game, rng = _crazy_eights(), random.Random(0)
    observer = make_observation(game)

    def work():
        start = perf_counter()
        state, steps, seconds = game.new_initial_state(), 0, 0.0
        while True:
            while (player := state.current_player()) == -1:  # chance, and uniform
                state.apply_action(rng.choice(state.legal_actions()))
            if player < 0:
                return steps, seconds + perf_counter() - start
            if as_lists:
                state.observation_tensor(player), state.legal_actions_mask(player)
            else:
                observer.set_from(state, player)
                state.legal_actions()
            steps, seconds = steps + 1, seconds + perf_counter() - start
            action = rng.choice(state.legal_actions())
            start = perf_counter()
            state.apply_action(action)

    return work


def open_spiel_bots() -> Work:
    """One game between random bots, all in C++. Chance moves are not turns."""
    game, rng = _crazy_eights(), random.Random(0)
    bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(4)]

    def work():
        seed, start = rng.getrandbits(31), perf_counter()
        state = game.new_initial_state()
        pyspiel.evaluate_bots(state, bots, seed)
        seconds = perf_counter() - start
        return sum(move.player >= 0 for move in state.full_history()), seconds

    return work


class RLCardUno(gymnasium.Env):
    """RLCard's UNO against a random opponent, as MaskablePPO needs it."""

    observation_space = gymnasium.spaces.Box(0, 1, (240,), np.float32)
    action_space = gymnasium.spaces.Discrete(61)

    def __init__(self):
        self._env, self._rng = rlcard.make("uno"), random.Random(0)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self._env.seed(seed)
        self._let_opponent_move(*self._env.reset())
        return self.reset() if self._env.is_over() else (self._observation(), {})

    def step(self, action):
        self._let_opponent_move(*self._env.step(int(action)))
        is_over = self._env.is_over()
        reward = float(self._env.get_payoffs()[0]) if is_over else 0.0
        return self._observation(), reward, is_over, False, {}

    def action_masks(self):
        mask = np.zeros(61, bool)
        mask[list(self._state["legal_actions"])] = True
        return mask

    def _let_opponent_move(self, state, player):
        while player != 0 and not self._env.is_over():
            state, player = self._env.step(self._rng.choice(list(state["legal_actions"])))
        self._state = state

    def _observation(self):
        return self._state["obs"].ravel().astype(np.float32)
