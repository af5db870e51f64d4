"""The Gymnasium environment and its keywords."""

import copy
import itertools
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_array_equal, assert_equal
from playing import ENV_IDS, GAMES, episode, legal_choices, lowest_card, make_env, snapshot

from onecard_env import DRAW, Game, IllegalAction, make_rules

pytestmark = [pytest.mark.parametrize("name", GAMES), pytest.mark.filterwarnings("error")]


@pytest.mark.parametrize(
    "settings", [{}, {"opponents": None}, {"players": 2, "rounds": 2, "reward": "margin"}]
)
def test_gymnasiums_checker(name, settings):
    check_env(make_env(name, illegal_action="first", **settings), skip_render_check=bool(settings))


def test_gymnasiums_checker_ignores_masks_and_gets_that_warning_alone(name):
    with pytest.warns(UserWarning, match="action_mask"):
        check_env(make_env(name), skip_render_check=True)


@pytest.mark.parametrize("seed", range(6))
def test_it_plays_the_game_of_its_seed(name, seed):
    env = make_env(name, opponents="first", rounds=2, reward="score")
    steps, game = episode(env, seed), Game(env.rules, seed)
    seat, paid = steps[0][4]["seat"], 0
    for number, (observation, reward, terminated, truncated, info) in enumerate(steps, 1):
        while not game.is_over and game.current_player != seat:
            game.step(lowest_card(game.view()))
        assert_array_equal(observation, game.view(seat).observation(), strict=True)
        assert_array_equal(info["action_mask"], game.view(seat).action_mask(), strict=True)
        assert (reward, terminated, truncated) == (game.scores[seat] - paid, game.is_over, False)
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        assert info.keys() == {"action_mask", "illegal_action", "seat"}
        paid += reward
        if not game.is_over:
            game.step(legal_choices(info["action_mask"][None], number)[0])
    assert snapshot(env.game) == snapshot(game)
    assert np.flatnonzero(env.action_masks()).tolist() == [DRAW]


def payoffs(game, reward):
    scores = np.array(game.scores)
    if reward == "win":
        return [(seat in game.winners) / max(len(game.winners), 1) for seat in range(len(scores))]
    return scores - (reward == "margin") * (scores.sum() - scores) / (len(scores) - 1)


@pytest.mark.parametrize("reward", ["win", "score", "margin"])
@pytest.mark.parametrize("skip_forced", [False, True])
def test_returns(name, reward, skip_forced):
    settings = {"rounds": 3, "initial_cards": 1, "reward": reward, "skip_forced": skip_forced}
    one, every = make_env(name, **settings), make_env(name, opponents=None, **settings)
    for seed in range(25):
        steps = episode(one, seed)
        expected = payoffs(one.game, reward)[steps[0][4]["seat"]]
        assert sum(step[1] for step in steps) == pytest.approx(expected)

        steps = episode(every, seed)
        assert sum(step[4]["rewards"] for step in steps) == pytest.approx(
            payoffs(every.game, reward)
        )
        for before, after in itertools.pairwise(steps):
            assert after[1] == after[4]["rewards"][before[4]["seat"]], "the mover's"


def test_playing_every_seat(name):
    env = make_env(name, opponents=None)
    steps, game = episode(env, 4), Game(env.rules, 4)
    for number, (observation, *_, info) in enumerate(steps, 1):
        assert info["seat"] == game.current_player
        assert_array_equal(observation, game.view().observation())
        if number < len(steps):
            game.step(legal_choices(info["action_mask"][None], number)[0])
    assert game.is_over


def test_the_seat_is_drawn_afresh_unless_given(name):
    drawn, fixed = make_env(name), make_env(name, seat=2)
    seats = [drawn.reset(seed=None if game else 0)[1]["seat"] for game in range(400)]
    assert all(abs(seats.count(seat) - 100) < 35 for seat in range(4))
    assert {fixed.reset(seed=seed)[1]["seat"] for seed in range(20)} == {2}


def test_a_seed_decides_every_later_episode(name):
    env, twin = make_env(name, opponents="random"), make_env(name, opponents="random")
    episode(twin)
    runs = [[episode(each, seed) for seed in (np.int64(9), None, None)] for each in (env, twin)]
    assert_equal(*runs)
    assert len({steps[0][0].tobytes() for steps in runs[0]}) == 3
    assert make_env(name).reset()[0].tobytes() != make_env(name).reset()[0].tobytes()


def test_skip_forced_keeps_the_first_turn_and_the_result(name):
    def play(env, seed):
        _, info = env.reset(seed=seed)
        masks, ended = [], False
        while not ended:
            masks.append(info["action_mask"].tolist())
            *_, ended, _, info = env.step(info["action_mask"].argmax())
        return masks

    plain, skipping, forced_first = make_env(name), make_env(name, skip_forced=True), 0
    for seed in range(20):
        first, *later = play(plain, seed)
        assert play(skipping, seed) == [first, *(mask for mask in later if sum(mask) > 1)]
        assert snapshot(skipping.game) == snapshot(plain.game)
        forced_first += sum(first) == 1
    assert forced_first


def test_truncation(name):
    *_, (_, reward, terminated, truncated, _) = episode(make_env(name, max_turns=9), 0)
    assert (reward, terminated, truncated) == (0.0, False, True)


def illegal(info):
    return int(info["action_mask"].argmin())


