"""Training, stopping and resuming on each device."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from onecard_agents.training import train
from onecard_agents.training._methods.ppo_tensors import TensorPPO
from onecard_env import UnoRules

DUEL = UnoRules(players=2)
SMALL = {"rules": DUEL, "envs": 256, "rollout_steps": 8, "eval_games": 100, "curve_games": 10}
NETWORKS = Path(__file__).parents[1] / "training" / "networks.py"
CASES = {
    "ours": {},
    "mlp": {"network": "mlp", "opponents": "self"},
    "league": {"network": "mlp", "opponents": "league"},
    "recipe": {"recipe": "uno-v3"},
    "gru": {"network": f"{NETWORKS}:Recurrent", "method": "mmd"},
    "state": {"network": f"{NETWORKS}:WithMemory", "opponents": "self"},
}

pytestmark = pytest.mark.gpu


@pytest.fixture
def learners(monkeypatch, tmp_path):
    """Those of a user's network, each time that one is updated."""
    seen, update = [], TensorPPO.update

    def noting(learner, *arguments):
        seen.append(learner)
        return update(learner, *arguments)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(TensorPPO, "update", noting)
    return seen


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("first", "second"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_stops_and_resumes_on_either_device(case, first, second, monkeypatch, tmp_path):
    from onecard_agents.training._runs.log import ScalarLog

    def stop_at_update_3(_log, _figures, steps):
        if steps == 3 * 2048:
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(ScalarLog, "add", stop_at_update_3)  # a callback would rule out graphs
    keywords = SMALL | CASES[case] | {"steps": 6 * 2048}
    with pytest.raises(KeyboardInterrupt):
        train(device=first, out=tmp_path, **keywords)
    stopped = load_file(tmp_path / "checkpoint.safetensors")
    assert stopped["counts"][0] == 3 * 2048
    assert train(device=second, resume=tmp_path, **keywords).steps == 6 * 2048
    ended = load_file(tmp_path / "checkpoint.safetensors")
    assert {int(ended[name]) for name in ended if name.endswith(".step")} == {6 * 8}
    weights = [name for name in ended if name.startswith(("actor.", "network.")) and "bias" in name]
    assert not all(np.array_equal(ended[name], stopped[name]) for name in weights)


def test_self_play_learns_in_graphs_with_its_games_on_the_gpu(learners):
    run = train("mlp", rules=DUEL, opponents="self", steps=3_000_000, device="cuda")
    assert run.results[1].ci95[0] > 0.53
    learner = learners[-1]
    assert learner.games_in_play.tables[0].envs.device.type == "cuda"
    assert None not in (learner._run_choose._graph, learner._run_improve._graph)
    assert learner._is_half == torch.cuda.is_bf16_supported(including_emulation=False)


@pytest.mark.parametrize("case", ["mlp", "recipe"])
def test_a_rollout_never_waits_for_the_gpu(learners, case):
    train(steps=2 * 2048, device="cuda", **SMALL | CASES[case])
    learner = learners[-1]
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert learner.rollout.collect(learner._decide, bool)
    finally:
        torch.cuda.set_sync_debug_mode("default")
