"""One Card's rules, each as a position."""

from collections import Counter

import pytest
from playing import hands_of, play

from onecard_env import DRAW, Game, OneCardRules, card_id, card_name
from onecard_env.cards import RANKS, SUITS

DECK = [card_name(card) for card in range(52)]
SPADES, HEARTS = DECK[:13], DECK[13:26]


def of_rank(rank):
    return [f"{suit} {rank}" for suit in SUITS]


def table(hands, top, rules=None, **position):
    rules = OneCardRules(players=len(hands), **rules or {})
    return Game.from_position(rules, hands, top, seed=0, **position)


def legal(game):
    return {"draw" if action == DRAW else DECK[action] for action in game.legal_actions()}


DEFENCES = ["spade 7", "spade Jack", "spade Queen"]
MIXED = {"mixed_stacking": True}


@pytest.mark.parametrize(
    ("top", "attack", "rules", "playable"),
    [
        ("heart 9", None, {}, HEARTS + of_rank(9)),
        ("spade 2", 2, {}, of_rank(2) + DEFENCES),
        ("spade Jack", 2, {}, ["spade 2", *DEFENCES]),
        ("spade 2", None, {}, SPADES + of_rank(2)),
        ("spade 3", 3, {}, of_rank(3) + DEFENCES),
        ("spade Queen", 3, {}, ["spade 3", *DEFENCES]),
        ("spade 2", 2, MIXED, [*of_rank(2), "spade 3", *DEFENCES]),
        ("spade 3", 3, MIXED, [*of_rank(3), "spade 2", *DEFENCES]),
        ("spade Jack", 2, MIXED, ["spade 2", "spade 3", *DEFENCES]),
    ],
)
def test_playable_cards(top, attack, rules, playable):
    game = table([DECK, ["club 5"]], top, rules, pending_draw=attack or 0, attack_rank=attack)
    assert legal(game) == set(playable)


@pytest.mark.parametrize(
    ("rank", "pending", "after"),
    [
        # next player, direction, pending count, attack rank
        ("2", 0, (1, 1, 2, 2)),
        ("3", 0, (1, 1, 3, 3)),
        ("7", 0, (1, 1, 0, None)),
        ("Jack", 0, (2, 1, 0, None)),
        ("Queen", 0, (3, -1, 0, None)),
        *((rank, 0, (1, 1, 0, None)) for rank in ("4", "5", "6", "8", "9", "10", "King", "Ace")),
        ("2", 2, (1, 1, 4, 2)),
        ("3", 2, (1, 1, 5, 3)),
        ("7", 2, (1, 1, 0, None)),
        ("Jack", 2, (2, 1, 2, 2)),
        ("Queen", 2, (3, -1, 2, 2)),
    ],
)
def test_effect(rank, pending, after):
    hands = [[f"spade {rank}", "club 4"], ["club 5"], ["club 6"], ["club 8"]]
    game = play(table(hands, "spade 2", MIXED, pending_draw=pending), f"spade {rank}")
    assert (game.current_player, game.direction, game.pending_draw, game.attack_rank) == after
    assert (game.top_card, game.hand_sizes) == (card_id(f"spade {rank}"), [1, 1, 1, 1])
    assert (game.turns, game.discard) == (1, [card_id("spade 2")])


def test_a_seven_undoes_no_reversal():
    hands = [["spade Queen", "club 4"], ["club 5"], ["club 6"], ["spade 7", "club 8"]]
    game = play(table(hands, "spade 2", pending_draw=2), "spade Queen", "spade 7")
    assert (game.current_player, game.direction, game.pending_draw) == (2, -1, 0)


@pytest.mark.parametrize(("card", "victim"), [("spade Jack", 0), ("spade Queen", 1)])
def test_two_players_take_the_effects_to_the_letter(card, victim):
    game = play(table([[card, "club 4"], ["club 5"]], "spade 2", pending_draw=2), card)
    assert (game.current_player, legal(game)) == (victim, {"draw"})
    assert play(game, "draw").hand_sizes[victim] == 3


def test_a_drawn_card_waits_for_the_next_turn():
    game = play(table([["club 4"], ["club 5"]], "heart 9", stock=["heart 5"]), "draw")
    assert (game.hand(0), game.current_player, game.drawn_card) == ([16, 41], 1, None)


def test_drawing_takes_the_whole_attack_and_clears_it():
    game = play(table([["club 4"], ["spade 9"]], "spade 2", pending_draw=6), "draw")
    assert (game.hand_sizes, game.pending_draw, game.attack_rank) == ([7, 1], 0, None)
    assert legal(game) == {"spade 9"}


