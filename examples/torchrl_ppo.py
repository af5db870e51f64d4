"""Masked PPO with TorchRL on the native vector environment, measured in the arena."""

import argparse

import gymnasium
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from onecard_agents.arena import compare
from onecard_env import UnoRules, action_card, action_suit, observation_slices, rank_of

ENVS, ROLLOUT, MINIBATCHES = 1024, 16, 8
PARTS = observation_slices("uno")
# Each action's colour and kind. The draw and the keep have no colour, and a kind of their own.
COLOURS = [action_suit(action) for action in range(62)]
CARDS = [action_card(action) for action in range(62)]
KINDS = [15 if card is None else rank_of(card) if card < 52 else card - 39 for card in CARDS]


def parts_of(observation):
    """The hand by colour and kind, and the sizes of the two hands."""
    hand = observation[..., PARTS["hand"]][..., :52].unflatten(-1, (4, 13))
    sizes = [observation[..., PARTS[name]][..., :1] for name in ("hand_size", "hand_sizes")]
    return hand, torch.cat(sizes, -1)


class Scorer(nn.Module):
    """An action's logit is a score for its kind plus one for its colour. Colours share weights."""

    def __init__(self):
        super().__init__()
        self.kind_score, self.colour_score = nn.Linear(2, 16), nn.Linear(13 + 1, 1)

    def forward(self, observation):
        hand, sizes = parts_of(observation)
        lacking = observation[..., PARTS["lacks_suit"]][..., :4, None]
        colours = nn.functional.pad(
            self.colour_score(torch.cat([hand, lacking], -1))[..., 0], (0, 1)
        )
        logits = colours[..., [4 if colour is None else colour for colour in COLOURS]]
        return logits + self.kind_score(sizes)[..., KINDS], observation[..., PARTS["legal"]] > 0

    @torch.no_grad()
    def act_batch(self, observations, masks):
        """With this method the network is an agent."""
        logits, legal = self(torch.from_numpy(observations))
        return logits.masked_fill(~legal, -torch.inf).argmax(1).numpy()


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2 + 2, 32), nn.Tanh(), nn.Linear(32, 1))

    def forward(self, observation):
        wilds = observation[..., PARTS["hand"]][..., 52:]
        return self.layers(torch.cat([wilds, parts_of(observation)[1]], -1))


def train(scorer, rules, steps):
    # TorchRL refuses Gymnasium's default autoreset mode. With "disabled" it resets ended games.
    envs = gymnasium.make_vec(
        "onecard_env:Uno-v0",
        num_envs=ENVS,
        rules=rules,
        opponents="random",
        skip_forced=True,
        autoreset_mode="disabled",
    )
    env = GymWrapper(envs, categorical_action_encoding=True)
    env.set_seed(0)
    actor = ProbabilisticActor(
        TensorDictModule(scorer, in_keys=["observation"], out_keys=["logits", "mask"]),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Critic(), in_keys=["observation"])
    advantage = GAE(gamma=1.0, lmbda=0.7, value_network=critic)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimiser = torch.optim.Adam(ppo.parameters(), lr=0.02)

    sizes = {"frames_per_batch": ENVS * ROLLOUT, "total_frames": steps}
    for rollout in Collector(env, actor, **sizes, auto_register_policy_transforms=False):
        with torch.no_grad():
            samples = advantage(rollout).reshape(-1)
        for indices in torch.randperm(len(samples)).chunk(MINIBATCHES):
            losses = ppo(samples[indices])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimiser.step()
        wins, games = rollout["next", "reward"].sum(), rollout["next", "done"].sum()
        print(f"won {wins:,.0f} of {games:,} games")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=20)
    parser.add_argument("--games", type=int, default=20_000, help="for the evaluation")
    args = parser.parse_args()

    torch.manual_seed(0)
    scorer, rules = Scorer(), UnoRules(players=2)
    train(scorer, rules, args.updates * ENVS * ROLLOUT)
    print(compare({"trained": scorer}, against="random", rules=rules, games=args.games, workers=1))
