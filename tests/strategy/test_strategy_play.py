"""A compiled strategy makes the moves of the plain function, and fails as Python would."""

import copy
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
import strategy_examples as examples

from onecard_env import AgentError, Game, OneCardRules, UnoRules, make_agent
from onecard_env._play.batch import Batch
from onecard_env._play.compiled_agent import bind, is_compiled
from onecard_env.compiled import strategy

RULES = [
    OneCardRules(rounds=2, max_turns=90),
    UnoRules.official(players=3, target_score=100),
    UnoRules(players=2, stacking=True),
]
CHOICE = Game.from_position(OneCardRules(players=2), [["2s", "5s", "9h"], ["3d"]], "9s").view()


def moves_of(agent, rules=RULES[0], games=12):
    batch = Batch(rules, games, [agent] + ["random"] * (rules.players - 1), record=True)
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
    "function",
    [
        examples.longest_suit,
        examples.built_ins,
        examples.constants_and_loops,
        examples.tallies,
        examples.every_fact,
    ],
)
def test_the_moves_are_those_of_the_plain_function(function):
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
    assert bind(usual, RULES[0])[0] == bind(eager, RULES[0])[0]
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
    function = function_in(tmp_path, source)
    (tmp_path / "mine0.py").write_text(source.replace("[PLACE]", "[-1]"))  # after it was loaded
    agent = strategy(function)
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
        (7, "an action must be one whole number, not None", 20),
    ],
)
def test_a_fault_is_an_agent_error_with_the_line(tmp_path, fault, words, line):
    agent = strategy(function_in(tmp_path, FAULTS)).with_parameters(fault=fault)
    with pytest.raises(AgentError, match=rf"^agent play failed: {words}.*mine0.py, line {line}\)$"):
        agent.act(CHOICE)
    with pytest.raises(AgentError, match=f"line {line}") as caught:
        moves_of(agent)
    assert len(caught.value.game.legal_actions()) > 1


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


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("return view.history[0]", "a compiled View has no history"),
        ("return view._rows[0]", "a compiled View has no _rows"),
        ("return random.choice(view.hand)", "a parameter `rng`"),
        ("return np.random.randint(3)", "a parameter `rng`"),
        ("return play(view)", "may not call itself"),
        ("SEEN.append(view.seat)", "constant list has no append"),
        ("SEEN[0] = 1", "keeps nothing between moves"),
        ("return collections.Counter(view.hand)[0]", "cannot use Counter"),
        ("return missing(view)", "missing is not defined"),
    ],
)
def test_code_that_cannot_be_compiled_gets_a_short_message(tmp_path, line, words):
    source = f"import collections, random, numpy as np\nSEEN = [0]\ndef play(view):\n    {line}\n"
    with pytest.raises(AgentError) as caught:
        strategy(function_in(tmp_path, source)).act(CHOICE)
    assert words in str(caught.value)
    assert str(caught.value).endswith(f"(mine0.py, line 4: {line})")
    assert len(str(caught.value)) < 220


@pytest.mark.parametrize("case", range(4))
def test_what_only_python_gets_right_is_left_to_python(case):
    def play(view, case=case):
        moves, weights = view.legal_actions(), [0, 0]
        if case == 0:
            return moves[(view.top_card + 5) ** 40 % len(moves)]
        if case == 1:
            return next(move for move in set(moves))
        if case == 2:
            weights[1] += 0.5
        else:
            weights += [0.5]
        return moves[-1] if weights[-1] > 0 else moves[0]

    with pytest.warns(RuntimeWarning, match="makes some moves in Python"):
        assert moves_of(strategy(play), games=2) == moves_of(play, games=2)


def test_a_function_without_source_still_plays():
    namespace = {"examples": examples}
    exec("def first(view): return view.legal_actions()[len(examples.NAMES) - 4]", namespace)
    exec("def keyed(view): return max(view.legal_actions(), key=lambda a: a % 13)", namespace)
    with warnings.catch_warnings(action="error"):
        assert strategy(namespace["first"]).act(CHOICE) == 0
    with pytest.warns(RuntimeWarning, match="put it in a file"):
        assert strategy(namespace["keyed"]).act(CHOICE) == 20


@pytest.mark.parametrize("function", [lambda: 0, lambda view, limit: 0, lambda view, *more: 0, len])
def test_a_wrong_signature_is_refused_at_once(function):
    with pytest.raises(TypeError, match=r"view|needs a default"):
        strategy(function)


def test_copies_play_alike():
    agent = strategy(examples.gambler).with_parameters(order=(1, 1, 0))
    for twin in (copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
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
