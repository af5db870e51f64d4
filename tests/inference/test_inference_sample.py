"""`view.sample(seed, opponents=...)` draws from the posterior, and from the view alone."""

import itertools
import pickle
import random
import warnings
from collections import Counter

import gymnasium
import numpy as np
import pytest
from playing import GAMES, positions

from onecard_agents.advice import advise
from onecard_env import (
    DRAW,
    KEEP,
    Game,
    OneCardRules,
    Record,
    UnoRules,
    card_id,
    make_agent,
    render,
)
from onecard_env._inference.sampling import infer_deals
from onecard_env._state.deals import complete_views
from onecard_env._state.rows import dtype_for

NOISE = 0.02
UNO_POOL = ["r1", "r skip", "g7", "b3", "wild", "wd4"]
ONE_CARD_POOL = ["2s", "9h", "Jh", "7s", "4d", "Ks"]


def position(rules, own, top, order):
    """Each opponent holds two or three cards of `order`, and the rest is the stock."""
    size = 3 if rules.players == 2 else 2
    hands = [order[size * seat : size * seat + size] for seat in range(rules.players - 1)]
    used = Counter([*own, top, *order])
    discard = [card for card, copies in enumerate(rules.pack) for _ in range(copies - used[card])]
    stock = order[size * len(hands) :]
    return Game.from_position(rules, [own, *hands], top, 1, stock=stock, discard=discard, seed=0)


def chance_of(action, game, model):
    legal = game.legal_actions()
    if action not in legal:
        return 0
    if game.current_player == 0:
        return 1
    if model is None:
        return 1 / len(legal)
    return (1 - NOISE) * (model.act(game.view()) == action) + NOISE / len(legal)


def hidden_hands(game):
    return tuple(tuple(game.hand(seat)) for seat in range(1, game.rules.players))


def exact_posterior(start, pool, view, actions, model):
    """Try every order of the hidden cards. `actions` are the public ones, without keeps."""
    weights = Counter()
    for order in itertools.permutations(pool):
        game, weight = start(list(order)), 1.0
        for seat, action in [*actions, (view.current_player, None)]:
            if game.drawn_card is not None and seat != game.current_player:
                weight *= chance_of(KEEP, game, model)
                game.step(KEEP)
            weight *= seat == game.current_player
            if (
                weight
                and action is not None
                and (weight := weight * chance_of(action, game, model))
            ):
                game.step(action)
            if not weight:
                break
        seen = game.view(0)
        if weight and (seen.hand, seen.history) == (view.hand, view.history):
            weights[hidden_hands(game)] += weight * (seen.shown_hands == view.shown_hands)
    return {hands: weight / weights.total() for hands, weight in weights.items() if weight}


def compare_with_exact(rules, opponent, seed, moves, chains):
    """The total variation from the exact posterior, of the sampler and of the plain sampler."""
    is_uno, rng = rules.game == "uno", random.Random(seed)
    pool = [card_id(card) for card in (UNO_POOL if is_uno else ONE_CARD_POOL)]
    own = [card_id(c) for c in (["r3", "g1", "b7", "y2"] if is_uno else ["9s", "4h", "Kd", "5h"])]
    top = card_id("r7" if is_uno else "9d" if rules.players == 2 else "8s")

    def start(order):
        return position(rules, own, top, order)

    game, actions, agent = start(rng.sample(pool, len(pool))), [], make_agent(opponent, seed)
    while len(actions) < moves or game.drawn_card is not None:
        view = game.view()
        action = agent.act(view) if view.seat else rng.choice(view.legal_actions())
        after = game.copy()
        after.step(action)
        if after.is_over or after.stock_size > game.stock_size:
            break
        actions += [(view.seat, action)] * (action != KEEP)
        game = after
    view = game.view(0)
    exact = exact_posterior(start, pool, view, actions, None if opponent == "random" else agent)

    def distance(model):
        count = 4 * chains
        rows, logs = view._rows.repeat(count, 0), view._moves[None].repeat(count, 0)
        states = rows.view(dtype_for(rules))[:, 0]
        states["logged"] = len(view._moves)
        seeds = np.arange(count, dtype=np.uint64)
        views = rows, logs, np.zeros(count, int), seeds, seeds % 4 > 0
        infer_deals(rules, *views, model, NOISE) if model else complete_views(*views)
        deals = states["seats"]["counts"][:, 1:]
        hands = [tuple(tuple(np.arange(len(c)).repeat(c).tolist()) for c in deal) for deal in deals]
        seen = Counter(hands)
        return sum(abs(seen[h] / len(hands) - exact.get(h, 0)) for h in {*seen, *exact}) / 2

    return distance(opponent), distance(None)


