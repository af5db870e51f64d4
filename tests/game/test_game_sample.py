"""`view.sample`: a whole game that agrees with the view, and depends on nothing else."""

import pickle
from collections import Counter

import pytest
from playing import (
    GAMES,
    assert_evidence_holds,
    finish,
    hands_of,
    midgame,
    positions,
    seen,
    snapshot,
)

from onecard_env import DRAW, Game, OneCardRules, UnoRules, action_id, card_id


@pytest.mark.parametrize("name", GAMES)
def test_a_sample_looks_the_same_from_the_seat(name):
    differed = 0
    for number, game in enumerate(positions(name, games=30, every=9, limit=150)):
        view = game.view(number % game.rules.players)
        sample = view.sample(number)
        assert seen(sample.view(view.seat)) == seen(view)
        assert_evidence_holds(view, hands_of(sample))
        others = Counter(card for hand in hands_of(sample) for card in hand) - Counter(view.hand)
        assert others <= Counter(view.unseen)
        assert (sample.drawn_card is None) == (game.drawn_card is None)
        differed += hands_of(sample) != hands_of(game)
    assert differed > number / 2


@pytest.mark.parametrize("name", GAMES)
def test_a_sample_depends_on_the_view_and_the_seed_alone(name):
    for number, game in enumerate(positions(name, games=15, every=13, limit=150)):
        view = game.view(number % game.rules.players)
        lookalike = view.sample(10**6).view(view.seat)
        assert snapshot(lookalike.sample(number)) == snapshot(view.sample(number))
        assert pickle.dumps(lookalike) == pickle.dumps(view)


@pytest.mark.parametrize("name", GAMES)
def test_samples_vary_with_the_seed_and_play_to_the_end(name):
    view = midgame(name, rounds=2).view()
    samples = [view.sample(seed) for seed in (0, 1, None, None)]
    assert len({str(hands_of(sample)) for sample in samples}) == 4
    for sample in samples:
        finish(sample)
        assert sample.round == 2
    with pytest.raises(ValueError, match="seed"):
        view.sample(-1)


def sampled_hands(game, viewer, seat, count=300):
    view = game.view(viewer)
    return [view.sample(seed).hand(seat) for seed in range(count)]


@pytest.mark.parametrize("free_draw", [False, True])
@pytest.mark.parametrize(
    ("rules", "hand", "top", "stock"),
    [
        (OneCardRules, ["club 4", "club 5", "club 6"], "heart 9", ["club 8"]),
        (UnoRules, ["green 1", "green 2", "green 3"], "red 9", ["green 4"]),
    ],
)
def test_a_forced_draw_shows_what_the_older_cards_are_not(rules, hand, top, stock, free_draw):
    game = Game.from_position(rules(2, free_draw=free_draw), [hand, [30]], top, stock=stock)
    game.step(DRAW)
    suit, rank = divmod(game.top_card, 13)
    fitting = [
        sum(card >= 52 or card // 13 == suit or card % 13 == rank for card in cards)
        for cards in sampled_hands(game, 1, 0)
    ]
    assert min(fitting) == 0
    assert max(fitting) > 1 if free_draw else max(fitting) == 1


def test_drawing_an_attack_rules_out_only_the_answers():
    hands = [[f"club {rank}" for rank in (4, 5, 6, 8, 9, 10)] * 2, ["club Ace"]]
    game = Game.from_position(OneCardRules(2), hands, "spade 2", pending_draw=2)
    game.step(DRAW)
    answers = {card_id(card) for card in ("s2", "h2", "d2", "c2", "s7", "sJ", "sQ")}
    hands = sampled_hands(game, 1, 0)
    assert max(sum(card in answers for card in hand) for hand in hands) == 2
    assert max(sum(card < 13 for card in hand) for hand in hands) > 2


def test_a_wild_draw_four_shows_a_hand_without_the_colour():
    hands = [["wild draw four", "green 1", "green 2", "green 3"], ["blue 1"]]
    game = Game.from_position(UnoRules(2), hands, "red 5")
    game.step(action_id("wild draw four green"))
    assert {card // 13 for hand in sampled_hands(game, 1, 0) for card in hand} == {1, 2, 3, 4}


def test_a_reshuffle_shows_which_cards_were_in_the_other_hand():
    hand = [card_id(card) for card in ("club 4", "club 5", "diamond 6")]
    discard = [card for card in range(52) if card not in (*hand, 20, 31)]
    game = Game.from_position(OneCardRules(2, decks=1), [hand, [31]], 20, discard=discard)
    game.step(DRAW)
    samples = sampled_hands(game, 1, 0)
    assert all(set(hand) < set(sample) for sample in samples)
    assert len(set(map(tuple, samples))) > 30


def test_without_evidence_every_unseen_card_is_as_likely():
    game = Game.from_position(OneCardRules(3, decks=1), [[0], range(1, 6), range(6, 11)], 51)
    for seat in (1, 2):
        counts = Counter(card for hand in sampled_hands(game, 0, seat, 2000) for card in hand)
        chi_squared = sum((counts[card] - 200) ** 2 / 200 for card in range(1, 51))
        assert chi_squared < 85  # 49 degrees of freedom, p = 0.001
