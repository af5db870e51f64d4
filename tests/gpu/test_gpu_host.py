"""The host's side of a step on a GPU: what it refuses, and that it never waits."""

import math

import numpy as np
import pytest
import torch
from simulated_gpu import Status, simulated_gpu
from tensor_envs import Linear, make

from onecard_agents.search import SearchAgent
from onecard_env import Pool
from onecard_env._kernel.machine.exponential import exponential
from onecard_env._support.devices import checked_device
from onecard_env.compiled import strategy
from onecard_env.envs import tensors


@strategy
def lowest(view):
    return view.legal_actions()[0]


@pytest.fixture
def driver(monkeypatch):
    with simulated_gpu(monkeypatch, form=None) as stand_in:
        yield stand_in


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"record": True}, r"record=True needs the host in each step: copy a game with envs.game"),
        ({"curriculum": lambda seed: None}, "a curriculum needs the host"),
        ({"illegal_action": "raise"}, r'read info\["illegal_action"\]'),
        ({"opponents": lambda view: 52}, "cannot play on a GPU: choose a rule-based agent"),
        ({"opponents": lowest}, "lowest cannot play on a GPU"),
        ({"opponents": ["random", "first", SearchAgent(0)]}, "cannot play on a GPU"),
        ({"opponents": Pool({"fine": "random", "mine": lowest})}, "mine cannot play on a GPU"),
    ],
)
def test_what_needs_the_host_is_refused_when_the_environment_is_made(driver, settings, words):
    with pytest.raises(ValueError, match=words):
        make("Uno-v0", "cpu", **settings)


def test_an_unfit_machine_gets_one_line(driver, monkeypatch):
    driver.load_status = Status.CUDA_ERROR_UNSUPPORTED_PTX_VERSION
    with pytest.raises(ValueError, match="driver is too old"):
        make("Uno-v0", "cpu")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 0))
    with pytest.raises(ValueError, match=r"compute capability 7\.5"):
        make("Uno-v0", "cpu")

    def exhausted(*_, **__):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch, "empty_like", exhausted)
    with pytest.raises(ValueError, match="2,000 games do not fit the free memory"):
        make("Uno-v0", "cpu", 2000)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match=r"no GPU with a driver for CUDA 13\.0"):
        checked_device("cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    assert checked_device("cuda") == torch.device("cuda:1")
    with pytest.raises(ValueError, match="there is no cuda:2"):
        checked_device("cuda:2")


def test_a_step_is_one_launch_and_reads_nothing_back(driver, monkeypatch):
    """A tensor on the meta device has no values, so any wait for one raises."""
    monkeypatch.setattr(tensors, "checked_device", torch.device)
    settings = {"history": 4, "show_hands": True, "canonical": True}
    envs = make("Uno-v0", "meta", opponents=Pool(["random", "heuristic"]), **settings)
    envs.reset(seed=0)
    envs.suggest("random")
    copies = []
    monkeypatch.setattr(torch.Tensor, "copy_", lambda *arguments: copies.append(arguments))
    monkeypatch.setattr(torch.Tensor, "to", lambda *arguments, **_: copies.append(arguments))
    driver.is_capturing, driver.launches = True, 0
    for _ in range(3):
        seen, *_ = envs.step(envs.suggest("random"), out={"action_mask": envs.action_masks()})
    assert (driver.launches, copies) == (9, [])
    assert seen["observation"].is_meta
    with pytest.raises(NotImplementedError):
        seen["observation"].cpu()


def test_torch_opponents_are_refused_inside_a_graph(driver):
    envs = make("Uno-v0", "cpu", opponents=Linear())
    actions = envs.reset(seed=0)[1]["action_mask"].argmax(1)
    driver.is_capturing = True
    with pytest.raises(ValueError, match="a CUDA graph cannot hold torch opponents"):
        envs.step(actions)
    assert driver.launches == 0


def test_the_gpus_exponential_is_the_c_librarys_to_the_last_bits():
    powers = np.r_[np.random.default_rng(0).uniform(-1, 1, 3000) ** 3 * 700, 0]
    ours, theirs = (np.array([*map(each, powers)]) for each in (exponential, math.exp))
    assert (np.abs(ours - theirs) <= 2 * np.spacing(theirs)).all()
    assert [exponential(each) for each in (-np.inf, -800.0, 800.0)] == [0, 0, np.inf]
    assert math.isnan(exponential(math.nan))
