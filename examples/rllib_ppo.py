"""Train PPO on One Card with RLlib, and measure the result in the arena.

python examples/rllib_ppo.py                  # against three random players
python examples/rllib_ppo.py --self-play      # one policy in all four seats
python examples/rllib_ppo.py --address auto   # on a running cluster
"""

import argparse
import copy

import gymnasium
import numpy as np
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

import onecard_env
from onecard_agents.arena import compare

PARTS = onecard_env.observation_slices("onecard")
SUITS, RANKS, OPPONENTS = 4, 13, 3

# RLlib checks an environment by stepping it with an unmasked action, which "first" lets pass.
SETTINGS = {"skip_forced": True, "illegal_action": "first"}


class MaskedScorer(TorchRLModule, ValueFunctionAPI):
    """One small network scores each legal card. The observation holds the mask, as "legal"."""

    def setup(self):
        table_width = 2 + OPPONENTS
        card_width = RANKS + 4 + OPPONENTS + table_width
        self.card = nn.Sequential(nn.Linear(card_width, 32), nn.Tanh(), nn.Linear(32, 1))
        self.value = nn.Sequential(nn.Linear(RANKS + table_width, 32), nn.Tanh(), nn.Linear(32, 1))
        self.draw = nn.Parameter(torch.zeros(1))

    def _forward(self, batch, **kwargs):
        parts = split(batch[Columns.OBS])
        game, card = parts["legal"][:, : onecard_env.DRAW].nonzero(as_tuple=True)
        suit, rank = card // RANKS, card % RANKS
        features = torch.column_stack(
            [
                nn.functional.one_hot(rank, RANKS),
                parts["hand"].sum(2)[game, suit] / 2,
                parts["hand"].sum(1)[game, rank] / 2,
                parts["unseen"].mean(2)[game, suit],
                parts["suit"][game, suit],
                parts["lacks_suit"][game, :OPPONENTS, suit],
                parts["table"][game],
            ]
        )
        logits = self.draw.repeat(parts["legal"].shape)
        logits[game, card] = self.card(features)[:, 0]
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(parts["legal"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        parts = split(batch[Columns.OBS])
        return self.value(torch.column_stack([parts["hand"].sum(1), parts["table"]]))[:, 0]


def split(observations):
    """A batch of observations by named part, with the cards arranged by suit and rank."""
    if isinstance(observations, dict):  # from PettingZoo
        observations = observations["observation"]
    parts = {name: observations[:, where] for name, where in PARTS.items()}
    for name in ("hand", "unseen"):
        parts[name] = parts[name].unflatten(1, (SUITS, RANKS))
    parts["lacks_suit"] = parts["lacks_suit"].unflatten(1, (-1, SUITS))
    sizes = [parts["pending_draw"], parts["hand_size"], parts["hand_sizes"][:, :OPPONENTS]]
    parts["table"] = 2 * torch.column_stack(sizes)
    return parts


class Greedy:
    """A module, as it is now, as an agent, for the arena or for a seat in any environment."""

    def __init__(self, module):
        self.module = copy.deepcopy(module)

    def act_batch(self, observations, masks):
        outputs = self.module.forward_inference({Columns.OBS: torch.from_numpy(observations)})
        return outputs[Columns.ACTION_DIST_INPUTS].argmax(1).numpy()


def vector_env(config):
    return gymnasium.make_vec("onecard_env:OneCard-v0", **config)


class SelfPlayEnv(PettingZooEnv):
    def __init__(self, config):
        super().__init__(onecard_env.aec_env("OneCard-v0", **config))
        self.runner = config.worker_index

    def reset(self, *, seed=None, options=None):
        if seed is not None:  # RLlib's seeds for these environments overlap between runners
            seed = int(np.random.SeedSequence([seed, self.runner]).generate_state(1, np.uint64)[0])
        return super().reset(seed=seed, options=options)


def configure(args):
    config = (
        PPOConfig()
        .rl_module(rl_module_spec=RLModuleSpec(module_class=MaskedScorer))
        .training(
            train_batch_size_per_learner=args.batch,
            minibatch_size=512,
            num_epochs=2,
            lr=[[0, 1e-2], [args.batch * args.iterations, 1e-3]],
            gamma=1.0,
            lambda_=0.6,
            use_kl_loss=False,
        )
        .env_runners(num_env_runners=args.runners, sample_timeout_s=300)
        .reporting(metrics_num_episodes_for_smoothing=2000)
        .debugging(seed=args.seed, log_sys_usage=False)
    )
    if args.self_play:
        register_env("onecard", SelfPlayEnv)
        config.environment("onecard", env_config=SETTINGS)
        config.env_runners(num_envs_per_env_runner=16)
        return config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    register_env("onecard", vector_env)
    config.environment("onecard", env_config=SETTINGS | {"opponents": args.opponents})
    return config.env_runners(
        num_envs_per_env_runner=128, gym_env_vectorize_mode="vector_entry_point"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--self-play", action="store_true")
    parser.add_argument("--opponents", default="random", help="to train and measure against")
    parser.add_argument("--address", help="a Ray cluster; by default Ray starts on this machine")
    parser.add_argument("--runners", type=int, default=2)
    parser.add_argument("--iterations", type=int, default=60)
    parser.add_argument("--batch", type=int, default=8192, help="decisions in an iteration")
    parser.add_argument("--games", type=int, default=100_000, help="for the measurement")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    ray.init(args.address)
    algorithm = configure(args).build_algo()
    [policy] = algorithm.config.policies
    entrants = {"untrained": Greedy(algorithm.get_module(policy))}
    for iteration in range(1, args.iterations + 1):
        sampled = algorithm.train()["env_runners"]
        progress = f"iteration {iteration}: {sampled['num_env_steps_sampled_lifetime']:,.0f} steps"
        if not args.self_play:  # where the seats' returns always add up to 1
            progress += f", recent win rate {sampled['episode_return_mean']:.1%}"
        print(progress, flush=True)
    entrants["trained"] = Greedy(algorithm.get_module(policy))
    algorithm.stop()
    ray.shutdown()

    print(compare(entrants, args.opponents, games=args.games, seed=args.seed, workers=1))


if __name__ == "__main__":
    main()