@pytest.mark.parametrize(
    ("rules", "opponent", "seed"),
    [
        (UnoRules(players=2), "champion", 1),
        (UnoRules.official(players=2), "heuristic", 6),
        (UnoRules.official(players=2), "random", 8),
        (UnoRules(players=2, free_draw=True, draw_until_playable=True), "random", 0),
        (OneCardRules(players=3, decks=1, free_draw=True), "heuristic", 2),
    ],
)
def test_the_sampler_matches_the_exact_posterior(rules, opponent, seed):
    with_model, without = compare_with_exact(rules, opponent, seed, moves=5, chains=500)
    assert with_model < 0.06
    assert without > 0.12


@pytest.mark.parametrize("name", GAMES)
def test_any_play_under_any_rules_gets_a_deal_that_agrees_with_the_view(name, recwarn):
    deals = 0
    warnings.simplefilter("always")
    for number, game in enumerate(positions(name, games=25, every=23, limit=120)):
        view = game.view(number % game.rules.players)
        sample = view.sample(number, opponents="heuristic")
        assert pickle.dumps(sample.view(view.seat)) == pickle.dumps(view.sample(0).view(view.seat))
        hands = [sample.hand(seat) for seat in range(game.rules.players)]
        assert list(map(len, hands)) == view.hand_sizes
        others = Counter(c for seat, hand in enumerate(hands) if seat != view.seat for c in hand)
        assert others <= Counter(view.unseen)
        assert all(Counter(cards) <= Counter(hands[s]) for s, cards in view.shown_hands.items())
        assert sample.is_over or sample.legal_actions() != [KEEP]
        deals += 1
    assert len(recwarn) <= 0.05 * deals
    assert deals > 25


def test_two_games_with_the_same_view_give_the_same_sample_and_move():
    rules, own = UnoRules(players=2), ["r3", "r5", "g3", "wild"]
    games = [
        Game.from_position(rules, [own, ["r1", *rest]], "r7", 1, seed=seed)
        for seed, rest in enumerate([["b2", "b4"], ["y9", "g skip"]])
    ]
    for game in games:
        game.step(card_id("r1"))
    first, second = (game.view(0).sample(5, opponents="champion") for game in games)
    assert Record.from_game(first) == Record.from_game(second)
    assert first.hand(1) != games[0].view(0).sample(7, opponents="champion").hand(1)
    moves = {make_agent("search-v1", 0).act(game.view(0)) for game in games}
    assert len(moves) == 1


def test_each_opponent_can_have_a_model_of_its_own():
    rules = OneCardRules(players=3, free_draw=True)
    game = Game.from_position(rules, [["2h"], ["3h", "4d"], ["5h", "6d"]], "9s", 1, seed=0)
    game.step(DRAW)
    game.step(DRAW)
    samples = [game.view(0).sample(seed, ["first", "random"], noise=0.001) for seed in range(60)]
    spades = [sum(card < 13 for game in samples for card in game.hand(seat)) for seat in (1, 2)]
    assert spades[0] < spades[1] - 5  # "first" draws only when it must


def test_without_a_history_the_sample_is_the_plain_one():
    view = Game(UnoRules(), seed=0).view()
    assert Record.from_game(view.sample(3, "champion")) == Record.from_game(view.sample(3))


def test_a_game_whose_moves_were_not_kept_says_so():
    def game_after_steps(**keywords):
        envs = gymnasium.make_vec("onecard_env:Uno-v0", 2, **keywords)
        envs.reset(seed=0)
        for _ in range(2):
            envs.step(envs.unwrapped.suggest("first"))
        return envs.unwrapped.game(1)

    game = game_after_steps()
    game.step(game.legal_actions()[0])
    for view in (
        game.view(),
        game.view().sample(0).view(),
        pickle.loads(pickle.dumps(game)).view(),
    ):
        for read in (
            lambda view: view.sample(0, opponents="champion"),
            lambda view: view.history,
            lambda view: view.observation("compact", history=4),
            lambda view: advise(view, deals=100, opponents="first"),
        ):
            with pytest.raises(ValueError, match="record=True"):
                read(view)
    assert render.text(game.view())
    assert len(game_after_steps(record=True).view().history) > 4


def test_a_round_that_is_too_long_to_replay_is_sampled_with_a_warning():
    game = Game(OneCardRules(decks=32, free_draw=True, max_turns=9999), seed=0)
    for _ in range(1500):
        game.step(DRAW)
    with pytest.warns(RuntimeWarning, match="without regard to the opponents' choices"):
        game.view(0).sample(0, "first")


def test_bad_models_are_refused():
    view = Game(seed=0).view()
    with pytest.raises(ValueError, match="needs a compiled agent"):
        view.sample(0, lambda view: 0)
    with pytest.raises(ValueError, match="2 entries, for 3 other seats"):
        view.sample(0, ["first", "first"])
    with pytest.raises(ValueError, match="noise must be from"):
        view.sample(0, "first", noise=0)
