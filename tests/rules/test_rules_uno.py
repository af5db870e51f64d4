"""UNO's rules, each as a position."""

from collections import Counter

import pytest
from playing import play

from onecard_env import Game, UnoRules, action_name, card_id, card_name
from onecard_env.cards import COLOURS, KINDS

COLOURED = [f"{colour} {kind}" for colour in COLOURS for kind in KINDS]
RED, BLUE = COLOURED[:13], COLOURED[39:]
WILDS = [f"wild {colour}" for colour in COLOURS]
FOURS = [f"wild draw four {colour}" for colour in COLOURS]
EVERYTHING = [*COLOURED, "wild", "wild draw four"]
STACKING = {"stacking": True}


def of_kind(kind):
    return [f"{colour} {kind}" for colour in COLOURS]


def table(hands, top, rules=None, **position):
    rules = UnoRules(players=len(hands), **rules or {})
    return Game.from_position(rules, hands, top, seed=0, **position)


def legal(game):
    return {action_name(action, "uno") for action in game.legal_actions()}


@pytest.mark.parametrize(
    ("top", "position", "rules", "playable"),
    [
        ("red 5", {}, {}, RED + of_kind(5) + WILDS),
        ("red skip", {}, {}, RED + of_kind("skip") + WILDS),
        ("red draw two", {}, {}, RED + of_kind("draw two") + WILDS),
        ("wild", {"colour": "blue"}, {}, BLUE + WILDS),
        ("wild draw four", {"colour": "blue"}, STACKING, BLUE + WILDS),
        ("red draw two", {"pending_draw": 2}, {}, ["draw"]),
        ("wild draw four", {"colour": "blue", "pending_draw": 4}, {}, ["draw"]),
        ("red draw two", {"pending_draw": 2}, STACKING, of_kind("draw two")),
        ("wild draw four", {"colour": "blue", "pending_draw": 4}, STACKING, FOURS),
    ],
)
def test_playable_cards(top, position, rules, playable):
    assert legal(table([EVERYTHING, ["green 1"]], top, rules, **position)) == set(playable)


@pytest.mark.parametrize(
    ("other", "playable"),
    [
        ("red 1", ["red 1"]),
        ("blue 1", FOURS),
        ("blue 5", ["blue 5", *FOURS]),
        ("wild", WILDS + FOURS),
    ],
)
def test_a_wild_draw_four_needs_a_hand_without_the_colour(other, playable):
    assert legal(table([["wild draw four", other], ["green 1"]], "red 5")) == set(playable)


@pytest.mark.parametrize(
    ("players", "card", "move", "after"),
    [
        # next player, direction, pending count, colour
        (4, "blue 5", "blue 5", (1, 1, 0, "blue")),
        (4, "red 2", "red 2", (1, 1, 0, "red")),
        (4, "red skip", "red skip", (2, 1, 0, "red")),
        (4, "red reverse", "red reverse", (3, -1, 0, "red")),
        (4, "red draw two", "red draw two", (1, 1, 2, "red")),
        (4, "wild", "wild green", (1, 1, 0, "green")),
        (4, "wild draw four", "wild draw four yellow", (1, 1, 4, "yellow")),
        (2, "red skip", "red skip", (0, 1, 0, "red")),
        (2, "red reverse", "red reverse", (0, -1, 0, "red")),
    ],
)
def test_effect(players, card, move, after):
    hands = [[card, "green 9"], ["green 1"], ["green 2"], ["green 3"]][:players]
    game = play(table(hands, "red 5"), move)
    assert (game.current_player, game.direction, game.pending_draw, game.colour) == after
    assert (game.top_card, game.attack_rank) == (card_id(card), None)


def test_drawing_an_attack_ends_the_turn():
    hands = [["red 1"], ["green 1"], ["green 2"]]
    game = play(table(hands, "red draw two", pending_draw=2, stock=["red 2", "red 3"]), "draw")
    assert (game.hand(0), game.current_player, game.pending_draw) == ([1, 2, 3], 1, 0)


def test_free_draw_may_decline_to_stack():
    hands, rules = [["blue draw two"], ["green 1"]], {"stacking": True, "free_draw": True}
    assert legal(table(hands, "red draw two", rules, pending_draw=2)) == {"blue draw two", "draw"}


@pytest.mark.parametrize(
    ("drawn", "moves"), [("red 7", ["red 7"]), ("wild", WILDS), ("wild draw four", FOURS)]
)
def test_a_playable_drawn_card_is_played_or_kept(drawn, moves):
    game = play(table([["green 9"], ["green 1"]], "red 5", stock=[drawn]), "draw")
    assert (game.current_player, game.drawn_card, game.turns) == (0, card_id(drawn), 0)
    assert legal(game) == {*moves, "keep"}
    for move, size in ((moves[0], 1), ("keep", 2)):
        after = play(game.copy(), move)
        assert (after.current_player, after.drawn_card, after.turns) == (1, None, 1)
        assert after.hand_sizes[0] == size


