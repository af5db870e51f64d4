import random
import tracemalloc

import numpy as np
import pytest

from onecard_agents.arena import compare
from onecard_agents.arena._workers import worker_pool
from onecard_env import DRAW, AgentError, Game, OneCardRules, Record, UnoRules, make_agent
from onecard_env._support.seeding import stream
from onecard_env.compiled import strategy


def highest(view):
    return max(view.legal_actions(), key=lambda action: (action != DRAW, action))


def lowest(view):
    return view.legal_actions()[0]


@strategy
def careless(view, index=0):
    return view.hand[index]


class Dice:
    def __init__(self, seed=None):
        self.rng = random.Random(seed)

    def act(self, view):
        return self.rng.choice(view.legal_actions())


def by_hand(rules, agent, opponent, deals, seed):
    """Wins and scores by deal and seat, from plain `Game`s."""
    wins, scores = np.zeros((2, deals, rules.players))
    idle = 0
    for deal, game_seed in enumerate(np.random.PCG64(stream("arena", seed, 0)).random_raw(deals)):
        for seat in range(rules.players):
            game, moved = Game(rules, int(game_seed)), False
            while not game.is_over:
                moved |= game.current_player == seat
                game.step((agent if game.current_player == seat else opponent)(game.view()))
            wins[deal, seat] = (seat in game.winners) / max(1, len(game.winners))
            scores[deal, seat] = game.scores[seat]
            idle += not moved
    return wins, scores, idle


@pytest.mark.parametrize(
    "rules",
    [
        OneCardRules(),
        OneCardRules(players=2, free_draw=True, mixed_stacking=True),
        OneCardRules(players=3, rounds=2, max_turns=9),
        UnoRules(players=3, stacking=True, target_score=60),
    ],
    ids=str,
)
def test_results_equal_the_same_games_played_by_hand(rules):
    wins, scores, _ = by_hand(rules, highest, make_agent("first").act, 60, seed=5)
    [result] = compare([highest], "first", rules=rules, games=wins.size, seed=5, workers=1).results
    assert (result.agent, result.against, result.games) == ("highest", "first", wins.size)
    assert result.win_rate == pytest.approx(wins.mean())
    assert result.mean_score == pytest.approx(scores.mean())
    margin = 2.000995 * scores.mean(1).std(ddof=1) / 60**0.5  # Student's t, 59 degrees
    assert result.score_ci95 == pytest.approx((scores.mean() - margin, scores.mean() + margin))
    assert result.truncated == (wins.size if rules.max_turns else 0)


def test_games_count_in_which_the_entrant_never_moved():
    rules = OneCardRules(players=6, initial_cards=1)
    wins, _, idle = by_hand(rules, highest, make_agent("first").act, 40, seed=0)
    [result] = compare(highest, "first", rules=rules, games=240, workers=1).results
    assert idle > 50
    assert (result.games, result.win_rate) == (240, pytest.approx(wins.mean()))


def test_a_difference_is_paired_by_deal():
    rules, first = OneCardRules(), make_agent("first").act
    aggressive = make_agent("aggressive").act
    ours, theirs = (by_hand(rules, agent, first, 300, 2)[0] for agent in (highest, aggressive))
    gaps = (ours - theirs).mean(1)
    margin = 1.96793 * gaps.std(ddof=1) / 300**0.5
    [found] = compare([highest, "aggressive"], "first", games=1200, seed=2, workers=1).differences
    assert found.ci95 == pytest.approx((gaps.mean() - margin, gaps.mean() + margin), abs=1e-6)


@pytest.mark.parametrize("players", [2, 3])
def test_a_round_robin_holds_each_pairings_own_result(players):
    names, rules = ["first", "aggressive", "random"], UnoRules(players=players)
    report = compare(names, rules=rules, games=600, seed=3)
    assert len(report.results) == 6
    for result in report.results:
        alone = compare(result.agent, result.against, rules=rules, games=600, seed=3)
        [same] = alone.results
        assert (*same.ci95, *same.score_ci95) == pytest.approx((*result.ci95, *result.score_ci95))


def test_a_round_robin_gives_its_payoffs_as_an_array():
    report = compare(["random", "heuristic", "first"], games=400)
    rates = {(result.agent, result.against): result.win_rate for result in report.results}
    assert report.agents == ("random", "heuristic", "first")
    assert report.payoffs.tolist() == [
        [rates.get((row, column), 0.25) for column in report.agents] for row in report.agents
    ]
    with pytest.raises(ValueError, match="only a round robin"):
        _ = compare(["random", "first"], "first", games=8).payoffs


