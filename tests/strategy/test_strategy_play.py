"""A compiled strategy makes the moves of the plain function, and fails as Python would."""

import copy
import math
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
import strategy_examples as examples

from onecard_env import AgentError, Game, OneCardRules, UnoRules, make_agent
from onecard_env._players.compiled import bind, is_compiled
from onecard_env._players.runner import Runner
from onecard_env.compiled import _build, _library, strategy

RULES = [
    OneCardRules(rounds=2, max_turns=90),
    UnoRules.official(players=3, target_score=100),
    UnoRules(players=2, stacking=True),
]
CHOICE = Game.from_position(OneCardRules(players=2), [["2s", "5s", "9h"], ["3d"]], "9s").view()


def moves_of(agent, rules=RULES[0], games=12):
    batch = Runner(rules, games, [agent] + ["random"] * (rules.players - 1), record=True)
    batch.play(np.arange(games, dtype=np.uint64), np.arange(games) % rules.players)
    lengths = batch.states["logged"]
    return [
        log[:length].tolist() for log, length in zip(batch.logs["action"], lengths, strict=True)
    ]


def function_in(folder, source, name="play"):
    path = folder / f"mine{len(list(folder.iterdir()))}.py"
    path.write_text(source)
    namespace = {"__name__": "mine"}
    exec(compile(source, path, "exec"), namespace)
    return namespace[name]


@pytest.mark.filterwarnings("error")  # no move is left to Python
@pytest.mark.parametrize(
    "function", [examples.longest_suit, examples.constants_and_loops, examples.every_fact]
)
def test_the_moves_are_those_of_the_plain_function(function, monkeypatch):
    monkeypatch.setattr(_build, "CHECKED_CHOICES", 0)
    decorated = strategy(function)
    assert is_compiled(decorated)
    for rules in RULES:
        assert moves_of(decorated, rules) == moves_of(function, rules)
    assert decorated.act(CHOICE) == decorated(CHOICE) == function(CHOICE)


def test_chance_comes_from_the_seed_and_is_the_same_in_python():
    gambler, in_python = strategy(examples.gambler), strategy(compiled=False)(examples.gambler)
    assert moves_of(gambler) == moves_of(in_python) != moves_of(gambler.with_parameters(risk=0))

    def moves(agent, seed):
        seeded = make_agent(agent, seed)
        return [seeded.act(CHOICE) for _ in range(40)]

    assert moves(gambler, 1) == moves(gambler, 1) == moves(in_python, 1) != moves(gambler, 2)


def test_parameters_change_the_play_without_compiling_again():
    usual = strategy(examples.longest_suit)
    eager = usual.with_parameters(keep_attacks=-3)
    assert (usual.parameters, eager.parameters) == ({"keep_attacks": 2.5}, {"keep_attacks": -3})
    assert bind(usual, RULES[0])[1].kept[0]["code"] == bind(eager, RULES[0])[1].kept[0]["code"]
    assert moves_of(eager) == moves_of(lambda view: examples.longest_suit(view, -3))
    assert moves_of(eager) != moves_of(usual)
    with pytest.raises(TypeError, match="did you mean 'keep_attacks'"):
        usual.with_parameters(keep_attack=1)
    with pytest.raises(TypeError, match="must be a number"):
        usual.with_parameters(keep_attacks="many")


def test_closures_keep_their_own_values():
    def pick(place):
        return strategy(lambda view: view.legal_actions()[place])

    assert [pick(place).act(CHOICE) for place in (0, 1, -1)] == [0, 3, 20]


def test_a_changed_constant_or_file_takes_effect(tmp_path):
    source = "PLACE = 0\ndef play(view):\n    return view.legal_actions()[PLACE]\n"
    agent = strategy(function := function_in(tmp_path, source))
    (tmp_path / "mine0.py").write_text(source.replace("[PLACE]", "[-1]"))  # after it was loaded
    assert is_compiled(agent)
    assert moves_of(agent) == moves_of(function)
    function.__globals__["PLACE"] = 1
    assert agent.with_seed(0).act(CHOICE) == 3


