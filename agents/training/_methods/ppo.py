"""Masked PPO on Stable-Baselines3's own update, advanced one rollout at a time.

The method "mmd" (magnetic mirror descent) adds a pull toward the *magnet*, a slowly moving copy of
the policy. That keeps self-play from circling round an equilibrium.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, LinearSchedule

from onecard_env._state.observers import layout_of
from onecard_env._support.files import PathLike, replacing
from onecard_env._support.seeding import stream
from onecard_env.envs.vector import OneCardVectorEnv, UnoVectorEnv
from onecard_env.sb3 import CardVecEnv

from ..._network.tensor_file import Tensors
from .._networks.choices import Choices
from .._networks.state import arrays_of
from .._networks.trainee import OurNetwork, Trainee
from .._networks.users_module import Blueprint
from .._networks.users_network import UsersNetwork
from .._settings import SELF, Objects, Settings
from ..policy import CardPolicy
from .league import Opponents
from .learner import Learner, Tally, Update
from .ppo_rollouts import Rollouts

SNAPSHOT_UPDATES = 16
_WEIGHTS, _GAMES = range(2)  # parts of the training stream
_CLIP_RANGE = 0.2


class _Policy:
    """A `Trainee` with the few members of a policy that MaskablePPO's update uses."""

    def __init__(self, trainee: Trainee, magnet: Trainee | None, settings: Settings) -> None:
        self._magnet, self._magnet_weight = magnet, settings.magnet_weight
        self._trainee, self._entropy_weight = trainee, settings.entropy
        self.parameters, self.set_training_mode = trainee.parameters, trainee.train
        self.optimizer = trainee.optimiser(settings.learning_rate)
        self.figures: dict[str, torch.Tensor] = {}  # of the last minibatch

    def evaluate_actions(self, choices: Choices, actions: torch.Tensor, **_: Any) -> Any:
        """The update maximises the third result, as the entropy, so all our terms go there."""
        scores, values = self._trainee(choices)
        log_probs = choices.log_softmax(scores)
        entropy = self.figures["train/entropy"] = choices.entropy(log_probs).mean()
        bonus = self._entropy_weight * entropy
        if self._magnet is not None:
            with torch.no_grad():
                anchors = choices.log_softmax(self._magnet(choices)[0])
            distance = choices.total(log_probs.exp() * (log_probs - anchors)).mean()
            self.figures["train/magnet_kl"] = distance
            bonus = bonus - self._magnet_weight * distance
        if (loss := self._trainee.auxiliary_loss(choices)) is not None:
            bonus, self.figures["train/auxiliary_loss"] = bonus - loss, loss
        return values, choices.total(log_probs * choices.among(actions)), bonus


