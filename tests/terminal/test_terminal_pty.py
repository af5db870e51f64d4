"""The command as a process: in a real pseudo-terminal, and in pipes."""

import os
import re
import select
import signal
import subprocess
import sys

import pytest

from onecard_env import (
    CHALLENGE,
    Game,
    OneCardRules,
    Record,
    UnoRules,
    action_id,
    action_name,
    card_name,
    make_agent,
    make_rules,
)

pty = pytest.importorskip("pty")

COMMAND = [
    sys.executable,
    "-c",
    "import sys; from onecard_env.terminal.command import main; sys.exit(main())",
]
CLEAR = "\x1b[H\x1b[2J\x1b[3J"
PROMPT = re.compile(r"(is:|your move[^\n]*:|keep it:|challenge:|colour:|your hand\.|Enter\.) $")
PLUS_FOUR = action_id("+4 red")
PATIENCE = 300  # seconds; a first run compiles


def environment(**changes):
    kept = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    return kept | {"TERM": "xterm-256color", "LINES": "24", "PYTHONUTF8": "1"} | changes


class Terminal:
    def __init__(self, folder, arguments, **changes):
        self.descriptor, far_end = pty.openpty()
        self.process = subprocess.Popen(
            [*COMMAND, *arguments.split()],
            stdin=far_end,
            stdout=far_end,
            stderr=far_end,
            cwd=folder,
            env=environment(**changes),
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(far_end)
        self.shown = ""

    def read(self):
        """The output up to the next prompt, or to the end."""
        data = b""
        while not PROMPT.search(data.decode(errors="ignore")):
            assert select.select([self.descriptor], [], [], PATIENCE)[0], data
            try:
                chunk = os.read(self.descriptor, 65536)
            except OSError:  # Linux's way to say that the far end is closed
                chunk = b""
            if not chunk:
                break
            data += chunk
        text = data.decode().replace("\r", "")
        self.shown += text
        return text

    def type(self, keys):
        os.write(self.descriptor, keys.encode())
        return self.read()


@pytest.fixture
def terminal(tmp_path):
    started = []

    def start(arguments, **changes):
        started.append(Terminal(tmp_path, arguments, **changes))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
        os.close(each.descriptor)


def unstyled(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


@pytest.mark.parametrize("name", ["onecard", "uno"])
def test_people_play_a_whole_game_and_see_only_their_own_hands(terminal, tmp_path, name):
    table = terminal(f"--game {name} -n 3 -r 2 --seed 4 --record game.json")
    game, agent = Game(make_rules(name, players=3, rounds=2), 4), make_agent("first")
    names = ["Zoë", "[red]李雷", "Cy"]
    text = table.read()
    for number, person in enumerate(names, 1):
        assert text.endswith(f"Player {number}, your name is: ")
        text = table.type(person + "\n")

    while not game.is_over:
        if text.endswith("Press Enter. "):
            text = table.type("\n")
            continue
        seat = game.current_player
        if game.drawn_card is None:
            assert text.endswith(f"{names[seat]}, press Enter to see your hand. ")
            screen = unstyled(table.shown.rpartition(CLEAR)[2])
            assert not re.search(r"Your hand|is dealt|draws .*:|keep|Seed", screen)
            text = table.type("\n")
        hand = unstyled(text).partition("can be played):")[2].rpartition("\n")[0]
        shown = [card.strip(" *\n") for card in hand.split("-")[1:]]
        assert shown == [card_name(card, name) for card in game.hand(seat)]
        action = agent.act(game.view())
        text = table.type(action_name(action, name).upper() + "\n")
        game.step(action)

    assert table.process.wait(PATIENCE) == 0
    assert re.findall(r"(.*) WINS!", unstyled(text)) == [names[seat] for seat in game.winners]
    assert "you are skipped. Press Enter." in table.shown
    assert "On your last turn" in table.shown
    assert unstyled(table.shown) != table.shown
    assert Record.load(tmp_path / "game.json") == Record.from_game(game, names)
    assert "\x1b" not in (tmp_path / "onecard.log").read_text("utf-8")


def test_on_a_shared_screen_only_the_challenger_sees_the_hand(terminal):
    table = terminal("--official -n 3 --names A,B,C --seed 1")
    game, verdicts, text = Game(UnoRules.official(players=3), 1), set(), table.read()
    for _ in range(10):
        while text.endswith(("Press Enter. ", "your hand. ")):
            if text.endswith("your hand. "):
                screen = unstyled(table.shown.rpartition(CLEAR)[2])
                assert not re.search(r"Your hand|(shows|showed|draws) .*:", screen)
            text = table.type("\n")
        assert ("showed you" in text) == bool(game.view().shown_hands)
        seat, legal = game.current_player, game.legal_actions()
        action = CHALLENGE if CHALLENGE in legal else PLUS_FOUR if PLUS_FOUR in legal else legal[0]
        accused = (seat - game.direction) % 3
        hand = ", ".join("-" + card_name(card, "uno") for card in game.hand(accused))
        text = table.type(action_name(action, "uno") + "\n")
        game.step(action)
        if action == CHALLENGE:
            verdicts.add(game.last_events[0].kind)
            assert f"shows the hand to {'ABC'[seat]}: {hand}\n" in unstyled(text)
            assert CLEAR not in text
            assert f"{'ABC'[accused]} draws 4 cards:" not in unstyled(text)
    assert verdicts == {"challenge_upheld", "challenge_failed"}


def test_one_person_plays_bots_by_hints_on_a_screen_that_is_never_cleared(terminal):
    table = terminal("--names Ann --bots heuristic,random,champion --seed 2")
    text = table.read()
    while PROMPT.search(text):
        if text.endswith("Press Enter. "):
            text = table.type("\n")
        else:
            text = table.type(re.search(r"Hint: (.*)", unstyled(table.type("hint\n")))[1] + "\n")
    assert table.process.wait(PATIENCE) == 0
    assert "WINS!" in text
    assert CLEAR not in table.shown
    assert not re.search(r"Player \d (draws .*:|is dealt)", unstyled(table.shown))


def test_no_color_scrolls_a_hand_away_without_escape_codes(terminal):
    table = terminal("--names A,B,C,D --seed 1", NO_COLOR="1")
    table.read()
    table.type("\n")
    assert "\n" * 24 in table.type(action_name(Game(OneCardRules(), 1).legal_actions()[0]) + "\n")
    assert "\x1b" not in table.shown


@pytest.mark.parametrize(
    ("ending", "status", "message"),
    [
        ("quit\n", 0, "The game was left unfinished"),
        ("\x04", 1, "onecard: the input ended before the game did; --auto plays without any"),
        (signal.SIGINT, 130, "onecard: interrupted"),
        (signal.SIGTERM, 130, "onecard: interrupted"),
    ],
)
def test_an_early_end_keeps_the_log_and_the_record(terminal, tmp_path, ending, status, message):
    table = terminal("--names A --bots first,first,first --seed 1 --record game.json")
    table.read()
    assert "Player 4 plays" in (tmp_path / "onecard.log").read_text()
    if isinstance(ending, str):
        text = table.type(ending)
    else:
        table.process.send_signal(ending)
        text = table.read()
    assert table.process.wait(PATIENCE) == status
    assert text.splitlines()[1:] == [message]
    assert Record.load(tmp_path / "game.json").actions


def test_a_closed_pipe_ends_the_demo_quietly(tmp_path):
    with subprocess.Popen(
        [*COMMAND, "-a", "-r", "1000000"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
    ) as process:
        assert process.stdout.readline() == b"Player 1, your name is: \n"
        process.stdout.close()
        assert process.wait(PATIENCE) == 0
        assert [line for line in process.stderr if b"compiling" not in line] == []


def test_bytes_that_the_locale_cannot_read_or_show_do_no_harm(tmp_path):
    done = subprocess.run(
        [*COMMAND, "-a", "--names", "李雷"],
        input=b"Zo\xeb\n",
        capture_output=True,
        cwd=tmp_path,
        env=environment(PYTHONIOENCODING="ascii"),
        timeout=PATIENCE,
    )
    assert done.returncode == 0
    assert rb"Seat 1: \u674e\u96f7" in done.stdout
    assert "Seat 1: 李雷" in (tmp_path / "onecard.log").read_text("utf-8")
