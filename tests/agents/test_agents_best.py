"""The name "best", and the places that say which network it stood for."""

import io
import json

import pytest

from onecard_agents.advice import advise
from onecard_agents.advice.command import main as advise_command
from onecard_agents.neural import BestAgent
from onecard_agents.review import review
from onecard_env import Game, OneCardRules, Record, UnoRules, make_agent
from onecard_env._players.spec import AgentSpec
from onecard_env.terminal.command import main as table_game

DUEL = UnoRules(players=2)


@pytest.mark.parametrize(
    ("rules", "name"),
    [(OneCardRules(), "champion"), (DUEL, "champion-v2"), (UnoRules.official(), "champion-v2")],
)
def test_best_plays_as_the_network_that_it_names(rules, name):
    for spec in ("best", " Best ", BestAgent, BestAgent(0)):
        assert AgentSpec.parse(spec).fixed_name(rules) == name
    assert AgentSpec.parse("lbr:best").fixed_name(rules) == f"lbr:{name}"
    assert AgentSpec.parse("mine.py:best").fixed_name(rules) == "mine.py:best"
    game, best, fixed = Game(rules, seed=1), make_agent("best", 3), make_agent(name, 3)
    while not game.is_over and game.turns < 200:
        action = best.act(game.view())
        assert action == fixed.act(game.view())
        game.step(action)


def test_advice_and_reviews_use_it_and_name_it(capsys):
    game = Game(DUEL, seed=0, record=True)
    assert advise(game.view(), deals=100) == advise(game.view(), deals=100, agent="champion-v2")
    game.step(game.legal_actions()[0])
    assert review(Record.from_game(game), deals=400).agent == "champion-v2"
    advise_command(["--hand", "red 1", "--top", "red 2", "--others", "3", "--json", "--deals=100"])
    assert json.loads(capsys.readouterr().out)["agent"] == "champion-v2"


def test_the_table_game_names_it_in_hints_and_records(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nquit\n"))
    flags = "--game uno -n 2 --names Ann --bots best --seed 1 --record g.json"
    table_game(flags.split())
    assert "(from champion-v2)" in capsys.readouterr().out
    assert Record.load("g.json").agents == (None, "champion-v2")
