"""The examples run as scripts, from another folder and without warnings."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny_tasks import shrink_tasks

from onecard_agents.training import compare_runs
from onecard_env import Game, UnoRules, card_id, observation_slices

EXAMPLES = Path(__file__).parents[2] / "examples"
RESULT = re.compile(r"\| random +\| [\d.]+% +\| ([\d.]+)% to [\d.]+%")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in this process, so that torch is imported once, and gives its output."""

    def run_example(name, *flags):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, flags)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


@pytest.mark.parametrize("policy", ["card", "mlp"])
def test_maskable_ppo_is_evaluated_and_its_best_model_seated(policy, run):
    flags = ["--policy", policy, "--steps", 16_384, "--games", 256]
    output = run("sb3_masked.py", *flags)
    rewards = re.findall(r"episode_reward=(\S+)", output)
    assert len(rewards) == 4
    assert all(float(reward) > 0.1 for reward in rewards)  # without masks they would be forfeits
    assert RESULT.search(output)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_learners_without_masks_train_and_are_seated(algorithm, run):
    flags = ["--algorithm", algorithm, "--steps", 200, "--games", 256]
    assert RESULT.search(run("sb3_unmasked.py", *flags))


@pytest.mark.slow
def test_the_torch_loop_learns(run):
    output = run("torch_loop.py", "--updates", 100, "--games", 20_000)
    tallies = re.findall(r"won (\d+) of the last (\d+)", output.replace(",", ""))
    assert len(tallies) == 4
    assert all(0.2 < int(wins) / int(games) < 0.4 for wins, games in tallies)
    assert float(RESULT.search(output)[1]) > 25  # the interval's low end is above chance


def test_the_loop_on_a_device_learns(run):
    output = run(
        "device_loop.py", "--device", "cpu", "--envs", 256, "--updates", 60, "--games", 2000
    )
    assert row(output, "trained")[1] > 30  # random play wins 28% against this opponent


def row(output, agent):
    """The win rate and the low end of its interval, from an agent's row in the arena's report."""
    found = re.search(rf"\| {agent} +\| \w+ +\| ([\d.]+)% +\| ([\d.]+)% to", output)
    return float(found[1]), float(found[2])


@pytest.mark.slow
def test_self_play_learns(run):
    output = run("self_play_ppo.py", "--steps", 200_000)
    low = re.search(r"against heuristic \(95% interval ([\d.]+)%", output)[1]
    assert float(low) > 31  # random play wins 28% against this opponent


@pytest.mark.slow
def test_mmd_on_the_small_game_becomes_harder_to_exploit(run):
    output = run("small_game_network.py", "--steps", 130_000)
    assert float(re.search(r"exploitability is ([\d.]+) points", output)[1]) < 12  # random: 14.8


@pytest.mark.slow
def test_prioritised_self_play_learns(run):
    output = run("prioritised_self_play.py", "--steps", 400_000)
    assert float(re.search(r"against heuristic \(95% interval ([\d.]+)%", output)[1]) > 40


@pytest.mark.slow
def test_the_champion_is_saved_for_minari_and_cloned(run, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "data"))
    output = run("minari_clone.py", "--decisions", 20_000, "--games", 1000)
    assert float(re.findall(r"agrees on ([\d.]+)%", output)[-1]) > 70
    assert row(output, "clone")[0] > 42

    dataset = minari.load_dataset("uno/champion-v0")
    assert dataset.total_steps >= 20_000
    env = dataset.recover_environment()
    for episode in dataset.iterate_episodes(range(dataset.total_episodes)[::10]):
        assert episode.observations[0] in env.observation_space
        assert episode.observations[0][:54].sum() >= 7  # a new deal's hand
        assert episode.terminations.tolist() == [False] * (len(episode) - 1) + [True]
        assert episode.infos["action_mask"][range(len(episode)), episode.actions].all()


@pytest.mark.slow
def test_torchrl_learns_with_masks(run):
    output = run("torchrl_ppo.py", "--updates", 4, "--games", 2000)
    assert row(output, "trained")[1] > 50


@pytest.mark.slow
def test_torchrl_makes_a_single_environment_by_its_id():
    from torchrl.envs import GymEnv, check_env_specs

    check_env_specs(GymEnv("onecard_env:Uno-v0", illegal_action="first"))
    with pytest.warns(UserWarning, match="forfeited"):
        assert GymEnv("onecard_env:Uno-v0").rollout(1000)["next", "done"][-1]


@pytest.mark.slow
def test_rlcards_agents_meet_ours_in_both_games(run):
    output = run("rlcard_uno.py", "--episodes", 8, "--games", 40)
    assert all(row(output, f"RLCard {agent}")[0] > 0 for agent in ("rule agent", "DQN"))
    assert float(re.search(r"champion wins ([\d.]+)%", output)[1]) > 30


@pytest.mark.slow
def test_ismcts_is_seated(run):
    output = run("openspiel_ismcts.py", "--simulations", 4, "--games", 8)
    assert 0 < row(output, "ISMCTS, 4 simulations")[0] < 100


