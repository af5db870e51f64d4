"""A GPU plays the CPU's games, byte for byte. Each test runs on a stand-in, and on a real card."""

import copy
import pickle

import numpy as np
import pytest
import torch
from simulated_gpu import simulated_gpu
from tensor_envs import (
    CASES,
    COMPILED_MLP,
    Linear,
    assert_same_as_arrays,
    assert_same_batches,
    make,
)

from onecard_env import AgentError, Game, Pool, UnoRules
from onecard_env._players.runner import runner_of


@pytest.fixture(params=["stand-in", pytest.param("card", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param == "card":
        yield "cuda"
    else:
        with simulated_gpu(monkeypatch) as driver:
            yield "cpu"
        assert driver.launches


def size_for(device):
    return {"games": 1001, "steps": 200} if device == "cuda" else {"games": 5, "steps": 70}


@pytest.mark.parametrize("case", CASES)
def test_steps_give_the_bytes_of_the_usual_environment(device, case):
    assert_same_as_arrays(device, **CASES[case], **size_for(device))


@pytest.mark.parametrize(
    "network", ["champion", "champion-v2", pytest.param(COMPILED_MLP, id="mlp")]
)
def test_compiled_networks_play_inside_the_step(device, network):
    assert_same_as_arrays(device, "UnoOfficial-v0", 5, 40, players=2, opponents=network)


def test_torch_opponents_play_alone_and_in_a_pool(device):
    module = Linear().to(device)
    for opponents in (module, Pool({"net": module, "rules": "heuristic", "other": Linear()})):
        settings = {"players": 3, "initial_cards": 3, "opponents": opponents, "canonical": True}
        assert_same_as_arrays(device, "Uno-v0", 8, 30, **settings)


class Uniform(torch.nn.Module):
    def __init__(self, logit=0.0):
        super().__init__()
        self.logit = torch.nn.Parameter(torch.tensor(logit))

    def forward(self, observations, masks):
        return masks * 0 + self.logit


def play(envs, steps, agent="first"):
    return [envs.step(envs.suggest(agent)) for _ in range(steps)][-1]


def test_a_mixing_module_follows_the_seed(device):
    envs = make("Uno-v0", device, opponents=Uniform().to(device))
    last = []
    for _ in range(2):
        envs.reset(seed=0)
        last.append(play(envs, 10)[0])
    assert torch.equal(*last)


def test_a_module_that_fails_is_named(device):
    module = Uniform().to(device)
    envs = make("Uno-v0", device, opponents=module)
    envs.reset(seed=0)
    module.logit.data.fill_(torch.nan)
    with pytest.raises(AgentError, match=r"agent Uniform failed: .* NaN"):
        play(envs, 10)
    module.logit.data.zero_()
    envs.reset(seed=0)
    play(envs, 2)


def test_a_pool_changes_during_play(device):
    pools = [Pool(["random", "first"]) for _ in range(2)]
    usual, envs = (
        make("Uno-v0", each, opponents=pool, initial_cards=2)
        for each, pool in zip((None, device), pools, strict=True)
    )
    changes = [
        lambda pool: pool.set_weights({"random": 0}),
        lambda pool: pool.add("first", "heuristic"),
        lambda pool: pool.add("net", Linear(), 5),  # it needs a log, which there was not
    ]
    usual.reset(seed=0)
    envs.reset(seed=0)
    for change in changes:
        for pool in pools:
            change(pool)
        (expected, *_, expected_info), (seen, *_, info) = play(usual, 12), play(envs, 12)
        assert (seen.cpu().numpy() == expected).all()
        assert (info["opponents"].cpu().numpy() == expected_info["opponents"]).all()
    assert 2 in info["opponents"]
    pools[1].add("python", lambda view: view.legal_actions()[0])
    with pytest.raises(ValueError, match="python cannot play on a GPU"):
        play(envs, 1)
    pools[1].add("python", "random")
    play(envs, 1)


def test_a_long_round_keeps_its_newest_moves(device):
    settings = {"players": 2, "opponents": None, "free_draw": True, "decks": 6, "history": 100}
    usual, envs = (make("OneCard-v0", each, 2, **settings) for each in (None, device))
    long_game = Game(usual.rules, seed=0)
    for _ in range(280):
        long_game.step(52)
    for each in (usual, envs):
        each.reset(seed=0, options={"games": [long_game, None]})
    for step in range(400):
        actions = usual.suggest("first") if step % 2 else np.full(2, 52)
        expected, seen = usual.step(actions)[0], envs.step(torch.tensor(actions, device=device))[0]
        assert (seen["history"].cpu().numpy() == expected["history"]).all()
    assert len(usual.game(1).view().history) > 400
    with pytest.raises(ValueError, match="moves were not kept"):
        envs.game(1).view().observation(history=1)


@pytest.mark.parametrize("illegal_action", ["forfeit", "first", "nearest"])
def test_any_number_is_only_an_illegal_action(device, illegal_action):
    numbers = [-(2**63), -(2**31), -1, 62, 63, 64, 2**32 + 52, 2**63 - 1]
    settings = {"illegal_action": illegal_action, "canonical": True, "opponents": None}
    envs, twins = (make("Uno-v0", device, **settings) for _ in range(2))
    _, info = envs.reset(seed=0)
    twins.reset(seed=0)
    for _ in range(20):
        lowest = info["action_mask"].argmax(1)
        seen, reward, terminated, _, info = envs.step(torch.tensor(numbers, device=device))
        assert info["illegal_action"].all()
        if illegal_action == "forfeit":
            assert terminated.all()
            assert (reward == -1).all()
        else:
            assert torch.equal(seen, twins.step(lowest)[0])


@pytest.mark.parametrize("observation", ["vector", "compact"])
def test_a_step_writes_at_any_offset_and_nothing_beyond(device, observation):
    settings = {"observation": observation, "history": 3, "show_hands": True, "canonical": True}
    envs, twins = (make("Uno-v0", device, 3, max_episode_steps=2, **settings) for _ in range(2))
    envs.reset(seed=0)
    twins.reset(seed=0)
    for shift in range(16):
        buffers, out, spans = {}, {}, {}
        for name, (shape, dtype) in envs._forms.items():
            start = 64 + shift * (4 if name.endswith("history") else dtype.itemsize)
            spans[name] = slice(start, start + int(np.prod(shape)) * dtype.itemsize)
            buffers[name] = torch.full((spans[name].stop + 64,), 255, dtype=torch.uint8).to(device)
            out[name] = buffers[name][spans[name]].view(dtype).view(shape)
        expected = {name: torch.empty_like(tensor) for name, tensor in out.items()}
        actions = envs.suggest("random")
        envs.step(actions, out=out)
        twins.step(actions, out=expected)
        for name, buffer in buffers.items():
            assert torch.equal(out[name], expected[name])
            buffer[spans[name]] = 255
            assert (buffer == 255).all()


def test_resets_copies_and_agents_on_the_host_see_the_games_as_they_are_now(device):
    settings = {"canonical": True, "history": 2, "players": 2}
    usual, envs = (make("Uno-v0", each, **settings) for each in (None, device))
    for each in (usual, envs):
        each.reset(seed=0)
        play(each, 5)
        each.reset(options={"reset_mask": np.arange(8) % 2 == 0})
        play(each, 5)
        each.np_random = np.random.default_rng(1)
        play(each, 25)
    assert (envs.suggest(Linear()).cpu().numpy() == usual.suggest(Linear())).all()
    ours, theirs = (each.games().observe(history=9)["history"] for each in (envs, usual))
    assert (ours.cpu().numpy() == theirs).all()
    assert runner_of(envs).rows.tobytes() == runner_of(usual).rows.tobytes()
    assert runner_of(envs).episodes.tolist() == runner_of(usual).episodes.tolist()
    play(usual, 1)
    play(envs, 1)
    expected = play(usual, 30)[0]["observation"]
    for each in (pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs), envs):
        assert (play(each, 30)[0]["observation"].cpu().numpy() == expected).all()


def test_a_batch_of_games_gives_the_bytes_of_the_one_on_arrays(device):
    assert_same_batches(device, UnoRules.official(players=3, initial_cards=3))
