"""Compact observations, history, hands, suggestions and batched agents with memory."""

import copy
import random
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_array_equal, assert_equal
from pettingzoo.test import api_test
from playing import (
    ENV_IDS,
    GAMES,
    Interface,
    detailed_opponents,
    hands_of,
    legal_choices,
    positions,
    random_action,
    random_rules,
    rollout,
)
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from onecard_env import (
    CHALLENGE,
    DRAW,
    Game,
    UnoRules,
    aec_env,
    card_actions,
    decode_observation,
    make_agent,
    observation_slices,
)
from onecard_env.cards import COLOURS
from onecard_env.observation import HISTORY_KINDS, observation_space
from onecard_env.sb3 import make_vec_env

ALL_IDS = [*ENV_IDS.values(), "onecard_env:UnoOfficial-v0"]
EVERYTHING = {"observation": "compact", "history": 12, "show_hands": True}
both_games = pytest.mark.parametrize("name", GAMES)
all_interfaces = pytest.mark.parametrize("kind", Interface.KINDS)


def history_rows(view, count):
    rows = [[0, 0, 0, 0]] * count
    for event in view.history:
        action = {"draw": DRAW, "challenge_upheld": CHALLENGE, "challenge_failed": CHALLENGE}.get(
            event.kind, event.card or 0
        )
        if event.colour:
            action = card_actions(event.card or 52)[COLOURS.index(event.colour)]
        seat = 0 if event.seat is None else (event.seat - view.seat) % view.rules.players
        rows.append([HISTORY_KINDS.index(event.kind), seat, action, min(event.cards, 255)])
    return rows[-count:]


