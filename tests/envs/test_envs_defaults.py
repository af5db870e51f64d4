"""With no flag given, an environment's results are right."""

import inspect

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from numpy.testing import assert_array_equal
from playing import legal_choices
from sb3_contrib import MaskablePPO

import onecard_env
from onecard_env import DRAW, UnoRules, aec_env, selfplay
from onecard_env.sb3 import make_vec_env

ONE_CARD, UNO = "onecard_env:OneCard-v0", "onecard_env:Uno-v0"


def assert_spread_of_independent_runs(counts):
    """`counts` has the wins and the games of each of ten runs."""
    wins, games = np.transpose(counts)
    rate = wins.sum() / games.sum()
    expected = (rate * (1 - rate) / games.mean()) ** 0.5
    assert 0.45 < (wins / games).std(ddof=1) / expected < 1.65  # 99% of such ratios


def test_adjacent_seeds_give_independent_runs():
    envs, counts, dealt = gymnasium.make_vec(ONE_CARD, 1024, opponents="random"), [], []
    for seed in range(10):
        envs.reset(seed=seed)
        dealt += [envs.game(index).seed for index in range(0, 100)]
        steps = [envs.step(envs.suggest("random"))[1:3] for _ in range(200)]
        counts.append(np.sum(steps, axis=(0, 2)))
    assert len(set(dealt)) == len(dealt)
    assert dealt[::100] == list(range(10)), "game 0 is that of a single environment"
    assert_spread_of_independent_runs(counts)


def test_adjacent_seeds_of_a_model_give_independent_runs():
    counts = []
    for seed in range(10):
        envs = make_vec_env("OneCard-v0", 256, seed=seed * 100_000, opponents="random")
        MaskablePPO("MlpPolicy", envs, n_steps=2, seed=seed, device="cpu")
        envs.reset()
        steps = [envs.step(envs.suggest("random"))[1:3] for _ in range(100)]
        counts.append(np.sum(steps, axis=(0, 2)))
    assert_spread_of_independent_runs(counts)


@pytest.mark.parametrize(("players", "cards"), [(4, 1), (10, 2)])
def test_a_game_that_ends_before_the_learners_turn_counts(players, cards):
    settings = {"players": players, "initial_cards": cards, "opponents": "random"}
    envs, wins, games = gymnasium.make_vec(ONE_CARD, 2048, **settings), 0, 0
    envs.reset(seed=0)
    for _ in range(600):
        _, rewards, terminated, truncated, _ = envs.step(envs.suggest("random"))
        wins, games = wins + rewards.sum(), games + (terminated | truncated).sum()
    assert wins / games == pytest.approx(1 / players, abs=4 * (0.19 / games) ** 0.5)


def test_such_a_game_has_one_step_with_only_the_draw():
    env = gymnasium.make(ONE_CARD, players=8, initial_cards=1).unwrapped
    seed = next(seed for seed in range(50) if env.reset(seed=seed) and env.game.is_over)
    assert (env.game.seed, np.flatnonzero(env.action_masks()).tolist()) == (seed, [DRAW])
    assert env.step(DRAW)[1:4] == (0, True, False)


@pytest.mark.parametrize("env_id", [ONE_CARD, UNO])
@pytest.mark.parametrize("reward", ["score", "margin"])
def test_points_at_the_turn_limit_are_final(env_id, reward):
    for limit, is_final in (({"max_turns": 8}, True), ({"max_episode_steps": 2}, False)):
        envs = make_vec_env(env_id, 1, seed=0, reward=reward, **limit)
        envs.reset()
        while not (step := envs.step(envs.suggest("first")))[2][0]:
            pass
        assert step[3][0]["TimeLimit.truncated"] is not is_final