class PPO(Learner):
    def __init__(self, settings: Settings, objects: Objects) -> None:
        super().__init__(settings)
        device, rules, layout = (
            _usable_device(settings.device),
            settings.rules,
            layout_of(settings.rules),
        )
        torch.manual_seed(int(stream("training", settings.seed, _WEIGHTS).generate_state(1)[0]))
        mixes = settings.method == "mmd"
        trainee = self.trainee = self._weights = _trainee(objects, layout, mixes).to(device).eval()
        self._magnet = _trainee(objects, layout, mixes).to(device).eval() if mixes else None
        self.opponents = Opponents(settings, objects.agents, trainee, SNAPSHOT_UPDATES)
        # In plain self-play the learner learns from every seat. A wrapper can shape only one.
        plays_all = settings.opponents == (SELF,) and not (settings.weights or objects.wrapper)
        self._envs: Any = (UnoVectorEnv if rules.game == "uno" else OneCardVectorEnv)(
            settings.envs,
            rules=rules,
            opponents=None if plays_all else self.opponents.chosen,
            reward=settings.reward,
            skip_forced=True,
            illegal_action="raise",
            show_hands=trainee.sees_hands,
            autoreset_mode="same_step",
            threads=settings.threads,
            **trainee.observation_options,
        )
        policy = _Policy(trainee, self._magnet, settings)
        self._model = _bare_model(settings, policy, device)
        self._model.action_space, self._optimiser = self._envs.single_action_space, policy.optimizer
        if objects.wrapper is not None:
            inner, self._envs = self._envs, objects.wrapper(self._envs)
            if getattr(self._envs, "unwrapped", None) is not inner:
                raise ValueError(
                    "the wrapper must return a Gymnasium vector wrapper of its argument"
                )

    def deal(self) -> None:
        if not self.updates:
            self._move_magnet(1.0)
        self._inform_opponents()
        games = stream("training", self.settings.seed, _GAMES, self.updates)
        torch.manual_seed(int(games.generate_state(1)[0]))  # for a network with dropout
        self._model.rollout_buffer = Rollouts(self._envs, self.trainee, self.settings, games)

    @torch.no_grad()
    def try_out(self) -> None:
        self.trainee(choices := self._model.rollout_buffer.waiting)
        self.trainee.auxiliary_loss(choices)

    def update(self, share_done: float, give_up: Callable[[], bool] = bool) -> Update | None:
        model = self._model
        if (ended := model.rollout_buffer.fill(give_up)) is None:
            return None
        model._current_progress_remaining = 1 - share_done
        model.train()
        self.trainee.eval()
        self._move_magnet(self.settings.magnet_rate)
        wins, met = ended
        self.steps += self.settings.rollout_steps * self.settings.envs
        self.updates += 1
        self.games += len(wins)
        names, seats = self.opponents.names, met.ravel()
        games = np.bincount(seats, minlength=len(names)).tolist()
        won = np.bincount(seats, wins.repeat(met.shape[1]), len(names)).tolist()
        self._inform_opponents()
        logged = model.logger.name_to_value | model.policy.figures
        figures = {name: float(torch.as_tensor(value).detach()) for name, value in logged.items()}
        del figures["train/n_updates"], figures["train/entropy_loss"]
        figures |= {"rollout/win_rate": float(wins.mean())} if len(wins) else {}
        return Update(figures, dict(zip(names, map(Tally, won, games), strict=True)))

    @torch.no_grad()
    def _move_magnet(self, share: float) -> None:
        """Move its weights this share of the way to the policy's."""
        weights = self.trainee.state_dict()
        for name, own in ({} if self._magnet is None else self._magnet.state_dict()).items():
            is_same = not own.is_floating_point() or own.equal(weights[name])  # as with infinities
            own.copy_(weights[name] if is_same else own.lerp(weights[name], share))

    def state(self) -> Tensors:
        magnet = {} if self._magnet is None else arrays_of(self._magnet)
        return super().state() | {f"magnet.{name}": array for name, array in magnet.items()}

    def restore(self, tensors: Mapping[str, np.ndarray]) -> None:
        super().restore(tensors)
        for name, own in ({} if self._magnet is None else self._magnet.state_dict()).items():
            own.copy_(torch.tensor(tensors[f"magnet.{name}"]))

    def _inform_opponents(self) -> None:
        self.trainee.refresh()
        self.opponents.after_update(self.updates)

    def save_model(self, path: PathLike) -> None:
        """Our network as a model that stock MaskablePPO loads, and goes on training with Adam."""
        settings = self.settings
        if not isinstance(self.trainee, OurNetwork):
            return
        model = MaskablePPO(
            CardPolicy,
            CardVecEnv(rules=settings.rules, n_envs=2, opponents=None),
            learning_rate=LinearSchedule(min(settings.learning_rate, Settings.learning_rate), 0, 1),
            n_steps=settings.rollout_steps,
            batch_size=2,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            device="cpu",
        )
        model.policy.load_state_dict({f"_{k}": v for k, v in self.trainee.state_dict().items()})
        model.batch_size, model.num_timesteps = settings.envs, self.steps
        with replacing(path) as scratch:
            model.save(scratch)


def _trainee(objects: Objects, layout: str, mixes: bool) -> Trainee:
    if objects.network is None:
        return OurNetwork(layout, mixes)
    return UsersNetwork(Blueprint(objects.network, layout), mixes)


def _bare_model(settings: Settings, policy: _Policy, device: torch.device) -> Any:
    """MaskablePPO without games or a buffer of its own, as its `load` makes one."""
    model: Any = MaskablePPO(
        "MlpPolicy",
        None,  # type: ignore[arg-type]
        n_epochs=settings.epochs,
        normalize_advantage=False,  # the rollout has done so
        ent_coef=1.0,
        device=device,
        _init_setup_model=False,
    )
    model.policy, model.clip_range = policy, ConstantSchedule(_CLIP_RANGE)
    model.lr_schedule = LinearSchedule(settings.learning_rate, 0.0, 1.0)
    model.set_logger(Logger(None, []))
    return model


def _usable_device(name: str) -> torch.device:
    """SB3 would fall back to the CPU without a word."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).split("\n")[0][:200]
        raise ValueError(f"cannot use device {name!r}: {reason}") from None
    return torch.device(name)
