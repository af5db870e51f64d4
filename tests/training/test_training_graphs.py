"""The GPU's path, as far as a CPU can show it. tests/gpu runs it on a card."""

import contextlib
import functools

import numpy as np
import pytest
import torch
from networks import Recurrent, Small, WithMemory
from runs import DUEL
from simulated_gpu import simulated_gpu
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from onecard_agents.training._keywords import Keywords
from onecard_agents.training._methods.graphs import Graphed
from onecard_agents.training._methods.ppo_tensors import TensorPPO
from onecard_agents.training._networks.soap import Soap
from onecard_agents.training._networks.state import optimiser_state, restore_optimisers
from onecard_agents.training.mlp import MLP

WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
RECIPE = {"recipe": "uno-v3", "critic_width": 16, "device": "cpu"}


class SimulatedGraph(TorchDispatchMode):
    """As in CUDA, a capture changes nothing, and a replay runs no Python and keeps each address."""

    def __init__(self):
        super().__init__()
        self.calls, self.written = [], []

    def __torch_dispatch__(self, function, _types, arguments=(), keywords=None):
        keywords = keywords or {}
        is_by_place = function is torch.ops.aten.index.Tensor and not any(
            each.dtype == torch.bool for each in arguments[1] if each is not None
        )
        if WAITING.intersection(function.tags) and not is_by_place:
            raise RuntimeError(f"{function} waits for the host")
        for declared, given in zip(function._schema.arguments, arguments, strict=False):
            if declared.is_write:
                self.written += [(each, each.clone()) for each in tree_leaves(given)]
        results = function(*arguments, **keywords)
        if function.namespace == "aten" and not function.is_view:
            self.calls.append((functools.partial(function, *arguments, **keywords), results))
        return results

    @contextlib.contextmanager
    def capturing(self, stream):
        try:
            with torch.random.fork_rng([]), self:
                yield
        finally:
            for tensor, before in reversed(self.written):
                tensor.data.copy_(before)

    @torch.no_grad()
    def replay(self):
        for call, results in self.calls:
            for old, new in zip(tree_leaves(results), tree_leaves(call()), strict=True):
                if old is not new and old is not None:
                    old.data.copy_(new)


@pytest.fixture
def _simulated_cuda(monkeypatch):
    for name in (
        "Stream",
        "stream",
        "device",
        "synchronize",
        "get_sync_debug_mode",
        "set_sync_debug_mode",
    ):
        monkeypatch.setattr(torch.cuda, name, contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", SimulatedGraph)
    monkeypatch.setattr(torch.cuda, "graph", SimulatedGraph.capturing)


def learner_for(network, **keywords):
    asked = Keywords(
        {"network": network, "rules": DUEL, "envs": 16, "rollout_steps": 4, **keywords}, ()
    )
    settings = asked.new_settings()
    return TensorPPO(settings, asked.objects(settings))


@pytest.mark.usefixtures("_simulated_cuda")
@pytest.mark.parametrize(
    ("network", "keywords"),
    [
        (MLP, {"opponents": "self"}),
        (Small, RECIPE),
        (Small, {"method": "mmd"}),
        (WithMemory, {"opponents": "self"}),
        (Recurrent, {}),  # its assertions wait for the host
    ],
)
def test_graphs_learn_what_plain_calls_learn(network, keywords):
    states = []
    for has_graphs in (False, True):
        learner = learner_for(network, eager=True, **keywords)
        learner._has_graphs = has_graphs
        learner.reset_envs()
        for share_done in (0, 0.3, 0.6):
            learner.update(share_done)
        states.append(learner.state())
    np.testing.assert_equal(*states)
    for work in (learner._run_choose, learner._run_improve):
        assert isinstance(work, Graphed)
        assert (work._graph is None) == (network is Recurrent)


@pytest.mark.parametrize("network", [MLP, WithMemory])
@pytest.mark.parametrize("keywords", [{"opponents": "self"}, RECIPE])
def test_no_tensor_of_an_update_is_made_on_the_default_device(network, keywords):
    learner = learner_for(network, **keywords)
    learner.reset_envs()
    learner.update(0)  # in which Adam makes its state
    with torch.device("meta"):
        figures = learner.update(0.5).figures
    assert np.isfinite(list(figures.values())).all()


def test_a_restored_soap_has_all_its_state_on_the_weights_device():
    here, there = torch.nn.Linear(3, 3), torch.nn.Linear(3, 3, device="meta")
    saved, restored = (Soap(each.parameters(), 0.1, 0, 1e-8) for each in (here, there))
    restore_optimisers(there, [restored], optimiser_state(here, [saved]))
    assert {each.device.type for each in restored.state[there.weight].values()} == {"meta"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "keywords",
    [
        {"opponents": "self"},
        {"opponents": "league"},
        RECIPE | {"network_arguments": {"observation": "extended"}, "max_episode_steps": 20},
    ],
)
def test_the_gpus_games_teach_what_the_cpus_games_teach(keywords, monkeypatch):
    def trained():
        learner = learner_for(MLP, rollout_steps=8, eager=True, **keywords)
        learner.reset_envs()
        results = [learner.update(0).results for _ in range(3)]
        engine = learner.games_in_play.tables[-1].envs._engine
        return type(engine).__name__, results, learner.state()

    _, *expected = trained()
    with simulated_gpu(monkeypatch):
        engine, *found = trained()
    assert engine == "GpuEngine"
    np.testing.assert_equal(found, expected)