def test_seats_rotate_so_that_twins_win_equal_shares():
    report = compare("first", "first", rules=OneCardRules(players=7), games=1000)
    [result] = report.results
    assert (result.games, result.win_rate) == (1001, pytest.approx(1 / 7))
    assert result.ci95[0] < 1 / 7 < result.ci95[1]
    assert report.differences[0].verdict.startswith("too close to call")


def test_results_do_not_depend_on_workers_or_task_size(monkeypatch):
    def run(workers):
        return compare(["random", "defensive"], "first", precision=0.006, seed=4, workers=workers)

    expected = run(1)
    assert run(2) == expected
    monkeypatch.setattr(worker_pool, "_TASK_CELLS", 74)
    assert run(2) == expected


def test_python_agents_give_the_same_results_in_other_processes(monkeypatch):
    class Batched:
        def act_batch(self, observations, masks):
            return (masks * np.random.random(masks.shape)).argmax(1)

    entrants = {
        "class": Dice,
        "object": Dice(7),
        "global": lambda view: random.choice(view.legal_actions()),
        "batched": Batched(),
    }
    expected = compare(entrants, "random", games=400, seed=4, workers=1)
    assert compare(entrants, "random", games=400, seed=5, workers=1).results != expected.results
    assert compare(Dice, "random", games=400, seed=4, workers=1).results[0].ci95 == (
        expected.results[0].ci95
    )
    monkeypatch.setattr(worker_pool, "_SOLO_SECONDS", 0)  # begin here, and go on in processes
    assert compare(entrants, "random", games=400, seed=4) == expected


@pytest.mark.slow
def test_a_strategy_plays_compiled_also_on_workers_beside_python_agents():
    compiled = strategy(lowest)
    report = compare([compiled, lowest], "random", games=200, workers=2)
    assert report.results[0].ci95 == report.results[1].ci95
    assert compare(compiled, "random", games=200, workers=2).results == report.results[:1]


@pytest.mark.parametrize("form", [{}, {"tournament": True}], ids=str)
@pytest.mark.parametrize(("index", "reason"), [(0, "is not legal"), (99, "IndexError")])
def test_a_compiled_policys_fault_names_the_entrant_and_has_its_game(form, index, reason):
    entrants = {"a": "first", "mine": careless.with_parameters(index=index), "b": "random"}
    with pytest.raises(AgentError, match=f"^agent mine failed: .*{reason}") as caught:
        compare(entrants, games=400, workers=2, **form)
    view = Record.from_game(caught.value.game).game_after().view()
    assert index == 99 or view.hand[0] not in view.legal_actions()


def test_the_global_generators_are_left_as_they_were():
    before = random.getstate(), np.random.get_state()[1].tolist()
    compare(lambda view: random.choice(view.legal_actions()), "first", games=8, workers=1)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_memory_does_not_grow_with_the_games(monkeypatch):
    def peak(games):
        tracemalloc.start()
        compare("first", "random", rules=OneCardRules(2, 1), games=games, workers=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(worker_pool, "_TASK_CELLS", 4096)
    peak(8)
    assert peak(1_000_000) < peak(100_000) + 1_000_000


def test_repeated_names_are_numbered():
    report = compare(["first", " first", "first"], "random", games=8)
    assert [result.agent for result in report.results] == ["first", "first #2", "first #3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"games": 10**13}, "games must be"),
        ({"games": 2.5}, "whole number"),
        ({"precision": float("nan")}, "precision must be"),
        ({"precision": 2}, "0.002 means"),
        ({"workers": 0}, "workers must be"),
        ({"seed": -1}, "seed must be"),
        ({"rules": "uno"}, "rules must be"),
        ({"against": None}, "second entrant"),
        ({"against": ["first"] * 3}, "one agent"),
        ({"entrants": []}, "from 1 to 32"),
        ({"entrants": ["first"] * 33}, "from 1 to 32"),
        ({"entrants": [3]}, "is no agent"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**{"entrants": ["first"], "against": "random", "games": 8} | arguments)


def test_streams_differ_by_purpose_seed_and_key():
    keys = [(0,), (1,), (0, 0), (0, 1), (0, 0, 0), (0, 2**32), (0, 0, 1), (0, 1, 0), (2**32,)]
    purposes = ["arena", "training", "tuning", "evaluation", "advice"]
    states = {tuple(stream(name, *key).generate_state(2)) for name in purposes for key in keys}
    assert len(states) == len(keys) * len(purposes)
