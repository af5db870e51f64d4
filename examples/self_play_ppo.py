"""Self-play PPO for UNO for two in plain PyTorch, measured in the arena.

One network plays both seats. Its policy reads the compact observation and the last public events.
Two more parts serve only the training: a critic that sees both hands, and a head that predicts the
opponent's hand. The colours are interchangeable, so all four go through the same weights.
"""

import argparse
import time

import gymnasium
import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot, pad

from onecard_agents.arena import compare
from onecard_env import DRAW, KEEP, UnoRules, action_card, action_suit, observation_slices
from onecard_env.selfplay import seat_advantages

RULES = UnoRules(players=2)
OBSERVATION_OPTIONS = {"observation": "compact", "history": 12}
PARTS = observation_slices("uno", observation="compact")
PLAY_EVENT, DRAW_EVENT = 1, 2  # kinds of event in the history

ROLLOUT, MINIBATCH, GAE_LAMBDA, CLIP = 16, 2048, 0.8, 0.2
LEARNING_RATE, ENTROPY_WEIGHT, BELIEF_WEIGHT = 3e-3, 0.02, 0.5
WIDTH = 48


def kind_of(card):
    """0 to 12 for a coloured card, 13 and 14 for the wilds, and 15 for no card."""
    return 15 if card is None else card % 13 if card < 52 else card - 39


def by_colour(counts):
    """Copies of each card, as (games, 4 colours, 13 kinds)."""
    return counts[:, :52].unflatten(1, (4, 13))


def by_kind(counts):
    """Copies of each kind, as (games, 16), numbered as in kind_of."""
    return torch.cat([by_colour(counts).sum(1), pad(counts[:, 52:], (0, 1))], 1)


def size_features(sizes):
    """The last few cards of a hand matter most, so they get one feature each."""
    sizes = sizes.flatten(1)
    return torch.cat([one_hot(sizes.long().clamp(1, 4) - 1, 4).flatten(1), sizes / 8], 1)


class Network(nn.Module):
    observation_options = OBSERVATION_OPTIONS  # what the arena gives to act_batch

    def __init__(self):
        super().__init__()
        actions = range(RULES.num_actions)
        colours = [4 if action_suit(action) is None else action_suit(action) for action in actions]
        kinds = [kind_of(action_card(action)) for action in actions]
        self.register_buffer("colour_of", torch.tensor(colours))
        self.register_buffer("kind_of", torch.tensor(kinds))

        self.read_colour = nn.Linear(13 + 13 + 3 + 3 * OBSERVATION_OPTIONS["history"], WIDTH)
        self.read_position = nn.Linear(WIDTH + 10 + 4 + 1, WIDTH)
        self.kind_embedding = nn.Embedding(16, WIDTH)
        self.read_move = nn.Linear(WIDTH + 2, WIDTH)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 32), nn.ReLU(), nn.Linear(32, 1))
        self.predict_colour, self.predict_wilds = nn.Linear(WIDTH, 13), nn.Linear(WIDTH, 2)
        self.critic_colour = nn.Linear(2 * 13 + 1, 24)
        self.critic = nn.Sequential(nn.Linear(24 + 10 + 4 + 3, 48), nn.ReLU(), nn.Linear(48, 1))
        nn.init.normal_(self.kind_embedding.weight, std=0.3)

    def timelines(self, history):
        """For each colour and event: this seat played it, the opponent did, or it drew on it."""
        kind, seat, action, cards = history.long().unbind(2)  # seat 0 is the observer
        played, theirs = kind == PLAY_EVENT, seat == 1
        places = torch.arange(history.shape[1], device=history.device)
        last_play = (played * places).cummax(1).values
        colour_in_force = torch.where(played, self.colour_of[action], 4).gather(1, last_play)
        drew = (kind == DRAW_EVENT) & theirs & (cards == 1)
        events = torch.stack([played & ~theirs, played & theirs, drew], 1)
        colours = colour_in_force[:, None] == torch.arange(4, device=history.device)[:, None]
        return (colours[:, :, None] & events[:, None]).flatten(2)

    def forward(self, observation, history, mask):
        """The log-probabilities of the actions, and logits for a card of the opponent's hand."""
        seen = {name: observation[:, where].float() for name, where in PARTS.items()}
        hand, unseen, opponent_size = seen["hand"], seen["unseen"], seen["hand_sizes"][:, :1]
        per_colour = [
            by_colour(hand),
            by_colour(unseen) / 2 - 0.75,
            one_hot(seen["suit"][:, 0].long(), 4)[..., None],
            (seen["ruled_out"][:, :4] / opponent_size)[..., None],
            by_colour(hand).any(2, keepdim=True),
            self.timelines(history),
        ]
        colours = self.read_colour(torch.cat(per_colour, 2)).relu()
        sizes = size_features(torch.cat([hand.sum(1, keepdim=True), opponent_size], 1))
        may_keep = mask[:, KEEP, None]
        overall = [colours.mean(1), sizes, hand[:, 52:], unseen[:, 52:] / 4, may_keep]
        position = self.read_position(torch.cat(overall, 1))

        # Only the legal moves are scored: about four of the 62 actions.
        game, action = mask.nonzero(as_tuple=True)
        kind = self.kind_of[action]
        five_colours = pad(colours, (0, 0, 0, 1)).flatten(0, 1)  # the fifth, for no colour, is 0
        move = [
            five_colours.index_select(0, 5 * game + self.colour_of[action]),
            by_kind(hand)[game, kind, None] - 1,
            by_kind(unseen)[game, kind, None] / 4 - 1,
        ]
        moves = self.read_move(torch.cat(move, 1)) + self.kind_embedding(kind)
        scores = self.score(moves + position.index_select(0, game))[:, 0]
        logits = scores.new_full(mask.shape, -1e9).index_put((game, action), scores)

        # The belief is learned as a correction to a uniform draw from the unseen cards.
        belief = [self.predict_colour(colours).flatten(1), self.predict_wilds(position)]
        return logits.log_softmax(1), torch.cat(belief, 1) + (unseen + 1e-6).log()

    def value(self, observation, hands):
        """The chance that the seat on turn wins, from both hands."""
        own, other = hands.float().unbind(1)
        suit = one_hot(observation[:, PARTS["suit"]][:, 0].long(), 4)[..., None]
        colours = self.critic_colour(torch.cat([by_colour(own), by_colour(other), suit], 2))
        top_kind = self.kind_of[observation[:, PARTS["top_card"]].long().clamp(max=DRAW)]
        overall = [
            colours.relu().sum(1),
            size_features(hands.sum(2)),
            hands[:, :, 52:].flatten(1),
            by_kind(own).gather(1, top_kind) > 0,
            (by_kind(own) * by_kind(other)).sum(1, keepdim=True) / 4,
            observation[:, PARTS["drawn_card"]] > 0,
        ]
        return self.critic(torch.cat(overall, 1))[:, 0].sigmoid()

    @torch.no_grad()
    def act_batch(self, observations, masks):
        """With this method the network is an agent, for the arena or as an opponent."""
        arrays = observations["observation"], observations["history"], masks
        log_probs, _ = self(*map(torch.from_numpy, arrays))
        return log_probs.masked_fill(torch.from_numpy(masks) == 0, -torch.inf).argmax(1).numpy()


