"""advise and onecard-advise."""

import json
import shlex
import signal

import numpy as np
import pytest
from playing import finish, midgame, play

from onecard_agents.advice import advise, describe_view
from onecard_agents.advice._estimates import ranking
from onecard_agents.advice.command import main
from onecard_env import AgentError, Game, OneCardRules, Record, UnoRules, card_id, make_agent
from onecard_env._inference import playouts
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._players.compiled import CompiledAgent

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
        ("--seen 4s --seen 4s", "spade 4 is given 3 times, but the pack has 2"),
        ("--others 90,90", "only 101 are unaccounted for"),
        ("--others 0", "at least 1"),
        ("--hand spde", "spde"),
        ("--hand r5", "belongs to UNO"),
        ("--pending 2", "no attack can be pending on spade 9"),
        ("--players 3", "table of 3"),
        ("--colour red", "belongs to UNO"),
        ("--colour-before red", "add --official"),
        ("--shown-next 2h", "these rules have none"),
        ("--rounds 5000", "at most 100 rounds"),
        ("--deals 1000000000", "deals"),
        ("--agent math:pi", "is no agent"),
        ("--agent chmpion", "champion"),
        ("--others 1,1,1,1,1,1,1,1 --decks 1 --rounds 2", "2 decks would do"),
    ],
)
def test_an_impossible_position_is_explained(capsys, flags, message):
    assert main(shlex.split(f"{POSITION} {flags}")) == 1
    assert message in capsys.readouterr().err


@pytest.fixture
def moves(capsys):
    def run(flags):
        assert main(shlex.split(f"{flags} --deals 100 --agent first --json")) == 0
        return {move["name"]: move for move in json.loads(capsys.readouterr().out)["moves"]}

    return run


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--hand r5,b5 --top 'wild red' --others 2", ["red 5"]),
        ("--hand r5,b5 --top wild --colour b --others 2 --seen '+4 green'", ["blue 5"]),
        (
            "--hand 'red plus 2' --hand 'blue 2+' --top r+2 --oth 2",
            ["red draw two", "blue draw two"],
        ),
        ("--hand 2s --top 9s --others 1,1,1,1,1,1,1,1,1 --decks 1", ["spade 2"]),
        ("--hand 2s --top 9s --others 1 --rounds 2 --round 2 --scores -3,0", ["spade 2"]),
        ("--official --hand r5 --top wild --others 7", ["red", "yellow", "green", "blue"]),
        ("--official --hand r5 --top '+4 red' --colour-before g --others 2", ["draw", "challenge"]),
    ],
)
def test_positions_as_people_type_them(moves, flags, names):
    assert sorted(moves(flags)) == sorted(names)


def test_a_colour_is_needed_and_only_one():
    with pytest.raises(ValueError, match="names red, but"):
        describe_view(["r5"], "wild red", [2], colour="b")
    with pytest.raises(ValueError, match="give the colour"):
        describe_view(["r5"], "wild", [2], rules=UnoRules.official(players=2), seen=["r1"])


def test_a_shown_hand_settles_a_challenge(moves):
    position = "--official --hand r5 --top '+4 red' --colour-before green --others 9,2"
    bluff, honest = (moves(f"{position} --shown-previous {cards}") for cards in ("g1,b1", "y1,b1"))
    assert bluff["challenge"]["chance"] == 1
    assert honest["challenge"]["chance"] < 0.6


def test_equal_moves_seldom_look_different():
    view = describe_view(["wild", "+4"], "red 5", [2])
    rng, runs = np.random.default_rng(0), 400
    rankings = [ranking(view, rng.binomial(1, 0.4, (300, 8)), 300) for _ in range(runs)]
    assert sum(any(move.behind_ci95[0] > 0 for move in each) for each in rankings) <= 0.07 * runs
    assert sum(each[0].ci95[0] <= 0.4 <= each[0].ci95[1] for each in rankings) >= 0.93 * runs


@kernel
def _always_zero(state, parameters):
    return state.turns * 0


def test_a_faulty_compiled_policy_is_named():
    faulty = type("Faulty", (CompiledAgent,), {"_policy": _always_zero})
    with pytest.raises(AgentError, match=r"Faulty failed.*illegal"):
        advise(Game(seed=0).view(), agent=faulty)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of CPU time")
def test_ctrl_c_ends_long_playouts(monkeypatch):
    view = Game(UnoRules(target_score=500), 0).view()
    advise(describe_view(["spade 4"], "spade 9", [1]), deals=100, agent="search")  # compiles
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    tables, play_moves = [], playouts.play_moves

    def watched(*arguments):
        tables.append(arguments[-1])
        tables[-1][:] = np.nan
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
        play_moves(*arguments)

    monkeypatch.setattr(playouts, "play_moves", watched)
    try:
        with pytest.raises(KeyboardInterrupt):
            advise(view, agent="search")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert np.isnan(tables).mean() > 0.9  # the kernel left its playouts undone


def test_the_opponents_choices_are_read():
    """`first` plays its lowest legal card. Its 9 shows that its last card is no lower red one."""
    rules = UnoRules.official(players=2)
    game = Game.from_position(rules, [["r9", "b1"], ["wild", "g5"]], "red 3", seed=0)
    play(game, "red 9")

    def chances(**keywords):
        return {
            move.name: move for move in advise(game.view(), deals=4000, agent="first", **keywords)
        }

    plain, read = chances(), chances(opponents="first")
    assert read["wild red"].ci95[0] > plain["wild red"].ci95[1]
    assert read["wild blue"].chance < read["wild red"].chance - 0.1
    described = describe_view(["wild", "g5"], "r9", [1])
    assert advise(described, deals=100, opponents="first") == advise(described, deals=100)


def test_a_position_from_a_record(tmp_path, moves, capsys):
    game, path = midgame("uno"), tmp_path / "game.json"
    (record := Record.from_game(game, ["Ann", "Ben", "Cy", "Di"])).save(path)
    for flags, position in [("", game), ("--move 3", record.game_after(2))]:
        advised = [move["action"] for move in moves(f"--record {path} {flags}").values()]
        assert sorted(advised) == position.legal_actions()
    assert moves(f"--record {path}") != moves(f"--record {path} --opponents none")
    assert main(["--record", str(path), "--deals", "100"]) == 0
    assert f"> {record.names[game.current_player]}" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        main(["--record", str(path), "--official"])
    finish(game)
    Record.from_game(game).save(path)
    assert main(["--record", str(path)]) == main(["--record", str(path), "--move", "0"]) == 1
    assert "choose a move with --move" in capsys.readouterr().err
