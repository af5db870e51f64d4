"""review and onecard-review."""

import json
import re

import numpy as np
import pytest
from playing import finish, midgame, play

from onecard_agents.advice._playouts import Playouts
from onecard_agents.review import review
from onecard_agents.review._choices import judge
from onecard_agents.review.command import main
from onecard_env import Game, OneCardRules, Record, UnoRules, make_agent

QUICK = {"deals": 400, "agent": "heuristic", "opponents": "heuristic"}
FLAGS = ["--deals", "400", "--agent", "heuristic", "--opponents", "heuristic"]


def blundered(names=("Ann", "Ben"), hidden="spade 5"):
    """The Jack would skip Ben and let Ann go out. She plays the 4, and Ben goes out."""
    hands = [["spade 4", "spade Jack"], [hidden]]
    game = Game.from_position(OneCardRules(players=2), hands, "spade 9", seed=0)
    play(game, "spade 4", hidden)
    return Record.from_game(game, names)


def test_a_blunder_is_found_and_measured():
    result = review(blundered(), deals=2000)
    (blunder,) = result.choices
    assert result.mistakes == [blunder]
    assert (blunder.move, blunder.seat, blunder.best_name) == (1, 0, "spade Jack")
    assert blunder.given_up_ci95[0] < blunder.given_up < blunder.given_up_ci95[1]
    assert blunder.given_up == pytest.approx(1 - blunder.chance)
    assert [move.options for move in result.moves] == [2, 1]


def test_a_blunder_planted_in_a_whole_game_is_the_largest_mistake():
    game, agent, planted = Game(UnoRules.official(players=2), 4), make_agent("heuristic", 0), None
    number = 0
    while not game.is_over:
        view, number = game.view(), number + 1
        action = agent.act(view)
        if planted is None and len(view.hand) == 1 and action in view.hand:
            action, planted = 52, number  # draws, with the winning card in hand
        game.step(action)
    mistakes = review(Record.from_game(game), **QUICK | {"opponents": None}).mistakes
    assert max(mistakes, key=lambda choice: choice.given_up).move == planted


def test_a_move_is_judged_from_what_its_player_knew():
    one, other = (blundered(hidden=card) for card in ("spade 5", "heart 4"))
    assert review(one, seat=0, **QUICK).moves == review(other, seat="ann", **QUICK).moves


def test_the_seed_decides_and_the_workers_do_not():
    record = Record.from_game(midgame("uno", 6))
    alone = review(record, workers=1, **QUICK)
    assert alone == review(record, workers=3, **QUICK) != review(record, seed=1, **QUICK)
    assert alone != review(record, **QUICK | {"opponents": None})
    assert review(record, seat=2, **QUICK).moves == tuple(m for m in alone.moves if m.seat == 2)


def test_a_seat_in_a_long_game_gets_about_the_work_of_one_in_a_short_game(monkeypatch):
    def count(_, view, actions, deals, seeds, chains):
        work.append(deals * len(actions) + 150 * chains)  # in playouts
        return Coins({}).wins(view, actions, deals, seeds, chains)

    finish(game := Game(UnoRules(target_score=500), 3))
    work = []
    monkeypatch.setattr(Playouts, "wins", count)
    result = review(Record.from_game(game), seat=0)
    assert len(result.choices) > 50
    assert sum(work) < 550_000  # of 0.15 ms each


def test_by_default_too_a_seats_figures_do_not_depend_on_the_other_seats(monkeypatch):
    monkeypatch.setattr(Playouts, "wins", lambda _, *arguments: Coins({}).wins(*arguments))
    finish(game := Game(UnoRules(players=3), 3))
    record = Record.from_game(game)
    everyone = review(record)
    for seat in range(3):
        assert review(record, seat=seat).moves == tuple(m for m in everyone.moves if m.seat == seat)


def test_a_game_of_a_hundred_rounds_can_be_reviewed(monkeypatch):
    monkeypatch.setattr(Playouts, "wins", lambda _, *arguments: Coins({}).wins(*arguments))
    finish(game := Game(OneCardRules(players=10, rounds=100), 0))
    record = Record.from_game(game)
    assert len(record.actions) > 5_000
    assert not review(record, seat=0, workers=1).infers


