"""A run of the bundled MLP is also a compiled agent, which plays as its torch module does."""

import functools
import pickle
import random
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import torch
from networks import Small
from playing import hands_of, random_rules, small_rules
from runs import DATA, DUEL, FLAGS, refusal, tiny

from onecard_agents._network.module_file import MODULES, read_module_file
from onecard_agents.advice import advise
from onecard_agents.arena import compare
from onecard_agents.exact import GameTree
from onecard_agents.search import LocalBestResponse, PolicySearch, SearchAgent
from onecard_agents.training._networks.factory import NetworkFactory
from onecard_agents.training._networks.state import arrays_of
from onecard_agents.training.command import main
from onecard_agents.training.mlp import MLP
from onecard_env import CHALLENGE, Game, GameBatch, Pool, UnoRules, make_agent, make_rules
from onecard_env._players.player import Player

pytestmark = pytest.mark.usefixtures("small_runs")

STORED = DATA / "run-v5"
OFFICIAL = UnoRules.official(players=2)


def saved(layout, temperature=0.5, canonical=True, **arguments):
    """The name of a file with random weights, whose moves differ clearly."""
    factory = NetworkFactory.of(functools.partial(MLP, **arguments), layout).in_frame(canonical)
    module = factory.copy()
    module.policy.weight.data *= 300
    factory.save("mlp.safetensors", arrays_of(module), temperature)
    return "mlp.safetensors"


def batches(rules, moves=40):
    """Games of random play, each time with the indices of those that go on."""
    games, rng = GameBatch.deal(rules, 16, seed=0), np.random.default_rng(0)
    for move in range(moves):
        live = np.flatnonzero(~games.is_over)
        if move % 4 == 1 and len(live):
            yield games, live
        games.step((games.masks() * rng.random(games.masks().shape)).argmax(1))


def rules_of(layout, rng):
    """Large tables, several rounds and odd packs are among them."""
    game = layout.partition("-")[0]
    while True:
        rules = rng.choice([random_rules, random_rules, small_rules])(game, rng)
        if getattr(rules, "challenge", False) == (layout == "uno-challenge"):
            return rules


@pytest.mark.parametrize(
    ("layout", "arguments"),
    [
        ("onecard", {"width": 64, "blocks": 0}),
        ("onecard", {"width": 7, "observation": "extended"}),
        ("uno", {"width": 100, "blocks": 3, "canonical": "suits"}),
        ("uno", {"width": 256, "observation": "extended"}),
        ("uno-challenge", {"width": 1024, "blocks": 0}),
        ("uno-challenge", {"width": 65, "blocks": 2, "observation": "extended"}),
    ],
)
def test_it_has_the_probabilities_of_the_module_under_any_rules(layout, arguments):
    name, rng, spread = saved(layout, **arguments), random.Random(0), 0
    agents = make_agent(name), make_agent(f"torch:{name}")
    for rules in (rules_of(layout, rng) for _ in range(8)):
        compiled, module = (Player(agent, rules) for agent in agents)
        assert compiled.is_compiled
        for games, live in batches(rules):
            for method in (Player.probabilities, Player.preferences):
                found, expected = (method(each, games, live) for each in (compiled, module))
                np.testing.assert_allclose(found, expected, atol=1e-4)
            uniform = games.masks()[live] / games.masks()[live].sum(1, keepdims=True)
            spread = max(spread, np.abs(found - uniform).max())
    assert spread > 0.2


def test_a_trained_run_plays_the_same_games_compiled(capsys):
    assert main([*FLAGS, "--network=mlp", "--steps=1k", "--out=run"]) == 0
    assert "Give ./run wherever" in capsys.readouterr().out
    compiled, module = (
        compare({"run": name}, "heuristic", rules=DUEL, games=400, workers=1).results
        for name in ("run", "torch:run")
    )
    assert compiled == module


def test_it_samples_by_its_probabilities_and_its_seed():
    name = saved("uno", observation="extended")
    view = Game.from_position(DUEL, [["red 1", "red 5", "wild"], [9]], "red 9").view()
    moves = [
        [agent.act(view) for _ in range(4000)] for agent in map(make_agent, [name] * 2, [1] * 2)
    ]
    expected = torch.tensor(make_agent(name).scores(view) / 0.5).softmax(0)
    assert moves[0] == moves[1]
    assert np.bincount(moves[0], minlength=62) / 4000 == pytest.approx(expected, abs=0.025)
    assert expected.max() < 0.9