def same_step_rollout(vectoriser, read):
    settings = {"opponents": None, "initial_cards": 2}
    if vectoriser == "sync":
        envs = gymnasium.make_vec(UNO, 8, "sync", {"autoreset_mode": "SameStep"}, **settings)
    else:
        envs = gymnasium.make_vec(UNO, 8, autoreset_mode="SameStep", **settings)
    infos, ends = [envs.reset(seed=list(range(8)))[1]], []
    for step in range(60):
        *_, terminated, truncated, info = envs.step(legal_choices(infos[-1]["action_mask"], step))
        infos.append(info)
        ends.append((terminated, truncated))
    seats, rewards = [info["seat"] for info in infos], [read(info) for info in infos[1:]]
    arrays = seats, np.zeros((61, 8)), rewards, *np.swapaxes(ends, 0, 1)
    return selfplay.seat_advantages(*arrays, autoreset_mode="same_step")


def test_self_play_rewards_are_the_same_under_both_vectorisers():
    with pytest.raises(ValueError, match="seat_rewards"):
        same_step_rollout("sync", lambda info: info["rewards"])
    ours, theirs = (same_step_rollout(each, selfplay.seat_rewards) for each in ("native", "sync"))
    assert ours.returns.max() == 1
    assert_array_equal(ours.returns, theirs.returns)


def test_outputs_that_share_memory_are_refused():
    envs = gymnasium.make_vec(UNO, 4)
    envs.reset(seed=0)
    done, block = np.zeros(4, bool), np.zeros((4, 299), np.float32)
    for out in (
        {"terminated": done, "truncated": done},
        {"reward": torch.zeros(1).expand(4)},
        {"observation": block, "reward": block[:, 0]},
    ):
        with pytest.raises(ValueError, match="memory"):
            envs.step(envs.suggest("first"), out=out)
    columns = np.ones((4, 2), bool)
    envs.step(envs.suggest("first"), out={"terminated": columns[:, 0], "truncated": columns[:, 1]})
    assert not columns.any()


@pytest.mark.parametrize(
    ("env_id", "rules"), [(UNO, UnoRules(players=2)), ("UnoOfficial-v0", UnoRules.official())]
)
def test_a_spec_with_rules_survives_json(env_id, rules):
    spec = EnvSpec.from_json(gymnasium.make(env_id, rules=rules).spec.to_json())
    assert gymnasium.make(spec).unwrapped.rules == rules
    assert gymnasium.make_vec(spec, 2).rules == rules
    assert aec_env(rules=rules.to_dict()).rules == rules


@pytest.mark.filterwarnings("ignore")
def test_minari_records_infos_and_recovers_the_environment(tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = minari.DataCollector(gymnasium.make(UNO, rules=UnoRules(players=2)), record_infos=True)
    env.reset(seed=0)
    env.step(env.unwrapped.suggest("first"))
    env.step(env.unwrapped.action_masks().argmin())
    dataset = env.create_dataset("uno/test-v0")
    assert dataset[0].infos["illegal_action"].tolist() == [False, False, True]
    assert dataset.recover_environment().unwrapped.rules == UnoRules(players=2)


def test_help_shows_the_keywords():
    from onecard_env.envs.single import UnoEnv
    from onecard_env.envs.vector import OneCardVectorEnv

    for maker, some in [
        (UnoEnv, {"opponents", "stacking", "render_mode"}),
        (OneCardVectorEnv, {"opponents", "mixed_stacking", "threads", "num_envs"}),
        (onecard_env.aec_env, {"reward", "history"}),
        (make_vec_env, {"opponents", "skip_forced"}),
    ]:
        assert some <= inspect.signature(maker).parameters.keys()


def test_call_answers_for_each_game():
    envs = gymnasium.make_vec(UNO, 3)
    envs.reset(seed=0)
    assert envs.call("suggest", "first") == tuple(envs.suggest("first"))
    assert envs.get_attr("action_space") == (envs.single_action_space,) * 3
    assert [game.seed for game in envs.get_attr("game")] == [envs.game(i).seed for i in range(3)]
