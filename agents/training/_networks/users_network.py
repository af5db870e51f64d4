"""A user's torch module as an `ActorCritic`, and as an agent."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from onecard_env._players.recurrent_policy import is_recurrent
from onecard_env._players.torch_policy import evaluating
from onecard_env._support.files import PathLike

from ..._network.module_file import read_module_file
from ..._network.shipped import champion_name
from ..._network.tensor_file import Tensors
from .._blame import UsersError, blamed, place_of
from .actor_critic import ActorCritic
from .factory import NetworkFactory, uncompiled
from .hands_critic import HandsCritic
from .module_agents import TrainedAgent, agent_of
from .state import arrays_of
from .unsaved import differing_attributes, unregistered_weights

ILLEGAL = -1e4  # the logit of an illegal action: its probability is 0, and its gradient finite
_ROUNDING = 1e-3  # the most by which it changes a probability in float32
_HALF_ROUNDING = 0.05  # the same in bfloat16, on average over positions


class Inputs(NamedTuple):
    """A batch of decisions. Each tensor's first axis is the batch."""

    observation: torch.Tensor
    history: torch.Tensor | None
    masks: torch.Tensor
    hands: torch.Tensor | None
    has_opponents: torch.Tensor | None = None  # where only some of the games are self-play

    @property
    def observations(self) -> Any:
        """As the module gets them."""
        if self.history is None:
            return self.observation
        return {"observation": self.observation, "history": self.history}

    def mapped(self, function: Any) -> "Inputs":
        return Inputs(*(None if each is None else function(each) for each in self))  # type: ignore[arg-type]

    def rows(self, which: slice) -> "Inputs":
        return self.mapped(lambda tensor: tensor[which])


class Outputs(NamedTuple):
    log_probs: torch.Tensor  # [batch, actions]
    values: torch.Tensor | None  # [batch], the module's own
    state: torch.Tensor | None  # [batch, ...], of a recurrent module


