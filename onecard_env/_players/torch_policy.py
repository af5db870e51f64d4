"""A torch module as an agent. This module is imported only once a program has imported torch."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from .._support.seeding import seed_word
from .batched import BatchedAgent, MixedPlay

_switching_modes = threading.RLock()  # threads may share a module


class ModulePlay(BatchedAgent, MixedPlay):
    """What the agents of plain and of recurrent modules share."""

    def __init__(
        self, network: nn.Module, temperature: float = 1.0, seed: int | None = None
    ) -> None:
        self.network = network
        self.temperature = temperature
        self.observation_options = getattr(network, "observation_options", None)
        self.__name__ = type(network).__name__
        self._rng = np.random.default_rng(int(seed_word(seed)))


class TorchPolicy(ModulePlay):
    """Plays by the softmax of a module's legal logits over `temperature`, or at 0 by the highest.

    The module is called as ``network(observations, masks)``. It returns logits of shape
    ``[batch, actions]``, or a tuple that begins with them. Its ``observation_options`` choose what
    it observes. It is not copied, so a module that goes on learning plays as it is now.
    """

    _skips_forced = True

    def logits(self, observations: Any, masks: torch.Tensor) -> torch.Tensor:
        """``[batch, actions]``, and minus infinity for illegal actions. It never waits for a GPU.

        The arguments are tensors on the module's device, which the module may change.
        """
        illegal = masks == 0
        with torch.no_grad(), evaluating(self.network):
            results = self.network(observations, masks)
        logits = results[0] if isinstance(results, tuple | list) else results
        if not isinstance(logits, torch.Tensor) or logits.shape != masks.shape:
            given = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits)
            raise ValueError(
                f"{self.__name__} must give logits of shape {tuple(masks.shape)}, not {given}"
            )
        return logits.float().masked_fill(illegal, -torch.inf)

    def act_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """``[batch]`` actions, for NumPy observations and ``[batch, actions]`` masks."""
        logits = self._finite_logits(observations, masks).numpy()
        if self.temperature:  # the highest of these is a sample of the softmax
            logits[masks != 0] += self._rng.gumbel(0, self.temperature, np.count_nonzero(masks))
        return np.asarray(logits.argmax(axis=1))

    def act_on_tensors(self, observations: Any, masks: torch.Tensor) -> torch.Tensor:
        """`act_batch` on the module's device, which also draws the random numbers."""
        logits = self._if_finite(self.logits(observations, masks))
        if not self.temperature:
            return logits.argmax(1)
        generator = torch.Generator(logits.device).manual_seed(int(self._rng.integers(2**63)))
        probabilities = (logits / self.temperature).softmax(1)
        return torch.multinomial(probabilities, 1, generator=generator)[:, 0]

    def probabilities_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """``[batch, actions]``: those with which `act_batch` takes each action."""
        logits = self._finite_logits(observations, masks)
        if self.temperature:
            return (logits.double() / self.temperature).softmax(1).numpy()
        return np.eye(masks.shape[1]).take(logits.numpy().argmax(axis=1), axis=0)

    def preferences_batch(self, observations: Any, masks: np.ndarray) -> np.ndarray:
        """``[batch, actions]``: the softmax at a temperature of 1. Search starts from it."""
        return self._finite_logits(observations, masks).softmax(1).numpy()

    def __deepcopy__(self, _memo: Any) -> "TorchPolicy":
        """It remembers nothing, so all its copies can be one."""
        return self

    def _finite_logits(self, observations: Any, masks: np.ndarray) -> torch.Tensor:
        device = next(self.network.parameters(), torch.empty(0)).device
        logits = self.logits(tensors_on(device, observations), torch.tensor(masks, device=device))
        return self._if_finite(logits).cpu()

    def _if_finite(self, logits: torch.Tensor) -> torch.Tensor:
        if not logits.amax(1).isfinite().all():
            raise ValueError(f"{self.__name__} gave logits with NaN or infinite values")
        return logits


@contextlib.contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Put a module in eval mode, and then give each of its parts its own mode back."""
    with _switching_modes:
        training = [part for part in network.modules() if part.training]
        if training:
            for part in training:
                part.training = False
            try:
                yield
            finally:
                for part in training:
                    part.training = True
            return
    yield


def tensors_on(device: torch.device, observations: Any) -> Any:
    """An array, or a dict of them, as tensors. On the CPU they share the arrays' memory."""
    if isinstance(observations, dict):
        return {name: tensors_on(device, part) for name, part in observations.items()}
    return torch.as_tensor(observations, device=device)
