"""The optimiser of our networks."""

import torch

from onecard_agents.training._networks.soap import Soap


def fitted(make_optimiser, steps):
    """A linear layer, and its loss, on inputs that are nearly the same in every column."""
    rng = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 1, generator=rng) + 0.03 * torch.randn(256, 8, generator=rng)
    targets = inputs @ torch.randn(8, 4, generator=rng)
    weights, bias = torch.zeros(8, 4, requires_grad=True), torch.zeros(4, requires_grad=True)
    optimiser = make_optimiser([weights, bias])
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / steps)
        optimiser.zero_grad()
        (loss := (inputs @ weights + bias - targets).square().mean()).backward()
        optimiser.step()
    return torch.cat([weights.ravel(), bias]).detach(), loss.item()


def test_until_it_has_found_axes_it_is_adamw():
    ours, _ = fitted(lambda weights: Soap(weights, 1, 0.1, 1e-8), 15)
    stock, _ = fitted(lambda weights: torch.optim.AdamW(weights, 1, (0.9, 0.99), 1e-8, 0.1), 15)
    torch.testing.assert_close(ours, stock, atol=1e-5, rtol=1e-4)


def test_it_fits_correlated_inputs_far_sooner_than_adam():
    _, ours = fitted(lambda weights: Soap(weights, 1, 0, 1e-8), 200)
    _, stock = fitted(lambda weights: torch.optim.Adam(weights, 1, (0.9, 0.99)), 200)
    assert ours < stock / 10
