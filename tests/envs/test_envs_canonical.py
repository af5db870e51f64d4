"""The canonical frame renames cards, and changes nothing else."""

import itertools
import pickle

import gymnasium
import numpy as np
import pytest

from onecard_env import (
    DRAW,
    Game,
    IllegalAction,
    OneCardRules,
    UnoRules,
    aec_env,
    decode_observation,
    observation_slices,
)
from onecard_env._kernel.rules.card_sets import LIKENESS, UNO_POINTS
from onecard_env.observation import HISTORY_KINDS

LOPSIDED = ["red 1", "red 2", "blue 1", "blue 2", "green 1", "green 2", "green 3", "wild"] * 3
RULES = {
    "onecard": OneCardRules(players=3, mixed_stacking=True, rounds=2),
    "uno": UnoRules(players=2),
    "official": UnoRules.official(players=3),
    "points": UnoRules(players=2, target_score=60, stacking=True, cross_stacking=True),
    "lopsided": UnoRules(players=2, initial_cards=3, cards=LOPSIDED),
}
BY_CARD = ("hand", "unseen", "shown_hands")
BY_SUIT = ("suit", "lacks_suit", "colour_before", "proved_colours", "ruled_out")
BY_SUIT += ("own_lacks_suit", "move_suit", "suit_met")
BY_RANK = ("top_rank", "lacks_rank", "own_lacks_rank", "move_rank", "rank_met")


def make(rules, games=16, **settings):
    name = "Uno" if rules.game == "uno" else "OneCard"
    return gymnasium.make_vec(f"onecard_env:{name}-v0", games, rules=rules, **settings)


def real_cards(real_actions):
    return np.r_[real_actions[:52], 52, 53]


def renamed(usual, rules, kind, real_actions):
    """One usual observation in the frame of `real_actions`, worked out part by part."""
    cards, suits, ranks = (
        real_cards(real_actions),
        real_actions[:52:13] // 13,
        real_actions[:13] % 13,
    )
    result = usual.copy()
    for name, where in observation_slices(rules, kind).items():
        part = usual[where]
        if name in ("top_card", "drawn_card"):
            first = int(name == "drawn_card")
            part = np.r_[[0] * first, first + np.argsort(cards)][part]
        elif name in BY_SUIT and len(part) == 1:
            part = np.r_[np.argsort(suits), 4][part]
        elif name in BY_SUIT:
            part = part.reshape(-1, 4)[:, suits]
        elif name in BY_CARD:
            part = part.reshape(-1, len(rules.pack))[:, cards[: len(rules.pack)]]
        elif name in BY_RANK:
            order = np.r_[ranks, 13, 14] if rules.game == "uno" else ranks
            part = part.reshape(-1, len(order))[:, order]
        elif name == "legal":
            part = part[real_actions]
        result[where] = part.ravel()
    return result


def real_history(history, real_actions):
    real = history.copy()
    for event in real:
        if HISTORY_KINDS[event[0]] in ("cut", "turn_up"):
            event[2] = real_cards(real_actions)[event[2]]
        elif HISTORY_KINDS[event[0]] in ("play", "name_colour"):
            event[2] = real_actions[event[2]]
    return real


def assert_renamed(rules, kind, usual, usual_info, seen, info, index):
    real = info["real_actions"][index]
    assert sorted(real) == list(range(rules.num_actions))
    assert (seen["observation"] == renamed(usual["observation"], rules, kind, real)).all()
    assert (real_history(seen["history"], real) == usual["history"]).all()
    assert (info["action_mask"][index] == usual_info["action_mask"][index][real]).all()
    cards = real_cards(real)[: len(rules.pack)]
    assert (info["hands"][index] == usual_info["hands"][index][:, cards]).all()


