"""Ctrl-C, a second thread or a faulty compiled policy never crash or corrupt a game."""

import contextlib
import itertools
import random
import signal
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from numpy.testing import assert_array_equal, assert_equal
from playing import ENV_IDS, Interface, lowest_card, rollout, snapshot

import onecard_env
from onecard_agents.search import SearchAgent
from onecard_env import AgentError, Game, IllegalAction, OneCardRules, Record
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._kernel.machine.memory import record_viewer
from onecard_env._players.compiled import CompiledAgent

OURS = str(Path(onecard_env.__file__).parent)


@contextlib.contextmanager
def interrupted_after(lines):
    """Press Ctrl-C when so many lines of the package have run. Unlike a timer, this repeats."""
    count = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(count) == lines:
            raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(OURS) else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        sys.settrace(before)


def assert_follows_the_rules(game):
    assert snapshot(Record.from_game(game).game_after()) == snapshot(game)


def test_an_interrupted_game_goes_on():
    rules, expected = OneCardRules(rounds=8), Game(OneCardRules(rounds=8), 0)
    while not expected.is_over:
        expected.step(expected.legal_actions()[0])
    moves = Record.from_game(expected).actions
    for played, lines in itertools.product([5, 127, 128, 256], range(12)):
        game = Game(rules, 0)
        for action in moves[:played]:
            game.step(action)
        with interrupted_after(lines):
            for action in moves[played:]:
                game.step(action)
        while not game.is_over:
            game.step(game.legal_actions()[0])
        assert Record.from_game(game).actions == moves


class LowestAction:
    def act_batch(self, observations, masks):
        return masks.argmax(1)


@pytest.mark.parametrize("kind", [*Interface.KINDS, "same_step"])
def test_an_interrupted_environment_is_consistent_or_asks_for_a_reset(kind):
    settings = {"record": True, "initial_cards": 2, "rounds": 2, "history": 4}
    if kind != "aec":
        settings |= {"opponents": [LowestAction, lowest_card, "random"], "seat": 0}
    if kind == "same_step":
        kind, settings["autoreset_mode"] = "vector", "same_step"
    env, rng, outcomes = Interface(kind, ENV_IDS["onecard"], **settings), random.Random(0), set()
    restarts_itself = kind == "sb3" or "autoreset_mode" in settings

    def play_for_ever(seed):
        while True:
            if env.ended and not restarts_itself:
                env.reset(seed)
            env.step(env.suggest("first"))

    env.reset(0)
    env.step(env.suggest("first"))  # so that nothing is compiled under the tracer
    for seed in range(120):
        env.reset(seed)
        with interrupted_after(rng.randrange(3000)):
            play_for_ever(seed)
        try:
            game = env.game
        except ResetNeeded:
            outcomes.add("reset needed")
            with pytest.raises(ResetNeeded):
                env.step(0)
            continue
        outcomes.add("consistent")
        assert_follows_the_rules(game)
        assert not (game.is_over and restarts_itself)
        if not game.is_over:
            seat = int(env.env.agent_selection[-1]) if kind == "aec" else 0
            assert game.current_player == seat
            env.step(game.legal_actions()[0])
    assert outcomes == {"reset needed", "consistent"}


def test_a_batch_that_uses_its_arrays_again_goes_on_after_an_interrupt():
    envs = gymnasium.make_vec(ENV_IDS["uno"], 1024, opponents=None)
    expected = rollout(envs, 2)
    for lines in range(200):
        envs.reset(seed=0)
        actions = envs.suggest("first")
        with interrupted_after(lines):
            while True:
                actions = envs.step(actions)[-1]["action_mask"].argmax(1)
    assert_equal(rollout(envs, 2), expected)


@contextlib.contextmanager
def alarm(seconds, handler=signal.default_int_handler, again=0):
    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, seconds, again)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_compiled_step_hears_ctrl_c(threads):
    def searching(simulations):
        opponents = SearchAgent(0, simulations, "heuristic")
        return gymnasium.make_vec(ENV_IDS["uno"], 1024, opponents=opponents, threads=threads)

    searching(2).reset(seed=0)
    envs = searching(1_000_000)  # it would take most of an hour
    with pytest.raises(KeyboardInterrupt), alarm(0.2):
        envs.reset(seed=0)
    with pytest.raises(ResetNeeded):
        envs.action_masks()


def test_a_handler_that_returns_changes_no_result():
    envs, calls = gymnasium.make_vec(ENV_IDS["uno"], 16, opponents="search"), []
    expected = rollout(envs, 3)
    with alarm(0.001, lambda *_: calls.append(1), again=0.001):
        assert_equal(rollout(envs, 3), expected)
    assert calls


def in_two_threads(work):
    errors = []

    def guarded():
        try:
            work()
        except Exception as error:
            errors.append(error)

    threads, interval = [threading.Thread(target=guarded) for _ in "ab"], sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert errors == []


def test_two_threads_take_turns_with_a_game():
    game = Game(OneCardRules(rounds=100_000), 0)

    def work():
        for _ in range(10_000):
            with contextlib.suppress(IllegalAction, IndexError):
                game.step(game.legal_actions()[0])

    in_two_threads(work)
    assert game.round > 50
    assert_follows_the_rules(game)


def test_two_threads_take_turns_with_a_vector_environment():
    shared, alone = (
        gymnasium.make_vec(ENV_IDS["onecard"], 256, illegal_action="first") for _ in "ab"
    )
    for envs in (shared, alone):
        envs.reset(seed=0)
    actions = np.zeros(256, int)
    in_two_threads(lambda: [shared.step(actions) for _ in range(300)])
    for _ in range(600):
        alone.step(actions)
    assert_array_equal(shared.step(actions)[0], alone.step(actions)[0])


_number_at = record_viewer(np.dtype([("value", "i8")]))


@kernel
def _play_the_parameter(state, parameters):
    return _number_at(parameters).value


class Stubborn(CompiledAgent):
    _policy = _play_the_parameter

    def __init__(self, action):
        super().__init__(0)
        self.action = action

    def _parameters(self, rules):
        return np.array([self.action], np.int64)


@pytest.mark.parametrize("action", [0, -1, 53, 64, 2**40])
def test_an_illegal_move_of_a_compiled_policy_is_an_agent_error(action):
    message = rf"Stubborn failed: action {action} "
    for threads in (1, 2):
        envs = gymnasium.make_vec(
            ENV_IDS["onecard"], 1024, opponents=Stubborn(action), threads=threads
        )
        with pytest.raises(AgentError, match=message) as fault:
            envs.reset(seed=0)
    game = fault.value.game
    assert action not in game.legal_actions()
    with pytest.raises(AgentError, match=message):
        Stubborn(action).act(game.view())
    envs = gymnasium.make_vec(ENV_IDS["onecard"], 64)
    masks = envs.reset(seed=0)[1]["action_mask"]
    with pytest.raises(AgentError, match=message):
        envs.suggest(Stubborn(action))
    envs.step(masks.argmax(axis=1))
