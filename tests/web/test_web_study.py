"""onecard-study: win rates from a folder of records."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.web import coverage
from onecard_agents.web import study
from onecard_agents.web.study import main
from onecard_env import Game, OneCardRules, Record, make_agent
from onecard_env.terminal.command import main as onecard

RULES = OneCardRules(players=3)
V1 = Path(__file__).parents[1] / "data" / "records" / "v1-onecard.json"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(seed, name="Ann", player="random", label="heuristic", leaves=lambda game, seat: False):
    """Returns the person's share of the win."""
    game, seat = Game(RULES, seed), seed % 3
    agents = [make_agent(player if each == seat else "heuristic", seed) for each in range(3)]
    while not (game.is_over or leaves(game, seat)):
        game.step(agents[game.current_player].act(game.view()))
    names, labels, hints = ["Bot"] * 3, [label] * 3, [0] * 3
    names[seat], labels[seat], hints[seat] = name, None, seed % 2
    Record.from_game(game, names, agents=labels, hints=hints).save(f"{seed}.json")
    return (seat in game.winners) / max(len(game.winners), 1)


def report(capsys, *flags):
    assert main([".", "--json", "--playouts", "16", *flags]) == 0
    return json.loads(capsys.readouterr().out)


def test_abandoned_games_count_as_lost_and_nothing_is_dropped_in_silence(capsys):
    wins = sum(save(seed) for seed in range(12))
    for seed in (12, 13, 14):
        save(seed, leaves=lambda game, seat: game.current_player == seat)
    save(15, leaves=lambda game, seat: game.current_player != seat)
    Path("copy.json").write_text(Path("0.json").read_text())
    Path("old.json").write_bytes(V1.read_bytes())
    Path("torn.json").write_text(Path("0.json").read_text()[:99])
    found = report(capsys)
    [ann] = found["results"]
    assert [ann[key] for key in ("games", "abandoned", "stopped", "hints")] == [15, 3, 1, 8]
    assert wins > 0
    assert (ann["plain"]["win_rate"], ann["finished"]["win_rate"]) == (wins / 15, wins / 12)
    assert ann["advantage"]["win_rate"] < 0.3
    assert list(found["left_out"]) == ["copy.json", "old.json", "torn.json"]
    assert main([".", "--playouts", "16"]) == 0
    assert capsys.readouterr().out.count("Left out") == 3


def test_one_who_plays_as_the_opponent_has_an_equal_share_whatever_the_luck(capsys):
    for seed in range(9):
        save(seed, player="heuristic")
    save(9, name="\x1b[2J[red]Ben")
    ann, ben = sorted(report(capsys)["results"], key=lambda each: -each["games"])
    assert ann["advantage"]["win_rate"] == pytest.approx(1 / 3)
    widths = [ann[kind]["ci95"][1] - ann[kind]["ci95"][0] for kind in ("advantage", "plain")]
    assert 0 < widths[0] < widths[1] / 4
    assert ben["plain"]["ci95"] == [0, 1]
    main([".", "--playouts", "16"])
    assert r"\x1b[2J[red]Ben" in capsys.readouterr().out


def test_an_agent_that_a_record_names_is_loaded_only_when_asked_for(capsys):
    source = "open('ran', 'w').close()\nfrom onecard_agents.heuristics import HeuristicAgent\n"
    Path("mine.py").write_text(source)
    save(0, label="mine.py:HeuristicAgent")
    [ann] = report(capsys)["results"]
    assert (ann["advantage"], Path("ran").exists()) == (None, False)
    assert ann["no_advantage"] == "name mine.py:HeuristicAgent with --bots"
    assert report(capsys, "--bots", "mine.py:HeuristicAgent")["results"][0]["advantage"]


def test_a_game_at_the_terminal_says_who_played_and_counts_hints(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("hint\nhint\ndraw\nhint\nquit\n"))
    flags = "--game uno -n 2 --names Ann --bots best --free-draw --seed 1 --record g.json"
    assert onecard(flags.split()) == 0
    capsys.readouterr()
    [ann] = report(capsys)["results"]
    assert (ann["against"], ann["hints"], ann["abandoned"]) == (["champion-v2"], 2, 1)
    assert ann["advantage"] is not None


def test_a_folder_without_records_is_an_error(capsys):
    assert main(["nowhere"]) == 1
    assert capsys.readouterr().err == "onecard-study: nowhere is no folder with game records\n"


@pytest.mark.slow
def test_the_estimators_interval_covers_the_known_win_rate():
    figures = coverage(repeats=20, playouts=16)
    assert figures["advantage covers"] >= 17
    assert figures["advantage margin"] < figures["plain margin"] * 0.7


def test_the_finished_game_counts_beside_an_earlier_copy(capsys):
    seed = next(seed for seed in range(99) if save(seed) or Path(f"{seed}.json").unlink())
    Path(f"{seed}.json").rename("g.json")
    save(seed, leaves=lambda game, seat: game.turns > 3 and game.current_player == seat)
    Path(f"{seed}.json").rename("g (1).json")
    found = report(capsys)
    [ann] = found["results"]
    assert (ann["games"], ann["abandoned"], ann["plain"]["win_rate"]) == (1, 0, 1)
    assert found["left_out"] == {"g (1).json": "the same players had this deal in g.json"}


def test_names_that_look_the_same_are_one_person_where_a_record_has_no_ids(capsys):
    for seed, name in enumerate(["Zoë", "Zoe\u0308", "Zo\u200bë", "Zoë\u3164"]):
        save(seed, name=name)
    assert [(each["person"], each["games"]) for each in report(capsys)["results"]] == [("Zoë", 4)]


@pytest.mark.parametrize(("estimates", "rate"), [([-0.06], 0), ([-0.3, -0.31], 0), ([1.2] * 9, 1)])
def test_no_rate_lies_outside_its_range_or_its_interval(estimates, rate, capsys, monkeypatch):
    for seed in range(len(estimates)):
        save(seed)
    monkeypatch.setattr(study, "estimate_win_shares", lambda *_: np.array(estimates))
    advantage = report(capsys)["results"][0]["advantage"]
    low, high = advantage["ci95"]
    assert 0 <= low <= advantage["win_rate"] == rate <= high <= 1
    assert low < high
