"""Decisions a second with learning included, on one core."""

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from onecard_agents.training._keywords import Keywords
from onecard_agents.training._runs.training import learner_for
from onecard_agents.training._settings import Settings

from .peers import RLCardUno
from .timing import Work, whole


class MLP(torch.nn.Module):
    def __init__(self, observation_space, action_space, width=256):
        super().__init__()
        linear, relu = torch.nn.Linear, torch.nn.ReLU
        self.body = torch.nn.Sequential(
            linear(observation_space.shape[0], width), relu(), linear(width, width), relu()
        )
        self.policy, self.value = linear(width, action_space.n), linear(width, 1)

    def forward(self, observations, masks):
        hidden = self.body(observations)
        return self.policy(hidden), self.value(hidden)[:, 0]


def bare_passes(network, device="cpu") -> Work:
    """What PPO with one epoch cannot avoid: a pass to act, and a pass both ways to learn."""
    envs = gymnasium.make_vec("onecard_env:Uno-v0", Settings.envs)
    module = network(envs.single_observation_space, envs.single_action_space).to(device)
    observations = torch.from_numpy(envs.reset(seed=0)[0]).to(device)

    def passes():
        with torch.no_grad():
            module(observations, None)
        module.zero_grad()
        logits, values = module(observations, None)
        (loss := logits.sum() + values.sum()).backward()
        loss.item()
        return len(observations)

    return whole(passes)


def our_updates(network=None, **settings) -> Work:
    """The loop of train.py."""
    torch.set_num_threads(1)
    keywords = Keywords({"network": network, **settings}, ())
    chosen = keywords.new_settings()
    learner = learner_for(chosen, keywords.objects(chosen))
    learner.reset_envs()

    def update():
        before = learner.steps
        learner.update(0.0)
        return learner.steps - before

    return whole(update)


def rlcard_updates() -> Work:
    """Stock MaskablePPO with train.py's batch settings."""
    torch.set_num_threads(1)
    ours = Settings()
    model = MaskablePPO(
        "MlpPolicy",
        DummyVecEnv([RLCardUno] * ours.envs),
        n_steps=ours.rollout_steps,
        batch_size=ours.envs,
        n_epochs=1,
        seed=0,
        device="cpu",
    )
    steps = ours.envs * ours.rollout_steps

    def update():
        model.learn(steps, reset_num_timesteps=False)
        return steps

    return whole(update)