FAULTS = """
def helper(cards, place):
    return cards[place]

def play(view, fault=0):
    if fault == 1:
        return helper(view.hand, 99)
    if fault == 2:
        return 1 // (view.seat - view.current_player)
    if fault == 3:
        return 51
    if fault == 4:
        return max(card for card in view.hand if card > 99)
    if fault == 5:
        raise KeyError(view.seat)
    if fault == 0:
        cards = view.hand
    if fault == 6:
        return cards[0]
    while fault == 8:
        pass
"""


@pytest.mark.parametrize(
    ("fault", "words", "line"),
    [
        (1, "IndexError: list index out of range", 3),
        (2, "ZeroDivisionError", 9),
        (3, r"action 51 \(club Ace\) is not legal", 11),
        (4, "ValueError: max", 13),
        (5, "KeyError: 0", 15),
        (6, "UnboundLocalError", 19),
        (7, "an action must be one whole number, not None", 21),
    ],
)
def test_a_fault_is_an_agent_error_with_the_line(tmp_path, fault, words, line):
    agent = strategy(function_in(tmp_path, FAULTS)).with_parameters(fault=fault)
    with pytest.raises(AgentError, match=rf"^agent play failed: {words}.*mine0.py, line {line}\)$"):
        agent.act(CHOICE)
    with pytest.raises(AgentError, match=f"line {line}") as caught:
        moves_of(agent)
    assert caught.value.game.legal_actions()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a timer signal")
def test_an_endless_loop_hears_ctrl_c(tmp_path):
    import signal

    agent = strategy(function_in(tmp_path, FAULTS)).with_parameters(fault=8)
    bind(agent, CHOICE.rules)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            agent.act(CHOICE)
    finally:
        signal.signal(signal.SIGVTALRM, previous)


HEAD = """import collections, math, random, sys
from onecard_env import rank_of
SEEN, ROWS, DICE, CALLS = [], [[0]], random.Random(0), 0
def play(view, rng):
    moves = view.legal_actions()
    {}
    return moves[int(x * 10) % len(moves)]
"""


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("x = len(view.history) + rng.random()", "uses `view.history`"),
        ("x = view._rows[0, 0] / 10", "uses `view._rows`"),
        ("x = DICE.random()", "uses `DICE.random`"),
        ("x = collections.Counter(moves)[moves[0]]", "call of Counter"),
        ("x = round(0.05 * (moves[0] % 13) + 0.1 * (moves[0] // 13), 1)", "call of round"),
        ("f = filter(bool, moves); x = any(f) and min(f, default=0.1)", "an iterator"),
        ("x = (sys.maxsize + view.turns) % 7 / 10", r"2\*\*48"),
        ("x = len(set(moves)) / 10", "call of set"),
        ("global CALLS; CALLS += 1; x = CALLS / 10", "uses `global CALLS`"),
        ("SEEN.append(1); x = len(SEEN) / 10", "may change a list from outside"),
        ("row = ROWS[0]; row[0] += 1; x = row[0] / 10", "may change a list from outside"),
        ("x = 0 if moves else play(view, rng)", "calls itself"),
    ],
)
def test_all_other_code_plays_in_python_with_one_line_that_says_why(tmp_path, line, words):
    plain = strategy(function_in(tmp_path, HEAD.format(line)), compiled=False)
    agent = strategy(function_in(tmp_path, HEAD.format(line)))
    with pytest.warns(
        RuntimeWarning, match=rf"runs in Python.*{words}.*mine1.py, line [56]"
    ) as told:
        assert moves_of(agent, games=3) == moves_of(plain, games=3)
    assert len(told) == 1
    with pytest.raises(ValueError, match=f"needs a compiled agent.*{words}"):
        CHOICE.sample(0, opponents=agent)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "line",
    [
        "w = [0, 0]; w[0], w[1] = 0.1, 0.9; x = w[view.turns % 2]",
        "x = max(float('-inf'), view.turns / 10)",
        "moves.sort(key=moves.count); x = 0",
        "x = len([0] * 9000) + 0.1",
        "x = sum(0.1 * a if a % 3 else 1001 * a for a in view.unseen) % 1 * 2**40 % 997",
    ],
)
def test_corners_that_compile_are_exact(tmp_path, line):
    function = function_in(tmp_path, HEAD.format(line))
    assert moves_of(strategy(function), games=3) == moves_of(lambda v: function(v, None), games=3)


