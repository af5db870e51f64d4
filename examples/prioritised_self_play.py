"""Prioritised fictitious self-play: meet most often the opponents that you beat least."""

import argparse

from onecard_agents.training import train

win_rates = {}


def prioritise(status):
    for name, (wins, games) in status.results.items():
        if games:
            win_rates[name] = 0.8 * win_rates.get(name, 0.5) + 0.2 * wins / games
    status.pool.set_weights({name: (1 - rate) ** 2 + 0.001 for name, rate in win_rates.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5_000_000)
    steps = parser.parse_args().steps
    print(train(game="uno", players=2, opponents="league", callback=prioritise, steps=steps))
