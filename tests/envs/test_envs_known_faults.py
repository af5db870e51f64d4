"""Faults that users of other card environments have reported, one test a kind.

The one about worker processes is in test_envs_sb3.py, those about imports in tests/package, and
those about training in tests/training.
"""

import copy
import dataclasses
import pickle
import random

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_array_equal, assert_equal
from playing import (
    ENV_IDS,
    GAMES,
    STACKING,
    episode,
    finish,
    hands_of,
    house_rules,
    legal_choices,
    make_env,
    positions,
    rollout,
    snapshot,
)

from onecard_env import (
    DRAW,
    Game,
    OneCardRules,
    UnoRules,
    action_id,
    aec_env,
    decode_observation,
    make_agent,
    make_rules,
    render,
)
from onecard_env._kernel.single import ask_policy
from onecard_env._players.compiled import bind, is_compiled
from onecard_env._players.runner import Runner
from onecard_env.agent import agent_names
from onecard_env.cards import COLOURS
from onecard_env.sb3 import make_vec_env

both_games = pytest.mark.parametrize("name", GAMES)


@pytest.mark.parametrize("wild", ["wild", "wild draw four"])
def test_the_colour_named_with_a_wild_is_kept(wild):
    hands = [[wild, "green 9"], ["red 1", "yellow 1", "green 1", "blue 1"]]
    pictures = set()
    for index, colour in enumerate(COLOURS):
        game = Game.from_position(UnoRules(2), hands, "red 5", stock=[2, 2, 3, 3])
        game.step(action_id(f"{wild} {colour}"))
        assert game.colour == game.view(1).colour == game.view(1).history[-1].colour == colour
        assert decode_observation(game.view(1).observation())["suit"] == index
        assert colour in render.text(game).lower()
        pictures.add(render.picture(game).tobytes())
        if wild == "wild":
            assert np.flatnonzero(game.view(1).action_mask()).tolist() == [13 * index + 1]
        else:
            game.step(DRAW)
            assert game.legal_actions() == [action_id("green 9") if colour == "green" else DRAW]
    assert len(pictures) == 4


def twins(name, count=12):
    """Pairs of games that differ only in cards hidden from seat 0, which is on turn."""
    rules, rng = make_rules(name), random.Random(0)
    pack = [card for card, copies in enumerate(rules.pack) for _ in range(copies)]
    pack.remove(5)
    for _ in range(count):
        rng.shuffle(pack)
        own, hidden = pack[:8], pack[8:]
        yield [
            Game.from_position(rules, [own, cards[:5], cards[5:7], cards[7:13]], 5, seed=seed)
            for seed, cards in enumerate([hidden, hidden[::-1]])
        ]


@both_games
def test_hidden_cards_show_nowhere(name):
    for one, other in twins(name):
        assert hands_of(one) != hands_of(other)
        assert pickle.dumps(one.view(0)) == pickle.dumps(other.view(0))
        results = []
        for game in (one, other):
            env = make_env(name, seat=0)
            env.reset(seed=0)
            env._batch.rows[:] = game._rows
            with pytest.warns(UserWarning, match="forfeited"):  # so that nobody moves
                results.append((env.action_masks(), env.step(env.action_masks().argmin())))
        assert_equal(*results)


@both_games
@pytest.mark.parametrize("agent", agent_names())
def test_hidden_cards_change_no_agents_move(name, agent):
    """In a batch, compiled agents run on the whole game, so they are asked that way too."""
    for pair in twins(name, 3 if agent == "search" else 12):
        moves = {make_agent(agent, 1).act(game.view(0)) for game in pair}
        for game in pair:
            made = make_agent(agent, 1)
            if is_compiled(made):
                policy, parameters = bind(made, game.rules)
                moves.add(ask_policy(game._rows, policy, parameters.ctypes.data, made._rng))
        assert len(moves) == 1


