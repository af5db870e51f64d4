"""How an environment gets its rules, and how its episodes start."""

import itertools
import random

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from playing import (
    ENV_IDS,
    GAMES,
    Interface,
    legal_choices,
    make_env,
    midgame,
    positions,
    random_action,
    rollout,
    snapshot,
)

from onecard_env import DRAW, Game, OneCardRules, Record, UnoRules, aec_env
from onecard_env.sb3 import make_vec_env

both_games = pytest.mark.parametrize("name", GAMES)
all_interfaces = pytest.mark.parametrize("kind", Interface.KINDS)
UNO = ENV_IDS["uno"]


@both_games
@all_interfaces
def test_an_episode_goes_on_as_its_position_would(name, kind):
    rng, finished = random.Random(0), 0
    for seed, position in enumerate(positions(name, games=5, every=40, limit=160)):
        if position.is_over:
            continue
        game = position.view().sample(seed) if seed % 2 else position.copy()
        env = Interface(kind, ENV_IDS[name], rules=game.rules, opponents=None, record=True)
        before, (seen, info) = snapshot(game), env.reset(seed, game)
        assert snapshot(game) == snapshot(env.game) == before
        for _ in range(150):
            assert_array_equal(seen, game.view().observation())
            game.step(action := random_action(game, rng))
            seen, info = env.step(action)
            if game.is_over:
                assert Record.from_json(info["record"].to_json()) == Record.from_game(game)
                finished += 1
                break
    assert finished


@all_interfaces
@pytest.mark.parametrize(
    ("position", "message"),
    [
        (lambda: midgame("uno", players=3), "players=3"),
        (lambda: midgame("onecard"), "OneCardRules"),
        (lambda: midgame("uno").view(), "view.sample"),
        (lambda: Record.from_game(midgame("uno")), "game_after"),
        (lambda: finished_game(), "is over"),
    ],
)
def test_an_unfit_position_changes_nothing(kind, position, message):
    env, twin = (Interface(kind, UNO, opponents=None) for _ in "ab")
    for each in (env, twin):
        each.reset(1)
    with pytest.raises((TypeError, ValueError), match=message):
        env.reset(2, position())
    while not twin.ended:
        action = twin.suggest("first")
        assert_equal(env.step(action)[0], twin.step(action)[0])
    assert snapshot(env.game) == snapshot(twin.game)


def finished_game():
    game = Game(UnoRules(), 0)
    while not game.is_over:
        game.step(game.legal_actions()[0])
    return game


def test_some_games_start_from_positions_and_the_others_from_their_seeds():
    envs, game = gymnasium.make_vec(UNO, 3, history=8), midgame("uno")
    dealt, _ = envs.reset(seed=0)
    seen, info = envs.reset(seed=0, options={"games": [None, game, None]})
    assert_array_equal(seen["observation"][::2], dealt["observation"][::2])
    assert info["seat"][1] == game.current_player
    assert_array_equal(seen["history"][1], game.view().observation(history=8)["history"])
    with pytest.raises(ValueError, match="expected 3 games"):
        envs.reset(options={"games": [game]})


def test_points_from_before_the_position_bring_no_reward():
    rules, hands = OneCardRules(players=2, rounds=2), [["spade 4"], ["club 5", "club 6"]]
    game = Game.from_position(rules, hands, "spade 9", round=2, scores=[-7, -1], seed=0)
    env = make_env("onecard", rules=rules, opponents=None, reward="score")
    env.reset(options={"game": game})
    assert env.step(2)[4]["rewards"].tolist() == [0, -2]


def test_a_position_that_ends_before_the_learners_turn_is_an_episode_of_one_step():
    rules = OneCardRules(players=2)
    game = Game.from_position(rules, [["spade 4"], ["club 5", "club 6"]], "spade 9", seed=0)
    env = make_env("onecard", rules=rules, seat=1, reward="score", illegal_action="raise")
    _, info = env.reset(options={"game": game})
    assert np.flatnonzero(info["action_mask"]).tolist() == [DRAW]
    assert env.step(DRAW)[1:4] == (-2, True, False)


@pytest.mark.parametrize("mode", ["next_step", "same_step", "sb3"])
def test_a_curriculum_supplies_the_automatic_resets(mode):
    rules, seeds = OneCardRules(players=2), []

    def one_move_from_winning(seed):
        seeds.append(seed)
        return Game.from_position(rules, [["spade 4"], ["club 5"]], "spade 9", seed=seed)

    settings = {"rules": rules, "curriculum": one_move_from_winning}
    if mode == "sb3":
        envs = make_vec_env(n_envs=3, seed=10, **settings)
        envs.reset()
    else:
        envs = gymnasium.make_vec(ENV_IDS["onecard"], 3, autoreset_mode=mode, **settings)
        envs.reset(seed=10)
    wins = sum(envs.step(np.full(3, 2))[1].sum() for _ in range(6))
    assert wins == (9 if mode == "next_step" else 18)
    assert seeds[0] == 10
    assert len(set(seeds)) == len(seeds) == wins + 3


def test_a_curriculum_that_gives_none_changes_no_deal():
    with_one = gymnasium.make_vec(UNO, 4, curriculum=lambda seed: None, initial_cards=2)
    assert_equal(rollout(with_one, 40), rollout(gymnasium.make_vec(UNO, 4, initial_cards=2), 40))