FORFEITS = {"onecard": (-1, -208, -208), "uno": (-1, -1, -2480)}


@pytest.mark.parametrize(("index", "reward"), list(enumerate(["win", "score", "margin"])))
def test_a_forfeit_ends_the_episode_with_one_warning(name, index, reward):
    env = make_env(name, reward=reward, rounds=2)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(2):
            observation, paid, *flags, info = env.step(illegal(env.reset(seed=seed)[1]))
            assert (paid, flags, info["illegal_action"]) == (
                FORFEITS[name][index], [True, False], True,
            )  # fmt: skip
            assert np.flatnonzero(info["action_mask"]).tolist() == [DRAW]
            assert env.observation_space.contains(observation)
    assert ["action_mask" in str(warning.message) for warning in caught] == [True]


def test_a_forfeit_stands_when_warnings_are_errors(name):
    env = make_env(name)
    with pytest.raises(UserWarning):
        env.step(illegal(env.reset(seed=0)[1]))
    with pytest.raises(IllegalAction, match="call reset"):
        env.step(DRAW)


def test_first_plays_the_lowest_legal_action_and_flags_it(name):
    env, twin = make_env(name, illegal_action="first"), make_env(name)
    (_, info), _ = env.reset(seed=1), twin.reset(seed=1)
    result = env.step(illegal(info))
    assert result[4]["illegal_action"] is True
    result[4]["illegal_action"] = False
    assert_equal(result, twin.step(info["action_mask"].argmax()))
    assert env.step(env.action_masks().argmax())[4]["illegal_action"] is False


@pytest.mark.parametrize("handling", ["forfeit", "raise", "first"])
def test_a_bad_action_changes_nothing(name, handling):
    env, twin = make_env(name, illegal_action=handling), make_env(name)
    (_, info), _ = env.reset(seed=2), twin.reset(seed=2)
    good = int(info["action_mask"].argmax())
    for action in [-1, env.action_space.n, 2**70] + [illegal(info)] * (handling == "raise"):
        with pytest.raises(IllegalAction, match="may play"):
            env.step(action)
    for action in (float(good), True, None, "draw", [good], np.array([good])):
        with pytest.raises(TypeError, match="one whole number"):
            env.step(action)
    for seed in (-1, 1.5):
        with pytest.raises((TypeError, ValueError), match="seed must be"):
            env.reset(seed=seed)
    assert_equal(env.step(np.array(good)), twin.step(good))


def test_it_needs_a_reset_before_and_after_a_game(name):
    env = make_env(name)
    for call in (lambda: env.step(DRAW), env.action_masks, lambda: env.game):
        with pytest.raises(ResetNeeded):
            call()
    episode(env, 0)
    with pytest.raises(IllegalAction, match="call reset"):
        env.step(DRAW)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"players": 1}, "players must be"),
        ({"initial_cards": 60}, "decks would do"),
        ({"opponents": "heurstic"}, "did you mean 'heuristic'"),
        ({"opponents": ["first"]}, "lists 1 agents, but 4 players need 3"),
        ({"opponents": ["first", None, "first"]}, "cannot hold None"),
        ({"opponents": 3}, "is no agent"),
        ({"opponents": None, "seat": 0}, "leave out seat"),
        ({"seat": 4}, "seat must be from 0 to 3"),
        ({"reward": "wins"}, "did you mean 'win'"),
        ({"illegal_action": None}, "unknown illegal_action"),
        ({"skip_forced": "yes"}, "True or False"),
        ({"oponents": "first"}, "did you mean 'opponents'"),
        ({"threads": 2}, "no setting 'threads'"),
    ],
)
def test_bad_settings(name, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_env(name, **settings)


def test_words_take_any_case(name):
    loud = make_env(name, opponents=" First", reward="SCORE ", illegal_action="Raise")
    assert_equal(episode(loud, 0), episode(make_env(name, opponents="first", reward="score"), 0))


def test_masks_through_wrappers(name):
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(ENV_IDS[name], players=3))
    _, info = env.reset(seed=0)
    assert_array_equal(env.get_wrapper_attr("action_masks")(), info["action_mask"], strict=True)
    assert info["action_mask"][env.action_space.sample(info["action_mask"])]
    assert env.unwrapped.rules == make_rules(name, players=3)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("opponents", ["heuristic", ["random", lowest_card, "random"]])
def test_a_copy_keeps_the_game_in_play(name, clone, opponents):
    env = make_env(name, opponents=opponents)
    action = env.reset(seed=3)[1]["action_mask"].argmax()
    twin = clone(env)
    assert_equal(twin.step(action), env.step(action))
    assert_equal(episode(twin), episode(env))


def test_text_rendering(name, capsys):
    env, shown = make_env(name, render_mode="ansi"), make_env(name, render_mode="human")
    env.reset(seed=0)
    shown.reset(seed=0)
    assert capsys.readouterr().out == env.render() + "\n"
    with pytest.warns(UserWarning, match="needs a render_mode"):
        make_env(name).render()
    with pytest.raises(ValueError, match="unknown render_mode"):
        type(env)(render_mode="svg")


def test_a_record_comes_with_the_last_step(name):
    env = make_env(name, record=True, rounds=2)
    *earlier, last = episode(env, 0)
    assert not any("record" in step[4] for step in earlier)
    assert snapshot(last[4]["record"].game_after()) == snapshot(env.game)
