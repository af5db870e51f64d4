"""Actor-critic in which games, rollouts and updates all stay on one torch device."""

import argparse

import gymnasium
import torch
from torch import nn

from onecard_agents.arena import compare

ROLLOUT, LAMBDA = 8, 0.6
GAME = {"players": 2, "opponents": "heuristic", "skip_forced": True}


class Network(nn.Module):
    observation_options = {"canonical": True}  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(299, 128), nn.ReLU(), nn.Linear(128, 62 + 1))

    def forward(self, observations, masks):
        outputs = self.layers(observations)
        return outputs[:, :-1].masked_fill(masks == 0, -1e8), outputs[:, -1]


def train(network, envs, updates):
    optimiser = torch.optim.Adam(network.parameters(), lr=0.003)
    observations, info = envs.reset(seed=0)
    for _ in range(updates):
        rollout = []
        for _ in range(ROLLOUT):
            logits, value = network(observations, info["action_mask"])
            # Validation would read values, and so wait for a GPU.
            policy = torch.distributions.Categorical(logits=logits, validate_args=False)
            actions = policy.sample()
            observations, reward, terminated, truncated, info = envs.step(actions)
            rollout.append((policy.log_prob(actions), value, reward, terminated | truncated))

        loss = advantage = 0
        next_value = network(observations, info["action_mask"])[1].detach()
        for log_prob, value, reward, ended in reversed(rollout):
            target = reward + ~ended * (next_value + LAMBDA * advantage)
            next_value = value.detach()
            advantage = target - next_value
            loss += ((target - value) ** 2 - advantage * log_prob).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--envs", type=int, default=1024)
    parser.add_argument("--updates", type=int, default=400)
    parser.add_argument("--games", type=int, default=20_000, help="for the evaluation")
    args = parser.parse_args()

    torch.manual_seed(0)
    network = Network().to(args.device)
    settings = GAME | network.observation_options
    envs = gymnasium.make_vec("onecard_env:Uno-v0", args.envs, device=args.device, **settings)
    train(network, envs, args.updates)
    entrants = {"trained": network.cpu()}
    print(compare(entrants, "heuristic", rules=envs.rules, games=args.games, seed=1, workers=1))