@all_interfaces
def test_rules_as_an_object(kind):
    rules = UnoRules.official(players=3)
    assert Interface(kind, UNO, rules=rules).env.rules == rules
    assert Interface(kind, "onecard_env:UnoOfficial-v0", players=3).env.rules == rules
    with pytest.raises(ValueError, match="not both"):
        Interface(kind, UNO, rules=rules, players=3)
    with pytest.raises(ValueError, match="for UNO"):
        Interface(kind, ENV_IDS["onecard"], rules=rules)
    with pytest.raises(ValueError, match="official"):
        Interface(kind, "onecard_env:UnoOfficial-v0", rules=UnoRules())


def test_without_an_id_the_rules_choose_the_game():
    assert aec_env(rules=UnoRules()).rules == make_vec_env(rules=UnoRules()).rules == UnoRules()


@all_interfaces
def test_a_registered_variant(kind, monkeypatch):
    base = gymnasium.spec("Uno-v0")
    settings = {"players": 3, "stacking": True, "opponents": "random"}
    spec = gymnasium.envs.registration.EnvSpec(
        "Kitchen-v0", base.entry_point, kwargs=settings, vector_entry_point=base.vector_entry_point
    )
    monkeypatch.setitem(gymnasium.registry, "Kitchen-v0", spec)
    env = Interface(kind, "Kitchen-v0", players=5)
    assert env.env.rules == UnoRules(players=5, stacking=True)
    env.reset(0)


def test_another_environments_id_is_refused():
    with pytest.raises(ValueError, match="only Gymnasium"):
        aec_env("CartPole-v1")
    with pytest.raises(ValueError, match="unknown game"):
        make_vec_env("Uon-v0")


@pytest.mark.parametrize("kind", ["single", "vector", "aec"])
def test_a_misnamed_position_is_refused_and_a_wrappers_option_is_not(kind):
    env, game = Interface(kind, UNO).env, Game(UnoRules(), 0)
    with pytest.warns(UserWarning, match="'difficulty'; choose from game"):
        env.reset(options={"difficulty": 1})
    mine, other = ("games", "game") if kind == "vector" else ("game", "games")
    for options in ({"gmae": None}, {other: game}, {"position": game}, {"starts": [game]}):
        with pytest.raises(ValueError, match=f"no option .*{mine}"):
            env.reset(options=options)


def test_a_misspelt_option_is_refused_in_sb3():
    envs = make_vec_env()
    envs.set_options({"gmae": None})
    with pytest.raises(ValueError, match="'gmae'"):
        envs.reset()


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_an_assigned_generator_decides_the_next_deals(kind):
    def deals(first_seed, generator_seed):
        env = Interface(kind, UNO)
        env.reset(first_seed)
        env.env.np_random = generator = np.random.default_rng(generator_seed)
        assert env.env.np_random is generator
        return [env.reset()[0].tolist() for _ in range(3)]

    assert deals(0, 5) == deals(1, 5) != deals(0, 6)


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_max_episode_steps_truncates_as_in_make(mode):
    settings = {"max_episode_steps": 4, "initial_cards": 3}
    native = gymnasium.make_vec(UNO, 16, autoreset_mode=mode, **settings)
    plain = gymnasium.make_vec(UNO, 16, "sync", {"autoreset_mode": mode}, **settings)
    assert_array_equal(native.reset(seed=range(16))[0], plain.reset(seed=0)[0])
    truncations = 0
    for step in range(20):
        actions = legal_choices(native.action_masks(), step)
        results = native.step(actions)[:4]
        assert_equal(results, plain.step(actions)[:4])
        truncations += results[3].sum()
        if mode.name == "DISABLED" and (ended := results[2] | results[3]).any():
            assert_equal(
                *(envs.reset(options={"reset_mask": ended})[0] for envs in (native, plain))
            )
    assert truncations > 16


def test_an_unknown_keyword_is_refused_in_the_words_that_torchrl_looks_for():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gymnasium.make(UNO, frameskip=1)


def test_the_rewards_of_an_ending_stay_in_the_info_in_same_step_mode():
    envs = gymnasium.make_vec(UNO, 8, opponents=None, autoreset_mode="same_step", initial_cards=1)
    steps = rollout(envs, 30)
    for (*_, before), (_, reward, terminated, _, info) in itertools.pairwise(steps):
        assert_array_equal(info["rewards"][np.arange(8), before["seat"]], reward)
        assert_array_equal(info["rewards"].sum(axis=1), terminated)
    assert any(step[2].any() for step in steps[1:])


def test_sb3_infos_are_those_of_dummy_vec_env():
    from stable_baselines3.common.vec_env import DummyVecEnv

    settings = {"initial_cards": 2, "max_turns": 9}
    native, plain = (
        make_vec_env(UNO, 4, **settings),
        DummyVecEnv([lambda: make_env("uno", **settings)] * 4),
    )
    native.seed(plain.seed(0))
    for envs in (native, plain):
        envs.reset()
    for step in range(25):
        actions = legal_choices(native.action_masks(), step)
        cut_short = (
            [info["TimeLimit.truncated"] for info in envs.step(actions)[3]]
            for envs in (native, plain)
        )
        assert_equal(*cut_short)
        assert_equal(native.reset_infos, plain.reset_infos)
