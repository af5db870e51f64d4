"""The ``unolang`` command, and the example programs."""

import io
import subprocess
import sys
from pathlib import Path

import pytest

from onecard_env.esolang import run, say
from onecard_env.esolang.command import main

EXAMPLES = Path(__file__).parents[2] / "examples" / "unolang"
CAT = str(EXAMPLES / "cat.uno")
INPUT = "\ufeffhé\r\n\x1b🃏"
OUTPUTS = {
    "arithmetic.uno": "42\n",
    "cat.uno": INPUT,
    "game.uno": "UNO",
    "hello.uno": "Hello, World!\n",
    "loop.uno": "12345",
}


@pytest.fixture
def unolang(capsys, monkeypatch):
    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="ascii"))
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return call


@pytest.fixture
def program(tmp_path):
    def write(source, encoding="utf-8"):
        path = tmp_path / "program.uno"
        path.write_bytes(source.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("name", sorted({*OUTPUTS, *(path.name for path in EXAMPLES.glob("*"))}))
def test_each_example(unolang, name):
    assert unolang("run", EXAMPLES / name, stdin=INPUT.encode()) == (0, OUTPUTS[name], "")


def test_the_game_example_plays_each_kind_of_action_card(unolang):
    _, _, trace = unolang("run", "--trace", EXAMPLES / "game.uno")
    for expected in ("skip)", "reverse)", "draw two)", "player 2 plays", "a player has no cards"):
        assert expected in trace


def test_the_loop_example_is_ended_by_a_skip(unolang):
    _, _, trace = unolang("run", "--trace", EXAMPLES / "loop.uno")
    assert trace.count("plays s (green 9)") == 5
    assert trace.endswith("the last card played is a Skip\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_from_windows(unolang, program, encoding):
    assert unolang("run", program(say("é").replace("\n", "\r\n"), encoding)) == (0, "é", "")


def test_output_streams_before_the_input_ends():
    code = "import sys; from onecard_env.esolang.command import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "run", CAT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for piece in (b"a", b"\r", "é".encode()):
            process.stdin.write(piece)
            process.stdin.flush()
            assert process.stdout.read(len(piece)) == piece
    assert process.returncode == 0


def test_control_characters_are_spelled_out_on_a_terminal(unolang, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert unolang("run", CAT, stdin=b"\x1b[2J\ta\n") == (0, "\\x1b[2J\ta\n", "")


def test_bad_input_bytes_keep_the_output_so_far(unolang):
    message = "unolang: standard input is not UTF-8 text at character 3\n"
    assert unolang("run", CAT, stdin=b"ab\xffc") == (1, "ab", message)


def test_the_step_limit_keeps_the_output_so_far(unolang):
    status, output, message = unolang("run", "--max-steps", 4, CAT, stdin=b"abc")
    assert (status, output) == (1, "ab")
    assert "step limit" in message


def test_the_trace_shows_the_table_after_each_step(unolang, program):
    status, output, trace = unolang("run", "--trace", program("hand: 3\ntrsl!98"))
    assert (status, output) == (0, "H")
    blocks = trace.split("\n\n")
    assert blocks[0] == "deal\n  hands 0:[8!s]  1:[9lr]\n  pile [t]  played []  stack []"
    assert blocks[3] == (
        "step 3: player 0 plays ! (wild), naming green\n"
        "  hands 0:[s]  1:[lr]\n"
        "  pile [t]  played [89!]  stack [8 9]"
    )
    assert blocks[6:] == ["end: a player has no cards\n"]


def test_the_trace_abridges_what_is_long(unolang, program):
    source = "players: 1\nhand: 100\n" + "1" * 200 + "lp" * 6 + "!" + "9" * 30
    _, _, trace = unolang("run", "--trace", "--max-steps", 43, program(source))
    last = trace.split("\n\n")[-1]
    for expected in ("1(17 more)]", "pile [(103 more)1", "[(10 more)9 9", "...(62 digits)]"):
        assert expected in last


def test_check_lists_the_pile_from_the_bottom_and_counts_both_decks(unolang, program):
    assert unolang("check", program("players: 1\nhand: all\nsCCC?")) == (
        0,
        "A valid program of 5 cards for 1 player. Deal the whole pile.\n"
        "96-card decks needed: 3 (for 3 x red skip)\n"
        "108-card decks needed: 2 (for 3 x red skip)\n"
        "Lay the cards face down in this order, each on top of the one before:\n"
        "  1. green 9\n  2. red skip\n  3. red skip\n  4. red skip\n  5. wild draw four\n",
        "",
    )


@pytest.mark.parametrize(
    ("pile", "decks"), [("00", 2), ("11", 1), ("111", 2), ("!!!!????", 1), ("!!!!!", 2)]
)
def test_check_counts_the_copies_in_a_deck(unolang, program, pile, decks):
    lines = unolang("check", program(f"hand: 1\n{pile}"))[1].splitlines()
    assert [line.split()[3] for line in lines[1:3]] == [str(decks)] * 2


@pytest.mark.parametrize("text", ["", "Hé 🃏", "-x"])
def test_say(unolang, text):
    status, source, _ = unolang("say", "--", text)
    assert (status, run(source)) == (0, text)


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_bad_file_gets_one_line(unolang, program, tmp_path, command):
    path = program("12\n3@")
    message = f"unolang: {path}: line 2, column 2: unknown symbol '@'\n"
    assert unolang(command, path) == (1, "", message)
    for unreadable in (tmp_path / "missing.uno", tmp_path, program("é", "latin-1")):
        status, output, message = unolang(command, unreadable)
        assert (status, output, message.count("\n")) == (1, "", 1)
        assert str(unreadable) in message


@pytest.mark.parametrize(
    "arguments", [[], ["play"], ["run"], ["say"], ["run", CAT, "--max-steps", "0"]]
)
def test_bad_usage_gets_one_line(unolang, arguments):
    status, output, message = unolang(*arguments)
    assert (status, output, message.count("\n")) == (2, "", 1)
