"""The native vector environment."""

import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space
from numpy.testing import assert_array_equal, assert_equal
from playing import ENV_IDS, GAMES, legal_choices, lowest_card, rollout

from onecard_env import Game, IllegalAction

pytestmark = pytest.mark.parametrize("name", GAMES)


def make(name, count=4, **settings):
    return gymnasium.make_vec(ENV_IDS[name], count, **settings)


def test_it_is_native_and_has_gymnasiums_spaces(name):
    envs = make(name)
    assert type(envs).__module__ == "onecard_env.envs.vector"
    assert envs.observation_space == batch_space(envs.single_observation_space, 4)
    assert envs.action_space == batch_space(envs.single_action_space, 4)
    assert envs.observation_space.contains(envs.observation_space.sample())
    observations, info = envs.reset(seed=0)
    assert envs.observation_space.contains(observations)
    assert_array_equal(envs.action_masks(), info["action_mask"], strict=True)


def test_each_instance_has_its_own_autoreset_mode(name):
    same = [make(name, autoreset_mode=mode) for mode in ("same_step", "SameStep", "SAME_STEP")]
    assert {envs.metadata["autoreset_mode"] for envs in same} == {AutoresetMode.SAME_STEP}
    assert make(name).metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


def test_seeds(name):
    envs = make(name, opponents=None)
    for seed, seeds in [(np.arange(5, 9), [5, 6, 7, 8]), ([9, 9, 2**63, 0], [9, 9, 2**63, 0])]:
        expected = [Game(envs.rules, each).view().observation() for each in seeds]
        assert_array_equal(envs.reset(seed=seed)[0], expected)
        assert [envs.game(index).seed for index in range(4)] == seeds
    assert len({row.tobytes() for row in make(name).reset()[0]}) == 4


def test_next_step_never_looks_at_the_action_after_an_ending(name):
    envs = make(name, opponents=None, max_turns=1, illegal_action="raise")
    _, info = envs.reset(seed=[0] * 4)
    while not (result := envs.step(info["action_mask"].argmax(1)))[3].all():
        info = result[4]
    _, rewards, terminated, truncated, _ = envs.step([-1, 999, 0, 52])
    assert not np.any([rewards, terminated, truncated])


def test_disabled_autoreset_waits_for_a_reset(name):
    envs = make(name, opponents=None, max_turns=3, autoreset_mode="disabled")
    with pytest.raises(ResetNeeded, match="reset_mask"):
        rollout(envs, 7)


def test_bad_actions_and_resets_change_nothing(name):
    envs, twin = make(name, illegal_action="raise"), make(name)
    with pytest.raises(ResetNeeded):
        envs.step([52] * 4)
    (_, info), _ = envs.reset(seed=0), twin.reset(seed=0)
    good = info["action_mask"].argmax(1)
    for actions in (good[:3], good[:, None], good[0], [], None):
        with pytest.raises(ValueError, match=r"shape \(4,\)"):
            envs.step(actions)
    for actions in (good.astype(float), good > 0, ["draw"] * 4):
        with pytest.raises(TypeError, match="must be integers"):
            envs.step(actions)
    for last in (-1, 62, 2**32 + good[3], info["action_mask"][3].argmin()):
        with pytest.raises(IllegalAction, match=f"environment 3: action {last} "):
            envs.step([*good[:3], last])
    for wrong in ({"seed": [1, 2]}, {"seed": [1, 2, 3, -4]}, {"options": {"reset_mask": [1] * 4}}):
        with pytest.raises(ValueError, match=r"seed|reset_mask"):
            envs.reset(**wrong)
    assert_equal(envs.step(good), twin.step(good))