@pytest.mark.parametrize("kind", ["vector", "compact", "extended"])
@pytest.mark.parametrize("name", RULES)
def test_a_canonical_env_plays_the_games_of_the_usual_one(name, kind):
    rules, games = RULES[name], 4
    settings = {"observation": kind, "history": 12, "show_hands": True, "max_episode_steps": 45}
    settings |= {"autoreset_mode": "same_step", "opponents": None if kind == "vector" else "random"}
    usual_envs, envs = (
        make(rules, games, **settings),
        make(rules, games, canonical=True, **settings),
    )
    (usual, usual_info), (seen, info) = usual_envs.reset(seed=1), envs.reset(seed=1)
    for step in range(60):
        for index in range(games):
            both = [{key: part[index] for key, part in each.items()} for each in (usual, seen)]
            assert_renamed(rules, kind, both[0], usual_info, both[1], info, index)
        assert (envs.action_masks() == info["action_mask"]).all()
        view = envs.game(0).view(info["seat"][0])
        from_view = view.observation(kind, history=12, canonical=True)
        assert all((from_view[key] == seen[key][0]).all() for key in seen)
        assert (view.action_mask(canonical=True) == info["action_mask"][0]).all()

        actions = envs.suggest("random")
        real = info["real_actions"][np.arange(games), actions]
        assert (real == usual_envs.suggest("random")).all()
        usual, *usual_outcomes, usual_info = usual_envs.step(real)
        seen, *outcomes, info = envs.step(actions)
        assert np.array_equal(outcomes, usual_outcomes)
        for index in np.flatnonzero(info.get("_final_obs", ())):
            final = usual_info["final_obs"][index], usual_info["final_info"]
            assert_renamed(rules, kind, *final, info["final_obs"][index], info["final_info"], index)
        if step == 30:
            envs = pickle.loads(pickle.dumps(envs))


def positions(rules, seeds, every=5):
    for seed in seeds:
        game, rng = Game(rules, seed=seed), np.random.default_rng(seed)
        for move in range(60):
            if game.is_over:
                break
            if move % every == 0:
                yield game
            game.step(rng.choice(game.legal_actions()))


@pytest.mark.parametrize("name", RULES)
def test_hidden_cards_never_change_the_frame(name):
    rules = RULES[name]
    for game in positions(rules, range(4), every=3):
        for seat in range(rules.players):
            view = game.view(seat)
            worlds = [game.copy(), view.sample(0), view.sample(1)]
            env = aec_env(rules=rules, canonical=True)
            for world in worlds:  # the environment's rows hold the hidden cards, unlike a view
                env.reset(options={"game": world})
                assert (env.infos[f"player_{seat}"]["real_actions"] == view.real_actions()).all()


def switched_rules():
    for rules_class in (OneCardRules, UnoRules):
        switches = [name for name, value in vars(rules_class()).items() if isinstance(value, bool)]
        for chosen in itertools.combinations_with_replacement(switches, 2):
            settings = {name: not getattr(rules_class(), name) for name in chosen}
            try:
                yield rules_class(players=2 + len(settings) % 2, **settings)
            except ValueError:
                continue


def position_of(game, cards):
    """The game's position, with card c replaced by ``cards[c]``, and a stock that is in order."""
    rng, rules = np.random.default_rng(0), game.rules
    hands = [game.view(seat).hand for seat in range(rules.players)]
    top = hands[0].pop(0)
    stock = np.repeat(np.arange(len(rules.pack)), rules.pack).tolist()
    for card in [top, *itertools.chain(*hands)]:
        stock.remove(card)
    hands = [cards[hand].tolist() for hand in hands]
    stock = cards[rng.permutation(stock)].tolist()
    return Game.from_position(rules, hands, int(cards[top]), stock=stock)


def test_the_exchanged_cards_play_alike_under_every_switch():
    for seed, rules in enumerate([*switched_rules(), *RULES.values()]):
        dealt, rng = Game(rules, seed=seed), np.random.default_rng(seed)
        real = dealt.view().real_actions()
        if dealt.view(0).hand[0] >= 52:
            continue
        game, twin = position_of(dealt, np.arange(54)), position_of(dealt, real_cards(real))
        while not game.is_over and game.round == 1 and game.stock_size > 8:
            assert sorted(real[game.legal_actions()]) == twin.legal_actions()
            action = rng.choice(game.legal_actions())
            game.step(action)
            twin.step(real[action])
            if game.round == 1:
                assert (game.current_player, game.hand_sizes) == (
                    twin.current_player,
                    twin.hand_sizes,
                )
        assert game.winners == twin.winners
        if rules.rounds > 1 or getattr(rules, "target_score", None):
            assert game.scores == twin.scores


