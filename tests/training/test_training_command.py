"""onecard-train, from its flags to its files."""

import csv
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
from PIL import Image
from runs import contents, refusal, stored
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from onecard_agents.training._methods import ppo as _ppo
from onecard_agents.training._runs import curve as _curve
from onecard_agents.training._runs import log as _log
from onecard_agents.training.command import main
from onecard_env import UnoRules, make_agent
from onecard_env.sb3 import make_vec_env

TRAIN = Path(__file__).parents[2] / "train.py"
SMALL = ["--envs", "32", "--rollout-steps", "4", "--eval-games", "200", "--curve-games", "8"]
SIGNALLER = """
import os, signal
from pathlib import Path

class Agent:
    '''Sends its own process the signal named in a file, once, some way into a run.'''
    calls = 0

    def act_batch(self, observations, masks):
        self.calls += 1
        order = Path("signal.txt")
        if self.calls == 400 and order.exists():
            name = order.read_text()
            order.unlink()
            os.kill(os.getpid(), getattr(signal, name))
        return masks.argmax(axis=1)
"""


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _without_pictures(request, monkeypatch):
    """Drawing takes longer than a small run does."""
    if "trained" not in request.fixturenames:
        monkeypatch.setattr(_curve, "save_picture", lambda *_: None)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The default recipe, cut short."""
    folder = tmp_path_factory.mktemp("trained")
    assert main(["--out", str(folder), "--steps", "1M", "--eval-games", "120k"]) == 0
    return folder


def train(*flags, steps=256):
    pairs = zip(SMALL[::2], SMALL[1::2], strict=True)
    small = [word for pair in pairs if pair[0] not in flags for word in pair]
    assert main([*small, "--steps", str(steps), *flags]) == 0


def weights(folder):
    return Path(folder, "agent.safetensors").read_bytes()


def logged(folder, tag):
    return EventAccumulator(os.path.join(folder, "tensorboard")).Reload().Scalars(tag)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)


def test_the_default_recipe_beats_the_heuristic_with_its_interval_clear_of_chance(trained):
    results = {result["against"]: result for result in stored(trained, "evaluation")["results"]}
    assert results["heuristic"]["ci95"][0] > 0.25
    assert results["random"]["ci95"][0] > 0.275
    assert results["heuristic"]["games"] == 120_000


def test_a_run_leaves_its_curve_and_logs(trained):
    rows = list(csv.DictReader((trained / "curve.csv").read_text().splitlines()))
    updates = 0, 1, 2, 4, 8, 12, 16, 20, 23, 27, 31
    assert [int(row["steps"]) for row in rows] == [n * 2**15 for n in updates]
    assert len({row["games"] for row in rows}) == 1
    rates = [event.value for event in logged(trained, "eval/win_rate")]
    assert rates == pytest.approx([float(row["win_rate"]) for row in rows[1:]], abs=1e-5)
    with Image.open(trained / "curve.png") as picture:
        assert len(picture.getcolors(2**16)) > 100


def test_a_fresh_process_seats_the_weights_without_torch_and_the_model_plays_the_same(trained):
    script = """
import sys, gymnasium

def hundred_games(opponents):
    env, seen = gymnasium.make("onecard_env:OneCard-v0", opponents=opponents), []
    for seed in range(100):
        (_, info), done = env.reset(seed=seed), False
        while not done:
            observation, _, done, _, info = env.step(info["action_mask"].argmax())
        seen.append(observation.tolist())
    return seen

