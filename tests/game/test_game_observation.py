"""The observation's layout and decoder. The engine's model test checks every value in play."""

import random

import numpy as np
import pytest
from playing import GAMES, midgame, play, random_action, random_rules

from onecard_env import (
    CHALLENGE,
    DRAW,
    KEEP,
    Game,
    OneCardRules,
    UnoRules,
    action_card,
    action_suit,
    decode_observation,
    make_rules,
    observation_slices,
)
from onecard_env.observation import observation_space


@pytest.mark.parametrize("name", GAMES)
def test_the_slices_tile_a_small_finite_space(name):
    space, slices = observation_space(name), observation_slices(name)
    (size,) = space.shape
    assert size <= 400
    assert (space.dtype, space.is_bounded()) == (np.float32, True)
    assert [index for part in slices.values() for index in range(size)[part]] == list(range(size))
    view = midgame(name).view()
    assert (view.observation().dtype, view.action_mask().dtype) == (np.float32, np.int8)
    assert np.array_equal(view.observation()[slices["legal"]], view.action_mask())
    assert np.abs(view.observation()).max() <= 4


@pytest.mark.parametrize(
    ("rules", "score"),
    [(OneCardRules(2, decks=64, rounds=10**6), -(10**9)), (UnoRules(2, decks=32, rounds=9), 10**9)],
)
def test_extremes_stay_within_bounds_and_decode(rules, score):
    pack = [card for card, copies in enumerate(rules.pack) for _ in range(copies)]
    game = Game.from_position(rules, [pack[2:], pack[:1]], pack[1], round=2, scores=[score, 0])
    for seat in (0, 1):
        view = game.view(seat)
        assert observation_space(rules.game).contains(view.observation())
        decoded = decode_observation(view.observation())
        assert (decoded["hand"], decoded["unseen"]) == (view.hand, view.unseen)


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("players", [2, 3, 10])
def test_it_is_relative_to_the_seat_and_the_direction(name, players):
    rules = make_rules(name, players=players, decks=2, rounds=2)
    sign = 1 if name == "uno" else -1
    observations = set()
    for seat in range(players):
        for direction in (1, -1):
            places = [(other - seat) * direction % players for other in range(players)]
            hands = [list(range(4 * place + 1, 4 * place + 2 + place % 4)) for place in places]
            scores = [sign * place for place in places]
            game = Game.from_position(rules, hands, 0, seat, direction, round=2, scores=scores)
            observations.add(game.view(seat).observation().tobytes())
    assert len(observations) == 1


def test_a_large_table_details_seven_ahead_and_two_behind():
    hands = [[seat] * (seat + 1) for seat in range(14)]
    game = Game.from_position(OneCardRules(14, decks=14), hands, 50)
    sizes = decode_observation(game.view(0).observation())["hand_sizes"]
    assert sizes == [2, 3, 4, 5, 6, 7, 8, 13, 14]


@pytest.mark.parametrize(
    ("rules", "hand", "top", "ranks"),
    [
        (OneCardRules(3), ["club 4", "club 5", "club 6"], "heart 9", [7]),
        (UnoRules(3), ["green 1", "green 2", "green 3"], "yellow 9", [9, 13, 14]),
    ],
)
def test_a_forced_draw_becomes_evidence(rules, hand, top, ranks):
    game = Game.from_position(rules, [hand, [1], [2]], top, stock=[44])
    game.step(DRAW)
    decoded = decode_observation(game.view(2).observation())
    assert decoded["lacks_suit"] == [[0, 0.75, 0, 0], [0, 0, 0, 0]]
    following, after, previous = decoded["lacks_rank"]
    assert following == [0.75 * (rank in ranks) for rank in range(len(following))]
    assert not any(after + previous)


def test_a_play_dilutes_old_evidence_and_adds_doubt():
    hands = [["club 4", "club 5", "club 6"], ["club 9", "spade 4"]]
    game = Game.from_position(OneCardRules(2), hands, "heart 9", stock=["spade 8"])
    play(game, "draw", "club 9", "club 4")
    decoded = decode_observation(game.view(1).observation())
    # The club was one of the three old cards three times in four. Hearts are suit 1, clubs 3.
    assert decoded["lacks_suit"][0] == pytest.approx([0, 0.75, 0, 0.4])
    assert decoded["lacks_rank"][0][7] == pytest.approx(0.75 + 0.4 * 0.25)