class UsersNetwork(ActorCritic):
    """`network` is the user's module, and `critic` is ours, if it has been given one.

    The module always runs in eval mode, so that a move is judged by the policy that chose it.
    """

    critic: HandsCritic | None
    _sample: Inputs

    def __init__(self, factory: NetworkFactory, network: Any, temperature: float) -> None:
        super().__init__()
        self.factory = factory
        self._temperature = temperature
        built = factory.build(network)
        self.network: Any = uncompiled(built)
        frozen = [part for part in built.modules() if not part.training]
        built.train()  # a class may override this to keep a part in eval mode
        for part in frozen:
            part.training = False
        self.critic = None
        self._call = built.__call__
        self.live = agent_of(factory, self.network, temperature)
        self.is_recurrent = is_recurrent(self.network)
        # A layer that happens to be called "critic" is no such method.
        self.has_critic = callable(getattr(type(self.network), "critic", None))
        self._has_loss = callable(getattr(type(self.network), "auxiliary_loss", None))

    @property
    def sees_hands(self) -> bool:
        return self.has_critic or self._has_loss or self.critic is not None

    def forward(self, inputs: Inputs, state: torch.Tensor | None = None) -> Outputs:
        log_probs, values, state = self.policy(self._call, inputs, state)
        if self.has_critic:
            values = self._ask("critic", inputs)
        if values is None and self.critic is None and not self.has_critic:
            raise self.fault("must give values as a float tensor, unless it has --critic hands")
        if values is not None or self.has_critic:
            values = self.checked(values, "values", (len(log_probs),))
        return Outputs(log_probs, values, state)

    def critic_values(self, inputs: Inputs, outputs: Outputs) -> Any:
        """``[batch, values]``, which the advantages come from."""
        if self.critic is not None:
            return self.critic(inputs.observation, inputs.hands, inputs.has_opponents)
        assert outputs.values is not None
        return outputs.values[:, None]

    def auxiliary_loss(self, inputs: Inputs) -> torch.Tensor | None:
        """It is asked for right after `forward`."""
        if not self._has_loss:
            return None
        return self.checked(self._ask("auxiliary_loss", inputs), "an auxiliary loss", ())

    def _ask(self, method: str, inputs: Inputs) -> Any:
        inputs = inputs.mapped(torch.clone)  # the module may write into them
        with blamed(f"{self.factory.name}.{method}"):
            return getattr(self.network, method)(inputs.observations, inputs.hands)

    @torch.no_grad()
    def update_statistics(self, inputs: Inputs) -> None:
        """One pass in the module's own modes, for layers such as BatchNorm."""
        if any(True for _ in self.network.buffers()):
            self.policy(self.network, inputs, self.initial_state(len(inputs.masks)))

    def initial_state(self, batch: int, module: Any = None) -> torch.Tensor | None:
        """``[batch, ...]`` for a recurrent module, and otherwise None."""
        if not self.is_recurrent:
            return None
        module = self.network if module is None else module
        device = next(module.parameters()).device
        with blamed(f"{self.factory.name}.initial_state"), device:  # where new tensors are made
            state = module.initial_state(batch)
        shape = (batch, *getattr(state, "shape", ())[1:])
        return self.checked(state, "its initial state", shape).to(device)

    def policy(self, call: Any, inputs: Inputs, state: torch.Tensor | None = None) -> Outputs:
        """The outputs of the module or of a copy. Its values are not checked."""
        is_illegal = inputs.masks == 0
        inputs = inputs._replace(hands=None).mapped(torch.clone)  # the module may write into them
        arguments = () if state is None else (state.clone(),)
        with blamed(f"{self.factory.name}.forward"):
            results = call(inputs.observations, inputs.masks, *arguments)
        if not isinstance(results, tuple | list) or len(results) != 2 + len(arguments):
            things = (
                "three things: logits, values and a state"
                if arguments
                else "two things: logits and values"
            )
            raise self.fault(f"must return {things}")
        logits = self.checked(results[0], "logits", tuple(is_illegal.shape))
        if state is not None:
            state = self.checked(results[2], "a state", tuple(state.shape))
        log_probs = logits.masked_fill(is_illegal, -torch.inf).log_softmax(1)
        return Outputs(log_probs.clamp(min=ILLEGAL), results[1], state)

    def checked(self, tensor: Any, what: str, shape: tuple[int, ...]) -> torch.Tensor:
        if not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
            kind = getattr(tensor, "dtype", type(tensor).__name__)
            raise self.fault(f"must give {what} as a float tensor, not as {kind}")
        if tensor.shape != shape:
            raise self.fault(f"must give {what} of shape {shape}, not {tuple(tensor.shape)}")
        return tensor.float()

    def fault(self, complaint: str) -> UsersError:
        return UsersError(f"{self.factory.name} {complaint}{place_of(self.network.forward)}")

    @contextlib.contextmanager
    def evaluating(self) -> Iterator[None]:
        """cuDNN has a recurrent layer's gradients only in training mode, so that mode stays."""
        with evaluating(self.network), contextlib.ExitStack() as undo:
            for layer in self._recurrent_layers():
                undo.callback(vars(layer).update, training=layer.training, dropout=layer.dropout)
                vars(layer).update(training=True, dropout=0.0)
            yield

    def _recurrent_layers(self) -> list[nn.RNNBase]:
        return [part for part in self.network.modules() if isinstance(part, nn.RNNBase)]

    def _probabilities(self, module: nn.Module, rows: slice = slice(None)) -> np.ndarray:
        """``[batch, actions]``, in the positions that were given to `try_out`."""
        device = next(module.parameters()).device
        inputs = self._sample.rows(rows).mapped(lambda tensor: tensor.to(device))
        with torch.no_grad(), evaluating(module):
            state = self.initial_state(len(inputs.masks), module)
            log_probs = self.policy(module, inputs, state).log_probs
        if log_probs.isnan().any():
            raise self.fault("gave logits with NaN or infinite values")
        return log_probs.exp().cpu().numpy()

    def try_out(self, sample: Inputs) -> None:
        """Give lazy layers their shapes, and refuse a module that could not be saved as it is."""
        self._sample = sample
        with torch.no_grad():
            self._run_everything()
        if names := unregistered_weights(self.network):
            raise self.fault(
                f"holds {names[0]} where torch neither trains nor saves it; "
                "use nn.ModuleList, nn.ModuleDict or nn.ParameterList"
            )
        if not any(weights.requires_grad for weights in self.network.parameters()):
            raise self.fault("has no parameters to train")
        first = self._disturbed_copy(1)
        second = self._disturbed_copy(2)
        drawn = differing_attributes(first, second)
        whole = self._probabilities(first)
        if not _agree(whole, self._probabilities(first)):
            raise self.fault(
                "gives other logits each time, also in eval mode; "
                "use chance and update statistics only if self.training"
            )
        if not _agree(whole, self._probabilities(second)):
            raise self._unsaved(drawn)
        if not _agree(whole[:2], self._probabilities(first, slice(2))):
            raise self.fault(
                "gives logits that depend on the other games of the batch, "
                "as BatchNorm does without track_running_stats"
            )

    def _run_everything(self) -> torch.Tensor:
        """The sum of all that the module gives for the sample."""
        device = next(self.network.parameters(), self._sample.masks).device
        sample = self._sample.mapped(lambda tensor: tensor.to(device))
        with self.evaluating():
            results = (
                *self(sample, self.initial_state(len(sample.masks))),
                self.auxiliary_loss(sample),
            )
        return torch.stack([each.sum() for each in results if each is not None]).sum()

    def _disturbed_copy(self, seed: int) -> nn.Module:
        """A layer that starts at zero would hide any fault. The noise is the same for all seeds."""
        copy = self.factory.copy(arrays_of(self.network), seed)
        generator = torch.Generator().manual_seed(0)
        for weights in filter(torch.is_floating_point, copy.parameters()):
            inputs = math.prod(weights.shape[1:]) if weights.ndim > 1 else 100
            weights.data += torch.randn(weights.shape, generator=generator) / inputs**0.5
        return copy

    def allows_bfloat16(self) -> bool:
        """Whether the module runs under autocast on its device, and plays much the same there."""
        if self.device.type == "cuda" and self._recurrent_layers():
            return False  # cuDNN may take float16 for them, in which small gradients vanish
        copy = self._disturbed_copy(1).to(self.device)
        exact = self._probabilities(copy)
        try:
            with torch.autocast(self.device.type, torch.bfloat16):
                rounded = self._probabilities(copy)
                total = self._run_everything()
            total.backward()
        except (RuntimeError, UsersError):
            return False
        return bool(np.abs(exact - rounded).max(1).mean() < _HALF_ROUNDING)

    def fingerprint(self) -> np.ndarray:
        """How the stored code plays with the present weights, which tells two classes apart."""
        return self._probabilities(self.factory.copy(arrays_of(self.network)))

    def require_fingerprint(self, fingerprint: np.ndarray) -> None:
        if not _agree(fingerprint, self.fingerprint()):
            raise self.fault(
                "is not the network of this run: with the same weights, it gives other logits"
            )

    def _unsaved(self, names: list[str]) -> UsersError:
        what = ", ".join(names[:3]) or "something outside the module"
        return self.fault(
            f"depends on {what}, which a saved agent would not have as it is now; "
            "keep such values with register_buffer"
        )

    def snapshot(self) -> Tensors:
        """Only if a copy with these weights plays as the module itself does."""
        weights = arrays_of(self.network)
        copy = self.factory.copy(weights).to(self.device)
        if not _agree(self._probabilities(self.network), self._probabilities(copy)):
            raise self._unsaved(differing_attributes(self.network, copy))
        return weights

    def agent_from(self, snapshot: Tensors) -> Any:
        return agent_of(
            self.factory, self.factory.copy(snapshot).to(self.device), self._temperature
        )

    def snapshot_in(self, agent: Any) -> Tensors | None:
        is_ours = isinstance(agent, TrainedAgent) and agent.factory is self.factory
        return arrays_of(agent.network) if is_ours else None

    def save_agent(self, path: PathLike) -> None:
        self.factory.save(path, self.snapshot(), self._temperature)

    def load_agent(self, source: PathLike) -> None:
        if champion_name(source):
            raise ValueError(f"{source} has weights for our network, not for {self.factory.name}")
        file = read_module_file(source)
        self.factory.require_frame_of(file, source)
        self.factory.load(self.network, file.tensors)


def _agree(probabilities: np.ndarray, others: np.ndarray) -> bool:
    return bool(np.abs(probabilities - others).max() < _ROUNDING)
