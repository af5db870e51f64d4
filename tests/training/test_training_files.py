"""A run's stored formats: version 1 stays readable, and damage is named."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from onecard_agents.training._runs.training import Training
from onecard_agents.training._settings import Objects, Settings
from onecard_agents.training._settings_file import load_settings
from onecard_agents.training.command import main
from onecard_env import UnoRules

DATA = Path(__file__).parents[1] / "data" / "training"
SETTINGS = Settings(
    UnoRules(players=3, stacking=True),
    ("league",),
    seed=7,
    steps=1280,
    envs=32,
    rollout_steps=2,
    learning_rate=0.002,
    gae_lambda=0.6,
    entropy=0.003,
    eval_games=120,
)
LABEL = "format=onecard-checkpoint version=1 game=uno"


@pytest.fixture
def folder(tmp_path):
    """The checkpoint's weights count from -3 to 3 over and over, so that it packs small."""
    shutil.copy(DATA / "run-v1" / "settings.json", tmp_path)
    packed = (DATA / "run-v1" / "checkpoint.safetensors.gz").read_bytes()
    (tmp_path / "checkpoint.safetensors").write_bytes(gzip.decompress(packed))
    return tmp_path


def test_version_1_is_read_value_for_value(folder):
    assert load_settings(folder / "settings.json") == SETTINGS
    run = Training(SETTINGS, Objects())
    run.resume(folder)
    learner, first = run.learner, run.learner.networks.actor.first.weight
    assert (learner.steps, learner.updates, learner.games, run.seconds) == (1152, 18, 101, 2.5)
    assert run.points == [(1024, 2, 102, 0.375, 0.25, 0.5, None, None, None, None)]
    pattern, adam = [-3, -2, -1, 0, 1, 2, 3, -3], learner._optimisers[0].state[first]
    assert (first[0, :8] * 32).tolist() == (adam["exp_avg"][0, :8] * 4096).tolist() == pattern
    assert (learner.state()["league.4.first"][0, :8] * 64).tolist() == pattern
    assert adam["step"] == 36


def test_version_1_resumes_to_its_end_without_opening_the_pickled_model(folder):
    (folder / "model.zip").write_text("never read")
    assert main(["--resume", str(folder)]) == 0
    now = json.loads((folder / "evaluation.json").read_text())
    assert now["steps"] == 1280
    pinned = json.loads((DATA / "evaluation-v1.json").read_text())
    assert (now["format"], now["version"]) == (pinned["format"], pinned["version"])
    assert now.keys() >= pinned.keys()
    assert now["results"][0].keys() >= pinned["results"][0].keys()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_may_be_saved_by_any_editor(folder, encoding):
    path = folder / "settings.json"
    text = path.read_text().replace("\n", "\r\n").replace("1280", "1.28e3").replace("seed", "Seed")
    path.write_bytes(text.encode(encoding))
    assert load_settings(path) == SETTINGS


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 6', "version is 6"),
        ("onecard-run", "other", "not the settings"),
        ('"seed"', '"sead"', "did you mean 'seed'"),
        ('"seed": 7,', "", "'seed' is missing"),
        ('"seed": 7,', '"seed": 7, "seed": 8,', "given twice"),
        ('"seed": 7,', '"seed": 7', r"line \d+: not JSON"),
        ('"seed": 7', '"seed": "7"', "seed must be a whole number"),
        ('"envs": 32', '"envs": null', "envs must be a whole number"),
        ('"players": 3', '"players": 11', "players must be from 2 to 10"),
        ('"league"', "3", "opponents must be a list"),
        ("0.002", "NaN", "learning_rate must be"),
        ("0.002", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_damaged_settings_are_explained(folder, old, new, cause):
    path = folder / "settings.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"settings.json.*{cause}"):
        load_settings(path)


@pytest.mark.parametrize(
    ("label", "changes", "cause"),
    [
        (LABEL.replace("=1", "=4"), {}, "format version 4"),
        (LABEL.replace("=1", "=2"), {}, "checksum"),
        (LABEL.replace("uno", "onecard"), {}, "not from a run of UNO"),
        ("", {}, "no onecard-env checkpoint"),
        (LABEL, {"extra": np.zeros(1)}, "tensor 'extra'"),
        (LABEL, {"counts": np.zeros(3)}, "counts must be int64"),
        (LABEL, {"counts": np.array([-1, 0, 0])}, "counts has impossible values"),
        (LABEL, {"curve": np.zeros((2, 5))}, "curve must be"),
        (LABEL, {"actor.last.bias": np.float32([np.nan])}, "impossible values"),
    ],
)
def test_a_wrong_checkpoint_is_explained_and_left_alone(folder, label, changes, cause, capsys):
    path = folder / "checkpoint.safetensors"
    save_file(load_file(path) | changes, path, {"onecard": label})
    before = path.read_bytes()
    assert main(["--resume", str(folder)]) == 1
    assert cause in capsys.readouterr().err
    assert path.read_bytes() == before


@pytest.mark.parametrize("length", [0, 100, -1])
def test_a_cut_off_checkpoint_is_explained(folder, length, capsys):
    path = folder / "checkpoint.safetensors"
    path.write_bytes(path.read_bytes()[:length])
    assert main(["--resume", str(folder)]) == 1
    assert "checkpoint.safetensors is damaged" in capsys.readouterr().err
