"""Reviews as text and as JSON, with totals for each player."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import Any

from onecard_env._support.text import printable

from ..advice._terminal import print_table
from ._choices import Choice
from ._page import player_names, points_given_up, summary
from ._review import Review

_Z = NormalDist().inv_cdf(0.975)


@dataclasses.dataclass(frozen=True)
class Total:
    """One player over all records. The interval covers the noise of the playouts."""

    player: str
    games: int
    choices: int
    mistakes: int
    given_up_per_game: float
    ci95: tuple[float, float]


def totals(reviews: Iterable[Review]) -> list[Total]:
    """By name, so a player may change seats between records."""
    games_of: dict[str, list[list[Choice]]] = {}
    for review in reviews:
        names = player_names(review.record)
        for seat in review.seats:
            choices = [choice for choice in review.choices if choice.seat == seat]
            games_of.setdefault(names[seat], []).append(choices)
    found = []
    for name, games in games_of.items():
        choices = [choice for game in games for choice in game]
        mean = sum(choice._gap for choice in choices) / len(games)
        reach = _Z * math.hypot(*(choice._error for choice in choices)) / len(games)
        mistakes = sum(choice.is_mistake for choice in choices)
        # Where the move played looked best, a slightly better one may have been missed.
        missed = math.hypot(
            *(each.given_up_ci95[1] for each in choices if not (each._error or each._gap))
        )
        high = mean + math.hypot(reach, missed / len(games))
        interval = max(mean - reach, 0.0), max(high, 0.0)
        found.append(Total(name, len(games), len(choices), mistakes, max(mean, 0.0), interval))
    return found


def as_json(paths: Sequence[str], reviews: Sequence[Review]) -> dict[str, Any]:
    records = [
        {
            "file": path,
            "names": player_names(review.record),
            "agent": review.agent,
            "deals": review.deals,
            "infers": review.infers,
            "choices": [
                {name: value for name, value in vars(choice).items() if not name.startswith("_")}
                for choice in review.choices
            ],
        }
        for path, review in zip(paths, reviews, strict=True)
    ]
    return {"version": 1, "records": records, "totals": [vars(each) for each in totals(reviews)]}


def print_review(path: str, review: Review) -> None:
    print(f"{printable(path)}: {summary(review.record)}")
    if not review.infers:
        print("Hands were not inferred from the choices. In a long game, that needs --deals.")
    if not review.choices:
        print("There was no choice to make.\n")
        return
    names = player_names(review.record)
    rows = [
        (
            str(choice.move),
            names[choice.seat],
            choice.name,
            "the same" if choice.best_action == choice.action else choice.best_name,
            f"{choice.chance:.0%}",
            points_given_up(choice),
            "mistake" * choice.is_mistake,
        )
        for choice in review.choices
    ]
    print_table(("move", "player", "played", "best move", "chance", "points given up", ""), rows)
    if review.mistakes:
        worst = max(review.mistakes, key=lambda choice: choice.given_up)
        print(
            f"The largest mistake is move {worst.move}: {names[worst.seat]} chose {worst.name}, "
            f"and {worst.best_name} wins {100 * worst.given_up:.1f} points more.\n"
        )
    else:
        print("No move was clearly worse than the best.\n")


def print_totals(reviews: Sequence[Review]) -> None:
    rows = [
        (
            total.player,
            *(f"{count:,}" for count in (total.games, total.choices, total.mistakes)),
            "{:.1f} ({:.1f} to {:.1f})".format(
                *(100 * share for share in (total.given_up_per_game, *total.ci95))
            ),
        )
        for total in totals(reviews)
    ]
    print("Totals:")
    print_table(("player", "games", "choices", "mistakes", "points given up per game"), rows)
    fewest, most = (pick(review.deals for review in reviews) for pick in (min, max))
    deals = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
    agents = " and ".join(dict.fromkeys(review.agent for review in reviews))
    print(
        "A point is 1% of chance to win the game. Brackets give 95% intervals.\n"
        f"Games were played out by {printable(agents)}, with --deals {deals}."
    )