def test_hidden_cards_change_nothing():
    player, changed = Player(STORED, OFFICIAL), 0
    for games, live in batches(OFFICIAL, moves=80):
        worlds = games.sample(0)
        changed += hands_of(games.game(live[0])) != hands_of(worlds.game(live[0]))
        assert (player.probabilities(games, live) == player.probabilities(worlds, live)).all()
    assert changed > 10


def test_it_plays_uno_with_and_without_challenges_but_no_other_game():
    name, chances = saved("uno", temperature=1), 0
    player = Player(name, OFFICIAL)
    for games, live in batches(OFFICIAL, moves=200):
        chances += games.masks()[live, CHALLENGE].sum()
        assert not player.probabilities(games, live)[:, CHALLENGE].any()
    assert chances
    assert compare([STORED], "random", rules=DUEL, games=200, workers=1).results[0].win_rate > 0.3
    with pytest.raises(ValueError, match="plays UNO, not One Card"):
        make_agent(name).act(Game(seed=0).view())


def test_it_needs_neither_torch_nor_stored_code():
    code = f"""
import sys
sys.modules["torch"] = None
from onecard_env import Game, UnoRules, make_agent
print(make_agent({saved("uno", temperature=0)!r}).act(Game(UnoRules(2), 3).view()))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert int(printed) == make_agent("torch:mlp.safetensors").act(Game(DUEL, 3).view())
    assert "code" not in read_module_file("mlp.safetensors").facts


def test_every_tool_takes_it():
    view = Game(OFFICIAL, 1).view()
    agent = pickle.loads(pickle.dumps(make_agent(STORED, 0)))
    searches = [
        LocalBestResponse(STORED, 0, simulations=20),
        PolicySearch(STORED, 0, simulations=20),
        SearchAgent(0, simulations=20, base=STORED),
    ]
    assert {each.act(view) for each in (agent, *searches)} <= set(view.legal_actions())
    assert SearchAgent(0, simulations=0, base=STORED).act(view) == agent.scores(view).argmax()
    assert len(advise(view, deals=100, agent=STORED, opponents=STORED)) == len(view.legal_actions())
    envs = gymnasium.make_vec("onecard_env:UnoOfficial-v0", 4, opponents=Pool([STORED, "first"]))
    envs.reset(seed=0)
    assert not envs.step(envs.suggest(STORED))[4]["illegal_action"].any()
    tree = GameTree(make_rules("UnoTiny-v0"), progress=False)
    assert tree.exploitability(STORED) == pytest.approx(
        tree.exploitability(f"torch:{STORED}"), abs=1e-5
    )
    with pytest.raises(ValueError, match="give it views"):
        agent.scores(view.observation())


def test_what_cannot_be_compiled_is_named_for_torch(capsys):
    tiny(Small, out="own")
    with pytest.raises(ValueError, match="if you trust it, write 'torch:own"):
        make_agent("own")
    wide = ["--network=mlp", "--network-arguments", "width=1025", "blocks=0", "--optimiser=adam"]
    assert main([*FLAGS, *wide, "--steps=1", "--out=wide"]) == 0
    assert "Give torch:wide wherever" in capsys.readouterr().out
    with pytest.raises(ValueError, match="at most 1,024; write 'torch:wide'"):
        make_agent("wide")


def test_our_own_network_cannot_start_from_it(capsys):
    assert "weights for --network mlp" in refusal(capsys, *FLAGS, f"--init={STORED}")


@pytest.mark.parametrize(
    ("tensors", "facts", "cause"),
    [
        ({"first.weight": np.zeros((8, 5), "f4")}, {}, "not that of mlp"),
        ({"first.weight": np.zeros(8, "f4")}, {}, "not that of mlp"),
        ({"blocks.0.3.weight": np.zeros((8, 9), "f4")}, {}, r"of shape \(8, 8\)"),
        ({"blocks.1.1.weight": np.zeros((8, 8), "f4")}, {}, "blocks.1.1.bias must be"),
        ({"policy.bias": np.full(63, np.nan, "f4")}, {}, "not finite"),
        ({}, {"layout": "onecard"}, "not that of mlp"),
        ({}, {"layout": "chess"}, "not that of mlp"),
        ({}, {"frame": "usual"}, "not that of mlp"),
        ({}, {"temperature": "nan"}, "not that of mlp"),
    ],
)
def test_a_wrong_file_is_refused(tensors, facts, cause):
    file = read_module_file(STORED)
    MODULES.save("wrong.safetensors", file.game, file.tensors | tensors, file.facts | facts)
    with pytest.raises(ValueError, match=f"wrong.safetensors.*{cause}"):
        make_agent("wrong.safetensors")
