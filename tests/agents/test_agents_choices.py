"""What the agents play in positions whose answer is known."""

from collections import Counter

import numpy as np
import pytest
from playing import GAMES, positions

from onecard_agents.heuristics import CONSIDERATIONS, HeuristicAgent
from onecard_agents.search import SearchAgent
from onecard_agents.tuning import FIXED, tune
from onecard_env import DRAW, Game, OneCardRules, action_name, make_agent
from onecard_env._players.runner import Runner
from onecard_env.agent import agent_names


def view_of(hand, **settings):
    others = [["club 4", "club 5", "club 6"], ["club 8", "club 9"], ["club 10", "club King"]]
    return Game.from_position(OneCardRules(**settings), [hand, *others], "spade 9", seed=0).view(0)


@pytest.mark.parametrize(
    ("agent", "expected"),
    [("first", "spade 2"), ("aggressive", "spade 3"), ("defensive", "spade King")],
)
def test_styles(agent, expected):
    view = view_of(["spade 2", "spade 3", "spade 7", "spade Jack", "spade King"], free_draw=True)
    assert action_name(make_agent(agent).act(view)) == expected


def test_random_takes_each_legal_action_equally():
    view, agent = (
        view_of(["spade 2", "spade 2", "heart 9"], free_draw=True),
        make_agent("random", 0),
    )
    counts = Counter(agent.act(view) for _ in range(3000))
    assert sorted(counts) == view.legal_actions()
    assert all(900 < count < 1100 for count in counts.values())


def test_own_weights_steer_the_heuristic():
    view = view_of(["spade 2", "spade Jack"], free_draw=True)
    assert action_name(HeuristicAgent(weights={"skips": 1}).act(view)) == "spade Jack"
    assert HeuristicAgent(weights={"passes": 1}).act(view) == DRAW
    with pytest.raises((TypeError, ValueError), match="skips"):
        HeuristicAgent(weights={"skip": 1})
    with pytest.raises(ValueError, match="finite"):
        HeuristicAgent(weights={"skips": float("nan")})


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("agent", agent_names())
def test_every_agent_plays_legally_under_any_rules(name, agent):
    player = make_agent(agent, 0)
    if agent.startswith("search"):
        player = type(player)(0, simulations=20)
    for game in positions(name, 8 if agent == "search-v1" else 25, limit=120):
        if not game.is_over:
            assert player.act(game.view(game.current_player)) in game.legal_actions()


@pytest.mark.parametrize("agent", ["heuristic", "champion"])
def test_bare_matches_end_as_games_played_from_views(agent):
    rules, seeds, player = OneCardRules(), np.arange(100), make_agent(agent)
    scores = Runner(rules, 100, [agent] * 4, record=False).play(seeds, seeds * 0).scores
    for seed in range(100):
        game = Game(rules, seed)
        while not game.is_over:
            game.step(player.act(game.view(game.current_player)))
        assert list(game.scores) == scores[seed].tolist()


def test_search_overrules_its_base_for_a_sure_win():
    """At a table of two, a Jack brings the turn straight back."""
    hands = [["spade 4", "spade Jack"], ["club 4"]]
    view = Game.from_position(OneCardRules(players=2), hands, "spade 9").view(0)
    base = HeuristicAgent(weights={"skips": -1})
    assert action_name(SearchAgent(0, simulations=0, base=base).act(view)) == "spade 4"
    assert action_name(SearchAgent(0, base=base).act(view)) == "spade Jack"


@pytest.mark.parametrize("base", ["champion", "heuristic"])
def test_search_without_simulations_is_its_base(base):
    for game in positions("uno", 10, limit=60):
        if not game.is_over:
            view = game.view(game.current_player)
            assert SearchAgent(0, 0, base).act(view) == make_agent(base).act(view)


def test_search_repeats_from_its_seed():
    view = view_of(["spade 4", "spade 5", "spade 6", "heart 9"])

    def moves(seed):
        agent = SearchAgent(seed, simulations=40, base=HeuristicAgent(weights={}))
        return [agent.act(view) for _ in range(20)]

    assert moves(1) == moves(1) != moves(2)


@pytest.mark.parametrize("bad", [{"simulations": -1}, {"simulations": 10**9}, {"base": "random"}])
def test_search_refuses_bad_settings(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        SearchAgent(**bad)


def test_tuning_learns_to_keep_wilds():
    weights = tune("uno", generations=2, seed=0)
    assert list(weights) == list(CONSIDERATIONS)[:23]
    assert weights.items() >= FIXED["uno"].items()
    assert weights["wild"] < 0
