"""PPO for a user's network, on tensors that stay on one device."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from onecard_env._players.recurrent_policy import state_after
from onecard_env._state.observers import layout_of

from ..._network.tensor_file import Tensors
from .._blame import UsersError, blamed, place_of
from .._networks.factory import NetworkFactory
from .._networks.hands_critic import HandsCritic
from .._networks.users_network import ILLEGAL, Inputs, Outputs, UsersNetwork
from .._settings import Objects, Settings
from ..loss import Minibatch, ppo_loss
from .games import TrainingGames, largest_table, sample_positions
from .graphs import Graphed
from .optimisers import Optimisers
from .ppo import PPO, plays_all
from .rollout import Decision
from .tables import Turn

_MAX_STORED = 2**33  # bytes of observations in a rollout
FINGERPRINT = "fingerprint"  # in a checkpoint: the probabilities in some fixed positions


class TensorPPO(PPO):
    """`_choose` and `_improve` do the networks' work, and never wait for a GPU.

    A recurrent network has a *memory*, ``[envs, players, ...]``: a state for each of its seats.
    """

    networks: UsersNetwork
    _optimisers: Optimisers

    def __init__(self, settings: Settings, objects: Objects) -> None:
        super().__init__(settings)
        self._objects = objects
        factory = NetworkFactory.of(objects.network, layout_of(settings.rules))
        sample, frame = sample_positions(settings, factory.options)
        factory = factory.in_frame(frame)
        temperature = settings.temperature
        if temperature is None:
            temperature = float(settings.method == "mmd")
        networks = UsersNetwork(factory, objects.network, temperature)
        if settings.critic == "hands" and not networks.has_critic:
            players = largest_table(settings)
            self._value_count = players if settings.self_play or plays_all(settings, objects) else 1
            networks.critic = HandsCritic(
                settings.rules,
                factory.options["observation"],
                players,
                self._value_count,
                settings.critic_width,
                tells_opponents=settings.self_play > 0,
            )
        networks.try_out(sample)
        self.networks = networks.to(self.device)
        if settings.method == "mmd":
            self._attracted = nn.ModuleDict({"network": networks.network})
            self._magnet = nn.ModuleDict({"network": factory.copy(networks.snapshot())})
            self._magnet.to(self.device)

        options = {**factory.options, "show_hands": networks.sees_hands}
        opponents = self._meet_opponents(objects)
        self.games_in_play = TrainingGames(settings, objects, opponents, self.device, options)
        self._stored = self._room_for(
            sample if networks.sees_hands else sample._replace(hands=None)
        )
        self._is_half = (
            not settings.eager and _has_bfloat16(self.device) and networks.allows_bfloat16()
        )
        dtype = torch.bfloat16 if self._is_half else torch.float32
        # A graph would miss what a callback changes, or what another optimiser counts in Python.
        is_fixed = objects.callback is None and objects.optimiser is None
        self._has_graphs = self.device.type == "cuda" and is_fixed and not settings.eager
        self._optimisers = Optimisers(
            networks, settings, objects.optimiser, dtype, self._has_graphs
        )
        self._entropy_weight = torch.zeros((), device=self.device)

    def _room_for(self, sample: Inputs) -> Inputs:
        """For the inputs of a rollout, as ``[steps, envs, ...]``."""
        shape = self.settings.rollout_steps, self.settings.envs
        size = math.prod(shape) * sum(each[0].nbytes for each in sample if each is not None)
        if size > _MAX_STORED:
            raise ValueError(
                f"a rollout's observations would take {size / 2**30:.0f} GiB, and the limit is "
                f"{_MAX_STORED // 2**30}; lower envs, rollout_steps or the history"
            )
        return sample.mapped(
            lambda each: each.new_zeros(shape + each.shape[1:], device=self.device)
        )

    def reset_envs(self) -> None:
        super().reset_envs()
        with torch.no_grad():
            state = self.networks.initial_state(self.settings.envs)
        players = self.games_in_play.most_seats
        self._memory = None if state is None else state[:, None].repeat_interleave(players, 1)
        self._first_memory = None if self._memory is None else self._memory.clone()
        self._is_new = torch.zeros_like(self.rollout.ended)
        self._run_choose = self._graphed(self._choose)
        self._run_improve = self._graphed(self._improve)

    def _graphed(self, work: Callable[..., Any]) -> Callable[..., Any]:
        return Graphed(work, self.device) if self._has_graphs else work

    @contextlib.contextmanager
    def _computing(self) -> Iterator[None]:
        # A cached copy of the weights would be stale in a graph.
        half = torch.autocast(self.device.type, torch.bfloat16, self._is_half, cache_enabled=False)
        with half, self.networks.evaluating():
            yield

    # Playing

    def _decide(self, step: int, turn: Turn) -> Decision:
        decision, memory = self._run_choose(turn.players, turn.is_new, self._memory, *turn.inputs)
        if step == self.settings.rollout_steps:
            return decision
        for room, given in zip(self._stored, turn.inputs, strict=True):
            if room is not None and given is not None:
                room[step] = given
        if self._memory is not None and self._first_memory is not None:
            if step == 0:
                self._first_memory.copy_(self._memory)
            self._is_new[step] = turn.is_new
            self._memory.copy_(memory)
        return decision

    def _choose(self, players: Any, is_new: Any, memory: Any, *parts: Any) -> tuple[Decision, Any]:
        inputs = Inputs(*parts)
        with self._computing():
            outputs, memory = self._forward(self.networks, inputs, players, is_new, memory)
            values = self.networks.critic_values(inputs, outputs)
        actions = _sampled(outputs.log_probs, inputs.masks)
        log_probs = outputs.log_probs.gather(1, actions[:, None])[:, 0]
        return Decision(actions, log_probs, values), memory

    def _forward(
        self, policy: Any, inputs: Inputs, players: Any, is_new: Any, memory: Any
    ) -> tuple[Outputs, Any]:
        """The outputs for one step of some games, and their memory after it."""
        if memory is None:
            return policy(inputs), None
        games = torch.arange(len(memory), device=memory.device)
        initial: Any = self.networks.initial_state(len(memory))
        memory = _where(is_new, initial[:, None], memory)
        before = memory[games, players]
        outputs = policy(inputs, before)
        after = state_after(before, outputs.state, inputs.masks)
        is_mover = players[:, None] == torch.arange(memory.shape[1], device=memory.device)
        return outputs, _where(is_mover, after[:, None], memory)

    # Learning

    def _learn(self, share_done: float) -> dict[str, float]:
        settings = self.settings
        rollout = self.rollout
        self._require_finite(rollout.log_probs, "gave logits")
        self._require_finite(rollout.values, "gave values")
        self._entropy_weight.fill_(settings.entropy_at(share_done))
        self._optimisers.set_rate(1 - share_done)

        size = settings.minibatch or settings.envs
        count = rollout.actions.numel()
        if self.networks.is_recurrent:  # it learns from whole games' parts of the rollout
            count = settings.envs
            size = math.gcd(count, max(size // settings.rollout_steps, 1))
        rows = []
        for _ in range(settings.epochs):
            for chosen in torch.randperm(count, device=self.device).view(-1, size):
                figures = self._run_improve(chosen)
                rows.append(torch.stack(list(figures.values())))
        means = dict(zip(figures, torch.stack(rows).mean(0).tolist(), strict=True))
        self._require_finite_update(means)
        self.networks.update_statistics(self._stored.mapped(lambda each: each[-1]))
        return means | {"train/learning_rate": settings.learning_rate * (1 - share_done)}

    def _improve(self, chosen: torch.Tensor) -> dict[str, torch.Tensor]:
        """One step of the optimisers, on these decisions or, if it is recurrent, these games."""
        networks = self.networks
        rollout = self.rollout

        def taken(tensor: torch.Tensor) -> torch.Tensor:
            if networks.is_recurrent:
                return tensor.index_select(1, chosen).flatten(0, 1)
            return tensor.flatten(0, 1).index_select(0, chosen)

        inputs = self._stored.mapped(taken)
        returns = taken(rollout.returns)
        with self._computing():
            outputs, auxiliary_loss = self._replay(networks, inputs, chosen)
            values = networks.critic_values(inputs, outputs)
            if self._magnet is not None:
                with torch.no_grad():
                    magnet = functools.partial(networks.policy, self._magnet["network"])
                    anchors = self._replay(magnet, inputs, chosen)[0].log_probs
        batch = Minibatch(
            observations=inputs.observations,
            masks=inputs.masks,
            actions=taken(rollout.actions),
            old_log_probs=taken(rollout.log_probs),
            advantages=taken(rollout.advantages),
            returns=returns[:, 0],
            log_probs=outputs.log_probs,
            values=outputs.values,
            clip_range=self.settings.clip_range,
            entropy_weight=self._entropy_weight,
        )
        loss = self._loss_of(batch)
        figures = {"train/value_loss": (values - returns).square().mean()}
        if networks.critic is not None:
            loss = loss + figures["train/value_loss"]
        if auxiliary_loss is not None:
            figures["train/auxiliary_loss"] = auxiliary_loss
            loss = loss + auxiliary_loss
        if self._magnet is not None:
            distances = (batch.probabilities() * (batch.log_probs - anchors)).sum(1)
            figures["train/magnet_kl"] = distances.mean()
            loss = loss + self.settings.magnet_weight * distances.mean()
        self._optimisers.minimise(loss)
        figures |= {"train/loss": loss} | _figures_of(batch)
        return {name: figure.detach() for name, figure in figures.items()}

    def _replay(self, policy: Any, inputs: Inputs, chosen: torch.Tensor) -> tuple[Outputs, Any]:
        """The outputs for a minibatch, and the auxiliary loss if `policy` is the learner's."""
        loss_of = self.networks.auxiliary_loss if policy is self.networks else lambda _: None
        if self._first_memory is None:
            return policy(inputs), loss_of(inputs)
        memory = self._first_memory[chosen]
        steps = []
        losses = []
        for step in range(self.settings.rollout_steps):
            part = inputs.rows(slice(step * len(chosen), (step + 1) * len(chosen)))
            players = self.rollout.players[step, chosen]
            is_new = self._is_new[step, chosen]
            outputs, memory = self._forward(policy, part, players, is_new, memory)
            steps.append(outputs)
            losses.append(loss_of(part))
        log_probs = torch.cat([each.log_probs for each in steps])
        has_values = policy is self.networks and outputs.values is not None
        values = torch.cat([each.values for each in steps]) if has_values else None  # type: ignore[misc]
        loss = None if losses[0] is None else torch.stack(losses).mean()  # type: ignore[arg-type]
        return Outputs(log_probs, values, None), loss

    def _loss_of(self, batch: Minibatch) -> torch.Tensor:
        if (users := self._objects.loss) is None:
            return ppo_loss(batch)
        with blamed("the loss"):
            loss = users(batch)
        if not (isinstance(loss, torch.Tensor) and loss.ndim == 0 and loss.requires_grad):
            raise UsersError(f"the loss must be a scalar tensor with a gradient{place_of(users)}")
        return loss

    def _require_finite(self, tensor: torch.Tensor, what: str) -> None:
        if not tensor.isfinite().all():
            raise self.networks.fault(f"{what} with NaN or infinite values")

    def _require_finite_update(self, figures: Mapping[str, float]) -> None:
        weights = [
            each.isfinite().all() for each in self.networks.parameters() if each.requires_grad
        ]
        if math.isfinite(figures["train/loss"]) and torch.stack(weights).all():
            return
        network = type(self.networks.network)
        suspects = {
            name: getattr(network, name, None) for name in ("forward", "critic", "auxiliary_loss")
        }
        suspects["the loss"] = self._objects.loss
        places = " or ".join(name + place_of(each) for name, each in suspects.items() if each)
        raise UsersError(
            f"training diverged: a loss or a gradient has NaN or infinite values; check {places}, "
            "or try a lower --learning-rate"
        )

    # Checkpoints

    def state(self) -> Tensors:
        return super().state() | {FINGERPRINT: self.networks.fingerprint()}

    def restore(self, tensors: Mapping[str, np.ndarray]) -> None:
        super().restore(tensors)
        if FINGERPRINT in tensors:
            self.networks.require_fingerprint(tensors[FINGERPRINT])


def _where(is_chosen: torch.Tensor, chosen: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """`is_chosen` has only the first axes of the other two."""
    later_axes = [1] * (others.ndim - is_chosen.ndim)
    return chosen.where(is_chosen.view(*is_chosen.shape, *later_axes), others)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Elsewhere it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def _sampled(log_probs: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """``[batch]`` legal actions, whatever rounding or a NaN does to ``[batch, actions]``."""
    sums = log_probs.softmax(1).nan_to_num(1.0).cumsum(1).masked_fill(masks == 0, ILLEGAL)
    levels = sums.amax(1, keepdim=True) * (1 - torch.rand_like(sums[:, :1]))
    return (sums >= levels).byte().argmax(1)


@torch.no_grad()
def _figures_of(batch: Minibatch) -> dict[str, torch.Tensor]:
    ratios = batch.ratios()
    return {
        "train/policy_gradient_loss": batch.policy_loss(),
        "train/entropy": batch.entropies().mean(),
        "train/approx_kl": (ratios - 1 - ratios.log()).mean(),
        "train/clip_fraction": ((ratios - 1).abs() > batch.clip_range).float().mean(),
    }
