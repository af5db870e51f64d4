"""Reviews as text and as JSON, with totals for each player."""

from collections.abc import Iterable, Sequence
from typing import Any

from onecard_env._support.text import printable

from ..advice._terminal import print_table
from ._choices import Choice, Total, total_of
from ._page import player_names, points, summary
from ._review import Review


def totals(reviews: Iterable[Review]) -> list[Total]:
    """By name, so a player may change seats between records."""
    games_of: dict[str, list[list[Choice]]] = {}
    for review in reviews:
        names = player_names(review.record)
        for seat in review.seats:
            choices = [choice for choice in review.choices if choice.seat == seat]
            games_of.setdefault(names[seat], []).append(choices)
    return [total_of(name, games) for name, games in games_of.items()]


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
            points(choice.given_up, *choice.given_up_ci95),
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
            points(total.given_up_per_game, *total.ci95),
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