@pytest.mark.parametrize("pending", [0, 2])
def test_free_draw(pending):
    hands = [["spade 7"], ["club 5"]]
    assert legal(table(hands, "spade 2", pending_draw=pending)) == {"spade 7"}
    game = table(hands, "spade 2", {"free_draw": True}, pending_draw=pending)
    assert legal(game) == {"spade 7", "draw"}


def all_but(*cards):
    return [card for card in DECK if card not in cards]


def test_free_draw_needs_a_card_to_draw():
    hands = [["spade 7"], all_but("spade 7", "spade 2")]
    assert legal(table(hands, "spade 2", {"decks": 1, "free_draw": True})) == {"spade 7"}


def test_an_empty_stock_takes_the_discards_but_not_the_top_card():
    discard = all_but("club 4", "club 5", "spade 3", "heart 6")
    game = table([["club 4"], ["club 5"]], "spade 3", {"decks": 1}, pending_draw=3, discard=discard)
    assert game.stock_size == 1
    play(game, "draw")
    assert (game.hand_sizes, game.stock_size, game.discard_size) == ([4, 1], 46, 0)
    assert card_id("heart 6") in game.hand(0)
    assert game.top_card == card_id("spade 3")
    assert game.top_card not in game.view(1).unseen


@pytest.mark.parametrize("discard", [[], ["heart 6"], ["heart 6", "heart 8"]])
def test_with_too_few_cards_the_player_takes_what_there_is(discard):
    hands = [["club 4"], all_but("club 4", "spade 3", *discard)]
    game = play(table(hands, "spade 3", {"decks": 1}, pending_draw=3, discard=discard), "draw")
    assert game.hand(0) == sorted(map(card_id, ["club 4", *discard]))
    assert (game.pending_draw, game.current_player) == (0, 1)


def test_an_attack_on_the_last_card_costs_nothing():
    game = play(table([["spade 3"], ["club 5"], ["club 6", "club 6"]], "spade 9"), "spade 3")
    assert (game.is_over, game.truncated, game.winners) == (True, False, [0])
    assert (game.scores, game.pending_draw, game.legal_actions()) == ([0, -1, -2], 0, [])


@pytest.mark.parametrize(
    ("before", "winners"),
    [([-3, -2, -1], [0, 1, 2]), ([-9, -2, -1], [1, 2]), ([-9, 0, -9], [1]), ([0, 0, 0], [0])],
)
def test_every_seat_with_the_highest_total_wins(before, winners):
    hands = [["spade 4"], ["club 5"], ["club 6", "club 6"]]
    game = play(table(hands, "spade 9", {"rounds": 2}, round=2, scores=before), "spade 4")
    assert game.scores == [before[0], before[1] - 1, before[2] - 2]
    assert game.winners == winners


def test_the_winner_starts_the_next_round_without_a_cut():
    hands = [["club 5"], ["club 6", "club 6"], ["spade 4"]]
    game = table(hands, "spade 9", {"rounds": 2}, current_player=2, direction=-1, starter=0)
    play(game, "spade 4")
    assert (game.round, game.current_player, game.direction, game.is_over) == (2, 2, 1, False)
    assert (game.hand_sizes, game.discard_size, game.stock_size) == ([5, 5, 5], 0, 88)
    assert game.scores == game.round_points == [-1, -2, 0]


def test_the_turn_limit_ends_the_game_without_winners():
    hands = [["spade Jack", "club 4"], ["club 5"], ["club 6"]]
    game = play(table(hands, "spade 9", {"max_turns": 2, "rounds": 3}), "spade Jack")
    assert not game.is_over, "the skipped seat takes no turn"
    play(game, "draw")
    assert (game.is_over, game.truncated, game.winners) == (True, True, [])
    assert game.scores == [-1, -1, -2]


def test_going_out_on_the_last_turn_wins():
    game = play(table([["spade 4"], ["club 5"]], "spade 9", {"max_turns": 1}), "spade 4")
    assert (game.truncated, game.winners) == (False, [0])


def test_the_set_up():
    tops, among_tied = set(), Counter()
    for seed in range(1500):
        game = Game(OneCardRules(), seed)
        cuts = [event.card for event in game.view().history if event.kind == "cut"]
        ranks = [card % 13 for card in cuts]
        tied = [seat for seat in range(4) if ranks[seat] == min(ranks)]
        assert game.current_player in tied
        assert game.discard == sorted(cuts)
        assert (list(map(len, hands_of(game))), game.stock_size) == ([5] * 4, 79)
        assert (game.direction, game.pending_draw, game.round) == (1, 0, 1)
        tops.add(game.top_card % 13)
        if len(tied) == 2:
            among_tied[tied.index(game.current_player)] += 1
    assert len(tops) == len(RANKS), "any card may be turned up, without effect"
    assert abs(among_tied[0] - among_tied[1]) < 4 * among_tied.total() ** 0.5
