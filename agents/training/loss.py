"""PPO's loss, and what a loss of your own is given."""

from typing import Any, NamedTuple

from onecard_env._support.extras import require_extra

require_extra("train", "torch")

import torch  # noqa: E402

__all__ = ["Minibatch", "ppo_loss"]

_VALUE_WEIGHT = 0.5


class Minibatch(NamedTuple):
    """Some decisions of the last rollout, and what the network says about them now."""

    observations: Any  # [batch, ...], as the network gets them
    masks: torch.Tensor  # [batch, actions]
    actions: torch.Tensor  # [batch], those that were played
    old_log_probs: torch.Tensor  # [batch], of those actions when they were played
    advantages: torch.Tensor  # [batch], with a mean of 0 and a deviation of 1 over the rollout
    returns: torch.Tensor  # [batch], the targets of the values
    log_probs: torch.Tensor  # [batch, actions], now; far below 0 but finite for illegal actions
    values: torch.Tensor | None  # [batch], now, if the network gives any
    clip_range: float
    entropy_weight: torch.Tensor  # a scalar, on its schedule

    def ratios(self) -> torch.Tensor:
        """``[batch]``: the played action's probability now, divided by the one that it had."""
        played = self.log_probs.gather(1, self.actions[:, None])[:, 0]
        return (played - self.old_log_probs).exp()

    def probabilities(self) -> torch.Tensor:
        """``[batch, actions]``. This is quicker than ``exp``, which is slow far below 0."""
        return self.log_probs.softmax(1)

    def entropies(self) -> torch.Tensor:
        """``[batch]``."""
        return -(self.probabilities() * self.log_probs).sum(1)

    def policy_loss(self) -> torch.Tensor:
        """The clipped objective, negated: a scalar."""
        ratios = self.ratios()
        clipped = ratios.clamp(1 - self.clip_range, 1 + self.clip_range)
        return -torch.minimum(ratios * self.advantages, clipped * self.advantages).mean()


def ppo_loss(batch: Minibatch) -> torch.Tensor:
    """The scalar that PPO minimises."""
    loss = batch.policy_loss() - batch.entropy_weight * batch.entropies().mean()
    if batch.values is not None:
        loss = loss + _VALUE_WEIGHT * (batch.values - batch.returns).square().mean()
    return loss
