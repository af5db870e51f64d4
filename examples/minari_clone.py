"""Save a million decisions of `champion` as a Minari data set, and train a clone on it.

The data set goes to Minari's folder: MINARI_DATASETS_PATH, or else ~/.minari/datasets. A later run
with the same --dataset loads it from there.
"""

import argparse
import warnings

import gymnasium
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer
from torch import nn
from torch.nn.functional import cross_entropy, one_hot, pad

from onecard_agents.arena import compare
from onecard_env import UnoRules, action_card, action_suit, observation_slices

# Minari pays a few milliseconds for each episode, so an episode is a whole game to 500 points.
ENV_ID = "onecard_env:Uno-v0"
SETTINGS = {
    "players": 2,
    "target_score": 500,
    "opponents": "champion",
    "skip_forced": True,
    "observation": "compact",
}
PARTS = observation_slices("uno", observation="compact")
ENVS, MINIBATCH = 256, 1024


def play_episodes(decisions, seed):
    """Whole episodes with at least this many decisions, all of them made by `champion`."""
    envs = gymnasium.make_vec(ENV_ID, num_envs=min(ENVS, 1 + decisions // 1000), **SETTINGS)
    observations, info = envs.reset(seed=seed)
    seen, steps = [(observations, info["action_mask"])], []
    starts = np.zeros(envs.num_envs, int)
    while decisions > 0:
        actions = envs.suggest("champion")
        observations, rewards, terminated, truncated, info = envs.step(actions)
        seen.append((observations, info["action_mask"]))
        steps.append((actions, rewards, terminated, truncated))
        for game in np.flatnonzero(terminated | truncated):
            episode = episode_of(game, seen[starts[game] :], steps[starts[game] :])
            starts[game] = len(steps) + 1  # the next step only deals again
            decisions -= len(episode)
            yield episode


def episode_of(game, seen, steps):
    observations, masks, actions, rewards, terminations, truncations = (
        np.array([batch[game] for batch in column])
        for column in (*zip(*seen, strict=True), *zip(*steps, strict=True))
    )
    return EpisodeBuffer(
        observations=observations,
        actions=actions,
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
        infos={"action_mask": masks},
    )


def save_dataset(name, decisions, seed):
    env = gymnasium.make(ENV_ID, **SETTINGS)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`(author|author_email|code_permalink)` is set to None")
        minari.create_dataset_from_buffers(
            name,
            list(play_episodes(decisions, seed)),
            env=env,
            eval_env=env,
            algorithm_name="champion",
            description="UNO for two to 500 points, with onecard-env's champion in both seats",
            requirements=["onecard-env"],
        )


class Clone(nn.Module):
    """Scores each legal move from its kind and its colour's cards. The colours share weights."""

    def __init__(self):
        super().__init__()
        self.observation_options = {"observation": "compact"}  # what the arena gives to act_batch
        # The draw and the keep have the colour 4 and the kind 15. The wilds are kinds 13 and 14.
        actions = range(UnoRules.num_actions)
        colours, cards = map(action_suit, actions), map(action_card, actions)
        self.colour_of = torch.tensor([4 if colour is None else colour for colour in colours])
        kinds = [15 if card is None else card % 13 if card < 52 else card - 39 for card in cards]
        self.kind_of = torch.tensor(kinds)
        self.score = nn.Sequential(
            nn.Linear(16 + 16 + 2 + 6, 64),
            nn.ReLU(),
            nn.Linear(64, 32),
            nn.ReLU(),
            nn.Linear(32, 1),
        )

    def forward(self, observations, masks):
        seen = {name: observations[:, where].float() for name, where in PARTS.items()}
        hand, unseen = (seen[name][:, :52].unflatten(1, (4, 13)) for name in ("hand", "unseen"))
        sizes = torch.column_stack([seen["hand"].sum(1), seen["hand_sizes"][:, 0]])
        per_colour = [
            one_hot(seen["suit"][:, 0].long(), 4),
            seen["ruled_out"][:, :4] / sizes[:, 1:],
            unseen.mean(2),
        ]
        colours = pad(torch.cat([hand, torch.stack(per_colour, 2)], 2), (0, 0, 0, 1))
        kinds = pad(torch.stack([hand.sum(1), unseen.mean(1)], 2), (0, 0, 0, 3))
        position = torch.cat([sizes / 8, 1 / sizes, seen["hand"][:, 52:]], 1)

        game, action = masks.nonzero(as_tuple=True)
        colour, kind = self.colour_of[action], self.kind_of[action]
        move = [one_hot(kind, 16), colours[game, colour], kinds[game, kind], position[game]]
        scores = self.score(torch.cat(move, 1))[:, 0]
        return torch.full(masks.shape, -torch.inf).index_put((game, action), scores)

    @torch.no_grad()
    def act_batch(self, observations, masks):
        return self(torch.from_numpy(observations), torch.from_numpy(masks)).argmax(1).numpy()


def train(clone, dataset, epochs):
    """Behaviour cloning. The last twentieth of the decisions is held out."""
    # An episode has one more observation than actions: the one after its end.
    episodes = [
        (episode.observations[:-1], episode.infos["action_mask"][:-1], episode.actions)
        for episode in dataset.iterate_episodes()
    ]
    observations, masks, actions = (
        torch.from_numpy(np.concatenate(column)) for column in zip(*episodes, strict=True)
    )
    kept = len(actions) * 19 // 20
    optimiser = torch.optim.Adam(clone.parameters())
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = 0.01 * (1 - epoch / epochs) ** 2
        for rows in torch.randperm(kept).split(MINIBATCH):
            optimiser.zero_grad()
            cross_entropy(clone(observations[rows], masks[rows]), actions[rows]).backward()
            optimiser.step()
        with torch.no_grad():
            agrees = clone(observations[kept:], masks[kept:]).argmax(1) == actions[kept:]
        print(f"epoch {epoch + 1}: agrees on {agrees.float().mean():.1%} of held-out decisions")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dataset", default="uno/champion-v0", help="its Minari id")
    parser.add_argument("--decisions", type=int, default=1_000_000)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--games", type=int, default=100_000, help="for the evaluation")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    if args.dataset not in minari.list_local_datasets():
        save_dataset(args.dataset, args.decisions, args.seed)
    dataset = minari.load_dataset(args.dataset)
    print(f"{args.dataset}: {dataset.total_steps:,} decisions, {dataset.total_episodes:,} episodes")

    torch.manual_seed(args.seed)
    clone = Clone()
    train(clone, dataset, args.epochs)
    entrants, rules = {"clone": clone, "champion": "champion"}, UnoRules(players=2)
    print(compare(entrants, "heuristic", rules=rules, games=args.games, seed=args.seed, workers=1))


if __name__ == "__main__":
    main()
