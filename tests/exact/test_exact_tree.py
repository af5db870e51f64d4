"""`GameTree`, against an independent solver's values, OpenSpiel, and games that are played."""

import dataclasses
import importlib
import json
import random

import numpy as np
import pyspiel
import pytest
import torch
from open_spiel.python.algorithms import cfr, exploitability
from open_spiel.python.policy import Policy

from onecard_agents.arena import compare
from onecard_agents.arena.command import main
from onecard_agents.exact import GameTree
from onecard_env import AgentError, Game, OneCardRules, UnoRules, make_agent, make_rules
from onecard_env.compiled import strategy
from onecard_env.openspiel import load_game

TINY = make_rules("UnoTiny-v0")
FOR_TWO = {"players": 2, "reshuffle": False}
ONE_CARD = OneCardRules(
    initial_cards=1, cards=["2s", "2s", "7s", "7s", "2h", "2h", "2s"], free_draw=True, **FOR_TWO
)
OPENINGS = UnoRules.official(
    initial_cards=1, cards=["r1", "r1", "g1", "r skip", "w", "+4"], draw_until_playable=True,
    max_turns=4, **FOR_TWO,
)  # fmt: skip
# OpenSpiel walks every order of a deal, so a card or a turn more takes it many times as long.
SIX_CARDS = dataclasses.replace(TINY, cards=["r1", "r1", "r1", "g1", "g1", "+4"])
TWO_TURNS = dataclasses.replace(OPENINGS, max_turns=2)


@pytest.fixture(scope="module")
def tiny():
    return GameTree(TINY)


@pytest.mark.parametrize(
    ("name", "histories", "starter_wins", "gap"),
    [("UnoTiny-v0", 936, 79.048, 7.142857), ("UnoSmall-v0", 329_613, 68.811, 14.759757)],
)
def test_the_values_are_those_of_an_independent_solver(name, histories, starter_wins, gap):
    tree = GameTree(name)
    solution = tree.solve(1e-5)
    assert tree.histories == histories
    assert round(100 * tree.exploitability("random"), 6) == gap
    assert round(100 * solution.starter_wins, 3) == starter_wins
    assert tree.exploitability(solution) == pytest.approx(solution.exploitability, abs=1e-12)
    assert solution.exploitability <= 1e-5


@pytest.mark.slow
def test_the_medium_game_too():
    tree = GameTree("UnoMedium-v0")
    assert round(100 * tree.exploitability("random"), 6) == 15.505527
    assert round(100 * tree.solve().starter_wins, 2) == 67.41


class Scrambled(Policy):
    """Random probabilities for each view, which differ between the seats. Seed 0 is uniform."""

    def __init__(self, seed):
        self.seed = seed

    def probabilities(self, view):
        rng = random.Random(str((self.seed, view.seat, view.hand, view.history)))
        weights = [rng.random() ** (2 * bool(self.seed)) * legal for legal in view.action_mask()]
        return np.divide(weights, sum(weights))

    def act(self, view):
        raise AssertionError("its probabilities are enough")

    def action_probabilities(self, state, player_id=None):
        row = self.probabilities(state.view())
        return {action: row[action] for action in state.legal_actions()}


@pytest.mark.parametrize(
    ("rules", "seed"),
    [
        (SIX_CARDS, 1),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in ((SIX_CARDS, 0), (ONE_CARD, 0), (ONE_CARD, 1), (TWO_TURNS, 1))
        ),
    ],
)
def test_openspiels_nash_conv_agrees(rules, seed):
    theirs = exploitability.nash_conv(load_game(rules), Scrambled(seed))
    assert theirs > 0.01
    assert 4 * GameTree(rules).exploitability(Scrambled(seed)) == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("rules", [TINY, ONE_CARD, OPENINGS])
def test_openspiels_own_check_passes_with_dealt_cards(rules):
    pyspiel.random_sim_test(load_game(rules), num_sims=5, serialize=True, verbose=False)
    assert pyspiel.load_game(str(load_game(rules))).rules == rules


