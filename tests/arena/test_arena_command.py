import csv
import dataclasses
import io
import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PIL import Image

from onecard_agents.arena import Interrupted, compare
from onecard_agents.arena.command import main
from onecard_env import AgentError, Game, OneCardRules, Record, UnoRules, make_agent, make_rules

DATA = Path(__file__).parents[1] / "data" / "arena"
FAULTY = """
def raises(view):
    if len(view.history) > 12:
        return {}["plan"]
    return view.legal_actions()[0]

def cheats(view):
    return 51 if len(view.history) > 12 else view.legal_actions()[0]

def chatters(view):
    print("thinking")
    return view.legal_actions()[0]

class Needy:
    def __init__(self, depth): ...
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("faulty.py").write_text(FAULTY)


@pytest.fixture
def arena(capfd):
    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def rounded_json(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


def test_files_of_version_1_are_written_as_before(arena):
    line = "first random aggressive --game uno --players 3 --games 300 --seed 9"
    status, out, err = arena(f"{line} --json - --csv results.csv")
    stored = rounded_json((DATA / "report-v1.json").read_text())
    assert status == 0
    for result in stored["results"]:
        result["faults"] = 0
    written = rounded_json(out)
    for ours, theirs in zip(written["differences"], stored["differences"], strict=True):
        assert ours["ci95"][0] < theirs["ci95"][0]  # ours hold for all pairs together
        ours |= {key: theirs[key] for key in ("ci95", "more_games", "verdict")}
    assert written | {"release": stored["release"]} == stored
    assert "| win % against" in err
    rows, stored_rows = (
        [re.sub(r"(\.\d{7})\d+", r"\1", row) for row in path.read_text().splitlines()]
        for path in (Path("results.csv"), DATA / "results-v1.csv")
    )
    assert rows == stored_rows


def test_the_table_ranks_the_entrants_and_gives_the_verdict(arena):
    status, out, _ = arena("random --against first first --free-draw --games 2,000 --json r.json")
    worse, better = json.loads(Path("r.json").read_text())["results"]
    assert status == 0
    assert "free_draw=True: 2,000 games" in out
    assert out.index(f"{better['win_rate']:.2%}") < out.index(f"{worse['win_rate']:.2%}")
    assert re.search(r"first - random \| \+.*first is better than random", out)


def test_every_setting_has_a_flag(arena):
    usage = arena("--help")[1]
    for field in (*dataclasses.fields(OneCardRules), *dataclasses.fields(UnoRules)):
        assert f"--{'no-' * (field.default is True)}{field.name.replace('_', '-')}" in usage


@pytest.mark.parametrize("line", ["first --against random", "first random"])
def test_plot(arena, line):
    pytest.importorskip("matplotlib")
    assert arena(f"{line} --games 40 --plot")[0] == 0
    assert len(Image.open("arena.png").getcolors(2**24)) > 10


def test_names_stay_text():
    names = ["=1+1", "[red]$x^$\x1b[2J\n"]
    report = compare(dict.fromkeys(names, "first"), games=8)
    assert "[red]$x^$\\x1b[2J\\n" in str(report)
    cells = [row["agent"] for row in csv.DictReader(io.StringIO(report.to_csv()))]
    assert cells == ["'=1+1", "[red]$x^$\\x1b[2J\\n"]
    pytest.importorskip("matplotlib")
    report.plot().savefig("names.svg")


@pytest.mark.parametrize(
    "name",
    [
        "a|b",
        "a\\|b",
        "<img src=x>",
        "&amp;",
        "*a* __b__",
        "`a`",
        "![a](b)",
        "~~a~~",
        "end\\",
        "a_b",
    ],
)
def test_a_name_is_plain_text_in_markdown(name):
    from markdown_it import MarkdownIt

    report = compare({name: "first", "other": "first"}, games=8)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(str(report))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    texts = ["".join(part.content for part in cell) for cell in cells]
    assert (texts.count(name), texts.count(f"{name} - other")) == (3, 1)


def test_official_rules_reach_the_caption_and_the_files(arena):
    status, out, _ = arena("first random --official --games 40 --json r.json --csv r.csv")
    assert (status, "challenge=True" in out) == (0, True)
    assert make_rules(**json.loads(Path("r.json").read_text())["rules"]) == UnoRules.official()
    assert next(csv.DictReader(io.StringIO(Path("r.csv").read_text())))["challenge"] == "True"


def test_an_agents_prints_stay_out_of_the_json(arena):
    _, out, err = arena("faulty:chatters --against first --games 8 --json -")
    assert json.loads(out)["results"][0]["agent"] == "faulty:chatters"
    assert "thinking" in err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("faulty.py:raises --against first --workers 1", r"KeyError: 'plan' \(faulty.py, line 4\)"),
        ("first --against faulty.py:raises --workers 2", r"KeyError: 'plan' \(faulty.py, line 4\)"),
        ("first faulty.py:cheats --workers 1", r"action 51 \(club Ace\) is not legal"),
    ],
)
def test_a_fault_names_the_agent_and_saves_the_game(arena, line, message):
    status, out, err = arena(line)
    name = re.search(r"faulty.py:\w+", line)[0]
    assert (status, out) == (1, "")
    assert re.search(f"agent {name} failed: {message}", err)
    [saved] = Path().glob("arena-fault-*.json")
    assert saved.name in err
    game = Record.load(saved).game_after()
    with pytest.raises((KeyError, ValueError)):
        game.step(make_agent(name).act(game.view()))


def test_compare_raises_a_fault_with_its_game():
    with pytest.raises(AgentError, match="agent mine failed") as caught:
        compare({"mine": "faulty.py:raises"}, "first", workers=1)
    assert len(caught.value.game.view().history) > 12


def test_an_agent_that_cannot_be_sent_to_a_worker_plays_here():
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def act(self, view):
            return view.legal_actions()[0]

    assert compare(Locked(), "first", games=8, workers=2).results[0].win_rate == 0.25
    with pytest.raises(ValueError, match="cannot be sent to another process"):
        compare(Locked(), "first", games=8, move_time=1)


@pytest.mark.parametrize(
    ("flag", "name", "content"),
    [
        ("--json", "a.safetensors", b"\x10\0\0\0\0\0\0\0{}"),
        ("--json", "game.json", Record.from_game(Game(OneCardRules(), 0)).to_json().encode()),
        ("--csv", "students.csv", b"name,mark\nann,1\n"),
        ("--plot", "photo.png", b"\x89PNG\r\n\x1a\n"),
        ("--plot", "thesis.pdf", b"%PDF-1.5\n"),
        ("--plot", "logo.svg", b"<?xml version='1.0'?><svg/>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_output_replaces_only_a_file_of_its_own_kind(arena, flag, name, content):
    if flag == "--plot":
        pytest.importorskip("matplotlib")
    Path(name).write_bytes(content)
    status, _, err = arena(f"first random --games 8 {flag} {name}")
    assert (status, Path(name).read_bytes()) == (1, content)
    assert f"cannot write {name}: it exists, and is not" in err
    Path(name).unlink()
    assert [arena(f"first random --games 8 {flag} {name}")[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(
    ("flag", "name"), [("--json", "report-v1.json"), ("--csv", "results-v1.csv")]
)
def test_a_stored_report_is_of_its_kind(arena, flag, name):
    Path(name).write_bytes((DATA / name).read_bytes())
    assert arena(f"first random --games 8 {flag} {name}")[0] == 0


def test_an_interrupted_report_says_so_and_replaces_no_file(arena, monkeypatch):
    def interrupted(*arguments, **keywords):
        raise Interrupted(dataclasses.replace(compare(*arguments, **keywords), interrupted=True))

    arena("first random --games 40 --csv r.csv")
    whole = Path("r.csv").read_text()
    monkeypatch.setattr("onecard_agents.arena.command.compare", interrupted)
    status, out, err = arena("first random --games 8 --csv r.csv --json new.json")
    assert (status, Path("r.csv").read_text()) == (130, whole)
    assert ("r.partial.csv" in err, "seed 0, interrupted" in out) == (True, True)
    rows = csv.DictReader(io.StringIO(Path("r.partial.csv").read_text()))
    assert [row["interrupted"] for row in rows] == ["True", "True"]
    assert json.loads(Path("new.json").read_text())["interrupted"]


def test_a_faults_record_replaces_no_file(arena, monkeypatch):
    def fails(*_, **__):
        raise AgentError("it failed", Game(OneCardRules(), 1))

    monkeypatch.setattr("onecard_agents.arena.command.compare", fails)
    arena("first random")
    [saved] = Path().glob("arena-fault-*")
    saved.write_text("notes")
    assert f"{saved.stem}-2.json" in arena("first random")[2]
    assert saved.read_text() == "notes"


def test_a_report_says_which_network_best_was():
    report = compare({"mine": "best"}, "first", rules=UnoRules(2), games=4)
    assert "best is champion-v2" in str(report)
    assert json.loads(report.to_json())["networks"] == {"mine": "champion-v2"}
    assert next(csv.DictReader(io.StringIO(report.to_csv())))["agent_network"] == "champion-v2"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("heuristc --against random", "did you mean 'heuristic'"),
        ("first", "second entrant"),
        ("first random --games 1,5", "1,5"),
        ("first random --games inf", "inf"),
        ("first random --games 100.000", "100.000"),
        ("first --against random --against first", "given twice"),
        ("first random --stacking", "for --game uno"),
        ("first random --players 99", "players must be from 2 to 32"),
        ("first missing.safetensors", "No such file"),
        ("first faulty.py:Needy", "cannot start agent faulty.py:Needy: TypeError"),
        ("first random --games 1e12 --json nowhere/r.json", "cannot write nowhere/r.json"),
        ("first random --games 1e12 --csv .", "not a regular file"),
        ("first random --games 1e12 --json a --csv ./a", "also uses it"),
        ("first faulty.py:chatters --games 1e12 --csv faulty.py", "is not an arena"),
        ("first random --games 1e12 --json - --csv -", "only one of"),
        ("first random --games 1e12 --plot a.txt", ".png, .svg or .pdf"),
    ],
)
def test_bad_input_gets_one_line(arena, line, message):
    status, out, err = arena(line)
    assert status in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def command(line, before=""):
    code = f"import sys; {before}\nfrom onecard_agents.arena.command import main; sys.exit(main())"
    return subprocess.Popen(
        [sys.executable, "-c", code, *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_it_imports_none_of_the_extras():
    check = "import atexit; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    out, err = command("first champion --games 8", check).communicate(timeout=120)
    assert "| champion" in out
    assert {"numba", "torch", "matplotlib", "ray"} & set(err.split()) == {"numba"}


@pytest.mark.parametrize(
    ("module", "flag", "extra"), [("ray", "--ray auto", "ray"), ("matplotlib", "--plot", "plot")]
)
def test_a_missing_extra_is_named(arena, monkeypatch, module, flag, extra):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "onecard_agents.arena._workers.cluster", raising=False)
    assert f'".[{extra}]"' in arena(f"first random {flag}")[2]


def test_an_interrupted_run_equals_a_run_of_the_games_finished():
    moves = []

    def tiring(view):
        moves.append(None)
        if len(moves) == 20_000:
            raise KeyboardInterrupt
        return view.legal_actions()[0]

    with pytest.raises(Interrupted) as caught:
        compare(tiring, "random", games=10**9, workers=1)
    report = caught.value.report
    assert report.interrupted
    assert compare(tiring, "random", games=report.results[0].games).results == report.results
