"""The command in plain text: flags, the demo, the log, records and the prompt."""

import gc
import io
import os
import re
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
from playing import GAMES, positions

from onecard_env import (
    CHALLENGE,
    DRAW,
    Game,
    OneCardRules,
    Record,
    UnoRules,
    action_name,
    card_name,
    make_agent,
)
from onecard_env._table.narration import Narrator
from onecard_env._table.prompt import legal_action
from onecard_env.records import _format as record_format
from onecard_env.terminal._screen import Screen
from onecard_env.terminal.command import main

LOG = Path("onecard.log")


@pytest.fixture
def onecard(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(arguments, typed="", status=0):
        """Returns the output, or with a failing `status` the one line of error."""
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        try:
            ended = main(arguments.split() if isinstance(arguments, str) else arguments)
        except SystemExit as stop:
            ended = stop.code
        out, err = capsys.readouterr()
        errors = [line for line in err.splitlines() if "compiling" not in line]
        assert ended == status, err
        if status:
            assert len(errors) == 1
        return errors[0] if status else out

    return run


def test_help_names_the_other_commands(onecard):
    text = onecard("--help")
    for word in ("onecard-train", "onecard-arena", "onecard-advise", "unolang", "--player-number"):
        assert word in text
    assert not LOG.exists()


@pytest.mark.parametrize(
    ("arguments", "rules"),
    [
        ("", OneCardRules(4, 5, 2, 1)),
        ("-n 3 -c 2 -d 3 -r 2", OneCardRules(3, 2, 3, 2)),
        ("--player-number=5 --initial-cards=3 --decks=4 --rounds=3", OneCardRules(5, 3, 4, 3)),
        ("--free-draw --mixed-stacking", OneCardRules(free_draw=True, mixed_stacking=True)),
        ("-n 3 -c 1e1 --max-turns 1.5k", OneCardRules(3, 10, max_turns=1500)),
        ("--game UNO", UnoRules(4, 7, 1)),
        ("--game uno -n 2 -c 1 -d 1 --action-copies 1", UnoRules(2, 1, 1, 1)),
        ("--official -n 2", UnoRules.official(players=2)),
        (
            "--game UnoOfficial-v0 --draw-until-playable",
            UnoRules.official(draw_until_playable=True),
        ),
        ("--game uno --stacking --cross-stacking", UnoRules(stacking=True, cross_stacking=True)),
        ("--game uno --stacking --target-score 200", UnoRules(stacking=True, target_score=200)),
    ],
)
def test_flags_set_the_rules(onecard, arguments, rules):
    onecard(f"-a --seed 0 --record game.json {arguments}")
    assert Record.load("game.json").rules == rules


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("-n 2", 2, "--player-number must be at least 3"),
        ("-n 33", 2, "at most 32"),
        ("-c 1", 2, "--initial-cards must be at least 2"),
        ("-d 1", 2, "--decks must be at least 2"),
        ("-r 0", 2, "--rounds must be at least 1"),
        ("-n four", 2, "whole number"),
        ("-r 1.000", 2, "ambiguous"),
        ("-n 3 --player-number 4", 2, "given twice"),
        ("-n 30", 2, "4 decks would do"),
        ("--game uno -n 11", 2, "at most 10"),
        ("--game poker", 2, "unknown game"),
        ("--stacking", 2, "is for --game uno"),
        ("--game onecard --official", 2, "is for --game uno"),
        ("--official --stacking", 2, "does not go with stacking"),
        ("--replay game.json --official", 2, "--official does not go with --replay"),
        ("--seed -1", 2, "--seed"),
        ("--delay nan", 2, "--delay"),
        ("--bots first,,first", 2, "between commas"),
        ("--bots first,first,first,first,first", 2, "lists 5"),
        ("--names a,b,c,d,e", 2, "lists 5"),
        ("--replay game.json --seed 0", 2, "--seed does not go with --replay"),
        ("--names " + "x" * 201, 1, "at most 200"),
        ("--bots heuristik", 1, "did you mean 'heuristic'"),
        ("--bots math:pi", 1, "is no agent"),
        ("--log missing/game.log", 1, "cannot write missing/game.log"),
        ("--record missing/game.json", 1, "cannot write missing/game.json"),
        ("--record .", 1, "not a regular file"),
        ("--record ./onecard.log", 1, "also uses it"),
        ("--replay missing.json", 1, "missing.json"),
        ("--replay onecard.log", 1, "line 1, column 1"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_flags_get_one_line_and_leave_the_last_log(onecard, arguments, status, cause):
    LOG.write_text("the last game")
    assert cause in onecard(arguments, status=status)
    assert LOG.read_text() == "the last game"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_reported(onecard):
    assert "cannot write the log" in onecard("-a --log /dev/full", status=1)


def test_the_demo_tells_the_engines_game_and_the_log_holds_it_all(onecard):
    log = Path("long" * 60)
    out = onecard(f"-a -r 30 -n 6 -c 14 --seed 3 --log {log}")
    game, agent = Game(OneCardRules(6, 14, 2, 30), 3), make_agent("first")
    moves = []
    while not game.is_over:
        action = agent.act(game.view())
        words = "draws" if action == DRAW else f"plays -{card_name(action)}"
        moves.append(f"Player {game.current_player + 1} {words}")
        game.step(action)
    assert re.findall(r"Player \d (?:draws|plays .*)", out) == moves

    totals = Counter()
    results = re.findall(r"  (.*): penalty (\S+), total (\S+)", out)
    for name, penalty, total in results:
        totals[name] += int(penalty)
        assert totals[name] == int(total)
    assert len(results) == 30 * 6
    assert re.findall(r"  Player \d: (-?\d+)", out) == [str(score) for score in game.scores]
    assert list(totals.values()) == game.scores
    assert out.split("\n", 6)[6] == log.read_text()
    assert out.count(" is dealt ") == 30 * 6
    assert "shuffled into a new stock" in out


def test_deals_draws_and_plays_in_the_log_add_up_to_the_last_hands(onecard):
    onecard("-a --seed 8 --record game.json")
    game = Record.load("game.json").game_after()
    for seat in range(4):
        hand = Counter()
        for verb, cards in re.findall(rf"Player {seat + 1} (is|draws|plays) (.*)", LOG.read_text()):
            (hand.subtract if verb == "plays" else hand.update)(re.findall(r"-(\w+ \w+)", cards))
        assert hand == Counter(map(card_name, game.hand(seat)))


def test_every_winner_of_a_tie_is_named(onecard):
    for seed in range(200):
        out = onecard(f"-a -n 3 -c 2 -r 2 --seed {seed}")
        scores = {name: int(score) for name, score in re.findall(r"  (.*): (-?\d+)\n", out)}
        best = [name for name, score in scores.items() if score == max(scores.values())]
        assert re.findall("(.*) WINS!", out) == best
        if len(best) > 1:
            return
    pytest.fail("no seed gave a tie")


def test_a_stopped_game_has_no_winner(onecard):
    out = onecard("-a --max-turns 3")
    assert "limit of 3 turns" in out
    assert "WINS" not in out


def test_memory_does_not_grow_with_the_rounds(onecard, monkeypatch):
    used, final = [], Narrator._final

    def measure(narrator):  # the game is still alive here
        gc.collect()  # which also empties Python's own lists of free objects
        used.append(tracemalloc.get_traced_memory()[0])
        return final(narrator)

    with open(os.devnull, "w") as nowhere, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", nowhere)
        onecard("-a")
        patch.setattr(Narrator, "_final", measure)
        for rounds in (20, 200):
            tracemalloc.start()
            try:
                onecard(f"-a -r {rounds} --seed 0")
            finally:
                tracemalloc.stop()
    assert used[1] < used[0] + 40_000  # even a record's 8 bytes a move would be more


def test_names_are_asked_for_and_stay_text(onecard):
    typed = "\ufeffZoë\r\n\n" + "x" * 9000 + "\n\x1b[2J[b]{0}%s\u202e\nZoë\n"
    out = onecard("-a -n 5", typed)
    assert out.startswith("Player 1, your name is: \nPlayer 2, your name is: \n")
    assert "at most 200 characters" in out
    expected = ["Zoë", "Player 2", r"\x1b[2J[b]{0}%s\u202e", "Zoë 4", "Player 5"]
    for text in (out, LOG.read_text("utf-8")):
        assert re.findall(r"Seat \d: (.*) \(first\)", text) == expected
        assert "\x1b" not in text


def test_bots_take_the_last_seats_and_follow_the_seed(onecard):
    out = onecard("-a --bots random,heuristic --seed 5")
    assert re.findall(r"Seat \d: .* \((.*)\)", out) == ["first", "first", "random", "heuristic"]
    assert out == onecard("-a --bots random --bots heuristic --seed 5") != onecard("-a --seed 5")


@pytest.mark.parametrize(("body", "cause"), [("1 / 0", "ZeroDivision"), ("99", "outside 0 to 52")])
def test_a_failing_agent_is_named_and_the_record_kept(onecard, monkeypatch, body, cause):
    monkeypatch.syspath_prepend(".")
    Path("mine.py").write_text(f"def act(view): return {body}")
    message = onecard("-a --bots mine.py:act --seed 0 --record game.json", status=1)
    assert "agent mine.py:act failed" in message
    assert cause in message
    assert Record.load("game.json").game_after().current_player == 3


@pytest.mark.parametrize("name", ["onecard -r 2", "uno -r 2", "uno --official -r 20"])
def test_a_replay_tells_the_same_game_and_leaves_the_log(onecard, name):
    onecard(f"-a --game {name} --bots random --names Ann --record game.json")
    log = LOG.read_text()
    assert onecard("--replay game.json") == re.sub(r" \((first|random)\)", "", log)
    assert LOG.read_text() == log
    assert "also uses it" in onecard("--replay game.json --log game.json", status=1)


def test_a_record_is_replaced_only_when_asked_and_only_by_its_own_kind(onecard):
    onecard("-a --record game.json")
    Path("notes.txt").write_text("mine")
    before = Path("game.json").read_bytes()
    assert "--overwrite" in onecard("--names a,b,c,d --record game.json", "quit\n", status=1)
    assert "is not a game's log" in onecard("-a --log game.json", status=1)
    assert "is not a game's log" in onecard("-a --log notes.txt", status=1)
    assert "is not a game record" in onecard("-a --record notes.txt --overwrite", status=1)
    assert (Path("game.json").read_bytes(), Path("notes.txt").read_text()) == (before, "mine")
    for seed in (1, 2):
        onecard(f"-a --seed {seed} --record game.json --overwrite --log my.log")
        assert Record.load("game.json").seed == seed


def test_the_last_log_stays_until_a_game_begins(onecard):
    onecard("-a")
    before = LOG.read_bytes()
    assert "the input ended" in onecard("", "Ann\n", status=1)
    assert LOG.read_bytes() == before


def test_paths_keep_their_meaning_when_a_bot_changes_the_folder(onecard, tmp_path):
    Path("ann").mkdir()
    agent = "def act(view): return view.legal_actions()[0]\n"
    Path("ann/roams.py").write_text(f"import os\nos.chdir(os.path.dirname(__file__))\n{agent}")
    Path("stays.py").write_text(agent)
    onecard("-a --bots ann/roams.py:act,stays.py:act --record game.json")
    assert {"game.json", "onecard.log"} <= set(os.listdir(tmp_path))
    assert not {"game.json", "onecard.log"} & set(os.listdir(tmp_path / "ann"))


def test_a_full_record_is_saved_and_the_game_goes_on(onecard, monkeypatch):
    monkeypatch.setattr(record_format, "MAX_MOVES", 10)
    assert "WINS!" in onecard("-a --seed 0 --record game.json")
    assert len(Record.load("game.json").actions) == 10
    assert "The record ends here" in onecard("--replay game.json")


def test_show_hands_shows_them_all(onecard):
    game = Game(OneCardRules(), 6)
    board = onecard("--names A,B,C,D --seed 6 --show-hands", "quit\n").partition("Stock:")[2]
    cards = [card_name(card) for seat in range(4) for card in game.hand(seat)]
    assert re.findall(r"-(\w+ \w+)", board) == cards
    assert re.findall(r"-(\w+ \w+)\*", board) == [card_name(card) for card in game.legal_actions()]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_classic_script_plays_a_game_and_mistakes_cost_no_turn(onecard, line_end):
    game, typed, skips = Game(OneCardRules(), 4), ["A", "B", "C", "D"], 0
    while not game.is_over:
        action = game.legal_actions()[0]
        absent = next(card for card in range(52) if card not in game.view().hand)
        typed += ["", "spaed 2", card_name(absent), "x" * 5000]
        typed.append("NaN draw" if action == DRAW else card_name(action))
        game.step(action)
        if typed[-1].endswith("Jack") and not game.is_over:
            typed.append("")
            skips += 1
    out = onecard("--seed 4 --record game.json", line_end.join(typed))
    assert Record.load("game.json") == Record.from_game(game, typed[:4])
    assert out.count("you are skipped") == skips > 0
    assert out.count("You do not hold") == out.count("did you mean 'spade 2'") == game.turns
    assert "\x1b" not in out


def one_card(top, **position):
    hands = [["spade 2", "heart 9", "diamond Jack"], ["club 4"]]
    return Game.from_position(OneCardRules(players=2), hands, top, seed=0, **position)


def uno(top, **position):
    hands = [["red 5", "blue 7", "wild", "wild draw four"], ["green 4"]]
    return Game.from_position(UnoRules(players=2), hands, top, seed=0, **position)


def official(top, **position):
    hands = [["red 5", "blue 7"], ["green 4", "yellow 1"], ["green 9", "blue 1"]]
    return Game.from_position(UnoRules.official(players=3), hands, top, seed=0, **position)


CHALLENGED = {"colour": "red", "colour_before": "green", "pending_draw": 4}


def test_the_answers_of_the_printed_rules():
    for typed in ("green", "G", "wild green"):
        assert action_name(legal_action(typed, official("wild").view()), "uno") == "wild green"
    for typed in ("draw", "Draw 4"):
        assert legal_action(typed, official("+4", **CHALLENGED).view()) == DRAW


@pytest.mark.parametrize(
    ("before", "verdict", "penalty"),
    [("green", "and it was a bluff", "C draws 4"), ("yellow", "but it was no bluff", "A draws 6")],
)
def test_a_challenge_shows_the_hand_to_the_challenger_alone(before, verdict, penalty):
    game = official("+4", **CHALLENGED | {"colour_before": before})
    lines = Narrator(game, "ABC").step(CHALLENGE)
    public = [f"A challenges, {verdict}", "C shows the hand to A", f"{penalty} cards"]
    assert [line.public for line in lines] == public
    assert lines[1].full == "C shows the hand to A: -green 9, -blue 1"
    assert [line.reader for line in lines] == [None, 0, "ABC".index(penalty[0])]


def test_the_first_cards_effect_is_told():
    told = {}
    for seed in range(120):
        game = Game(UnoRules.official(players=3), seed)
        lines = [line.public for line in Narrator(game, "ABC").opening([""] * 3) if line.public]
        first = next(index for index, line in enumerate(lines) if "first card" in line)
        kind = card_name(game.top_card, "uno").partition(" ")[2]
        told[kind] = re.sub("[ABC]", "X", "; ".join(lines[first + 1 :]))
    assert told["5"] == "X starts"
    assert told["skip"] == "X is skipped; X starts"
    assert told["reverse"] == "Play goes clockwise; X starts"
    assert told["draw two"] == "X starts; X faces an attack of 2 cards"


@pytest.mark.parametrize("typed", ["spade 2", "-spade 2", "SPADES 2", "2 of spades", "2s", "♠2"])
def test_cards_are_understood_as_people_type_them(typed):
    assert legal_action(typed, one_card("spade 5").view()) == 0


@pytest.mark.parametrize(
    ("make", "top", "position", "typed", "reason"),
    [
        (one_card, "spade 5", {}, "JD", "neither the suit nor the rank of -spade 5"),
        (one_card, "spade 5", {}, "draw", "may not draw while you hold a playable card: -spade 2"),
        (one_card, "heart 3", {"pending_draw": 3}, "9h", "attack of 3 cards.*You must draw"),
        (one_card, "spade 5", {}, "red 5", "Not understood"),
        (uno, "red 1", {}, "wild", "needs a colour"),
        (uno, "red 1", {}, "+4", "while you hold a red card"),
        (uno, "red 1", {}, "challenge", "come with --official"),
        (official, "red 1", {}, "challenge", "no wild draw four to challenge"),
        (official, "+4", CHALLENGED, "r5", "type draw or challenge"),
        (official, "wild", {}, "r5", "first type a colour"),
        (uno, "red 1", {}, "keep", "no card to keep"),
        (uno, "wild", {"colour": "green"}, "b7", "is not green"),
        (uno, "red 1", {"drawn_card": "red 5"}, "wild red", "only play -red 5, or type keep"),
    ],
)
def test_a_refusal_gives_its_reason(make, top, position, typed, reason):
    with pytest.raises(ValueError, match=reason):
        legal_action(typed, make(top, **position).view())


@pytest.mark.parametrize("name", GAMES)
def test_the_prompt_accepts_exactly_the_legal_moves(name):
    for game in positions(name, 8, every=11, limit=100):
        view, accepted = game.view(), []
        for action in range(0 if game.is_over else game.rules.num_actions):
            try:
                accepted.append(legal_action(action_name(action, name), view))
            except ValueError:
                continue
        assert accepted == game.legal_actions()


def test_the_table_cannot_tell_a_kept_card_from_an_unplayable_one():
    def told(card):
        game = Game.from_position(UnoRules(players=2), [["b7"], ["g4"]], "r1", stock=[card])
        narrator, lines = Narrator(game, ["A", "B"]), []
        while game.current_player == 0:
            lines += narrator.step(game.legal_actions()[-1])
        return len(lines), [line.public for line in lines if line.public]

    assert told("red 9") == (2, ["A draws 1 card"])
    assert told("green 9") == (1, ["A draws 1 card"])


def test_a_name_is_never_coloured_as_a_card():
    screen = Screen()
    screen.names = ["Mr -red 5", "5"]
    line = screen._with_cards_coloured("Mr -red 5 plays -red 5, -wild draw four, -spade 10")
    coloured = [(span.start, line.plain[span.start : span.end]) for span in line.spans]
    assert coloured == [(16, "-red 5"), (24, "-wild draw four"), (41, "-spade 10")]
