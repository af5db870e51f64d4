"""A network for the small games that reads the history, trained by regularised self-play.

    python examples/small_game_network.py --steps 2000000

The same run is ``onecard-train --game UnoSmall-v0 --method mmd --network THIS_FILE:Net``.
"""

import argparse

import torch
from torch import nn

from onecard_agents.training import train
from onecard_env import CHALLENGE, DRAW, KEEP, observation_slices

HISTORY, WIDTH = 10, 48
ONES, WILDS = [1, 14, 27], [52, 53]  # the cards red 1, yellow 1 and green 1, and the wilds
BY_COLOUR = [[1, 53, 57], [14, 54, 58], [27, 55, 59]]  # the actions that put each colour in force
OTHERS = [DRAW, KEEP, CHALLENGE]
AT = {name: part.start for name, part in observation_slices("UnoSmall-v0", "compact").items()}
PILES = [AT["hand"], AT["unseen"], AT["shown_hands"]]
COLOUR_COUNTS = [[pile + card for pile in PILES] for card in ONES]
OTHER_COUNTS = [pile + card for pile in PILES for card in WILDS]
OTHER_COUNTS += [AT["stock_size"], AT["hand_sizes"], AT["drawn_card"], AT["pending_draw"]]


class Net(nn.Module):
    """The three colours are alike, so they share their weights."""

    observation_options = {"observation": "compact", "history": HISTORY}  # noqa: RUF012

    def __init__(self, observation_space, action_space):
        super().__init__()
        self.register_buffer("actions", torch.tensor([*sum(BY_COLOUR, []), *OTHERS]))  # noqa: RUF017
        self.register_buffer("codes", torch.eye(action_space.n)[:, self.actions])
        self.register_buffer("levels", torch.arange(3))
        self.read_colour = nn.Linear(3 * 3 + 2 + 3 * HISTORY, WIDTH)
        self.read_rest = nn.Linear(3 * len(OTHER_COUNTS) + 5 * HISTORY, WIDTH)
        self.own, self.pooled = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.colour_head, self.other_head = nn.Linear(WIDTH, 3), nn.Linear(WIDTH, len(OTHERS) + 1)

    def forward(self, observations, masks):
        seen, (_, seat, action, _) = observations["observation"], observations["history"].unbind(2)
        events = nn.functional.embedding(action.long(), self.codes)
        plays = events[..., :9].unflatten(2, (3, 3))  # by game, event, colour and card
        colours = [
            (seen[:, COLOUR_COUNTS, None] > self.levels).flatten(2),
            seen[:, None, [AT["suit"], AT["colour_before"]]] == self.levels[:, None],
            plays.transpose(1, 2).flatten(2),
        ]
        rest = [(seen[:, OTHER_COUNTS, None] > self.levels).flatten(1), seat, events[..., 9]]
        rest += [(plays[:, :, 0] + plays[:, :, 1] + plays[:, :, 2]).flatten(1)]
        colours, rest = (
            torch.cat([part.float() for part in parts], -1) for parts in (colours, rest)
        )
        hidden = (self.read_colour(colours) + self.read_rest(rest)[:, None]).relu()
        hidden = (self.own(hidden) + self.pooled(hidden.sum(1))[:, None]).relu()
        others = self.other_head(hidden.sum(1))
        scores = torch.cat([self.colour_head(hidden).flatten(1), others[:, 1:]], 1)
        return scores.new_zeros(masks.shape).index_copy(1, self.actions, scores), others[:, 0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--out")
    print(train(Net, game="UnoSmall-v0", method="mmd", **vars(parser.parse_args())))