def test_a_scripted_language_model_is_seated(run):
    output = run("language_model.py", "--games", 20)
    assert 0 < row(output, "script")[0] < 100
    assert re.search(r"\d\d+ decisions, 0 bad replies, 0 fallbacks", output)


@pytest.mark.slow
def test_jax_steps_the_games_in_order(run):
    output = run("jax_scan.py", "--envs", 256, "--steps", 200)
    wins, games = map(int, re.search(r"won (\d+) of (\d+)", output).groups())
    assert games > 1000  # and a stale mask would forfeit, with a warning and a reward of -1
    assert 0.45 < wins / games < 0.55


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs to choose its cores")
def test_jax_steps_a_large_batch_on_one_core():
    pin = "import os, runpy; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    script = f"{pin}; runpy.run_path({str(EXAMPLES / 'jax_scan.py')!r})"
    command = [sys.executable, "-c", script, "--envs", "32768", "--steps", "2"]
    assert b"microseconds a step" in subprocess.check_output(command, timeout=300)


@pytest.mark.slow
def test_grpo_trains_a_tiny_model(run, tmp_path):
    import huggingface_hub
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["?", "<|end|>", "draw", "keep", "red wild", "blue wild"]
    splitter = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "?"))
    splitter.pre_tokenizer = pre_tokenizers.Split("\n", "removed")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=splitter, eos_token="<|end|>", pad_token="<|end|>"
    )
    tokenizer.chat_template = "{{ messages[0].content }}"
    torch.manual_seed(0)
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "bos_token_id": 1, "eos_token_id": 1}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=len(words), **sizes))
    for part in (tokenizer, model):
        part.save_pretrained(tmp_path / "tiny")

    output = run("trl_grpo.py", "--model", "tiny", "--steps", 6, "--group", 64, "--deals", 100)
    rewards = list(map(float, re.search("of each step: (.*)", output)[1].split()))
    assert len(rewards) == 6
    assert -1 < max(rewards) < 0  # some replies were legal moves, and some were not
    trained = transformers.GPT2LMHeadModel.from_pretrained(tmp_path / "runs" / "grpo")
    assert not torch.equal(trained.lm_head.weight, model.lm_head.weight)
    settings = torch.load(tmp_path / "runs" / "grpo" / "training_args.bin", weights_only=False)
    assert settings.scale_rewards == "none"
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


def test_the_pettingzoo_loop_plays_to_the_target(run):
    output = run("pettingzoo_loop.py")
    totals = sorted(map(int, re.findall(r"player_\d: (\d+) points", output)))
    assert [total >= 500 for total in totals] == [False, False, True]


def python(folder, *arguments, **variables):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONUTF8": "1"} | variables,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


USE_PLUGIN = """
import json
import sys

import gymnasium
from onecard_agents.arena.command import main

assert "house_uno" not in sys.modules
assert main("hoarder --against random --game uno --games 40 --json arena.json".split()) == 0
env = gymnasium.make("house_uno:HouseUno-v0")
env.reset(seed=0)
envs = gymnasium.make_vec("house_uno:HouseUno-v0", num_envs=2, players=5)
envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))
print(json.dumps([env.unwrapped.rules.to_dict(), envs.unwrapped.rules.to_dict()]))
"""


def test_another_package_adds_an_id_and_an_agent(tmp_path):
    source, site = shutil.copytree(EXAMPLES / "plugin", tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    python(tmp_path, "-m", "pip", "install", *offline, "--target", site, source)

    output = python(tmp_path, "-c", USE_PLUGIN, PYTHONPATH=str(site))
    single, vector = json.loads(output.splitlines()[-1])
    assert (single["game"], single["players"], single["stacking"]) == ("uno", 3, True)
    assert vector == single | {"players": 5}
    (result,) = json.loads((tmp_path / "arena.json").read_text())["results"]
    assert (result["agent"], result["games"]) == ("hoarder", 40)


def test_the_one_ply_search_takes_the_move_that_its_network_values_most(run):
    assert "wins after" in run("one_ply_search.py")
    search = runpy.run_path(str(EXAMPLES / "one_ply_search.py"))["search"]
    rules = UnoRules(players=2)
    view = Game.from_position(rules, [["red 1", "red 7", "blue 2"], ["green 3"]], "red 9").view()
    for kept, played in [("red 1", "red 7"), ("red 7", "red 1")]:
        at = observation_slices(rules)["hand"].start + card_id(kept)
        assert search(lambda seen, at=at: seen[:, [at]], [view]).tolist() == [card_id(played)]


def test_ppo_in_one_file_makes_whole_runs_of_a_task(run, monkeypatch):
    shrink_tasks(monkeypatch, budget=50_000, games=2000)
    run("benchmark_ppo.py", "--seeds", 2, "--num-envs", 128, "--minibatch-size", 256)
    result = compare_runs("runs/ppo").results[0]
    assert result.runs == 2
    assert result.win_rate > 0.31  # random play wins 28%
