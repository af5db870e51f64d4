"""PPO in one file, on a task of the benchmark. It uses nothing of our trainer.

python examples/benchmark_ppo.py
onecard-compare runs/ppo --baselines
"""

import argparse
import dataclasses

import torch
from torch import nn
from torch.distributions import Categorical

from onecard_agents.benchmark import Benchmark


@dataclasses.dataclass
class Args:
    task: str = "uno-2-v0"
    budget: str = "small"
    out: str = "runs/ppo"  # seed K goes into OUT/seed-K
    seeds: int = 3  # a paper should have five or more
    device: str = "cpu"
    num_envs: int = 1024
    num_steps: int = 16  # of each game, between two updates
    minibatch_size: int = 1024
    update_epochs: int = 1
    learning_rate: float = 3e-3  # it falls linearly to 0
    gae_lambda: float = 0.8
    clip_coef: float = 0.2
    ent_coef: float = 0.02
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5
    width: int = 128


class Agent(nn.Module):
    def __init__(self, inputs, actions, width):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.ReLU())
        self.actor = nn.Linear(width, actions)
        self.critic = nn.Linear(width, 1)

    def forward(self, observations, masks):
        hidden = self.body(observations)
        return self.actor(hidden).masked_fill(masks == 0, -1e8), self.critic(hidden)[:, 0]


class BestMove:
    """What is measured. The module could be reported as it is, and would then sample its moves."""

    observation_options = {"canonical": True}  # noqa: RUF012

    def __init__(self, agent, device):
        self.agent = agent
        self.device = device

    @torch.no_grad()
    def probabilities_batch(self, observations, masks):
        inputs = (torch.tensor(each, device=self.device) for each in (observations, masks))
        best = self.agent(*inputs)[0].argmax(1)
        return torch.eye(masks.shape[1])[best.cpu()].numpy()


def train(args, run, seed):
    torch.manual_seed(seed)
    envs = run.make_vec(args.num_envs, device=args.device, skip_forced=True, canonical=True)
    inputs = envs.single_observation_space.shape[0]
    agent = Agent(inputs, envs.single_action_space.n, args.width).to(args.device)
    optimiser = torch.optim.Adam(agent.parameters(), args.learning_rate, eps=1e-5)
    batch_size = args.num_envs * args.num_steps
    updates = run.total_decisions // batch_size

    observation, info = envs.reset()
    run.report(BestMove(agent, args.device))
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = args.learning_rate * (1 - update / updates)

        # Play. The opponent is `heuristic`, and a game that ends is dealt again in the same step.
        steps = []
        with torch.no_grad():
            for _ in range(args.num_steps):
                mask = info["action_mask"]
                logits, value = agent(observation, mask)
                policy = Categorical(logits=logits, validate_args=False)
                action = policy.sample()
                decision = observation, mask, action, policy.log_prob(action), value
                observation, reward, terminated, truncated, info = envs.step(action)
                steps.append((*decision, reward, terminated | truncated))
            next_value = agent(observation, info["action_mask"])[1]
        columns = [torch.stack(column) for column in zip(*steps, strict=True)]
        observations, masks, actions, log_probs, values, rewards, ended = columns

        # Estimate the advantages. A game at the turn limit has no winner, so it ends there too.
        advantages = torch.zeros_like(rewards)
        advantage = 0
        for step in reversed(range(args.num_steps)):
            future = ~ended[step] * (next_value + args.gae_lambda * advantage)
            advantage = advantages[step] = rewards[step] + future - values[step]
            next_value = values[step]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # Learn.
        batch = observations, masks, actions, log_probs, advantages, returns
        batch = [column.flatten(0, 1) for column in batch]
        for _ in range(args.update_epochs):
            for chosen in torch.randperm(batch_size, device=args.device).split(args.minibatch_size):
                seen, mask, action, old_log_prob, advantage, target = (it[chosen] for it in batch)
                logits, value = agent(seen, mask)
                policy = Categorical(logits=logits, validate_args=False)
                ratio = (policy.log_prob(action) - old_log_prob).exp()
                clipped = ratio.clamp(1 - args.clip_coef, 1 + args.clip_coef)
                gain = torch.min(ratio * advantage, clipped * advantage)
                value_loss = (value - target).square()
                loss = -gain - args.ent_coef * policy.entropy() + args.vf_coef * value_loss
                optimiser.zero_grad()
                loss.mean().backward()
                nn.utils.clip_grad_norm_(agent.parameters(), args.max_grad_norm)
                optimiser.step()
        run.report(BestMove(agent, args.device))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for field in dataclasses.fields(Args):
        flag = f"--{field.name.replace('_', '-')}"
        parser.add_argument(flag, type=field.type, default=field.default, help="%(default)s")
    args = Args(**vars(parser.parse_args()))

    torch.set_num_threads(1)  # the network is too small to gain from more
    settings = {name: value for name, value in vars(args).items() if name not in ("out", "seeds")}
    for seed in range(args.seeds):
        out = f"{args.out}/seed-{seed}"
        with Benchmark(args.task, args.budget, seed, out=out, settings=settings) as run:
            train(args, run, seed)
        print(out, *(f"{name} {score.value:.2%}" for name, score in run.scores.items()), sep="  ")
