"""A pool of opponents, in every environment."""

import copy
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from playing import lowest_card, rollout

from onecard_env import Pool
from onecard_env._players.runner import runner_of
from onecard_env.sb3 import make_vec_env

UNO, SHORT = "onecard_env:Uno-v0", {"initial_cards": 2}
WEIGHTS = Path(__file__).parents[2] / "agents" / "weights"


def highest_card(view):
    return view.legal_actions()[-1]


class Highest:
    sizes = []  # noqa: RUF012

    def act_batch(self, observations, masks):
        self.sizes.append(len(masks))
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


PLAYS = {"compiled": lowest_card, "plain": highest_card, "batched": highest_card}


def mixed():
    return Pool({"compiled": "first", "plain": highest_card, "batched": Highest})


def assert_played_by(record, seat, names):
    for game, action in zip(record.replay(), record.actions, strict=False):
        if place := (game.current_player - seat) % game.rules.players:
            assert action == PLAYS[names[place - 1]](game.view())


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_an_endings_info_says_who_played_that_episode(mode):
    pool, endings = mixed(), 0
    envs = gymnasium.make_vec(UNO, 32, opponents=pool, record=True, autoreset_mode=mode, **SHORT)
    for *_, terminated, _, info in rollout(envs, 12)[1:]:
        assert info["opponents"].shape == (32, 3)
        last = info.get("final_info", info)
        for index in np.flatnonzero(terminated):
            names = [pool.names[each] for each in last["opponents"][index]]
            assert_played_by(last["record"][index], last["seat"][index], names)
            endings += 1
    assert endings > 50
    assert max(Highest.sizes) > 5


def test_every_interface_draws_the_same_from_the_seed():
    settings = {"opponents": mixed(), **SHORT}
    native = gymnasium.make_vec(UNO, 4, autoreset_mode="same_step", **settings)
    plain = gymnasium.make_vec(UNO, 4, "sync", {"autoreset_mode": "SameStep"}, **settings)
    sb3 = make_vec_env(UNO, 4, seed=range(4), **settings)
    first = [envs.reset(seed=list(range(4)))[1]["opponents"] for envs in (native, plain)]
    sb3.reset()
    assert_equal(first, [[info["opponents"] for info in sb3.reset_infos]] * 2)
    for _ in range(20):
        actions = native.suggest("first")
        ours, theirs, (*_, ended, infos) = (each.step(actions) for each in (native, plain, sb3))
        assert_array_equal(ours[4]["opponents"], theirs[4]["opponents"])
        for index, info in enumerate(infos):
            expected = ours[4]["final_info"] if ended[index] else ours[4]
            assert_array_equal(info["opponents"], expected["opponents"][index])


def test_each_seat_draws_by_the_weights_on_its_own():
    weights = {"none": 0, "a": 3, "b": 1, "neither": 0, "c": 4, "nor": 0}
    pool = Pool(dict.fromkeys(weights, "first"), weights)
    drawn = gymnasium.make_vec(UNO, 20_000, opponents=pool).reset(seed=0)[1]["opponents"]
    shares = np.array(list(weights.values())) / 8
    pairs = np.histogram2d(drawn[:, 0], drawn[:, 2], range(7))[0] / len(drawn)
    np.testing.assert_allclose(pairs, np.outer(shares, shares), rtol=0.2)


def test_changes_count_from_the_next_deal():
    pool = Pool({"compiled": "first"})
    envs = gymnasium.make_vec(UNO, 32, opponents=pool, record=True, **SHORT)
    envs.reset(seed=0)
    pool.add("plain", highest_card, weight=2)
    pool.set_weights({"compiled": 0})
    pool.add("compiled", highest_card, weight=0)  # the games in play keep the one replaced
    episodes = np.zeros(32, int)
    for _ in range(12):
        *_, terminated, _, info = envs.step(envs.suggest("first"))
        for index in np.flatnonzero(terminated):
            expected = min(episodes[index], 1)
            assert info["opponents"][index].tolist() == [expected] * 3
            assert_played_by(info["record"][index], info["seat"][index], [pool.names[expected]] * 3)
        episodes += terminated
    assert (episodes > 1).sum() > 10


def test_a_member_that_joins_late_gets_the_whole_history():
    def checking(view):
        played = [
            event for event in view.history if event.kind == "play" and event.seat == view.seat
        ]
        drawn = sum(event.cards for event in view.history if event.seat == view.seat)
        hands.append(len(view.hand) == 2 - len(played) + drawn)
        return lowest_card(view)

    pool, hands = Pool(["first"]), []
    envs = gymnasium.make_vec(UNO, 16, opponents=pool, **SHORT)
    rollout(envs, 1)
    pool.add("checking", checking)
    for _ in range(20):
        envs.step(envs.suggest("first"))
    assert len(hands) > 100
    assert all(hands)


def test_replaced_members_are_let_go():
    pool = Pool(["first"])
    envs = gymnasium.make_vec(UNO, 4, opponents=pool, **SHORT)
    for seed in range(30):
        pool.add("latest", "random")
        envs.reset(seed=seed)
    assert len(runner_of(envs).members) <= 3


def test_a_file_is_read_when_it_is_added(tmp_path):
    path = shutil.copy(WEIGHTS / "champion-uno.safetensors", tmp_path)
    pool = Pool([path])
    Path(path).unlink()
    pooled, alone = (gymnasium.make_vec(UNO, 8, opponents=each) for each in (pool, "champion"))
    assert_equal(*([step[0] for step in rollout(envs, 20)] for envs in (pooled, alone)))


def test_a_copied_environment_draws_on():
    envs = gymnasium.make_vec(UNO, 8, opponents=mixed(), **SHORT)
    envs.reset(seed=0)
    twin = copy.deepcopy(envs)
    for _ in range(10):
        assert_equal(*(each.step(each.suggest("first")) for each in (envs, twin)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda pool: pool.set_weights({"frist": 1}), "did you mean 'first'"),
        (lambda pool: pool.set_weights({"first": 0}), "weight above 0"),
        (lambda pool: pool.set_weights({"first": float("nan")}), "a number from 0"),
        (lambda pool: pool.add("new", "random", weight=-1), "a number from 0"),
        (lambda pool: pool.add("new", "nobody"), "unknown agent"),
        (lambda pool: pool.add("new", WEIGHTS / "champion-onecard.safetensors"), "plays One Card"),
        (lambda pool: Pool(["first", "first"]), "two members"),
        (lambda pool: Pool({}), "needs a member"),
        (lambda pool: gymnasium.make(UNO, opponents=[pool] * 3), "opponents=pool"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(change, cause):
    pool = Pool(["first"])
    envs = gymnasium.make_vec(UNO, 2, opponents=pool)
    with pytest.raises(ValueError, match=cause):
        change(pool)
    assert pool.weights == {"first": 1}
    assert not envs.reset(seed=0)[1]["opponents"].any()