@both_games
def test_a_sample_is_not_the_true_deal(name):
    for one, other in twins(name):
        samples = [game.view(0).sample(7) for game in (one, other)]
        assert hands_of(samples[0]) not in (hands_of(one), hands_of(other))
        assert finish(samples[0]) == finish(samples[1])
        assert snapshot(samples[0]) == snapshot(samples[1])


@both_games
def test_the_decoder_gives_the_exact_hand(name):
    duplicates = 0
    for game in positions(name, games=8, every=17):
        hand = game.hand(game.current_player)
        assert decode_observation(game.view().observation())["hand"] == hand
        duplicates += len(hand) - len(set(hand))
    assert duplicates


CHANGES = {
    "players": 3, "initial_cards": 4, "decks": 3, "rounds": 2, "free_draw": True, "max_turns": 5,
    "mixed_stacking": True, "stacking": True, "action_copies": 1, "target_score": 200,
    "cards": [*range(10)] * 6, "reshuffle": False,
}  # fmt: skip
NEEDS = {"cross_stacking": {"stacking": True}, "reshuffle": {"initial_cards": 18}}


def interfaces(name):
    return [
        lambda **settings: gymnasium.make(ENV_IDS[name], **settings).unwrapped,
        lambda **settings: gymnasium.make_vec(ENV_IDS[name], 2, **settings),
        lambda **settings: make_vec_env(ENV_IDS[name], 2, **settings),
        lambda **settings: aec_env(ENV_IDS[name], **settings),
    ]


@both_games
def test_no_setting_is_ignored(name):
    def play(**settings):
        envs = gymnasium.make_vec(ENV_IDS[name], 16, opponents=None, **settings)
        return b"".join(step[-1]["action_mask"].tobytes() for step in rollout(envs, 100))

    for field in dataclasses.fields(make_rules(name)):
        needed = NEEDS.get(field.name, {})
        change = {field.name: CHANGES.get(field.name, True), **needed}
        assert play(**change) != play(**needed), field.name
        for make in interfaces(name):
            assert make(**change).rules == make_rules(name, **change)
            with pytest.raises(TypeError, match=f"did you mean '{field.name}'"):
                make(**{field.name[:-1]: 1})


@both_games
@pytest.mark.parametrize("players", [2, 3, 5])
def test_rewards_rotate_with_the_winner(name, players):
    lose, win = (-2, 0) if name == "onecard" else (0, 16 * (players - 1))
    margins = (win - lose, (lose - win) / (players - 1))
    for reward, (first, rest) in {"win": (1, 0), "score": (win, lose), "margin": margins}.items():
        env = make_env(name, opponents=None, players=players, decks=8, reward=reward)
        for winner in range(players):
            hands = [[4] if seat == winner else [8, 8] for seat in range(players)]
            env.reset(seed=0)
            env._batch.rows[:] = Game.from_position(env.rules, hands, 6, winner)._rows
            env._batch.episodes["seat"] = winner
            _, paid, terminated, _, info = env.step(4)
            expected = np.roll([first] + [rest] * (players - 1), winner)
            assert (paid, terminated) == (first, True)
            assert info["rewards"] == pytest.approx(expected)


def test_tied_winners_share_the_reward():
    env, shares = make_env("onecard", opponents=None, rounds=2, initial_cards=1), set()
    for seed in range(40):
        rewards, winners = episode(env, seed)[-1][4]["rewards"], env.game.winners
        assert rewards.tolist() == [(seat in winners) / len(winners) for seat in range(4)]
        shares.add(len(winners))
    assert {1, 2} <= shares


@both_games
@pytest.mark.parametrize("reward", ["win", "score"])
def test_the_learner_gets_its_own_result_once(name, reward):
    env, wins = make_env(name, reward=reward, initial_cards=3), set()
    for seed in range(25):
        *earlier, (_, paid, *_, info) = episode(env, seed)
        has_won = env.game.winners == [info["seat"]]
        assert paid == (has_won if reward == "win" else env.game.scores[info["seat"]])
        assert not any(step[1] for step in earlier)
        wins.add(has_won)
    assert wins == {False, True}


