"""PPO for our own network, through Stable-Baselines3's update."""

from collections.abc import Iterator
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, LinearSchedule

from onecard_env._state.observers import layout_of
from onecard_env._support.files import PathLike, replacing
from onecard_env.sb3 import CardVecEnv

from .._networks.choices import Choices
from .._networks.our_network import OurNetwork
from .._networks.soap import Soap
from .._settings import Objects, Settings
from ..policy import CardPolicy
from .games import TrainingGames
from .ppo import MAX_GRADIENT_NORM, PPO
from .rollout import Decision, Rollout
from .tables import Turn

_WEIGHT_DECAY = 0.05


class _Policy:
    """The few members of a policy that MaskablePPO's update uses."""

    def __init__(self, networks: OurNetwork, magnet: OurNetwork | None, settings: Settings) -> None:
        self._networks = networks
        self._magnet = magnet
        self._magnet_weight = settings.magnet_weight
        self.entropy_weight = settings.entropy
        self.parameters = networks.parameters
        self.set_training_mode = networks.train
        self.optimizer = Soap(networks.parameters(), settings.learning_rate, _WEIGHT_DECAY, 1e-8)
        self.figures: dict[str, torch.Tensor] = {}  # of the last minibatch

    def evaluate_actions(self, choices: Choices, actions: torch.Tensor, **_: Any) -> Any:
        """The update maximises the third result, as the entropy, so all our terms go there."""
        scores, values = self._networks(choices)
        log_probs = choices.log_softmax(scores)
        entropy = self.figures["train/entropy"] = choices.entropy(log_probs).mean()
        bonus = self.entropy_weight * entropy
        if self._magnet is not None:
            with torch.no_grad():
                anchors = choices.log_softmax(self._magnet.actor(choices.moves))
            distance = choices.total(log_probs.exp() * (log_probs - anchors)).mean()
            self.figures["train/magnet_kl"] = distance
            bonus = bonus - self._magnet_weight * distance
        return values, choices.total(log_probs * choices.among(actions)), bonus


class _Buffer:
    """The few members of a buffer that the update uses. A minibatch is one step of all games."""

    def __init__(self, rollout: Rollout, choices: dict[int, Choices]) -> None:
        self._rollout = rollout
        self._choices = choices
        self.values = rollout.values[:-1].cpu().numpy()
        self.returns = rollout.returns.cpu().numpy()

    def get(self, _batch_size: int | None = None) -> Iterator[MaskableRolloutBufferSamples]:
        rollout = self._rollout
        for step in torch.randperm(len(rollout.actions)).tolist():
            yield MaskableRolloutBufferSamples(
                observations=self._choices[step],  # type: ignore[arg-type]
                actions=rollout.actions[step],
                old_values=rollout.values[step, :, 0],
                old_log_prob=rollout.log_probs[step],
                advantages=rollout.advantages[step],
                returns=rollout.returns[step, :, 0],
                action_masks=None,  # type: ignore[arg-type]
            )


class Sb3PPO(PPO):
    """The features are made on the CPU, so the games stay there on any device."""

    networks: OurNetwork

    def __init__(self, settings: Settings, objects: Objects) -> None:
        super().__init__(settings)
        layout = layout_of(settings.rules)
        mixes = settings.method == "mmd"
        self.networks = self._attracted = OurNetwork(layout, mixes).to(self.device)
        magnet = self._magnet = OurNetwork(layout, mixes).to(self.device) if mixes else None
        opponents = self._meet_opponents(objects)
        self.games_in_play = TrainingGames(settings, objects, opponents, torch.device("cpu"), {})
        self._policy = _Policy(self.networks, magnet, settings)
        self._optimisers = [self._policy.optimizer]
        self._model = _bare_model(settings, self._policy, self.device)
        self._choices: dict[int, Choices] = {}  # by step

    def _decide(self, step: int, turn: Turn) -> Decision:
        observations = turn.inputs.observation.numpy()
        masks = turn.inputs.masks.numpy()
        choices = Choices.featurize(self.networks.layout, observations, masks, self.device)
        self._choices[step] = choices
        scores, values = self.networks(choices)
        log_probs = choices.log_softmax(scores)
        rows = choices.sample(log_probs)
        return Decision(choices.actions[rows], log_probs[rows], values[:, None])

    def _learn(self, share_done: float) -> dict[str, float]:
        model = self._model
        model.rollout_buffer = _Buffer(self.rollout, self._choices)
        model._current_progress_remaining = 1 - share_done
        self._policy.entropy_weight = self.settings.entropy_at(share_done)
        model.train()
        logged = model.logger.name_to_value | self._policy.figures
        figures = {name: float(torch.as_tensor(value).detach()) for name, value in logged.items()}
        del figures["train/n_updates"], figures["train/entropy_loss"]
        return figures

    def save_model(self, path: PathLike) -> None:
        """A model that stock MaskablePPO loads, and goes on training with Adam."""
        settings = self.settings
        model = MaskablePPO(
            CardPolicy,
            CardVecEnv(rules=settings.rules, n_envs=2, opponents=None),
            learning_rate=LinearSchedule(min(settings.learning_rate, Settings.learning_rate), 0, 1),
            n_steps=settings.rollout_steps,
            batch_size=2,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy,
            device="cpu",
        )
        weights = self.networks.state_dict()
        model.policy.load_state_dict({f"_{name}": each for name, each in weights.items()})
        model.batch_size = settings.envs
        model.num_timesteps = self.steps
        with replacing(path) as scratch:
            model.save(scratch)


def _bare_model(settings: Settings, policy: _Policy, device: torch.device) -> Any:
    """MaskablePPO without games or a buffer of its own, as its `load` makes one."""
    model: Any = MaskablePPO(
        "MlpPolicy",
        None,  # type: ignore[arg-type]
        n_epochs=settings.epochs,
        normalize_advantage=False,  # the rollout has done so
        ent_coef=1.0,
        max_grad_norm=MAX_GRADIENT_NORM,
        device=device,
        _init_setup_model=False,
    )
    model.policy = policy
    model.action_space = None
    model.clip_range = ConstantSchedule(settings.clip_range)
    model.lr_schedule = LinearSchedule(settings.learning_rate, 0.0, 1.0)
    model.set_logger(Logger(None, []))
    return model