@pytest.mark.parametrize("name", GAMES)
def test_the_more_a_suit_is_said_to_be_lacking_the_rarer_it_is(name):
    held, expected, rng = np.zeros(5), np.zeros(5), random.Random(0)
    for seed in range(400):
        game = Game(make_rules(name), seed)
        while not game.is_over:
            view = game.view(game.current_player)
            hand = game.hand((view.seat + game.direction) % 4)
            shares = view.observation()[observation_slices(name)["lacks_suit"]][:4]
            unseen = np.bincount(np.array(view.unseen) // 13, minlength=5) / len(view.unseen)
            for suit, share in enumerate(shares):
                held[int(4 * share)] += sum(card // 13 == suit for card in hand)
                expected[int(4 * share)] += len(hand) * unseen[suit]
            game.step(random_action(game, rng))
    often = held / expected
    assert (np.diff(often) < 0).all()
    assert often[0] > 1.15
    assert often[3] < 0.5
    assert often[4] < 0.05


@pytest.mark.parametrize("name", GAMES)
def test_the_decoder_takes_lists_and_pettingzoo_dicts(name):
    observation = midgame(name).view().observation()
    for given in (observation.tolist(), {"observation": observation}):
        assert decode_observation(given) == decode_observation(observation)


@pytest.mark.parametrize("name", GAMES)
def test_the_decoder_refuses_what_is_no_observation(name):
    observation = midgame(name).view().observation()
    for given in (observation[1:], observation[None], 3):
        with pytest.raises(ValueError, match="an observation is a vector of"):
            decode_observation(given)
    for value in (np.nan, 1e18, -1):
        observation[3] = value
        with pytest.raises(ValueError, match="hand is out of bounds"):
            decode_observation(observation)


def described(game, action):
    """A move as a row of the extended observation. The game is as it was before the move."""
    view = game.view()
    card, is_drawn = action_card(action), view.drawn_card is not None
    return {
        "move_kind": {DRAW: 2, CHALLENGE: 3}.get(action, int(is_drawn)),
        "move_suit": action_suit(action),
        "move_rank": None if card is None else card % 13 if card < 52 else card - 39,
        "suit_met": decode_observation(view.observation())["suit"],
        "rank_met": None
        if view.pending_draw
        else decode_observation(view.observation())["top_rank"],
        "cards_held": 0 if is_drawn else min(len(view.hand), 15),
    }


@pytest.mark.parametrize("name", GAMES)
def test_the_extended_observation_adds_the_recent_moves(name):
    rng, kinds = random.Random(0), set()
    for seed in range(30):
        game = Game(random_rules(name, rng, rounds=1), seed)
        players, space = game.rules.players, observation_space(game.rules, "extended")
        moves = [[] for _ in range(players)]  # of each seat, the newest first
        while not game.is_over and game.round == 1 and game.turns < 40:
            view = game.view(seat := rng.randrange(players))
            values, usual = view.observation("extended"), view.observation()
            assert space.contains(values)
            assert np.array_equal(values[: len(usual)], usual)
            following, previous = ((seat + step * view.direction) % players for step in (1, -1))
            decoded = decode_observation(values)
            seen_by_others = decode_observation(game.view(previous).observation())
            assert decoded["direction"] == view.direction
            assert decoded["own_lacks_suit"] == seen_by_others["lacks_suit"][0]
            assert decoded["own_lacks_rank"] == seen_by_others["lacks_rank"][0]
            lists = moves[following], moves[previous] if players > 2 else [], moves[seat]
            rows = [
                row
                for each, n in zip(lists, (6, 2, 2), strict=True)
                for row in (each + [{}] * n)[:n]
            ]
            for part in ("move_kind", "move_suit", "move_rank", "suit_met", "rank_met"):
                assert decoded[part] == [row.get(part) for row in rows], part
            assert decoded["cards_held"] == [row.get("cards_held", 0) for row in rows]
            kinds.update(decoded["move_kind"])
            if (action := random_action(game, rng)) != KEEP:
                moves[game.current_player].insert(0, described(game, action))
            game.step(action)
    assert kinds == ({None, 0, 1, 2, 3} if name == "uno" else {None, 0, 2})