def test_only_the_drawn_card_may_be_played():
    game = table([["red 1", "wild"], ["green 1"]], "red 5", {"free_draw": True}, stock=["red 7"])
    assert legal(play(game, "draw")) == {"red 7", "keep"}


@pytest.mark.parametrize("drawn", ["blue 7", "wild draw four"])
def test_an_unplayable_drawn_card_passes_the_turn(drawn):
    game = play(
        table([["red 1"], ["green 1"]], "red 5", {"free_draw": True}, stock=[drawn]), "draw"
    )
    assert (game.current_player, game.drawn_card, game.hand_sizes) == (1, None, [2, 1])


def rest_of_pack(*used):
    pack = Counter({card_name(card, "uno"): n for card, n in enumerate(UnoRules().pack)})
    return list((pack - Counter(used)).elements())


def test_an_empty_stock_takes_the_discards_but_not_the_top_card():
    discard = rest_of_pack("green 9", "green 1", "red draw two")
    game = table([["green 9"], ["green 1"]], "red draw two", pending_draw=2, discard=discard)
    play(game, "draw")
    assert (game.hand_sizes, game.stock_size, game.discard_size) == ([3, 1], 103, 0)


def test_with_nothing_to_draw_the_turn_passes():
    game = play(table([["green 9"], rest_of_pack("green 9", "red 5")], "red 5"), "draw")
    assert (game.hand_sizes, game.current_player) == ([1, 106], 1)


@pytest.mark.parametrize("card", range(54))
def test_points(card):
    points = [*range(10), 20, 20, 20][card % 13] if card < 52 else 50
    game = play(table([["red 1"], [card], ["blue 3", "blue 3"]], "red 5", {"decks": 2}), "red 1")
    assert (game.scores, game.winners) == ([points + 6, 0, 0], [0])


@pytest.mark.parametrize(
    ("card", "move", "points"),
    [("red draw two", "red draw two", 1 + 5), ("wild draw four", "wild draw four red", 1 + 14)],
)
def test_an_attack_on_the_last_card_is_drawn_before_scoring(card, move, points):
    stock = ["blue 2", "blue 3", "blue 4", "blue 5"]
    game = play(table([[card], ["green 1"]], "red 5", stock=stock), move)
    assert (game.scores, game.pending_draw, game.is_over) == ([points, 0], 0, True)


@pytest.mark.parametrize(
    ("before", "winners"), [([7, 10, 10], [0]), ([0, 10, 10], [1, 2]), ([0, 9, 10], [2])]
)
def test_the_last_rounds_winner_takes_a_tie(before, winners):
    hands = [["red 1"], ["green 1"], ["green 2"]]
    game = play(table(hands, "red 5", {"rounds": 3}, round=3, scores=before), "red 1")
    assert game.winners == winners


@pytest.mark.parametrize(("before", "is_over"), [(490, False), (491, True)])
def test_rounds_go_on_until_a_total_reaches_the_target(before, is_over):
    rules = {"target_score": 500}
    game = table([["red 1"], ["green 9"]], "red 5", rules, round=7, scores=[before, 499])
    play(game, "red 1")
    assert (game.is_over, game.round, game.scores) == (is_over, 8 - is_over, [before + 9, 499])


@pytest.mark.parametrize("starter", range(3))
def test_the_start_moves_on_by_one_seat(starter):
    hands = [["red 1"], ["green 1"], ["green 2"]]
    game = play(table(hands, "red 5", {"rounds": 2}, starter=starter, direction=-1), "red 1")
    assert (game.current_player, game.direction) == ((starter + 1) % 3, 1)


def test_a_truncated_round_scores_nothing():
    game = table([["green 9"], ["green 1"]], "red 5", {"max_turns": 1}, stock=["red 7"])
    assert not play(game, "draw").is_over, "a draw and its play-or-keep are one turn"
    play(game, "keep")
    assert (game.is_over, game.truncated, game.winners, game.scores) == (True, True, [], [0, 0])


def test_the_set_up():
    starters, discarded = Counter(), 0
    for seed in range(1000):
        game = Game(UnoRules(), seed)
        assert game.top_card < 52
        assert game.top_card % 13 < 10
        assert all(card >= 52 or card % 13 >= 10 for card in game.discard)
        assert (game.hand_sizes, game.stock_size + game.discard_size) == ([7] * 4, 79)
        starters[game.current_player] += 1
        discarded += game.discard_size
    assert discarded
    assert all(abs(starters[seat] - 250) < 55 for seat in range(4))
