"""Room for a new idea: the bundled network, a state, a loss, an optimiser and a curriculum."""

import functools
import pickle

import gymnasium
import numpy as np
import pytest
import torch
from networks import Small, WithMemory
from runs import DUEL, FLAGS, stored, tiny, weights
from safetensors.numpy import load_file

from onecard_agents.arena import compare
from onecard_agents.training import train
from onecard_agents.training.command import main
from onecard_agents.training.loss import ppo_loss
from onecard_env import Game, make_agent

pytestmark = pytest.mark.usefixtures("small_runs")


@pytest.mark.slow
def test_the_bundled_network_learns_by_self_play():
    run = train("mlp", rules=DUEL, opponents="self", envs=512, steps=300_000, eval_games=4000)
    assert run.curve[0].win_rate < 0.35
    assert run.results[1].against == "heuristic"
    assert run.results[1].ci95[0] > 0.42


def test_the_bundled_network_has_its_sizes_as_settings_and_resumes_unnamed():
    sizes = ["--network-arguments", "width=24"]
    assert main([*FLAGS, "--network", "MLP", *sizes, "--steps=1", "--out", "run"]) == 0
    assert stored("run")["network_arguments"] == {"width": 24, "blocks": 1, "observation": "vector"}
    assert main(["--resume", "run", "--steps", "256"]) == 0
    for name in ("torch:run", "torch:run+mlp"):
        assert make_agent(name).network.first.out_features == 24
    assert main(["--resume", "run", "--network-arguments", "width=32"]) == 1


def test_each_setting_of_a_network_changes_its_weights():
    changes = [
        {},
        {"minibatch": 64},
        {"clip_range": 0.001},
        {"critic": "own"},
        {"critic_width": 16},
        {"optimiser": "adam"},
        {"value_lambda": 0.1},
        {"first_entropy": 0.9},
    ]
    runs = [tiny(Small, **change) for change in changes]
    assert len({weights(run.folder)["body.0.weight"].tobytes() for run in runs}) == len(changes)


def test_a_loss_of_ones_own_takes_the_place_of_ppos():
    def likes_low_actions(batch):
        return -batch.log_probs.gather(1, batch.masks.argmax(1, keepdim=True)).mean()

    usual, same = tiny(Small), tiny(Small, loss=ppo_loss)
    np.testing.assert_equal(weights(usual.folder), weights(same.folder))
    run = tiny("mlp", loss=likes_low_actions, steps=2048, learning_rate=0.02, opponents="league")
    envs = gymnasium.make_vec("onecard_env:Uno-v0", 256, rules=DUEL, canonical=True)
    observations, info = envs.reset(seed=0)
    masks = info["action_mask"]
    assert (run.agent.act_batch(observations, masks) == masks.argmax(1)).mean() > 0.9


class Counting(torch.optim.SGD):
    """Keeps plain numbers in its state and in its groups, as some published optimisers do."""

    def step(self):
        [group] = self.param_groups
        group["steps"] = group.get("steps", 0) + 1
        state = self.state[group["params"][0]]
        state["rates"] = state.get("rates", 0) + group["lr"]
        super().step()


def test_an_optimiser_of_ones_own_follows_the_schedule_and_resumes():
    optimiser = functools.partial(Counting, momentum=0.9)
    tiny(Small, optimiser=optimiser, learning_rate=0.1, steps=128, out="run")
    with pytest.raises(ValueError, match="optimiser=<Counting with"):
        train(Small, resume="run")
    train(Small, optimiser=optimiser, resume="run", steps=256)
    state = load_file("run/checkpoint.safetensors")
    assert state["adam.group 0.steps#"] == 8
    assert state["adam.network.body.0.weight.rates#"] == pytest.approx(4 * 0.1 + 4 * 0.05)
    assert state["adam.network.actor.bias.momentum_buffer"].any()


@pytest.mark.parametrize("network", [None, "mlp"])
def test_a_curriculum_gives_the_start_positions(network):
    won = Game.from_position(DUEL, [["red 1"], ["blue 2", "blue 3"]], top="red 5")
    results = []
    tiny(network, curriculum=lambda seed: won, callback=lambda s: results.append(s.results))
    assert results == [{"heuristic": (128, 128)}] * 2


@pytest.mark.parametrize("opponents", ["self", "league"])
def test_a_recurrent_network_is_judged_with_the_states_that_it_played_with(opponents):
    seen = []
    settings = {"rollout_steps": 8, "minibatch": 64, "steps": 1024, "eager": True}
    note = lambda status: seen.append(status.figures["train/approx_kl"])  # noqa: E731
    tiny(WithMemory, opponents=opponents, learning_rate=0, callback=note, **settings)
    assert seen == pytest.approx([0] * 4, abs=1e-7)


class CountingChoices(torch.nn.Module):
    """Its state counts its choices. It plays its lowest and its highest action in turn."""

    observation_options = {"observation": "compact"}  # noqa: RUF012

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.unused = torch.nn.Parameter(torch.zeros(()))

    def initial_state(self, batch):
        return torch.zeros(batch, 1)

    def forward(self, observations, masks, state):
        signs = 2 * (state % 2) - 1
        return 50 * signs * torch.arange(masks.shape[1]) + self.unused, None, state + 1


class Alternating:
    """The same play, written as an agent with a memory."""

    def __init__(self):
        self.choices = 0

    def act(self, view):
        legal = view.legal_actions()
        action = max(legal) if self.choices % 2 else min(legal)
        self.choices += len(legal) > 1
        return action


def test_each_seat_of_each_game_has_its_own_state_in_play():
    run = tiny(CountingChoices, steps=1)
    module = CountingChoices(None, None)
    agents = [Alternating, run.agent, pickle.loads(pickle.dumps(run.agent)), module]
    report = compare(
        dict(zip("abcd", agents, strict=True)), "first", rules=DUEL, games=200, workers=1
    )
    assert len({result.mean_score for result in report.results}) == 1


def test_each_seat_of_each_game_has_its_own_state_in_training():
    from onecard_agents.training._methods.ppo_tensors import TensorPPO
    from onecard_agents.training._settings import Objects, Settings

    settings = Settings(DUEL, ("self",), network="x", critic="hands", envs=8, rollout_steps=30)
    learner = TensorPPO(settings, Objects(CountingChoices))
    learner.reset_envs()
    choices = np.zeros((8, 2), int)
    for _ in range(2):
        learner.update(0)
        rollout = learner.rollout
        for step, game in np.ndindex(30, 8):
            legal = learner._stored.masks[step, game].nonzero()[:, 0]
            place = game, rollout.players[step, game]
            assert rollout.actions[step, game] == legal[-1 if choices[place] % 2 else 0]
            choices[place] += len(legal) > 1
            choices[game] *= not rollout.ended[step, game]
    assert learner.games > 8


@pytest.mark.parametrize("name", ["MLP", "mlp"])
def test_a_network_of_ones_own_may_have_the_name_of_ours(name, tmp_path):
    own = type(name, (Small,), {})
    run = tiny(own, out=tmp_path / "own")
    assert run.agent.network.state_dict().keys() == tiny(Small).agent.network.state_dict().keys()
    with pytest.raises(ValueError, match="give them to train again"):
        train(resume=tmp_path / "own", steps=10**4)