def assert_compact_describes(observation, game, seat):
    view, decoded = game.view(seat), decode_observation(observation)
    others, is_uno = detailed_opponents(view), game.rules.game == "uno"
    expected = {
        "hand": view.hand,
        "unseen": view.unseen,
        "top_card": view.top_card,
        "suit": view.colour and COLOURS.index(view.colour) if is_uno else view.top_card // 13,
        "pending_draw": view.pending_draw,
        "stock_size": min(view.stock_size, 255),
        "players": view.rules.players,
        "direction": view.direction,
        "rounds_left": max(view.rules.rounds - view.round, 0),
        "score": view.scores[seat],
        "best_other_score": max(view.scores[:seat] + view.scores[seat + 1 :]),
        "hand_sizes": [view.hand_sizes[other] for other in others],
    }
    expected |= {"drawn_card": view.drawn_card} if is_uno else {"attack_rank": view.attack_rank}
    if is_uno and view.rules.challenge:
        expected["colour_before"] = view.colour_before and COLOURS.index(view.colour_before)
        expected["shown_hands"] = [view.shown_hands.get(others[at], []) for at in (0, -1)]
    ruled_out = decoded.pop("ruled_out")
    assert decoded == expected
    for other, counts in zip([others[0], others[-1], *others[1:2]], ruled_out, strict=False):
        hand = game.hand(other)
        for suit, count in enumerate(counts):
            assert count <= sum(card // 13 != suit for card in hand)
    return np.sum(ruled_out)


@both_games
@all_interfaces
def test_the_arrays_agree_with_game_and_view(name, kind):
    rng, kinds_seen, ruled_out = random.Random(f"{name} {kind}"), set(), 0
    for seed in range(14):
        rules, form = random_rules(name, rng), rng.choice(["compact", "compact", "vector"])
        settings = {"observation": form, "history": rng.choice([1, 5, 64]), "show_hands": True}
        env = Interface(kind, ENV_IDS[name], rules=rules, opponents=None, **settings)
        game, (seen, info) = Game(rules, seed), env.reset(seed)
        for _ in range(70):
            seat, view = game.current_player, game.view()
            assert observation_space(rules, form, settings["history"]).contains(seen)
            assert_equal(seen, view.observation(form, history=settings["history"]))
            assert seen["history"].tolist() == history_rows(view, settings["history"])
            hands = hands_of(game)
            counts = [np.bincount(hand, minlength=len(rules.pack)) for hand in hands]
            assert_array_equal(info["hands"], np.uint8(counts[seat:] + counts[:seat]), strict=True)
            if form == "compact":
                ruled_out += assert_compact_describes(seen["observation"], game, seat)
            kinds_seen |= set(seen["history"][:, 0].tolist())
            game.step(action := random_action(game, rng, hoarding=0.3))
            seen, info = env.step(action)
            if game.is_over:
                break
    assert ruled_out
    assert kinds_seen >= {0, 1, 2, 4}


@both_games
def test_every_kind_of_event_and_every_seat(name):
    kinds_seen = set()
    for number, game in enumerate(positions(name, games=60, every=9, limit=200)):
        seat = number % game.rules.players
        seen = game.view(seat).observation("compact", history=40)
        assert seen["history"].tolist() == history_rows(game.view(seat), 40)
        assert_compact_describes(seen["observation"], game, seat)
        kinds_seen |= {HISTORY_KINDS[kind] for kind in seen["history"][:, 0]}
    assert kinds_seen == (set(HISTORY_KINDS) - {"cut"} if name == "uno" else set(HISTORY_KINDS[:6]))


@both_games
@pytest.mark.parametrize("form", ["vector", "compact", "extended"])
def test_hidden_cards_change_only_the_hands(name, form):
    changed = 0
    for seed, game in enumerate(positions(name, games=12, every=23, limit=150)):
        if not game.is_over:
            settings = EVERYTHING | {"observation": form, "rules": game.rules, "opponents": None}
            env = Interface("vector", ENV_IDS[name], **settings)
            (seen, info), (other_seen, other_info) = (
                env.reset(0, each) for each in (game, game.view().sample(seed))
            )
            changed += not np.array_equal(info.pop("hands"), other_info.pop("hands"))
            assert_equal((seen, info), (other_seen, other_info))
    assert changed > 10


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("form", ["vector", "compact", "extended"])
@pytest.mark.parametrize("more", [{}, {"history": 8, "show_hands": True}])
def test_the_libraries_checkers(env_id, form, more):
    settings = {"observation": form, "illegal_action": "first", **more}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*(unconventional shape|unknown option|NumPy array)")
        warnings.filterwarnings("ignore", "Observation space for each agent probably")
        check_env(gymnasium.make(env_id, **settings).unwrapped, skip_render_check=True)
        check_sb3_env(gymnasium.make(env_id, **settings).unwrapped)
        api_test(aec_env(env_id, **settings), 30)
    envs = gymnasium.make_vec(env_id, 3, **settings)
    assert envs.observation_space.contains(envs.reset(seed=0)[0])
    assert envs.single_observation_space == make_vec_env(env_id, **settings).observation_space


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_the_compact_slices_fill_at_most_192_bytes(env_id):
    slices, space = observation_slices(env_id, "Compact"), observation_space(env_id, "compact")
    assert slices["hand"].start == 0
    assert list(slices.values())[-1].stop == space.shape[0] <= 192


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_endings_in_the_same_step_equal_those_of_single_environments(env_id):
    settings, mode = EVERYTHING | {"initial_cards": 2, "max_turns": 30}, "SameStep"
    native = gymnasium.make_vec(env_id, 4, autoreset_mode=mode, **settings)
    plain = gymnasium.make_vec(env_id, 4, "sync", {"autoreset_mode": mode}, **settings)
    sb3, endings = make_vec_env(env_id, 4, seed=range(4), **settings), 0
    assert_equal(sb3.reset(), native.reset(seed=range(4))[0])
    plain.reset(seed=0)
    for step in range(40):
        actions = legal_choices(native.action_masks(), step)
        (seen, *_, infos), (expected, *_, expected_infos) = (
            native.step(actions),
            plain.step(actions),
        )
        sb3_seen, _, ended, sb3_infos = sb3.step(actions)
        assert_equal((seen, sb3_seen), (expected, expected))
        assert_array_equal(infos["hands"], expected_infos["hands"])
        assert_array_equal([info["hands"] for info in sb3_infos], expected_infos["hands"])
        for index in np.flatnonzero(ended):
            last = expected_infos["final_obs"][index]
            assert_equal(infos["final_obs"][index], last)
            assert_equal(sb3_infos[index]["terminal_observation"], last)
            assert_equal(*(each["final_info"]["hands"][index] for each in (infos, expected_infos)))
            endings += 1
    assert endings > 5


@all_interfaces
@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("form", ["vector", "compact"])
def test_suggestions_are_the_agents_moves(kind, env_id, form):
    env = Interface(kind, env_id, opponents=None, observation=form)
    env.reset(3)
    game, is_mixed = Game(env.env.rules, 3), "Official" in env_id
    for agent in ["heuristic", "first" if is_mixed else "champion"] * 12:
        action = env.suggest(agent)
        assert action == make_agent(agent).act(game.view())
        game.step(action)
        env.step(action)
        if game.is_over:
            break


def test_suggestions_disturb_nothing():
    asked, left_alone = (gymnasium.make_vec(ENV_IDS["uno"], 64, opponents="random") for _ in "ab")
    asked.reset(seed=range(64))
    for step, expected in enumerate(rollout(left_alone, 60)[1:]):
        masks, actions = asked.action_masks(), asked.suggest("random")
        assert masks[np.arange(64), actions].all()
        assert_array_equal(asked.suggest("random"), actions)
        assert_equal(asked.step(legal_choices(masks, step)), expected)
    with pytest.raises(ValueError, match="bundled agent"):
        asked.suggest(lambda view: DRAW)


def test_random_suggestions_are_even_also_from_one_position():
    rules = UnoRules(players=2, free_draw=True)
    game = Game.from_position(rules, [["red 1", "red 2", "red 3"], ["blue 1"]], "red 5", seed=0)
    envs = gymnasium.make_vec(ENV_IDS["uno"], 2000, rules=rules, opponents=None)
    envs.reset(seed=0, options={"games": [game] * 2000})
    actions, counts = np.unique(envs.suggest("random"), return_counts=True)
    assert actions.tolist() == game.legal_actions()
    assert (abs(counts - 500) < 80).all()


class Remembering:
    """Counts its own turns in each game and seat, and checks them against the history."""

    observation_options = {"observation": "compact", "history": 400}  # noqa: RUF012

    def __init__(self):
        self.turns, self.new_games = {}, 0

    def act_batch(self, observations, masks, info):
        assert observations["observation"].dtype == np.uint8
        assert info.keys() == {"game", "seat", "new_game"}
        for row, key in enumerate(zip(info["game"].tolist(), info["seat"].tolist(), strict=True)):
            self.turns[key] = 0 if info["new_game"][row] else self.turns[key] + 1
            kinds, seats = observations["history"][row].T[:2]
            assert self.turns[key] == np.sum((seats == 0) & ((kinds == 1) | (kinds == 2)))
        self.new_games += info["new_game"].sum()
        return masks.argmax(axis=1)


def test_a_batched_agent_can_follow_each_game_and_seat():
    agent = Remembering()
    rollout(gymnasium.make_vec(ENV_IDS["onecard"], 16, opponents=agent, show_hands=True), 60)
    assert agent.new_games > 3 * 3 * 16


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_a_step_writes_into_the_callers_arrays(mode):
    envs = gymnasium.make_vec(ENV_IDS["uno"], 8, autoreset_mode=mode, initial_cards=2, **EVERYTHING)
    seen, info = envs.reset(seed=0)
    twin, forms = copy.deepcopy(envs), seen | {"hands": info["hands"]}
    forms |= {"action_mask": info["action_mask"] > 0, "reward": np.zeros(8, np.float32)}
    forms["terminated"] = np.zeros(8, np.float32)
    buffers = {name: np.zeros((30, *form.shape), form.dtype) for name, form in forms.items()}
    for step in range(30):
        actions, out = envs.suggest("first"), {name: buffers[name][step] for name in buffers}
        results, (seen, reward, terminated, _, info) = (
            envs.step(actions, out=out),
            twin.step(actions),
        )
        expected = seen | info | {"reward": reward, "terminated": terminated}
        assert_equal(out, {name: expected[name] for name in out})
        assert results[0]["observation"] is out["observation"]
        assert results[1] is out["reward"]
    assert buffers["terminated"].any()


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"observation": np.zeros((2, 299))}, "float32"),
        ({"observation": np.zeros((1, 299), np.float32)}, "shape"),
        ({"observation": np.zeros((299, 2), np.float32).T}, "contiguous"),
        ({"action_mask": np.broadcast_to(np.int8(0), (2, 62))}, "writable"),
        ({"reward": np.zeros(2, int)}, "float"),
        ({"hands": np.zeros((2, 4, 54), np.uint8)}, "does not write"),
    ],
)
def test_unfit_arrays_are_refused_before_the_step(out, message):
    envs = gymnasium.make_vec(ENV_IDS["uno"], 2)
    masks = envs.reset(seed=0)[1]["action_mask"]
    with pytest.raises(ValueError, match=message):
        envs.step(masks.argmax(1), out=out)
    assert_array_equal(envs.action_masks(), masks)


@pytest.mark.parametrize(
    "bad", [{"observation": "compcat"}, {"history": -1}, {"history": 4097}, {"show_hands": 1}]
)
def test_bad_keywords_are_named(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        gymnasium.make_vec(ENV_IDS["uno"], 2, **bad)