@pytest.mark.parametrize(
    "walk", [cfr.CFRSolver, lambda g: exploitability.nash_conv(g, Scrambled(0))]
)
def test_openspiel_does_not_walk_a_full_pack_for_ever(walk):
    with pytest.raises(ValueError, match="would never end"):
        walk(pyspiel.load_game("python_onecard(players=2,max_turns=100)"))


@pytest.mark.parametrize("rules", [TINY, ONE_CARD, OPENINGS])
def test_played_games_agree_with_the_exact_win_rate(rules):
    [result] = compare(["champion-v1"], "random", rules=rules, games=200_000, workers=1).results
    exact = GameTree(rules).win_rate("champion-v1", "random")
    assert abs(result.win_rate - exact) < result.ci95[1] - result.ci95[0] < 0.005


def test_a_solution_plays_its_mixture_from_views_and_by_the_seed():
    tree = GameTree(OPENINGS)
    solution = tree.solve(1e-3)
    wrapper = type("Wrapper", (), {"act": print, "probabilities": solution.probabilities})
    assert tree.exploitability(wrapper) == pytest.approx(solution.exploitability)
    first, again = (
        compare([solution], "random", rules=OPENINGS, games=600, workers=1) for _ in "12"
    )
    assert first.results == again.results
    assert abs(first.results[0].win_rate - tree.win_rate(solution, "random")) < 0.06
    with pytest.raises(ValueError, match="is a solution of"):
        solution.act(Game(TINY, 0).view())


def lowest(view):
    return view.legal_actions()[0]


def by_seat(view):
    return view.legal_actions()[-view.seat]


class Batched:
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


def later_highest(view):
    return view.legal_actions()[-any(e.seat == view.seat for e in view.history)]


class Remembers:
    has_moved = False

    def act(self, view):
        action, self.has_moved = view.legal_actions()[-self.has_moved], True
        return action


class Recurrent:
    def act_batch(self, observations, masks, info):
        highest = masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)
        return np.where(info["new_game"], masks.argmax(axis=1), highest)


def test_each_form_of_an_agent_gives_the_same_figure(tiny):
    def figures(agent):
        return pytest.approx([tiny.exploitability(agent), tiny.win_rate(agent, "random")])

    low, seated, later = map(figures, (lowest, by_seat, later_highest))
    assert low == figures(Batched).expected
    assert seated == figures(strategy(by_seat)).expected
    assert later == figures(Remembers).expected == figures(Recurrent())
    assert low != seated.expected != later


def test_a_torch_network_is_asked_for_its_softmax_in_one_batch(tiny):
    batches = []

    class Flat(torch.nn.Module):
        observation_options = {"observation": "compact", "history": 4}  # noqa: RUF012

        def forward(self, observations, masks):
            batches.append(len(observations["history"]))
            return torch.zeros(masks.shape), None

    assert tiny.exploitability(Flat()) == pytest.approx(tiny.exploitability("random"))
    assert batches == [246]


def test_chance_without_probabilities_is_refused(tiny):
    rng = random.Random(0)

    def seldom(view):
        return view.legal_actions()[-(rng.random() < 0.002)]

    def compiled(view, rng):
        return rng.choice(view.legal_actions())

    for agent in (seldom, strategy(compiled)):
        with pytest.raises(ValueError, match="uses chance"):
            tiny.exploitability(agent)


def test_a_faulty_agent_is_named(tiny):
    flat = type("Flat", (), {"act": print, "probabilities": lambda *_: np.full(63, 1 / 63)})
    for agent, words in (
        (flat, "add up to 1"),
        (lambda _: 0, "action 0 .* is not legal"),
        (lambda _: 1 / 0, "Zero"),
    ):
        with pytest.raises(AgentError, match=words):
            tiny.exploitability(agent)


