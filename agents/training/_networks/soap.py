"""A variant of SOAP (Vyas and others, 2024): Adam, along the principal axes of the gradients.

The paper follows the axes by power iteration, and keeps the second moments. We compute the axes
anew, and start those moments again from the variances along them.

Our features are strongly correlated, and Adam crawls along the directions in which they differ.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam

_BETAS = 0.9, 0.99  # the second also averages the covariances
_REFRESH_STEPS = 16  # between two computations of the axes
_LONGEST_SIDE = 256  # a longer side of a matrix keeps its plain axes, to save time
_FLOOR = 1e-7  # a smaller share of the largest variance is rounding noise
_ADAM: dict[str, Any] = {"beta1": _BETAS[0], "beta2": _BETAS[1], "weight_decay": 0.0}
_ADAM |= {"fused": True, "amsgrad": False, "maximize": False}
_BASES = "basis_0", "basis_1"


class Soap(torch.optim.Optimizer):
    """Adam's moments are kept in the bases. Those start as the identity, where this is AdamW."""

    def __init__(self, groups: Iterable[Any], lr: float, weight_decay: float, eps: float) -> None:
        # Loading a state moves each "step" to the weights' device only in a group that is "fused".
        defaults = {"lr": lr, "weight_decay": weight_decay, "eps": eps, "fused": True}
        super().__init__(groups, defaults)
        for weights in (each for group in self.param_groups for each in group["params"]):
            state = self.state[weights]
            state["step"] = weights.new_zeros(())
            state["exp_avg"], state["exp_avg_sq"] = (torch.zeros_like(weights) for _ in range(2))
            for axis, side in enumerate(weights.shape if weights.squeeze().ndim == 2 else ()):
                if side <= _LONGEST_SIDE:
                    state[f"covariance_{axis}"] = weights.new_zeros(side, side)
                    state[f"basis_{axis}"] = torch.eye(side, device=weights.device)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            all_weights = group["params"]
            rate = group["lr"]
            states = [self.state[weights] for weights in all_weights]
            gradients = [_observe(weights.grad, self.state[weights]) for weights in all_weights]
            moves = [torch.zeros_like(weights) for weights in all_weights]
            means, squares, steps = (
                [state[key] for state in states] for key in ("exp_avg", "exp_avg_sq", "step")
            )
            adam(moves, gradients, means, squares, [], steps, lr=rate, eps=group["eps"], **_ADAM)
            for weights, move, state in zip(all_weights, moves, states, strict=True):
                inverses = (state[key].T if key in state else None for key in _BASES)
                kept = 1 - rate * group["weight_decay"]
                torch.add(_rotated(move, *inverses), weights, alpha=kept, out=weights)


def _rotated(matrix: torch.Tensor, left: Any, right: Any) -> torch.Tensor:
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def _observe(gradient: torch.Tensor, state: dict[str, torch.Tensor]) -> torch.Tensor:
    """Add the gradient to the covariances, and return it in the bases."""
    is_due = int(state["step"]) % _REFRESH_STEPS == _REFRESH_STEPS - 1
    if is_due and state.keys() & _BASES:
        _refresh(state)
    for axis, rows in enumerate((gradient, gradient.t())):
        if (covariance := state.get(f"covariance_{axis}")) is not None:
            covariance.addmm_(rows, rows.T, beta=_BETAS[1], alpha=1 - _BETAS[1])
    return _rotated(gradient, *map(state.get, _BASES))


def _refresh(state: dict[str, torch.Tensor]) -> None:
    """Take new axes. The second moments start again from the variances along them."""
    squares = state["exp_avg_sq"]
    turns = list[Any]()
    variances = []
    for axis, key in enumerate(_BASES):
        turn = None
        variance = squares.sum(1 - axis)
        if key in state:
            covariance = state[f"covariance_{axis}"].nan_to_num().cpu().double()
            variance, basis = (each.to(squares) for each in torch.linalg.eigh(covariance))
            turn = state[key].T @ basis
            state[key] = basis.contiguous()
        turns.append(turn)
        variances.append(variance.clamp(min=_FLOOR * variance.max()))
    state["exp_avg"] = _rotated(state["exp_avg"], *turns)
    shares = variances[0] / variances[0].sum().clamp(min=1e-30)
    state["exp_avg_sq"] = torch.outer(shares, variances[1])
