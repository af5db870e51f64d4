"""advise and onecard-advise."""

import json
import shlex

import pytest

from onecard_agents.advice import advise, describe_view
from onecard_agents.advice.command import main
from onecard_env import Game, OneCardRules, UnoRules, card_id, make_agent

POSITION = '--hand "spade 4, spade Jack" --top "spade 9" --others 1'


def test_a_sure_win_ranks_first():
    best, other = advise(describe_view(["spade 4", "spade Jack"], "spade 9", [1]), deals=1000)
    assert (best.name, best.chance, best.behind) == ("spade Jack", 1, 0)
    assert best.ci95 == (0.997, 1)
    assert other.ci95[0] < other.chance < other.ci95[1] < 0.9
    assert other.behind_ci95[0] < other.behind == pytest.approx(1 - other.chance)


def test_chances_agree_with_games_played_on_samples():
    view = describe_view(["red 4", "blue 5"], "red 5", [2, 1], rules=UnoRules(3), seen=["wild"])
    agent, best = make_agent("heuristic"), advise(view, agent="heuristic")[0]
    wins = 0
    for seed in range(1500):
        game = view.sample(seed)
        game.step(best.action)
        while not game.is_over:
            game.step(agent.act(game.view(game.current_player)))
        wins += 0 in game.winners
    assert best.chance == pytest.approx(wins / 1500, abs=0.035)


def test_intervals_cover_about_95_percent():
    view = describe_view(["heart 4", "spade 5"], "spade 9", [2, 2])
    truth = advise(view, deals=200_000, agent="first", seed=1000)[0].chance
    intervals = [advise(view, deals=300, agent="first", seed=seed)[0].ci95 for seed in range(400)]
    assert 0.92 <= sum(low <= truth <= high for low, high in intervals) / 400 <= 0.98


def test_a_described_view_holds_what_was_said():
    view = describe_view(["2h", "7s"], "spade 2", [3, 5, 1], seen=["2s", "2h"], pending_draw=4)
    assert (list(view.hand_sizes), view.pending_draw, view.discard_size) == ([2, 3, 5, 1], 4, 2)
    assert card_id("2s") not in view.unseen


def test_advice_needs_a_turn_and_a_compiled_agent():
    game = Game(OneCardRules(), 0)
    with pytest.raises(ValueError, match="not on turn"):
        advise(game.view((game.current_player + 1) % 4))
    with pytest.raises(ValueError, match="bundled agent"):
        advise(game.view(game.current_player), agent=lambda view: 0)


def test_the_command_prints_a_table_or_json(capsys):
    assert main(shlex.split(POSITION + " --deals 500")) == 0
    table = capsys.readouterr().out
    assert "The best move is spade Jack." in table
    assert "500 deals" in table
    uno = '--game UNO --hand " Wild,red 4, " --top wild --colour Blue --others "3, 2" --json'
    assert main(shlex.split(uno + " --deals 200")) == 0
    names = {move["name"] for move in json.loads(capsys.readouterr().out)["moves"]}
    assert names == {"wild red", "wild yellow", "wild green", "wild blue"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--seen 4s,4s", "spade 4 is given 3 times, but the pack has 2"),
        ("--others 90,90", "only 101 are unaccounted for"),
        ("--others 0", "at least 1"),
        ("--hand ,", "no cards"),
        ("--hand spde", "spde"),
        ("--pending 2", "no attack can be pending on spade 9"),
        ("--players 3", "table of 3"),
        ("--colour red", "belongs to UNO"),
        ("--rounds 5000", "at most 100 rounds"),
        ("--deals 1000000000", "deals"),
        ("--agent chmpion", "champion"),
    ],
)
def test_an_impossible_position_is_explained(capsys, flags, message):
    assert main(shlex.split(f"{POSITION} {flags}")) == 1
    assert message in capsys.readouterr().err
