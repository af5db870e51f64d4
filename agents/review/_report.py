"""Reviews as text and as JSON, with totals for each player."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from onecard_env._support.text import printable
from onecard_env._table.people import People, Person

from ..advice._terminal import print_table
from ._choices import Choice, Total, total_of
from ._page import player_names, points, shown_numbers, summary
from ._review import Review


def totals(paths: Sequence[str], reviews: Sequence[Review]) -> list[Total]:
    """By person, who may change seats between records."""
    files = [(review.record, Path(path)) for path, review in zip(paths, reviews, strict=True)]
    people = People(files)
    games_of: dict[Person, list[list[Choice]]] = {}
    for review, file in zip(reviews, files, strict=True):
        seated = people.seated(*file)
        for seat in review.seats:
            choices = [choice for choice in review.choices if choice.seat == seat]
            games_of.setdefault(seated[seat], []).append(choices)
    return [total_of(people.label(person), games) for person, games in games_of.items()]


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
    by_person = [vars(each) for each in totals(paths, reviews)]
    return {"version": 1, "records": records, "totals": by_person}


def print_review(path: str, review: Review) -> None:
    print(f"{printable(path)}: {summary(review.record)}")
    if not review.infers:
        print("Hands were not inferred from the choices. In a long game, that needs --deals.")
    if not review.choices:
        print("There was no choice to make.\n")
        return
    names = player_names(review.record)
    numbers = shown_numbers(review.record)

    def number_of(choice: Choice) -> str:
        shown = numbers[choice.move - 1]
        return str(shown) if shown == choice.move else f"{shown} ({choice.move})"

    rows = [
        (
            number_of(choice),
            names[choice.seat],
            choice.name,
            "the same" if choice.best_action == choice.action else choice.best_name,
            f"{choice.chance:.0%}",
            points(choice.given_up, *choice.given_up_ci95),
            "mistake" if choice.is_mistake else "",
        )
        for choice in review.choices
    ]
    print_table(("move", "player", "played", "best move", "chance", "points given up", ""), rows)
    if any(numbers[choice.move - 1] != choice.move for choice in review.choices):
        print("A move's number in brackets counts keeps too, as onecard-advise --move does.")
    if review.mistakes:
        worst = max(review.mistakes, key=lambda choice: choice.given_up)
        print(
            f"The largest mistake is move {numbers[worst.move - 1]}: {names[worst.seat]} chose "
            f"{worst.name}, and {worst.best_name} wins {100 * worst.given_up:.1f} points more.\n"
        )
    else:
        print("No move was clearly worse than the best.\n")


def print_totals(paths: Sequence[str], reviews: Sequence[Review]) -> None:
    rows = [
        (
            total.player,
            *(f"{count:,}" for count in (total.games, total.choices, total.mistakes)),
            points(total.given_up_per_game, *total.ci95),
        )
        for total in totals(paths, reviews)
    ]
    print("Totals:")
    print_table(("player", "games", "choices", "mistakes", "points given up per game"), rows)
    fewest = min(review.deals for review in reviews)
    agents = " and ".join(dict.fromkeys(review.agent for review in reviews))
    print(
        "A point is 1% of chance to win the game. Brackets give 95% intervals.\n"
        f"Games were played out by {printable(agents)}, on {fewest:,} deals or more."
    )
