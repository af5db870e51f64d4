"""Actor-critic in plain PyTorch, on Gymnasium's make_vec and RecordEpisodeStatistics."""

import argparse

import gymnasium
import numpy as np
import torch
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from torch import nn

from onecard_agents.arena import compare
from onecard_env import observation_slices

ENVS, ROLLOUT, LAMBDA = 512, 8, 0.6
PARTS = observation_slices("onecard")


class Network(nn.Module):
    """Scores each card from its rank and its suit's standing, with weights shared by the suits."""

    def __init__(self):
        super().__init__()
        self.rank_score = nn.Linear(3, 13)
        self.suit_score = nn.Linear(13 + 3, 1)
        self.critic = nn.Sequential(nn.Linear(13 + 5, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, observations, masks):
        seen = {name: torch.as_tensor(observations[:, where]) for name, where in PARTS.items()}
        hand, others = seen["hand"].view(-1, 4, 13), seen["hand_sizes"][:, :3]
        lacking = seen["lacks_suit"].view(-1, 9, 4)[:, :3].transpose(1, 2)
        cards = self.rank_score(others)[:, None] + self.suit_score(torch.cat([hand, lacking], 2))
        logits = nn.functional.pad(cards.flatten(1), (0, 1))  # the last action is the draw
        logits = logits.masked_fill(torch.as_tensor(masks) == 0, -1e8)
        position = torch.cat([hand.sum(1), others, seen["hand_size"], seen["pending_draw"]], 1)
        return torch.distributions.Categorical(logits=logits), self.critic(position)[:, 0]

    @torch.no_grad()
    def act_batch(self, observations, masks):
        """With this method the network is an agent, for the arena or as an opponent."""
        return self(observations, masks)[0].mode.numpy()


def train(network, updates):
    envs = gymnasium.make_vec(
        "onecard_env:OneCard-v0", num_envs=ENVS, opponents="random", skip_forced=True
    )
    envs = RecordEpisodeStatistics(envs)
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    observations, infos = envs.reset(seed=0)
    ended, returns = np.zeros(ENVS, bool), []

    for update in range(1, updates + 1):
        rollout = []
        for _ in range(ROLLOUT):
            # The step after a game's end only deals again, so it teaches nothing.
            counts = torch.as_tensor(~ended)
            policy, value = network(observations, infos["action_mask"])
            actions = policy.sample()
            observations, rewards, terminated, truncated, infos = envs.step(actions.numpy())
            ended = terminated | truncated
            outcome = torch.as_tensor(rewards).float(), torch.as_tensor(~ended)
            rollout.append((counts, policy.log_prob(actions), value, *outcome))
            if "episode" in infos:
                returns.extend(infos["episode"]["r"][infos["_episode"]])

        loss, advantage = 0, 0
        next_value = network(observations, infos["action_mask"])[1].detach()
        for counts, log_prob, value, reward, goes_on in reversed(rollout):
            target = reward + goes_on * (next_value + LAMBDA * advantage)
            next_value = value.detach()
            advantage = target - next_value
            loss += ((target - value) ** 2 - advantage * log_prob)[counts].sum()
        optimiser.zero_grad()
        (loss / (ENVS * ROLLOUT)).backward()
        optimiser.step()

        if update % 25 == 0:
            print(f"update {update}: won {sum(returns):,.0f} of the last {len(returns):,} games")
            returns = []


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=200)
    parser.add_argument("--games", type=int, default=20_000, help="for the evaluation")
    args = parser.parse_args()

    torch.manual_seed(0)
    network = Network()
    train(network, args.updates)
    print(compare({"trained": network}, against="random", games=args.games, workers=1))
