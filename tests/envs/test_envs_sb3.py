"""The native Stable-Baselines3 VecEnv, and SB3 on the Gymnasium environment."""

import functools

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from playing import ENV_IDS, GAMES, legal_choices, lowest_card
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from onecard_env import IllegalAction
from onecard_env.sb3 import make_vec_env

pytestmark = pytest.mark.parametrize("name", GAMES)
SMALL = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}


@pytest.mark.filterwarnings("error")
def test_sb3s_checker(name):
    check_env(gymnasium.make(ENV_IDS[name], illegal_action="first"))


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize(
    "settings",
    [
        {"opponents": "heuristic"},
        {"opponents": lowest_card, "rounds": 2, "reward": "score", "skip_forced": True},
        {"opponents": None, "max_turns": 12, "illegal_action": "first"},
    ],
)
def test_it_equals_sb3s_own_loop_over_single_environments(name, settings):
    settings = {"initial_cards": 2, **settings}
    native = make_vec_env(ENV_IDS[name], 5, seed=range(3, 8), **settings)
    plain = DummyVecEnv([lambda: Monitor(gymnasium.make(ENV_IDS[name], **settings))] * 5)
    plain.seed(3)
    assert_array_equal(native.reset(), plain.reset())
    assert_equal(native.reset_infos, plain.reset_infos)
    endings = 0
    for step in range(50):
        masks = np.stack(native.env_method("action_masks"))
        assert_array_equal(masks, np.stack(plain.env_method("action_masks")), strict=True)
        actions = legal_choices(masks, step)
        if step % 9 == 8:
            actions[0] = masks[0].argmin()
        *arrays, infos = native.step(actions)
        *expected_arrays, expected_infos = plain.step(actions)
        for array, expected in zip(arrays, expected_arrays, strict=True):
            assert_array_equal(array, expected, strict=True)
        for index, (info, expected) in enumerate(zip(infos, expected_infos, strict=True)):
            info.setdefault("TimeLimit.truncated", False)
            if arrays[2][index]:
                expected |= {key: plain.reset_infos[index][key] for key in ("action_mask", "seat")}
                expected["episode"]["t"] = info["episode"]["t"]
                endings += 1
            assert_equal(info, expected)
    assert endings >= 5


def test_a_seed_is_used_up_by_the_next_reset(name):
    envs = make_vec_env(name, 3, seed=1)
    first, second = envs.reset(), envs.reset()
    assert envs.seed(np.int64(1))[0] == 1
    assert envs.reset().tobytes() == first.tobytes() != second.tobytes()


def test_bad_actions_change_nothing(name):
    envs, twin = make_vec_env(name, 3, seed=0), make_vec_env(name, 3, seed=0)
    assert_array_equal(envs.reset(), twin.reset())
    good = envs.action_masks().argmax(1)
    for actions, error in [(good[:2], ValueError), (good / 1, TypeError), (~good, IllegalAction)]:
        with pytest.raises(error):
            envs.step(actions)
    assert_equal(envs.step(good)[:3], twin.step(good)[:3])


def test_attributes_and_methods(name):
    envs = make_vec_env(name, 3, seed=0, render_mode="ansi")
    envs.reset()
    assert envs.get_attr("render_mode", [0, 2]) == ["ansi", "ansi"]
    assert_array_equal(envs.env_method("action_masks", indices=1), envs.action_masks()[1:2])
    assert envs.render() == "\n\n".join(envs.env_method("render"))
    for method, arguments in [("get_attr", ["x"]), ("env_method", ["x"]), ("set_attr", ["x", 1])]:
        with pytest.raises(AttributeError):
            getattr(envs, method)(*arguments)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrap", [lambda envs: envs, VecNormalize])
def test_maskable_ppo_needs_no_glue(name, wrap):
    envs = wrap(make_vec_env(name, 8, seed=0, initial_cards=2, illegal_action="raise"))
    model = MaskablePPO("MlpPolicy", envs, device="cpu", **SMALL).learn(256)
    assert {episode["r"] for episode in model.ep_info_buffer} == {0.0, 1.0}
    assert 0 <= evaluate_policy(model, envs, 8)[0] <= 1


def test_known_fault_masks_crashed_worker_processes(name):
    make = functools.partial(gymnasium.make, ENV_IDS[name], illegal_action="raise")
    envs = SubprocVecEnv([make, make])
    try:
        assert MaskablePPO("MlpPolicy", envs, device="cpu", **SMALL).learn(64).num_timesteps == 64
    finally:
        envs.close()