def test_a_keep_has_no_number_of_its_own_as_on_the_page(tmp_path, capsys):
    hands = [["blue 1"], ["red skip", "red 1"]]
    game = Game.from_position(UnoRules(players=2), hands, "red 5", stock=["red 2"], seed=0)
    Record.from_game(play(game, "draw", "keep", "red 1")).save(tmp_path / "game.json")
    assert main([str(tmp_path / "game.json"), "--seat", "1", *FLAGS]) == 0
    text = capsys.readouterr().out
    assert re.search(r"\n +2 \(3\) +Seat 1 +red 1", text)
    assert "The largest mistake is move 2:" in text


class Coins:
    """Stands in for the playouts, with a known chance for each action."""

    def __init__(self, chances):
        self.chances = chances

    def wins(self, view, actions, deals, seeds, chains):
        chances = [self.chances.get(action, 0.4) for action in actions]
        return np.random.default_rng(seeds).binomial(1, chances, (deals, len(actions)))


def test_equal_moves_are_no_mistakes_and_a_true_gap_is_covered():
    hands = [["wild", "+4"], ["r1"]]
    view = Game.from_position(UnoRules(players=2), hands, "red 5", seed=0).view()
    equal = [judge(view, 53, 1, Coins({}), 800, seed) for seed in range(300)]
    assert sum(choice.is_mistake for choice in equal) <= 1
    assert abs(np.mean([choice._gap for choice in equal])) < 0.005  # the search alone gives 0.05
    worse = [judge(view, 53, 1, Coins({53: 0.28}), 800, seed) for seed in range(300)]
    assert sum(low <= 0.12 <= high for low, high in (c.given_up_ci95 for c in worse)) >= 276
    assert sum(choice.is_mistake for choice in worse) >= 276


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blundered(["[b]Ann\x1b", "Ben"]).save("one.json")
    blundered(["Ben", "[b]Ann\x1b"]).save("two.json")
    return tmp_path


def test_the_command_lists_choices_and_totals_by_name(files, capsys):
    assert main(["one.json", *FLAGS, "two.json", "one.json"]) == 0
    text = capsys.readouterr().out
    assert re.search(r"1 +\[b]Ann\\x1b +spade 4 +spade Jack .* mistake\n", text)
    assert "The largest mistake is move 1: Ben chose spade 4" in text
    assert re.search(r"Totals:.*Ann\\x1b +3 +2 +2 .*Ben +3 +1 +1 ", text, re.DOTALL)

    assert main(["one.json", "two.json", "--seat", "Ben", "--json", *FLAGS]) == 0
    report = json.loads(capsys.readouterr().out)
    (total,), (choice,) = report["totals"], report["records"][1]["choices"]
    assert total["given_up_per_game"] == pytest.approx(choice["given_up"] / 2)


def test_games_without_moves_and_with_several_rounds(files, capsys):
    Record.from_game(Game(seed=0)).save("new.json")
    finish(game := Game(OneCardRules(2, 1, rounds=2), 0))
    Record.from_game(game).save("rounds.json")
    for path, words in [("new.json", "no choice to make"), ("rounds.json", "Totals")]:
        assert main([path, "--html", "page.html", *FLAGS]) == 0
        assert words in capsys.readouterr().out
    assert "Round 2 of 2" in (files / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("one.json missing.json", "missing.json: No such file"),
        ("one.json --seat 2", "seat must be from 0 to 1"),
        ("one.json two.json --seat Bem", "one.json: the record has no player 'Bem'"),
        ("???.json --html page.html", "--html shows one game"),
        ("one.json --html one.json", "also uses it"),
        ("--html one.json two.json", "it exists, and is not a review's page"),
        ("one.json --html missing/page.html", "cannot write missing/page.html"),
        ("one.json --agent math:sin", "runs in Python"),
        ("long.json", "at most 100 rounds"),
    ],
)
def test_bad_input_is_refused_before_any_work(files, capsys, arguments, cause):
    Record.from_game(Game(OneCardRules(rounds=500), 0)).save("long.json")
    assert main(arguments.split()) == 1
    out, err = capsys.readouterr()
    assert not out
    assert cause in err
