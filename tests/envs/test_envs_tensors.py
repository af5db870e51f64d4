"""``make_vec(..., device="cpu")``: the games of the environment on arrays, in tensors."""

import copy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from tensor_envs import CASES, Linear, assert_same_as_arrays, assert_same_batches, make

from onecard_env import Game, GameBatch, IllegalAction, OneCardRules, Pool


@pytest.mark.parametrize("case", CASES)
def test_tensors_hold_what_the_arrays_do(case):
    assert_same_as_arrays("cpu", **CASES[case])


def test_torch_modules_and_python_agents_are_opponents():
    pool = Pool(
        {"net": Linear(), "rules": "heuristic", "plain": lambda view: view.legal_actions()[0]}
    )
    assert_same_as_arrays("cpu", "Uno-v0", players=3, opponents=pool)


def test_a_step_writes_into_a_rollout():
    envs, twins = (make("Uno-v0", "cpu", history=4, max_episode_steps=2) for _ in range(2))
    envs.reset(seed=0)
    twins.reset(seed=0)
    rollout = {
        "observation": torch.empty(3, 8, 299),
        "final_observation": torch.ones(3, 8, 299),
        "action_mask": torch.empty(3, 8, 62, dtype=torch.bool),
        "reward": torch.empty(3, 8),
    }
    for step in range(3):
        actions = envs.suggest("random").to(torch.int32)
        seen, *_ = envs.step(actions, out={name: part[step] for name, part in rollout.items()})
        assert seen["observation"].data_ptr() == rollout["observation"][step].data_ptr()
        expected, reward, *_, info = twins.step(actions)
        assert torch.equal(rollout["observation"][step], expected["observation"])
        assert torch.equal(rollout["final_observation"][step], info["final_obs"]["observation"])
        assert torch.equal(rollout["action_mask"][step], info["action_mask"].bool())
        assert torch.equal(rollout["reward"][step], reward)


def test_what_is_refused_gets_one_line_and_changes_nothing():
    envs = make("Uno-v0", "cpu")
    zeros, floats = torch.zeros(8, dtype=torch.int64), torch.zeros(8)
    with pytest.raises(ResetNeeded):
        envs.step(zeros)
    masks = envs.reset(seed=0)[1]["action_mask"]
    legal = masks.argmax(1)
    for actions, out, error, words in [
        (legal.numpy(), None, TypeError, "must be a tensor on cpu, not ndarray"),
        (floats, None, TypeError, "must be integers, not torch.float32"),
        (legal[:, None], None, ValueError, r"shape \(8,\), one a game, not \(8, 1\)"),
        (legal.to("meta"), None, ValueError, "must be on cpu, like the games, not on meta"),
        (legal + 62, None, IllegalAction, "outside 0 to 61"),
        (legal, {"rewrd": floats}, ValueError, "did you mean 'reward'"),
        (legal, {"reward": floats.numpy()}, TypeError, "must be a tensor"),
        (legal, {"reward": floats.double()}, ValueError, "contiguous torch.float32"),
        (legal, {"reward": floats[:1].expand(8)}, ValueError, "contiguous torch.float32"),
        (legal, {"reward": floats.clone().requires_grad_()}, ValueError, "gradient"),
        (legal, {"reward": floats, "win_share": floats}, ValueError, "share memory"),
    ]:
        with pytest.raises(error, match=words):
            envs.step(actions, out=out)
    assert torch.equal(envs.action_masks(), masks)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"device": "gpu"}, 'device must be "cpu", "cuda"'),
        ({"device": "meta"}, 'device must be "cpu", "cuda"'),
        ({"device": "cuda:99"}, "without CUDA|no GPU|there is no cuda:99"),
        ({"device": "cpu", "autoreset_mode": "next_step"}, "leave out autoreset_mode"),
    ],
)
def test_a_wrong_device_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        gymnasium.make_vec("onecard_env:Uno-v0", 2, **settings)


def test_records_positions_and_copies():
    envs = make("Uno-v0", "cpu", record=True, max_episode_steps=3, canonical=True)
    envs.reset(seed=0)
    chosen, start = torch.arange(8) == 1, Game(envs.rules, seed=5)
    _, info = envs.reset(options={"reset_mask": chosen, "games": [start] * 8})
    assert torch.equal(info["_seat"], chosen)
    assert envs.game(1).view().hand == start.view().hand != envs.game(0).view().hand
    twins = copy.deepcopy(envs)
    for _ in range(3):
        seen, *_, info = envs.step(actions := envs.suggest("random"))
        assert torch.equal(seen, twins.step(actions)[0])
    assert np.all([record.rules == envs.rules for record in info["final_info"]["record"]])


def test_without_a_device_torch_is_not_imported():
    program = (
        "import sys, gymnasium; gymnasium.make_vec('onecard_env:Uno-v0', canonical=True).reset();"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_batch_of_games_takes_a_device_too():
    rules = OneCardRules(players=2, initial_cards=3)
    assert_same_batches("cpu", rules)
    views = GameBatch.of([Game(rules, seed=0).view()], device="cpu")
    with pytest.raises(ValueError, match="these are views"):
        views.observe(seat=1 - views.current_player)
    assert views.repeat(3).sample(0).hands().shape == (3, 2, 52)
    assert views[[]].observe().shape == (0, 279)
