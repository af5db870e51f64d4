"""Our interfaces, stepped with uniformly random legal actions."""

import itertools
import random
from time import perf_counter

import gymnasium
import numpy as np

import onecard_env
from onecard_agents.arena import compare
from onecard_env import DRAW, suit_of

from .timing import Work, whole


def random_actions(masks, rng):
    return (masks * rng.integers(1, 2**15, masks.shape, np.int16)).argmax(axis=1)


def vector_steps(env_id: str, games: int = 1024, numpy_choice=False, **settings) -> Work:
    """A step that only deals the next game takes its time, but is not counted.

    `numpy_choice` chooses the actions in NumPy, which an earlier release needs.
    """
    env, rng = gymnasium.make_vec(env_id, games, **settings), np.random.default_rng(0)
    # The caller holds the last observations while the next are made, as a learner does.
    latest = [*env.reset(seed=0), 0]

    def work():
        masks = latest[1]["action_mask"]
        actions = random_actions(masks, rng) if numpy_choice else env.suggest("random")
        start = perf_counter()
        observations, _, terminated, truncated, info = env.step(actions)
        dealt, latest[:2] = latest[2], (observations, info)
        seconds = perf_counter() - start
        latest[2] = np.count_nonzero(terminated | truncated)
        return games - dealt, seconds

    return work


def single_steps(env_id: str, **settings) -> Work:
    env, rng = gymnasium.make(env_id, opponents=None, **settings), random.Random(0)
    env.reset(seed=0)

    def work():
        start = perf_counter()
        _, info = env.reset()
        steps, seconds, is_over = 0, perf_counter() - start, False
        while not is_over:
            action = rng.choice(info["action_mask"].nonzero()[0].tolist())
            start = perf_counter()
            _, _, terminated, truncated, info = env.step(action)
            steps, seconds = steps + 1, seconds + perf_counter() - start
            is_over = terminated or truncated
        return steps, seconds

    return work


def aec_steps(env_id: str, **settings) -> Work:
    env, rng = onecard_env.aec_env(env_id, **settings), random.Random(0)
    env.reset(seed=0)

    def work():
        start, steps, seconds = perf_counter(), 0, 0.0
        env.reset()
        for _ in env.agent_iter():
            seen, _, terminated, truncated, _ = env.last()
            action = None
            if not (terminated or truncated):
                steps, seconds = steps + 1, seconds + perf_counter() - start
                action = rng.choice(seen["action_mask"].nonzero()[0].tolist())
                start = perf_counter()
            env.step(action)
        return steps, seconds + perf_counter() - start

    return work


def longest_suit(view):
    """The plain Python strategy of docs/arena.md."""
    suits = [suit_of(card) for card in view.hand]
    cards = [action for action in view.legal_actions() if action != DRAW]
    return max(cards, key=lambda card: suits.count(suit_of(card)), default=DRAW)


def arena_games(agent, games: int, steps_a_game: float = 1, against=None) -> Work:
    """By default at a table of four such agents. The statistics are included."""
    seeds = itertools.count()

    def play():
        report = compare([agent], against or agent, games=games, seed=next(seeds), workers=1)
        return report.results[0].games * steps_a_game

    return whole(play)


def turns_of_random_play(games: int = 2000) -> float:
    """The mean length of a default game of One Card."""
    play = single_steps("OneCard-v0")
    return sum(play()[0] for _ in range(games)) / games
