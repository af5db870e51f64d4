"""``onecard-compare`` on runs of a task, and the baselines that ship."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from benchmarks.scoreboard import findings_by_task, scoreboard
from onecard_agents.benchmark._file import load_run
from onecard_agents.benchmark._tasks import TASKS
from onecard_agents.training import compare_runs
from onecard_agents.training._runs import entries
from onecard_agents.training.comparison import main

DATA = Path(__file__).parents[1] / "data"
STORED = DATA / "benchmark" / "run-v1.json"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr("onecard_agents.training.comparison.save_picture", lambda *_: None)


def write_run(path, rate=0.5, **changes):
    content = json.loads(STORED.read_text()) | changes
    score = {"value": rate, "ci95_low": rate - 0.01, "ci95_high": rate + 0.01, "games": 1000}
    names = "heuristic", "champion", "champion-v2", "exploitability"
    content["curve"][-1]["scores"] = dict.fromkeys(names, score)
    for point in content["curve"][:-1]:
        point["scores"] = dict.fromkeys(names, point["scores"]["heuristic"])
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(content))


def write_group(name, rates, **changes):
    for seed, rate in enumerate(rates):
        write_run(f"{name}/seed-{seed}/benchmark.json", rate, seed=seed, **changes)


@pytest.fixture
def baselines(monkeypatch):
    monkeypatch.setattr(entries, "BASELINES", Path("shipped").absolute())
    for method, rates in {"low": [0.40, 0.42], "high": [0.60, 0.62]}.items():
        for seed, rate in enumerate(rates):
            write_run(f"shipped/uno-2-v0-small/{method}/seed-{seed}.json", rate, seed=seed)


def refusal(capsys, *flags):
    assert main(flags) == 1
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert not printed.out
    return line


def test_a_stored_run_opens_whole():
    run = load_run(STORED)
    assert (run.task, run.budget, run.seed, run.is_whole) == ("uno-2-v0", "small", 0, True)
    assert len(run.curve) == 7
    assert run.curve[-1].scores["champion-v2"].games == 40_000


def test_outside_runs_stand_beside_the_baselines(baselines, capsys):
    write_group("mine", [0.50, 0.52, 0.54])
    assert main(["mine", "--baselines", "--json", "-", "--csv", "a.csv", "--latex", "a.tex"]) == 0
    found = json.loads(capsys.readouterr().out)
    mine, high, low = found["results"][:3]
    assert (high["group"], low["win_rate"]) == ("baseline high", pytest.approx(0.41))
    assert mine["ci95"] == pytest.approx([0.4703, 0.5697], abs=1e-4)
    assert {each["group"] for each in found["differences"]} == {"mine"}
    assert found["groups"][0]["curve"][-1]["ci95"] == pytest.approx(mine["ci95"])
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert (len(rows), float(rows[0]["ci95_low"])) == (6, mine["ci95"][0])
    assert r"mine & 3 & $52.00 \pm 4.97$ & $52.00 \pm 4.97$ \\" in Path("a.tex").read_text()
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


def test_one_run_gets_no_interval_and_no_verdict(baselines):
    write_group("mine", [0.9])
    found = compare_runs("mine/seed-0", baselines=True)
    assert (found.results[0].win_rate, found.results[0].ci95, found.differences) == (0.9, None, [])
    assert json.loads(found.to_json())["groups"][0]["curve"][-1]["ci95"] is None


def test_less_exploitable_is_better():
    write_group("a", [0.10, 0.11], task="uno-small-v0")
    write_group("b", [0.30, 0.31], task="uno-small-v0")
    found = compare_runs(["a", "b"])
    assert found.exploitability["a"][0] == pytest.approx(0.105)
    (line,) = [line for line in str(found).splitlines() if "| exploitability" in line]
    assert "a is better" in line


def test_a_run_that_was_cut_short_is_named_and_left_out(capsys):
    write_group("mine", [0.5, 0.52])
    write_run("mine/seed-2/benchmark.json", 0.9, seed=2, is_whole=False)
    found = compare_runs("mine")
    assert (found.results[0].runs, found.results[0].win_rate) == (2, 0.51)
    assert "seed-2 was cut short" in str(found)
    assert "2 (1 cut short)" in found.to_latex()
    assert "has no whole run" in refusal(capsys, "mine/seed-2")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"task": "uno-official-2-v0"}, "of uno-official-2-v0 at the small budget"),
        ({"task": "uno-2-v1"}, "unknown task 'uno-2-v1'"),
        ({"budget": "large"}, "at the large budget"),
        ({"seed": 0}, "both have the seed 0"),
        ({"settings": {"rate": 1}}, "no seeds of one experiment"),
        ({"opponents": ["self"]}, "differ in the opponents in training"),
        ({"version": 2}, "needs a newer release"),
        ({"format": "other"}, "no run of a benchmark task"),
        ({"decisions": 3_000_001}, "decisions must be from 0 to 3,000,000"),
        ({"decisions": 3_000_000}, "lacks the last point"),
        ({"is_whole": "no"}, "must be True or False"),
        ({"rate": float("nan")}, "must be a number"),
        ({"rate": 54.0}, "from 0 to 1"),
    ],
)
def test_what_cannot_be_averaged_is_refused_in_one_line(change, cause, capsys):
    write_group("mine", [0.5, 0.52])
    write_run("mine/seed-1/benchmark.json", **{"seed": 1} | change)
    assert cause in refusal(capsys, "mine")


def test_other_bad_input(baselines, capsys):
    write_group("mine", [0.5, 0.52])
    write_group("large", [0.5, 0.52], budget="large")
    for seed in (0, 1):
        trained = Path(shutil.copytree(DATA / "training" / "run-v3", f"trained/seed-{seed}"))
        settings = json.loads((trained / "settings.json").read_text())
        (trained / "settings.json").write_text(json.dumps(settings | {"seed": seed}))
    Path("half.json").write_text(STORED.read_text()[:300])
    before = Path("mine/seed-0/benchmark.json").read_text()
    for flags, cause in [
        ([], "name at least one group"),
        (["--baselines"], "or the task"),
        (["mine", "trained"], "of no task"),
        (["trained", "--baselines"], "no run of a task"),
        (["large", "--baselines"], "no baselines for uno-2-v0 at the large budget"),
        (["half.json"], "not JSON"),
        (["mine", "--json", "-", "--csv", "-"], "only one of"),
        (["mine", "--json", "mine/seed-0/benchmark.json"], "it exists"),
        (["mine", "--json", "both", "--csv", "both"], "also uses it"),
    ]:
        assert cause in refusal(capsys, *flags)
    assert Path("mine/seed-0/benchmark.json").read_text() == before


def test_runs_are_found_as_people_keep_them(no_plot):
    write_group("mine", [0.5, 0.52])
    expected = compare_runs({"a": "mine"}).results
    Path("mine/seed-0/settings.json").write_text('{"learning_rate": 1}')  # the user's own
    Path("mine/plots").mkdir()
    Path("sent").mkdir()
    for seed, encoding in enumerate(["utf-8-sig", "utf-16"]):
        content = json.loads(Path(f"mine/seed-{seed}/benchmark.json").read_text())
        text = json.dumps(
            content | {"note": "é", "seed": float(seed)},
            indent=4,
            sort_keys=True,
            ensure_ascii=False,
        )
        Path(f"sent/seed-{seed}.json").write_text(text, encoding, newline="\r\n")
    for group in ("mine/", "mine/seed-*", "mine/*/benchmark.json", "sent", "sent/*.json"):
        assert compare_runs({"a": group}).results == expected
    for _ in range(2):  # each file may replace one of its own kind
        assert main(["sent", "--json", "a.json", "--csv", "a.csv", "--latex", "a.tex"]) == 0


def test_a_groups_name_stays_text():
    write_group("mine", [0.5, 0.52])
    found = compare_runs({"=a|b_\\input{x}$%\x1b[2J": "mine"})
    assert "\x1b" not in str(found)
    assert found.to_csv().splitlines()[1].startswith("'=a|b_")
    assert (
        found.to_latex()
        .splitlines()[5]
        .startswith(r"=a\textbar{}b\_\textbackslash{}input\{x\}\$\%\textbackslash{}x1b{[}2J & 2")
    )


def test_the_scoreboard_is_that_of_the_shipped_baselines():
    findings = findings_by_task()
    assert list(findings) == list(TASKS)
    for task, found in findings.items():
        assert (found.task, found.budget) == (task, "small")
        for runs in found.groups.values():
            assert [run.seed for run in runs] == [0, 1, 2, 3, 4]
    page = Path(__file__).parents[2] / "docs" / "benchmark.md"
    assert scoreboard(findings) in page.read_text("utf-8")
