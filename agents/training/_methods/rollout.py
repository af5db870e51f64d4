"""The rollout buffer of PPO: some steps of all the games, as tensors, with their advantages."""

from collections.abc import Callable
from typing import NamedTuple

import torch

from onecard_env._support.gae import advantages_by_player

from .._settings import Settings
from .games import NOBODY, TrainingGames
from .tables import Turn


class Decision(NamedTuple):
    actions: torch.Tensor  # [envs]
    log_probs: torch.Tensor  # [envs], of those actions
    values: torch.Tensor  # [envs, 1] for the seat on turn, or [envs, players] from that seat upward


class Rollout:
    """Each tensor's first two axes are the step and the game.

    The values and `returns` have `value_count` entries on their last axis, as in a `Decision`.
    """

    advantages: torch.Tensor
    returns: torch.Tensor

    def __init__(
        self, games: TrainingGames, settings: Settings, value_count: int, device: torch.device
    ) -> None:
        self._games = games
        self._settings = settings
        steps = settings.rollout_steps
        envs = settings.envs
        with device:
            self.players = torch.zeros(steps + 1, envs, dtype=torch.int64)
            self.values = torch.zeros(steps + 1, envs, value_count)
            self.actions = torch.zeros(steps, envs, dtype=torch.int64)
            self.log_probs = torch.zeros(steps, envs)
            self.rewards = torch.zeros(steps, envs, games.most_seats)
            self.ended = torch.zeros(steps, envs, dtype=torch.bool)
            self.truncated = torch.zeros_like(self.ended)
            self.win_shares = torch.zeros(steps, envs)
            self.opponents = torch.zeros(steps, *games.turn.opponents.shape, dtype=torch.int64)
            self.advantages = torch.zeros(steps, envs)
            self.returns = torch.zeros(steps, envs, value_count)

    @torch.no_grad()
    def collect(self, decide: Callable[[int, Turn], Decision], give_up: Callable[[], bool]) -> bool:
        """Play on, and say whether the rollout is whole. Nothing here waits for a GPU.

        `decide` is also asked about the turn after the last step, for its values alone.
        """
        games = self._games
        steps = len(self.actions)
        for step in range(steps + 1):
            if give_up():
                return False
            decision = decide(step, games.turn)
            self.players[step] = games.turn.players
            self.values[step] = decision.values
            if step < steps:
                self.actions[step] = decision.actions
                self.log_probs[step] = decision.log_probs
                self.opponents[step] = games.turn.opponents
                outcome = games.step(self.actions[step])
                self.rewards[step] = outcome.rewards
                self.ended[step] = outcome.ended
                self.truncated[step] = outcome.truncated
                self.win_shares[step] = outcome.win_shares
        self._estimate()
        return True

    def _estimate(self) -> None:
        settings = self._settings
        advantages, valid = self._advantages(settings.gae_lambda)
        # A seat's last decision may have no value to bootstrap from. It gets the advantage 0 and
        # its own value as the target, and so teaches nothing.
        own = advantages[..., 0]
        is_valid = valid[..., 0]
        count = is_valid.sum().clamp(min=1)
        centred = (own - own.sum() / count) * is_valid
        self.advantages.copy_(centred / ((centred.square().sum() / count).sqrt() + 1e-8))
        if settings.value_lambda is not None:
            advantages, _ = self._advantages(settings.value_lambda)
        places = torch.arange(advantages.shape[2], device=advantages.device)
        is_seated = places < self._games.seats[:, None]  # an empty seat's value is 0
        self.returns.copy_((self.values[:-1] + advantages) * is_seated)

    def _advantages(self, gae_lambda: float) -> tuple[torch.Tensor, torch.Tensor]:
        """With a last axis like that of the values.

        A game that reaches `max_turns` has no winner, also in an evaluation. So nothing follows
        it, and a bootstrap would hide from both sides that stalling loses.
        """
        players = self._games.seats[:, None]
        value_count = self.values.shape[2]
        seats = torch.arange(self._games.most_seats, device=players.device)
        places = (seats - self.players[..., None]) % players  # upward from the seat on turn
        is_known = (places < value_count) & (seats < players)
        advantages, valid = advantages_by_player(
            torch,
            values=self.values.gather(2, places * is_known),
            is_visited=is_known[:-1],
            rewards=self.rewards,
            ended=self.ended,
            final_values=torch.zeros_like(self.rewards),
            is_final_known=torch.ones_like(is_known[:-1]),
            is_last_known=is_known[-1],
            gamma=self._settings.gamma,
            gae_lambda=gae_lambda,
        )
        upward = (seats[:value_count] + self.players[:-1, :, None]) % players
        return advantages.gather(2, upward), valid.gather(2, upward)

    def tallies(self, opponents: int) -> torch.Tensor:
        """``[2, opponents]``: the wins and the games that ended, once for each seat of theirs."""
        met = self.opponents.flatten(0, 1)
        ended = self.ended.flatten().float()
        by_game = torch.stack([self.win_shares.flatten() * ended, ended])
        by_seat = by_game.repeat_interleave(met.shape[1], dim=1)
        sums = by_seat.new_zeros(2, 1 + opponents).index_add_(1, met.flatten() - NOBODY, by_seat)
        return sums[:, 1:]