@pytest.mark.parametrize("handling", ["forfeit", "first"])
def test_an_action_outside_the_space_always_raises(name, handling):
    envs = make(name, illegal_action=handling)
    envs.reset(seed=0)
    with pytest.raises(IllegalAction, match="outside"):
        envs.step(np.full(4, 2**64 - 1, np.uint64))


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda actions: actions.astype(np.uint8),
        lambda actions: actions.astype(">i8"),
        lambda actions: actions.repeat(2)[::2],
        lambda actions: np.frombuffer(actions.tobytes(), actions.dtype),
    ],
)
def test_any_layout_of_integers_will_do(name, convert):
    envs, twin = make(name), make(name)
    (_, info), _ = envs.reset(seed=0), twin.reset(seed=0)
    actions = info["action_mask"].argmax(1)
    assert_equal(envs.step(convert(actions)), twin.step(actions))


@pytest.mark.parametrize(
    ("count", "settings", "message"),
    [
        (0, {}, "number of environments"),
        (10**12, {}, "number of environments"),
        (4_000_000, {"decks": 32}, "limit of 8 GiB"),
        (4, {"threads": 0}, "threads must be"),
        (4, {"thread": 2}, "did you mean 'threads'"),
        (4, {"autoreset": "same_step"}, "did you mean 'autoreset_mode'"),
        (4, {"autoreset_mode": "never"}, "unknown autoreset_mode"),
    ],
)
def test_bad_settings(name, count, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(name, count, **settings)


class LowestAction:
    def act_batch(self, observations, masks):
        return masks.argmax(1)


@pytest.mark.parametrize(
    "settings",
    [
        {"opponents": "heuristic"},
        {"opponents": None, "autoreset_mode": "same_step", "reward": "margin"},
        {"opponents": ["random", LowestAction, "random"]},
    ],
)
def test_two_threads_equal_one(name, settings):
    one, two = (make(name, 4097, threads=count, initial_cards=2, **settings) for count in (1, 2))
    assert len(two._batch._spans) == 2
    expected, results = rollout(one, 12), rollout(two, 12)
    assert any(step[2].any() for step in results[1:])
    for step in expected + results:
        if "final_obs" in step[-1]:
            step[-1]["final_obs"] = np.stack(step[-1]["final_obs"][step[-1]["_final_obs"]])
    assert_equal(results, expected)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_after_a_fork(name):
    envs = make(name, 1024, threads=2)
    rollout(envs, 1)
    child = multiprocessing.get_context("fork").Process(target=rollout, args=(envs, 2), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_pickle_keeps_the_games_and_shares_no_memory(name):
    envs = make(name, opponents=["heuristic", lowest_card, "random"])
    actions = legal_choices(rollout(envs, 5)[-1][-1]["action_mask"], 0)
    buffers = []
    data = pickle.dumps(envs, 5, buffer_callback=buffers.append)
    frozen = [bytes(buffer) for buffer in buffers]
    twin = pickle.loads(data, buffers=frozen)
    twin_result = twin.step(actions)
    assert frozen == [bytes(buffer) for buffer in buffers]
    assert_equal(twin_result, envs.step(actions))


def test_gymnasiums_statistics_wrapper(name):
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(make(name, 8, initial_cards=2))
    rollout(envs, 40)
    assert set(envs.return_queue) == {0.0, 1.0}


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_records_come_with_the_endings(name, mode):
    envs, records = make(name, record=True, initial_cards=2, autoreset_mode=mode), 0
    for _, rewards, terminated, _, info in rollout(envs, 30)[1:]:
        ending = info.get("final_info", info)
        assert_array_equal(ending.get("_record", False), terminated)
        for index in np.flatnonzero(terminated):
            winners = ending["record"][index].game_after().winners
            assert rewards[index] == (ending["seat"][index] in winners)
            records += 1
    assert records


def test_games_log_their_moves_only_when_something_reads_them(name):
    def events(**settings):
        envs = make(name, **settings)
        rollout(envs, 3)
        return {event.kind for event in envs.game(0).view().history}

    for settings in ({}, {"opponents": LowestAction}):
        with pytest.raises(ValueError, match="record=True"):
            events(**settings)
    assert "play" in events(record=True) & events(opponents=lowest_card)


def test_rendering_gives_a_frame_a_game(name):
    envs = make(name, 3, render_mode="ansi")
    envs.reset(seed=0)
    assert len(set(envs.render())) == 3