@pytest.mark.parametrize("name", ["onecard", "uno"])
def test_positions_that_differ_only_in_names_look_the_same(name):
    rules, frames = RULES[name], []
    for seed in range(100):
        dealt = Game(rules, seed=seed)
        frames.append(real_cards(dealt.view().real_actions()))
        if dealt.view(0).hand[0] < 52:
            games = position_of(dealt, np.arange(54)), position_of(dealt, frames[seed // 2])
            first, second = (game.view().observation(canonical=True) for game in games)
            assert (first == second).all()
            assert decode_observation(first)["suit"] == 0


def moved_actions(rules, **settings):
    real = make(rules, 256, canonical=True, **settings).reset(seed=0)[1]["real_actions"]
    return {(int(each), place) for place in range(52) for each in np.unique(real[:, place])}


def test_only_what_plays_alike_is_exchanged():
    def moved_ranks(rules, **settings):
        pairs = moved_actions(rules, **settings)
        return sorted({real % 13 for real, place in pairs if real % 13 != place % 13})

    assert moved_ranks(UnoRules()) == list(range(1, 10))  # there are fewer zeros
    assert moved_ranks(OneCardRules(rounds=3), reward="score") == [2, 3, 4, 6, 7, 8, 11, 12]
    assert moved_ranks(UnoRules(rounds=2)) == moved_ranks(UnoRules(target_score=100)) == []
    for reward in ("score", "margin"):
        pairs = moved_actions(UnoRules(), reward=reward)
        assert len(pairs) == 4 * 52
        assert all(UNO_POINTS[real] == UNO_POINTS[place] for real, place in pairs)
        envs = make(UnoRules(), canonical=True, reward=reward)
        assert envs.single_observation_space.canonical == "suits"
    hands = [["red 9", "blue 9"], ["green 1"]]
    for scores, rank in (([0, 0], 1), ([0, 5], 9)):  # a lead makes the points count
        game = Game.from_position(RULES["uno"], hands, "red skip", scores=scores)
        assert game.view().real_actions()[rank] == 9
    pack, pairs = RULES["lopsided"].pack, moved_actions(RULES["lopsided"])
    assert all(pack[real] == pack[place] for real, place in pairs)
    assert len({real for real, place in pairs if real != place and pack[real]}) == 6


@pytest.mark.parametrize("replacing", ["first", "nearest"])
def test_an_illegal_action_is_replaced_as_the_learner_sees_the_actions(replacing):
    rules, rng = RULES["official"], np.random.default_rng(0)
    envs, twins = (
        make(rules, canonical=True, illegal_action=each) for each in (replacing, "raise")
    )
    _, info = envs.reset(seed=0)
    twins.reset(seed=0)
    for _ in range(40):
        actions = rng.integers(rules.num_actions, size=16)
        likeness = LIKENESS[actions] * (replacing == "nearest") + np.eye(63)[actions]
        expected = np.where(info["action_mask"], likeness, -1).argmax(axis=1)
        seen, *_, info = envs.step(actions)
        assert (seen == twins.step(expected)[0]).all()


def test_the_single_interfaces_show_the_same_frame():
    settings = {"rules": RULES["official"], "canonical": True, "show_hands": True, "history": 4}
    single = gymnasium.make("onecard_env:Uno-v0", opponents=None, **settings).unwrapped
    zoo = aec_env(**settings)
    seen, info = single.reset(seed=3)
    zoo.reset(seed=3)
    assert single.observation_space.canonical is single.action_space.canonical is True
    for _ in range(25):
        shown, *_, zoo_info = zoo.last()
        assert all((shown[key] == (seen | info)[key]).all() for key in shown)
        assert all((zoo_info[key] == info[key]).all() for key in ("hands", "real_actions"))
        assert (info["real_actions"] == single.game.view().real_actions()).all()
        zoo.step(action := zoo.suggest("random"))
        seen, *_, info = single.step(action)


def test_stable_baselines3_gets_the_frame_of_the_new_game_at_an_ending():
    from onecard_env.sb3 import make_vec_env

    envs = make_vec_env("Uno-v0", 4, seed=0, canonical=True, max_episode_steps=2)
    envs.reset()
    for _ in range(2):
        seen, _, ended, infos = envs.step(envs.suggest("random"))
    assert ended.all()
    assert pickle.loads(pickle.dumps(envs.observation_space)).canonical is True
    for index, info in enumerate(infos):
        view = envs.game(index).view(info["seat"])
        assert (info["real_actions"] == view.real_actions()).all()
        assert (seen[index] == view.observation(canonical=True)).all()


def test_a_refusal_names_both_ids_and_changes_nothing():
    envs = make(RULES["uno"], 1, canonical=True, illegal_action="raise")
    _, info = envs.reset(seed=0)
    illegal = int(info["action_mask"][0, :DRAW].argmin())
    with pytest.raises(IllegalAction, match=f"{illegal} is {info['real_actions'][0, illegal]} in"):
        envs.step([illegal])
    with pytest.raises(IllegalAction, match="-3 is outside"):
        envs.step([-3])
    assert (envs.action_masks() == info["action_mask"]).all()
    with pytest.raises(TypeError, match="canonical must be True, False or"):
        make(RULES["uno"], canonical="yes")