def test_it_fails_where_the_plain_function_does_also_on_a_forced_turn(monkeypatch):
    def forgets_to_draw(view):
        return max(action for action in view.legal_actions() if action != 52)

    def log_of_zero(view):
        return max(view.legal_actions(), key=lambda action: math.log(action % 13))

    monkeypatch.setattr(_build, "CHECKED_CHOICES", 0)
    for function in (forgets_to_draw, log_of_zero):
        with pytest.raises(AgentError, match="ValueError"):
            moves_of(strategy(function))


def test_a_number_that_grows_too_large_is_left_to_python():
    def play(view):
        return view.legal_actions()[(view.top_card + 5) ** 40 % len(view.legal_actions())]

    with pytest.warns(RuntimeWarning, match=r"some moves in Python.*play.py, line \d+"):
        assert moves_of(strategy(play), games=2) == moves_of(play, games=2)


def test_a_wrong_translation_is_caught_by_the_first_choices(monkeypatch):
    def play(view):
        return min(view.legal_actions())

    monkeypatch.setitem(_library.FUNCTIONS, min, _library.FUNCTIONS[max])
    agent = strategy(play)
    with pytest.warns(RuntimeWarning, match="chose another move"):
        assert moves_of(agent, games=400) == moves_of(play, games=400)
    assert not is_compiled(agent)


def test_a_constant_that_changes_between_steps_takes_effect(tmp_path, monkeypatch):
    def observations(wrap):
        function = function_in(tmp_path, "AT = 0\ndef play(view): return view.legal_actions()[AT]")
        envs = gymnasium.make_vec("onecard_env:OneCard-v0", 8, opponents=wrap(function))
        envs.reset(seed=0)
        function.__globals__["AT"] = -1
        return [envs.step(envs.unwrapped.suggest("first"))[0].tolist() for _ in range(5)]

    monkeypatch.setattr(_build, "CHECKED_CHOICES", 0)
    with pytest.warns(RuntimeWarning, match="has changed during play"):
        assert observations(strategy) == observations(lambda function: function)


def test_a_strategy_and_its_helper_compile_from_a_file_of_any_name(tmp_path):
    source = "def at(): return 0\n@strategy\ndef play(view): return view.legal_actions()[at()]"
    (tmp_path / "code.py").write_text(f"from onecard_env.compiled import strategy\n{source}")
    assert is_compiled(make_agent(f"{tmp_path / 'code.py'}:play"))


def test_a_very_long_chain_of_branches_still_plays(tmp_path):
    branches = "".join(f"    elif view.turns == {turn}: return 3\n" for turn in range(300))
    function = function_in(tmp_path, f"def play(view):\n    if view.seat: return 0\n{branches}")
    with pytest.warns(RuntimeWarning, match="nested too deeply"):
        assert strategy(function).act(CHOICE) == 3


def test_a_function_without_source_still_plays():
    namespace = {}
    exec("def keyed(view): return max(view.legal_actions(), key=lambda a: a % 13)", namespace)
    with pytest.warns(RuntimeWarning, match="needs the source"):
        assert strategy(namespace["keyed"]).act(CHOICE) == 20


@pytest.mark.parametrize("function", [lambda: 0, lambda view, limit: 0, len])
def test_a_wrong_signature_is_refused_at_once(function):
    with pytest.raises(TypeError, match=r"view|needs a default"):
        strategy(function)


def test_copies_play_alike():
    agent = strategy(examples.gambler).with_parameters(order=(1, 1, 0))
    for twin in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
        assert is_compiled(twin)
        assert moves_of(twin) == moves_of(agent)


MAIN = """
from onecard_agents.arena import compare
from onecard_env.compiled import strategy

def worth(action):
    return action % 13

def plain(view):
    return max(view.legal_actions(), key=worth)

rates = [
    compare([agent], against="random", games=4000, seed=0, workers=workers).results[0].win_rate
    for agent, workers in [(strategy(plain), 2), (plain, 1)]
]
assert rates[0] == rates[1]
"""


@pytest.mark.slow
def test_a_strategy_from_the_main_program_plays_on_workers(tmp_path):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", MAIN]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "in Python" not in done.stderr