@both_games
@pytest.mark.parametrize("skip_forced", [False, True])
def test_turn_based_rewards_add_up(name, skip_forced):
    env = aec_env(name, rounds=4, initial_cards=1, reward="score", skip_forced=skip_forced)
    for seed in range(8):
        env.reset(seed=seed)
        told, paid = dict.fromkeys(env.agents, 0), dict.fromkeys(env.agents, 0)
        for agent in env.agent_iter():
            observation, reward, terminated, _, _ = env.last()
            told[agent] += reward
            env.step(None if terminated else observation["action_mask"].argmax())
            for other, amount in env.rewards.items():
                paid[other] += amount
        assert list(told.values()) == list(paid.values()) == env.game.scores


def play_everywhere(name, between=lambda: None):
    """All that each interface returns in a short seeded run, calling `between` after each step."""
    settings = {"initial_cards": 2, "opponents": ["random", "heuristic", "random"]}
    env, envs = make_env(name, **settings), gymnasium.make_vec(ENV_IDS[name], 3, **settings)
    same = gymnasium.make_vec(ENV_IDS[name], 3, autoreset_mode="same_step", opponents=None)
    sb3, aec = make_vec_env(name, 3, seed=0, **settings), aec_env(name, rounds=9)
    game, agent = Game(make_rules(name, rounds=9), 0), make_agent("random", 0)
    aec.reset(seed=0)
    yield env.reset(seed=0), envs.reset(seed=0), same.reset(seed=0), sb3.reset()
    for step in range(25):
        between()
        yield (result := env.step(env.action_masks().argmax()))
        if result[2]:
            yield env.reset()
        for batch in (envs, same):
            yield batch.action_masks(), batch.step(legal_choices(batch.action_masks(), step))
        *arrays, infos = sb3.step(legal_choices(sb3.action_masks(), step))
        yield arrays, [info | {"episode": None} for info in infos]
        yield (last := aec.last()), aec.state()
        aec.step(last[0]["action_mask"].argmax())
        game.step(agent.act(game.view()))
        yield hands_of(game.view().sample(step))


def global_random_state():
    return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()


@both_games
def test_global_random_state_is_neither_read_nor_changed(name):
    def disturb():
        random.random()
        np.random.random()
        torch.rand(1)

    before = global_random_state()
    calm = list(play_everywhere(name))
    make_vec_env(name).seed()
    assert_equal(global_random_state(), before)
    assert_equal(list(play_everywhere(name, disturb)), calm)


@both_games
def test_what_a_step_returned_never_changes(name):
    kept = [(result, copy.deepcopy(result)) for result in play_everywhere(name)]
    for result, as_returned in kept:
        assert_equal(result, as_returned)


@pytest.mark.parametrize(
    ("rules", "top", "moves", "count"),
    [
        (OneCardRules(3), "spade 9", ["spade 3", "heart 3"], 6),
        (OneCardRules(3, mixed_stacking=True), "spade 9", ["spade 3", "spade 2"], 5),
        (UnoRules(3, stacking=True), "red 9", ["red draw two", "blue draw two"], 4),
        (UnoRules(3, stacking=True), "red 9", ["+4 blue", "+4 red"], 8),
    ],
)
def test_stacked_attacks_are_drawn_once(rules, top, moves, count):
    hands = [[min(action_id(move), 53), 30 + seat] for seat, move in enumerate(moves)]
    game = Game.from_position(rules, [*hands, [34]], top, stock=[41, 42, 43, 44] * 2 + [45])
    for move in [*moves, "draw"]:
        game.step(action_id(move))
    assert (game.hand_sizes, game.pending_draw) == ([1, 1, 1 + count], 0)
    game.step(DRAW)
    assert game.hand_sizes == [2, 1, 1 + count]