compiled = hundred_games(sys.argv[1])
assert "torch" not in sys.modules
# Rounding may break a tie between two moves either way.
assert sum(map(list.__eq__, compiled, hundred_games("sb3:" + sys.argv[1]))) >= 90
assert sum(map(list.__eq__, compiled, hundred_games("first"))) < 50
"""
    done = python("-c", script, trained)
    assert done.returncode == 0, done.stderr


def test_stock_maskable_ppo_loads_the_model_and_trains_it_further(trained):
    model = MaskablePPO.load(trained / "model.zip", make_vec_env(n_envs=8, seed=0))
    model.policy.save_agent("agent.safetensors")
    assert weights(".") == weights(trained)
    model.learn(256).policy.save_agent("agent.safetensors")
    assert weights(".") != weights(trained)


@pytest.mark.parametrize("opponents", ["random", "league"])
def test_the_seed_alone_decides_the_weights(opponents):
    for seed in ("1", "1", "2"):
        train("--seed", seed, "--opponents", opponents)
    assert weights("runs/onecard-1") == weights("runs/onecard-2") != weights("runs/onecard-3")


def test_each_learning_flag_changes_the_weights():
    flags = [
        "--seed 0",
        "--players 3",
        "--free-draw",
        "--max-turns 6",
        "--opponents self",
        "--opponents league",
        "--opponents Random,first heuristic",
        "--envs 16",
        "--rollout-steps 2",
        "--learning-rate 0.02",
        "--gae-lambda 0.9",
        "--entropy 0.1",
    ]
    for number, flag in enumerate(flags):
        train(*flag.split(), "--out", str(number))
    assert len({weights(str(number)) for number in range(len(flags))}) == len(flags)
    results = stored("6", "evaluation")["results"]
    assert [result["against"] for result in results] == ["random", "heuristic", "first"]


def test_uno_trains_in_self_play_and_its_agent_names_its_game(capsys):
    train("--game", "UNO", "--players", "2", "--opponents", "Self")
    assert stored("runs/uno-1", "settings")["rules"] == UnoRules(players=2).to_dict()
    assert make_agent("runs/uno-1").game == make_agent("sb3:runs/uno-1").game == "uno"
    for flags in ("--init runs/uno-1", "--opponents runs/uno-1", "--opponents sb3:runs/uno-1"):
        assert "plays UNO, not One Card" in refusal(capsys, *flags.split())
    assert os.listdir("runs") == ["uno-1"]


def test_no_game_of_training_is_dealt_from_a_seed_of_the_evaluation(monkeypatch):
    from onecard_env._players.runner import Runner
    from onecard_env.envs._episodes import Episodes

    training, evaluation = set(), set()
    run, play = Episodes._call, Runner.play

    def noting_run(batch, *arguments):
        training.update(batch.episodes["next_seed"].tolist())
        return run(batch, *arguments)

    def noting_play(batch, seeds, seats):
        evaluation.update(seeds.tolist())
        return play(batch, seeds, seats)

    monkeypatch.setattr(Episodes, "_call", noting_run)
    monkeypatch.setattr(Runner, "play", noting_play)
    train(steps=1024)
    assert min(len(training), len(evaluation)) >= 50
    assert not training & evaluation


def test_init_starts_from_the_saved_weights(trained):
    train("--init", str(trained), "--learning-rate", "0", "--out", "run")
    assert weights("run") == weights(trained)


def test_exploit_reports_the_gain_over_chance_against_that_agent_alone(capsys):
    train("--exploit", "defensive", "--players", "5", "--out", "run")
    (result,) = stored("run", "evaluation")["results"]
    assert result["against"] == "defensive"
    assert result["gain"] == pytest.approx(result["win_rate"] - 0.2)
    gain, low, high = (100 * (rate - 0.2) for rate in (result["win_rate"], *result["ci95"]))
    expected = f"Gain over chance: {gain:+.2f} points (95% interval {low:+.2f} to {high:+.2f})"
    assert expected in capsys.readouterr().out


def test_minutes_end_a_run_and_drive_its_schedule(monkeypatch):
    clock, update = [0.0], _ppo.PPO.update

    def slow_update(*arguments):
        clock[0] += 30
        return update(*arguments)

    monkeypatch.setattr(_ppo.PPO, "update", slow_update)
    monkeypatch.setattr("onecard_agents.training._runs.training.monotonic", lambda: clock[0])
    assert main([*SMALL, "--minutes", "2", "--out", "run"]) == 0
    rates = [event.value for event in logged("run", "train/learning_rate")]
    assert rates == pytest.approx([0.01, 0.0075, 0.005, 0.0025])


def test_out_replaces_a_run_only_when_asked_and_keeps_other_files(capsys):
    train("--out", "run")
    Path("run/notes.txt").write_text("mine")
    before = contents("run")
    assert "--overwrite" in refusal(capsys, "--out", "run")
    replace = ["--out", "run", "--overwrite"]
    assert "unknown agent" in refusal(capsys, *replace, "--opponents", "nobody")
    assert "its opponent" in refusal(capsys, *replace, "--opponents", "run")
    with filelock.FileLock("run/.lock"):
        assert "another process" in refusal(capsys, *replace)
        assert "another process" in refusal(capsys, "--resume", "run")
    assert contents("run") == before
    train(*replace, "--seed", "1")
    assert weights("run") != before[Path("run/agent.safetensors")]
    assert Path("run/notes.txt").read_text() == "mine"
    assert len(logged("run", "train/loss")) == 2


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stopped_run_resumes_with_its_optimiser_schedule_and_step_count(name, capsys):
    Path("signaller.py").write_text(SIGNALLER)
    Path("signal.txt").write_text(name)
    opponents = ["--opponents", "signaller.py:Agent"]
    flags = [*SMALL, "--steps", "2048", "--out", "run", *opponents]
    if name == "SIGKILL":
        assert python(TRAIN, *flags, "--checkpoint-seconds", "0").returncode == -signal.SIGKILL
    else:
        assert main(flags) == 128 + getattr(signal, name)
        assert "--resume run" in capsys.readouterr().err
        assert make_agent("sb3:run").game == "onecard"
    stopped_at = load_file("run/checkpoint.safetensors")["counts"][0]
    assert 0 < stopped_at < 2048
    assert not Path("run/evaluation.json").exists()
    assert "if you trust it, add --opponents signaller.py:Agent" in refusal(
        capsys, "--resume", "run"
    )

    shutil.rmtree("run/tensorboard")
    Path("run/.0123456789ab.partial.zip").touch()
    assert main(["--resume", "run", *opponents]) == 0
    assert f"from step {stopped_at:,}" in capsys.readouterr().err
    state = load_file("run/checkpoint.safetensors")
    assert state["counts"][0] == stored("run", "evaluation")["steps"] == 2048
    assert state["adam.actor.first.weight.step"] == 2048 / 32
    first = logged("run", "train/learning_rate")[0]
    assert first.step == stopped_at + 128
    assert first.value == pytest.approx(0.01 * (1 - stopped_at / 2048))
    assert not list(Path("run").glob("*.partial.*"))


def test_resume_extends_a_run_but_changes_nothing_else(capsys):
    flags = ["--game", "uno", "--players", "3", "--opponents", "league", "--out", "run"]
    train(*flags)
    finished = weights("run")
    for change in ("--seed 1", "--players 4", "--stacking", "--opponents self", "--envs 64"):
        assert "cannot change" in refusal(capsys, "--resume", "run", *change.split())
    assert "One Card has no setting" in refusal(capsys, "--resume", "run", "--game", "onecard")
    assert main(["--resume", "run"]) == 0
    assert weights("run") == finished
    train(*flags, "--resume", "run", steps=512)
    assert stored("run", "settings")["steps"] == stored("run", "evaluation")["steps"] == 512
    assert weights("run") != finished


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--steps 0", "steps must be from 1"),
        ("--steps 1.5", "a whole number"),
        ("--steps nan", "a whole number"),
        ("--steps 1e999999999", "a whole number"),
        ("--minutes nan", "expected a number"),
        ("--seed -1", "seed must be"),
        ("--steps 1,5M", "1,5M"),
        ("--eval-games 100.000", "100.000"),
        ("--seed 1 --seed 2", "given twice"),
        ("--opponents random --opponents first", "2 opponents for 3 other seats"),
        ("--players 1", "players must be"),
        ("--stacking", "--game uno"),
        ("--envs 100k --rollout-steps 100", "at most 2,097,152"),
        ("--opponents heurstic", "did you mean 'heuristic'"),
        ("--opponents random first", "2 opponents for 3 other seats"),
        ("--opponents self first first", "no other opponent"),
        ("--opponents math:pi", "is no agent"),
        ("--exploit self", "one frozen agent"),
        ("--exploit first --opponents first", "not allowed with"),
        ("--device cuda:99", "cannot use device"),
        ("--device abacus", "cannot use device"),
        ("--init missing.safetensors", "No such file"),
        ("--init net.py:Net", "names code"),
        ("--resume missing", "no training run"),
        ("--resume a --out b", "own folder"),
        ("--overwrite", "needs --out"),
        ("--out=", "empty"),
        (f"--envs 2 --out {os.devnull}", "needs a folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(flags, cause, capsys):
    assert cause in refusal(capsys, *flags.split())
    assert not os.listdir()


def test_a_run_outlives_the_reader_of_its_output():
    """As under ``2>&1 | head -1``."""
    command = [sys.executable, TRAIN, *SMALL, "--steps", "256", "--out", "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert load_file("run/checkpoint.safetensors")["counts"][0] == 256


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_under_tensorboard_gives_one_line_and_a_checkpoint(monkeypatch, capfd):
    add = _log.ScalarLog.add

    def add_to_a_full_disk(log, *arguments):
        log._path.unlink()
        log._path.symlink_to("/dev/full")
        add(log, *arguments)

    monkeypatch.setattr(_log.ScalarLog, "add", add_to_a_full_disk)
    assert main([*SMALL, "--steps", "512", "--out", "run"]) == 1
    *_, line = capfd.readouterr().err.splitlines()
    assert line.startswith(f"onecard-train: {Path.cwd()}/run/tensorboard/events")
    assert line.endswith("No space left on device")
    assert load_file("run/checkpoint.safetensors")["counts"][0] == 128


def test_ppo_trains_on_the_printed_rules_from_the_champion():
    train("--official", "--players", "2", "--init", "champion", "--opponents", "league")
    assert "league.4.first_challenge" in load_file("runs/uno-1/checkpoint.safetensors")
    assert stored("runs/uno-1", "settings")["init"] == "champion"
    assert stored("runs/uno-1", "evaluation")["results"][0]["ci95"][0] > 0.8
    assert main(["--resume", "runs/uno-1", "--steps", "384"]) == 0


def test_without_torch_the_command_names_the_extra():
    script = """
import sys
sys.modules["torch"] = None
from onecard_agents.training.command import main
sys.exit(main([]))
"""
    done = python("-c", script)
    assert done.returncode == 1
    assert done.stderr.startswith("onecard-train: torch is not installed")
    assert "'train' extra" in done.stderr