def test_a_large_tree_is_refused_with_its_size():
    for rules in UnoRules(**FOR_TWO), make_rules("UnoMedium-v0", decks=2):
        with pytest.raises(ValueError, match=r"about \de\+\d+ nodes, and the limit is 30,000,000"):
            GameTree(rules)
    with pytest.raises(ValueError, match="reshuffle=False"):
        GameTree("Uno-v0")


def test_a_game_without_any_choice_has_a_tree():
    tree = GameTree(UnoRules(initial_cards=1, cards=["red 1"] * 3, **FOR_TWO))
    assert tree.exploitability(make_agent("random")) == tree.exploitability(lowest) == 0
    assert tree.solve().starter_wins == 1


def test_the_arena_gives_the_same_figures(tiny, capsys):
    flags = ["random", "heuristic", "--game", "UnoTiny-v0", "--exact"]
    assert main(flags) == 0
    assert "| 7.142857 " in capsys.readouterr().out
    assert main([*flags, "--json", "-"]) == 0
    first = json.loads(capsys.readouterr().out)["results"][0]
    assert first["win_rate"] == tiny.win_rate(first["agent"], first["against"]) != 0.5
    assert main([*flags, "--games", "10"]) != 0
    assert "does not go with --games" in capsys.readouterr().err


class RemembersAndTells(Remembers):
    def probabilities(self, view):
        return np.eye(view.rules.num_actions)[view.legal_actions()[-self.has_moved]]


class RecurrentAndTells(Recurrent):
    """Only its moves change its memory."""

    def __init__(self):
        self.seen = set()

    def act_batch(self, observations, masks, info):
        actions = self.probabilities(observations, masks, info).argmax(axis=1)
        self.seen.update(info["game"].tolist())
        return actions

    def probabilities(self, observations, masks, info):
        self.seen.difference_update(info["game"][info["new_game"]].tolist())
        is_new = np.array([game not in self.seen for game in info["game"]])
        return np.eye(masks.shape[1])[super().act_batch(observations, masks, {"new_game": is_new})]


class RemembersAndMixes(Remembers):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def probabilities(self, view):
        mask = view.action_mask()
        return np.eye(len(mask))[mask.argmax()] if self.has_moved else mask / mask.sum()

    def act(self, view):
        action = self.rng.choice(view.rules.num_actions, p=self.probabilities(view))
        self.has_moved = True
        return action


def test_an_agent_with_probabilities_is_measured_with_its_memory_or_not_at_all(tiny):
    expected = tiny.win_rate(Remembers, "random")
    assert expected != tiny.win_rate(lowest, "random")
    for agent in (RemembersAndTells, RecurrentAndTells):
        assert tiny.win_rate(agent, "random") == pytest.approx(expected)
    with pytest.raises(ValueError, match="uses chance and remembers its game"):
        tiny.exploitability(RemembersAndMixes)


def test_an_error_in_probabilities_names_the_user_s_line(tiny):
    broken = type("Broken", (), {"act": print, "probabilities": lambda self, view: 1 / 0})
    with pytest.raises(AgentError, match=r"ZeroDivisionError.*\(test_exact_tree.py, line \d+\)$"):
        tiny.exploitability(broken)


@pytest.mark.parametrize("decks", [1, 13, 14, 30, 64])
def test_a_large_pack_is_refused_whoever_wins_its_first_cut(decks):
    with pytest.raises(ValueError, match="the limit is 30,000,000"):
        GameTree(make_rules("onecard", players=2, reshuffle=False, decks=decks))


@pytest.mark.parametrize("command", ["arena", "training"])
def test_a_tree_that_does_not_fit_the_memory_is_refused_in_one_line(
    command, monkeypatch, capsys, tmp_path
):
    def no_memory(*_):
        raise MemoryError

    monkeypatch.setattr(GameTree, "_walk", no_memory)
    main = importlib.import_module(f"onecard_agents.{command}.command").main
    flags = ["random", "--exact"] if command == "arena" else ["--out", str(tmp_path / "run")]
    assert main([*flags, "--game", "UnoTiny-v0"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "may not use that much memory" in line