@torch.no_grad()
def collect(envs, network, observations, info, device):
    """Play ROLLOUT steps in every game. Returns the samples, and where the games now stand."""
    steps, seats, values, outcomes = [], [], [], []
    while True:
        observation, history, mask, hands = (
            torch.as_tensor((observations | info)[key], device=device)
            for key in ("observation", "history", "action_mask", "hands")
        )
        # One seat's loss is the other's win, so one value serves both.
        value = network.value(observation, hands).cpu().numpy()[:, None]
        values.append(np.where(info["seat"][:, None] == np.arange(2), value, 1 - value))
        seats.append(info["seat"])
        if len(steps) == ROLLOUT:
            break
        log_probs, _ = network(observation, history, mask)
        action = sample(log_probs, mask)
        steps.append((observation, history, mask, hands, action, log_probs.gather(1, action)))
        observations, _, terminated, truncated, info = envs.step(action[:, 0].cpu().numpy())
        outcomes.append((info["rewards"], terminated, truncated))

    advantages, returns, valid = seat_advantages(
        seats,
        values,
        *zip(*outcomes, strict=True),
        autoreset_mode="same_step",
        gae_lambda=GAE_LAMBDA,
    )
    targets = [torch.as_tensor(array.ravel(), device=device) for array in (advantages, returns)]
    samples = [*map(torch.cat, zip(*steps, strict=True)), *targets]
    return samples, torch.as_tensor(np.flatnonzero(valid), device=device), observations, info


def sample(log_probs, mask):
    """One legal action for each game, with one random number each."""
    totals = (log_probs.exp() * mask).cumsum(1)
    return torch.searchsorted(totals, (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:])


def losses(network, observation, history, mask, hands, action, old_log_prob, advantage, returns):
    """PPO's clipped loss, the policy's entropy, the critic's loss and the belief's."""
    log_probs, belief = network(observation, history, mask)
    ratio = (log_probs.gather(1, action) - old_log_prob)[:, 0].exp()
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    policy = -torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
    entropy = -(log_probs.exp() * log_probs).sum(1).mean()
    critic = (network.value(observation, hands) - returns).square().mean()
    return policy, entropy, critic, cross_entropy(belief, hands[:, 1] / hands[:, 1].sum(1, True))


def train(network, args):
    envs = gymnasium.make_vec(
        "onecard_env:Uno-v0",
        num_envs=args.envs,
        rules=RULES,
        opponents=None,  # the network plays every seat
        skip_forced=True,
        show_hands=True,
        autoreset_mode="same_step",
        **OBSERVATION_OPTIONS,
    )
    observations, info = envs.reset(seed=args.seed)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    for update in range(1, args.updates + 1):
        remaining = 1 - (update - 1) / args.updates
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * remaining
        samples, valid, observations, info = collect(envs, network, observations, info, args.device)
        for rows in valid[torch.randperm(len(valid))].chunk(max(1, len(valid) // MINIBATCH)):
            policy, entropy, critic, belief = losses(network, *(each[rows] for each in samples))
            optimiser.zero_grad()
            (
                policy - ENTROPY_WEIGHT * remaining * entropy + critic + BELIEF_WEIGHT * belief
            ).backward()
            optimiser.step()
        if update % max(1, args.updates // 10) == 0:
            print(
                f"{update * ROLLOUT * args.envs:,} decisions, {time.process_time():.0f} s of CPU: "
                f"entropy {entropy:.3f}, critic loss {critic:.4f}, belief loss {belief:.3f}",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--updates", type=int, default=200)
    parser.add_argument("--envs", type=int, default=2048, help="games played at once")
    parser.add_argument("--games", type=int, default=100_000, help="for the evaluation")
    parser.add_argument("--device", default="cpu", help="for training, such as cuda")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    network = Network().to(args.device)
    train(network, args)
    entrants = {"self-play": network.cpu()}
    print(compare(entrants, "heuristic", rules=RULES, games=args.games, seed=args.seed, workers=1))


if __name__ == "__main__":
    main()