@both_games
def test_bots_that_always_draw_end_the_game_and_lose_no_card(name):
    def hoarder(view):
        return DRAW if DRAW in view.legal_actions() else view.legal_actions()[-1]

    for house in house_rules(name):
        settings = {"players": 3, "decks": 1, "initial_cards": 16, "max_turns": 400, **house}
        game, emptied = Game(make_rules(name, **settings), 0), False
        while not game.is_over:
            game.step(hoarder(game))
            assert sum(game.hand_sizes) + game.stock_size + game.discard_size + 1 == (
                game.rules.pack_size
            )
            emptied |= game.stock_size + game.discard_size == 0
        assert emptied or not house["free_draw"]
        env = make_env(name, opponents=hoarder, **settings)
        episode(env, 0)
        view = env.game.view(0)
        cards = [*view.hand, *view.unseen, *view.discard, view.top_card]
        assert np.bincount(cards).tolist() == env.rules.pack


@both_games
@pytest.mark.parametrize("players", [2, 3, 4, 7])
@pytest.mark.parametrize("agent", ["first", "heuristic"])
def test_identical_bots_win_alike_in_every_seat(name, players, agent):
    games = 10_000
    table = Runner(make_rules(name, players=players), games, [agent] * players, record=False)
    wins = table.play(np.arange(games), np.zeros(games, int)).wins.mean(0)
    error = ((1 - 1 / players) / players / games) ** 0.5
    assert wins == pytest.approx([1 / players] * players, abs=4 * error)


def assert_same_infos(infos, expected):
    """Values count only where their `_key` twin says so."""
    assert infos.keys() == expected.keys()
    for key in [key for key in infos if not key.startswith("_")]:
        assert_array_equal(present := infos[f"_{key}"], expected[f"_{key}"], strict=True)
        if key == "final_info":
            assert_same_infos(infos[key], expected[key])
        else:
            assert_equal(list(infos[key][present]), list(expected[key][present]))


@both_games
@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "settings",
    [
        {"opponents": "heuristic", "max_turns": 16},
        {"opponents": "random", "rounds": 2, "reward": "margin", "skip_forced": True},
        {"opponents": None, "max_turns": 12, "reward": "score", "illegal_action": "first"},
    ],
)
def test_the_vector_environment_equals_single_ones_across_endings(name, mode, settings):
    settings = {"initial_cards": 2, STACKING[name]: True, **settings}
    native = gymnasium.make_vec(ENV_IDS[name], 5, autoreset_mode=mode, **settings)
    plain = gymnasium.make_vec(ENV_IDS[name], 5, "sync", {"autoreset_mode": mode}, **settings)
    assert_equal(native.reset(seed=range(11, 16)), plain.reset(seed=11))
    endings = np.zeros(2)
    for step in range(50):
        masks = native.action_masks()
        assert_array_equal(masks, plain.call("action_masks"))
        assert_equal(native.call("action_masks"), plain.call("action_masks"))
        actions = legal_choices(masks, step)
        if step % 9 == 8:
            actions[0] = masks[0].argmin()
        (*arrays, infos), (*expected, expected_infos) = native.step(actions), plain.step(actions)
        for array, wanted in zip(arrays, expected, strict=True):
            assert_array_equal(array, wanted, strict=True)
        if "rewards" in (final := expected_infos.get("final_info", {})):
            expected_infos["rewards"] += final["rewards"]  # they belong to the step, not the reset
        assert_same_infos(infos, expected_infos)
        ended = arrays[2] | arrays[3]
        endings += arrays[2].sum(), arrays[3].sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            dealt = [envs.reset(options={"reset_mask": ended}) for envs in (native, plain)]
            assert_array_equal(*(each[0] for each in dealt))
            assert_array_equal(*(each[1]["_action_mask"] for each in dealt))
    assert endings[0]
    assert bool(endings[1]) == (settings["opponents"] == "heuristic")
