"""Decisions a second with learning included, on one core."""

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from onecard_agents.training._methods.ppo import Learner
from onecard_agents.training._settings import Settings

from .peers import RLCardUno
from .timing import Work, whole


def our_updates(**settings) -> Work:
    """The loop of train.py."""
    learner = Learner(Settings(**settings))
    learner.deal()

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
