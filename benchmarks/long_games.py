"""Short games or long ones, under the printed rules for two: ``python -m benchmarks.long_games``.

Two networks first learn apart, by self-play. One is paid as usual. The other gets a half for a win
and minus a half for a loss, with a discount. So it puts the end off whenever it is behind, and
learns to play with large hands. Then both go on in one league, with the usual reward, no discount
and no penalty on a draw. Half of their games are self-play, and the others are against the latest
and the first network of either style.
"""

import itertools
import sys
from pathlib import Path

import torch

from onecard_agents.arena import compare
from onecard_agents.training._keywords import Keywords
from onecard_agents.training._methods.ppo_tensors import TensorPPO
from onecard_agents.training._recipes import RECIPES
from onecard_env import Pool
from onecard_env._support.commands import Parser

from .champion import UNSEEN, lengths, percent

_RECIPE = RECIPES["uno-official-v3"]
_RULES = _RECIPE.main_rules
_SMALL = {"envs": 2048, "critic_width": 128, "network_arguments": {"width": 128}}
_STYLES = ("short", "long")
_DISCOUNT = 0.98
_IN_LEAGUE = {"self_play": 0.5, "learning_rate": 0.001, "first_entropy": 0.04}
_WARM_UP = 0.15  # the share of the league's steps in which only the critics learn
_UPDATES_A_TURN = 8  # then the league gets the learner's new weights


def learner_for(keywords: dict) -> TensorPPO:
    asked = Keywords({"rules": _RULES, **keywords}, ())
    settings = asked.new_settings()
    learner = TensorPPO(settings, asked.objects(settings))
    if settings.init:
        learner.networks.load_agent(settings.init)
    learner.reset_envs()
    return learner


def pay_around_zero(learner: TensorPPO) -> None:
    step = learner.games_in_play.step

    def shifted(actions):
        result = step(actions)
        has_winner = result.ended & ~result.truncated
        return result._replace(rewards=result.rewards - 0.5 * has_winner[:, None])

    learner.games_in_play.step = shifted


def take_turn(learner: TensorPPO, steps: int, path: Path) -> None:
    for _ in range(_UPDATES_A_TURN):
        figures = learner.update(min(learner.steps / steps, 1)).figures
    learner.networks.save_agent(path)
    length = figures.get("rollout/decisions_per_game", float("nan"))
    print(f"{path.stem}: {learner.steps:,} steps, {length:.0f} decisions a game", file=sys.stderr)


def train_apart(style: str, keywords: dict, steps: int, path: Path) -> None:
    gamma = _DISCOUNT if style == "long" else 1.0
    learner = learner_for(keywords | {"opponents": "self", "self_play": 0.0, "gamma": gamma})
    if style == "long":
        pay_around_zero(learner)
    while learner.steps < steps:
        take_turn(learner, steps, path)


def warm_up_critic(learner: TensorPPO, steps: float) -> None:
    """A new critic learns long games more slowly, and until then it would spoil that style."""
    learner.networks.network.requires_grad_(False)
    while learner.steps < steps:
        learner.update(0)
    learner.networks.network.requires_grad_(True)
    learner.reset_envs()  # which also makes new CUDA graphs


def train_together(keywords: dict, steps: int, files: dict[str, Path]) -> None:
    first = {style: files[f"{style}, apart"] for style in _STYLES}
    anchors = {f"first {style}": path for style, path in first.items()}
    league = Pool(first | anchors, dict.fromkeys(_STYLES, 3))
    keywords = keywords | _IN_LEAGUE | {"opponents": league}
    learners = {
        style: learner_for(keywords | {"init": path, "seed": keywords["seed"] + number})
        for number, (style, path) in enumerate(first.items(), 1)
    }
    for learner in learners.values():
        warm_up_critic(learner, _WARM_UP * steps)
    is_done = False
    while not is_done:
        for style, learner in learners.items():
            take_turn(learner, steps, files[f"{style}, in the league"])
            league.add(style, files[f"{style}, in the league"], league.weights[style])
            is_done = learner.steps >= steps


def print_tables(files: dict[str, Path], games: int) -> None:
    def result(agent, against):
        return compare([agent], against, rules=_RULES, games=games, seed=UNSEEN).results[0]

    def cell(found):
        return (
            f"{percent(found.win_rate, found.ci95)}; {found.truncated / found.games:.1%} unfinished"
        )

    print("| style | win % against `heuristic` | against `champion-v2` | games against itself |")
    print("|---" * 4 + "|")
    for name, path in files.items():
        cells = [cell(result(path, against)) for against in ("heuristic", "champion-v2")]
        print(f"| {name} | {' | '.join(cells)} | {lengths(path, path, _RULES, games // 10)} |")
    print("\n| style | against | win % | the other's |\n" + "|---" * 4 + "|")
    for first, second in itertools.combinations(files, 2):
        found = result(files[second], files[first])
        losses = 1 - found.win_rate - found.truncated / found.games
        print(f"| {second} | {first} | {cell(found)} | {100 * losses:.2f} |", flush=True)


def main():
    parser = Parser(prog="python -m benchmarks.long_games", description=__doc__)
    parser.add_argument("--apart", type=int, default=200_000_000, help="steps of each style")
    parser.add_argument("--together", type=int, default=1_000_000_000, help="and in the league")
    parser.add_argument("--small", action="store_true", help="small networks, for a CPU")
    parser.add_argument("--games", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--out", default="runs/long-games", help="default: %(default)s")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    Path(flags.out).mkdir(parents=True, exist_ok=True)
    files = {
        f"{style}, {stage}": Path(flags.out, f"{style}-{stage.split()[-1]}.safetensors")
        for stage in ("apart", "in the league")
        for style in _STYLES
    }
    keywords = {**_RECIPE.settings, **(_SMALL if flags.small else {}), "seed": flags.seed}
    for style in _STYLES:
        train_apart(style, keywords, flags.apart, files[f"{style}, apart"])
    train_together(keywords, flags.together, files)
    print_tables(files, flags.games)


if __name__ == "__main__":
    main()
