"""Muon (Jordan and others, 2024): momentum, with each matrix's step made nearly orthogonal.

``torch.optim.Muon`` reads its learning rate on the host, which a CUDA graph cannot do. This one
takes it as a tensor, and treats all matrices of one shape in one batch.
"""

import collections
from collections.abc import Iterable

import torch

_MOMENTUM = 0.95
_POLYNOMIAL = 3.4445, -4.775, 2.0315  # of the Newton-Schulz iteration
_ITERATIONS = 5
_STEP_SIZE = 0.4  # the root mean square of a step's entries, in learning rates
_NARROWEST = 16


def suits_muon(weights: torch.Tensor) -> bool:
    return weights.ndim == 2 and min(weights.shape) >= _NARROWEST


class Muon(torch.optim.Optimizer):
    """For matrices only. The iteration runs in `dtype`."""

    def __init__(
        self, matrices: Iterable[torch.Tensor], lr: torch.Tensor, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        [group] = self.param_groups
        by_shape = collections.defaultdict(list)
        for weights in group["params"]:
            if weights.grad is not None:
                by_shape[weights.shape].append(weights)
        for shape, matrices in by_shape.items():
            directions = torch.stack([self._direction(weights) for weights in matrices])
            size = group["lr"] * (_STEP_SIZE * max(shape) ** 0.5)
            steps = _orthogonalised(directions, self._dtype).float() * size
            for weights, step in zip(matrices, steps, strict=True):
                weights.sub_(step)

    def _direction(self, weights: torch.Tensor) -> torch.Tensor:
        """Nesterov's momentum."""
        assert weights.grad is not None
        state = self.state[weights]
        if not state:
            state["momentum"] = torch.zeros_like(weights)
        state["momentum"].lerp_(weights.grad, 1 - _MOMENTUM)
        return weights.grad.lerp(state["momentum"], _MOMENTUM)


def _orthogonalised(matrices: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """``[count, rows, columns]``, with the same singular vectors and singular values near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT, dtype).mT
    linear, cubic, quintic = _POLYNOMIAL
    norms = matrices.norm(dim=(1, 2), keepdim=True)
    matrices = (matrices / norms.clamp(min=1e-20)).to(dtype)
    for _ in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=linear)
    return matrices
