"""Everything that `make_agent` takes, and its errors."""

import functools
import pickle
import sys
from importlib.resources import files

import numpy as np
import pytest
from playing import GAMES, finish, lowest_card, make_env, midgame

from onecard_agents.heuristics import FirstAgent
from onecard_env import Agent, Game, UnoRules, make_agent
from onecard_env.agent import agent_names

SOURCE = """
def lowest(view):
    return view.legal_actions()[0]

class Thing:
    def __init__(self, seed=None):
        self.seed = seed

    def act(self, view):
        return lowest(view)

thing = Thing(5)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [path for path in sys.path if path])
    yield tmp_path
    for module in ("my_bot", "my_bots", "my_bots.simple", "my_neighbour"):
        sys.modules.pop(module, None)


def test_the_bundled_names():
    assert {"random", "first", "aggressive", "defensive", "heuristic"} <= set(agent_names())
    for spelling in ("first", " FIRST\r\n", "first-v0"):
        assert type(make_agent(spelling)) is FirstAgent
    assert isinstance(make_agent("first"), Agent)


@pytest.mark.parametrize("name", GAMES)
def test_the_seed_decides_a_random_agents_moves(name):
    view = next(
        view
        for seed in range(50)
        if len((view := midgame(name, seed=seed).view()).legal_actions()) > 1
    )

    def moves(agent):
        return [agent.act(view) for _ in range(40)]

    agent = make_agent("random", 1)
    assert moves(agent) == moves(make_agent("random", 1)) != moves(make_agent("random", 2))
    assert moves(pickle.loads(pickle.dumps(agent))) == moves(agent)


def test_a_compiled_agent_needs_a_view_with_a_move():
    game, agent = midgame("onecard"), make_agent("first")
    with pytest.raises(TypeError, match="acts on a View"):
        agent.act(game)
    with pytest.raises(ValueError, match="not on turn"):
        agent.act(game.view((game.current_player + 1) % 4))
    finish(game)
    with pytest.raises(ValueError, match="the game is over"):
        agent.act(game.view())


def test_objects_classes_and_functions():
    class Seeded:
        def __init__(self, seed, style="calm"):
            self.made_with = (seed, style)

        def act(self, view):
            return lowest_card(view)

    class BatchOnly:
        def act_batch(self, observations, masks):
            return masks.argmax(1)

    view, made = midgame("onecard").view(), Seeded(1)
    assert make_agent(made, seed=2) is made
    assert make_agent(Seeded, seed=2).made_with == (2, "calm")
    assert make_agent(functools.partial(Seeded, style="wild"), 2).made_with == (2, "wild")
    assert make_agent(functools.partial(Seeded, seed=7), 2).made_with == (7, "calm")
    for spec in (lowest_card, functools.partial(lowest_card), made.act, BatchOnly, BatchOnly()):
        assert make_agent(spec).act(view) == lowest_card(view)


@pytest.mark.parametrize("source", ["my_bot", "my_bot.py", "my_bots.simple", "my_bots/simple.py"])
def test_code_by_module_or_file(folder, source):
    (folder / "my_bots").mkdir()
    for path in ("my_bot.py", "my_bots/simple.py"):
        (folder / path).write_text(SOURCE)
    view = midgame("uno").view()
    assert [make_agent(f"{source}:{thing}", 3).seed for thing in ("Thing", "thing")] == [3, 5]
    for attribute in ("lowest", "thing.act"):
        assert make_agent(f"{source}:{attribute}").act(view) == view.legal_actions()[0]
    with pytest.raises(ValueError, match="has no 'lowst'; did you mean 'lowest'"):
        make_agent(f"{source}:lowst")


def test_a_file_from_windows_with_a_neighbour(folder):
    (folder / "my bots").mkdir()
    (folder / "my bots" / "my_neighbour.py").write_text(SOURCE)
    path = folder / "my bots" / "Bot.PY"
    path.write_bytes(b"\xef\xbb\xbffrom my_neighbour import Thing\r\n")
    assert make_agent(f" {path}:Thing ", 4).seed == 4


def test_an_edited_file_is_read_again(folder):
    for action in (1, 2):
        (folder / "bot.py").write_text(f"def act(view): return {action}")
        assert make_agent("bot.py:act").act(None) == action


@pytest.mark.parametrize(
    ("text", "message"),
    [("def (", "SyntaxError"), ("1 / 0", "ZeroDivisionError"), ("raise SystemExit", "SystemExit")],
)
def test_a_file_that_fails(folder, text, message):
    (folder / "bot.py").write_text(text)
    for _ in range(2):
        with pytest.raises(ValueError, match=f"cannot load bot.py: {message}"):
            make_agent("bot.py:Thing")


def test_saved_weights_by_file_or_folder(folder):
    weights = (files("onecard_agents") / "weights" / "champion-uno.safetensors").read_bytes()
    (folder / "run").mkdir()
    (folder / "run" / "agent.safetensors").write_bytes(weights)
    views = [Game(UnoRules(), seed).view() for seed in range(10)]
    expected = list(map(make_agent("champion").act, views))
    for spec in ("run", folder / "run", "run/agent.safetensors"):
        assert list(map(make_agent(spec).act, views)) == expected
    with pytest.raises(ValueError, match="plays UNO, not One Card"):
        make_env("onecard", opponents="run")


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("randm", ValueError, "unknown agent 'randm'; did you mean 'random'"),
        ("", ValueError, "choose from .*heuristic"),
        ("x" * 5000, ValueError, "unknown agent"),
        ("model.zip", ValueError, "unpickles it; if you trust it, write 'sb3:model.zip'"),
        ("bot.py", ValueError, "bot.py:MyAgent"),
        ("bot.py:Thing", ValueError, "cannot load bot.py: FileNotFoundError"),
        ("no_such_module:Thing", ValueError, "No module named 'no_such_module'"),
        ("runs/missing.safetensors", FileNotFoundError, "missing.safetensors"),
        ("math:pi", TypeError, "is no agent"),
        (None, TypeError, "is no agent"),
        (int, TypeError, "is no agent"),
        (np.zeros(2), TypeError, "is no agent"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors(folder, spec, error, message):
    with pytest.raises(error, match=message):
        make_agent(spec)
