"""Search with your own network: try each legal move on sampled deals, and ask for its value."""

import numpy as np
import torch

from onecard_env import Game, GameBatch, UnoRules


def search(network, views, deals=64, seed=0):
    """The best action in each view. `network` gives a seat's chance of winning."""
    positions = GameBatch.of(views)
    worlds = positions.repeat(deals).sample(seed)  # the hidden cards are dealt anew
    world, action = worlds.masks().nonzero()  # a leaf for each legal move in each world
    leaves = worlds[world]
    seat = leaves.current_player
    leaves.step(action)
    with torch.no_grad():
        values = network(torch.from_numpy(leaves.observe(seat=seat))).numpy()[:, 0]
    values = np.where(leaves.is_over, leaves.win_shares[np.arange(len(leaves)), seat], values)
    totals = np.where(positions.masks(), 0.0, -np.inf)
    np.add.at(totals, (world // deals, action), values)
    return totals.argmax(axis=1)


if __name__ == "__main__":
    torch.manual_seed(0)
    game = Game(UnoRules(players=2), seed=0)
    size = len(game.view().observation())
    layers = torch.nn.Linear(size, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1)
    network = torch.nn.Sequential(*layers, torch.nn.Sigmoid())  # put your trained critic here
    while not game.is_over:
        game.step(search(network, [game.view()], seed=game.turns)[0])
    print(f"seat {game.winners[0]} wins after {game.turns} turns")
