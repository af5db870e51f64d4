"""Self-play PPO for UNO for two, with a network of your own.

The policy reads the compact observation and the last public events. Two more parts serve only the
training: a critic that sees both hands, and a head that predicts the opponent's hand. The colours
are interchangeable, so all four go through the same weights.
"""

import argparse

import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot, pad

from onecard_agents.training import train
from onecard_env import DRAW, KEEP, UnoRules, action_card, action_suit, observation_slices

PARTS = observation_slices("uno", observation="compact")
PLAY_EVENT, DRAW_EVENT = 1, 2  # kinds of event in the history
HISTORY, WIDTH, BELIEF_WEIGHT = 12, 48, 0.5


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
    observation_options = {"observation": "compact", "history": HISTORY}  # noqa: RUF012

    def __init__(self, observation_space, action_space):
        super().__init__()
        actions = range(action_space.n)
        colours = [4 if action_suit(action) is None else action_suit(action) for action in actions]
        kinds = [kind_of(action_card(action)) for action in actions]
        self.register_buffer("colour_of", torch.tensor(colours))
        self.register_buffer("kind_of", torch.tensor(kinds))

        self.read_colour = nn.Linear(13 + 13 + 3 + 3 * HISTORY, WIDTH)
        self.read_position = nn.Linear(WIDTH + 10 + 4 + 1, WIDTH)
        self.kind_embedding = nn.Embedding(16, WIDTH)
        self.read_move = nn.Linear(WIDTH + 2, WIDTH)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, 32), nn.ReLU(), nn.Linear(32, 1))
        self.predict_colour, self.predict_wilds = nn.Linear(WIDTH, 13), nn.Linear(WIDTH, 2)
        self.critic_colour = nn.Linear(2 * 13 + 1, 24)
        self.value = nn.Sequential(nn.Linear(24 + 10 + 4 + 3, 48), nn.ReLU(), nn.Linear(48, 1))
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

    def forward(self, observations, mask):
        """The logits of the actions. The values come from `critic`."""
        observation, history = observations["observation"], observations["history"]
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
        logits = scores.new_zeros(mask.shape).index_put((game, action), scores)
        self.hidden = colours, position, unseen  # for the auxiliary loss, which is asked for next
        return logits, None

    def auxiliary_loss(self, observations, hands):
        """Predict a card of the opponent's hand, as a correction to a uniform draw."""
        colours, position, unseen = self.hidden
        belief = [self.predict_colour(colours).flatten(1), self.predict_wilds(position)]
        logits = torch.cat(belief, 1) + (unseen + 1e-6).log()
        return BELIEF_WEIGHT * cross_entropy(logits, hands[:, 1] / hands[:, 1].sum(1, True))

    def critic(self, observations, hands):
        """The chance that the seat on turn wins, from both hands."""
        observation = observations["observation"]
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
        return self.value(torch.cat(overall, 1))[:, 0].sigmoid()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--device", default="cpu", help="such as cuda")
    flags = vars(parser.parse_args())
    print(train(Network, rules=UnoRules(players=2), opponents="self", **flags))
