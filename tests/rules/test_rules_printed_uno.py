"""Challenges, opening effects and the two house rules that came with them, case by case."""

import itertools
import pickle

import pytest
from playing import hands_of, play, seen, snapshot

from onecard_env import CHALLENGE, DRAW, Event, Game, Record, UnoRules, action_name, card_id
from onecard_env import decode_observation as decode

BLUFF, HONEST = ["+4", "red 1", "green 2"], ["+4", "blue 5", "wild"]


def legal(game):
    return [action_name(action, "uno") for action in game.legal_actions()]


def ids(*cards):
    return sorted(map(card_id, cards))


def after_draw_four(hand, **position):
    hands = [hand, ["blue 1", "blue 2"], ["blue 3", "yellow 4"]]
    game = Game.from_position(UnoRules.official(players=3), hands, "red 5", seed=0, **position)
    return play(game, "+4 blue")


def test_the_settings():
    rules = UnoRules.official(players=2)
    assert rules == UnoRules(2, free_draw=True, challenge=True, opening_effects=True)
    assert (rules.num_actions, UnoRules(opening_effects=True).num_actions) == (63, 62)
    assert pickle.loads(pickle.dumps(rules)).num_actions == 63
    assert "challenge" not in f"{UnoRules()} {UnoRules().to_dict()}"
    with pytest.raises(ValueError, match="does not go with stacking"):
        UnoRules.official(stacking=True)
    with pytest.raises(ValueError, match="needs stacking"):
        UnoRules(cross_stacking=True)


def test_a_caught_bluff_costs_its_player_four_and_the_challenger_moves_on():
    game = after_draw_four(BLUFF)
    assert (game.legal_actions(), game.colour_before) == ([DRAW, CHALLENGE], "red")
    play(game, "challenge")
    assert game.last_events == [Event("challenge_upheld", 1), Event("draw", 0, cards=4)]
    assert (game.hand_sizes, game.current_player, game.turns) == ([6, 2, 2], 1, 1)
    assert (legal(game), game.colour_before) == (["blue 1", "blue 2", "draw"], None)


def test_a_failed_challenge_costs_six_and_the_turn():
    game = play(after_draw_four(HONEST), "challenge")
    assert game.last_events == [Event("challenge_failed", 1), Event("draw", 1, cards=6)]
    assert (game.hand_sizes, game.current_player, game.turns) == ([2, 8, 2], 2, 2)


def test_a_last_card_cannot_be_challenged():
    game = after_draw_four(["+4"])
    assert (game.winners, game.hand_sizes, game.colour_before) == ([0], [0, 6, 2], None)


def test_only_the_challenger_sees_the_hand():
    games = [
        play(after_draw_four(["+4", "red 1", other], stock=["y1", "y2", "y3", "y5"]), "challenge")
        for other in ("green 2", "green 7")
    ]
    one, other = games
    assert one.view(1).shown_hands == {0: ids("red 1", "green 2")}
    assert one.view(0).shown_hands == one.view(2).shown_hands == {}
    assert pickle.dumps(one.view(2)) == pickle.dumps(other.view(2))
    for form in ("vector", "compact"):
        assert decode(one.view(1).observation(form))["shown_hands"] == [[], ids("r1", "g2")]
    for seed in range(20):
        assert set(one.view(1).sample(seed).hand(0)) >= set(ids("red 1", "green 2"))
    assert any(card_id("green 2") not in one.view(2).sample(seed).hand(0) for seed in range(20))


def test_a_shown_card_is_forgotten_when_it_is_played():
    game = play(after_draw_four(["+4", "red 1", "blue 9"]), "challenge", "blue 1", "blue 3")
    assert play(game, "blue 9").view(1).shown_hands == {0: ids("red 1")}


def red_cards_in_samples(game):
    samples = (game.view(2).sample(seed).hand(0) for seed in range(100))
    return {any(card < 13 for card in hand) for hand in samples}


def test_the_verdict_is_public_and_an_unchallenged_card_proves_nothing():
    assert red_cards_in_samples(play(after_draw_four(HONEST), "draw")) == {True, False}
    assert red_cards_in_samples(play(after_draw_four(HONEST), "challenge")) == {False}
    assert red_cards_in_samples(play(after_draw_four(BLUFF), "challenge")) == {True}


def test_the_victim_cannot_tell_a_bluff():
    assert seen(after_draw_four(BLUFF).view()) == seen(after_draw_four(HONEST).view())


def test_a_sample_in_the_middle_of_a_challenge_has_a_record():
    game = play(after_draw_four(BLUFF).view().sample(1), "challenge")
    assert hands_of(Record.from_json(Record.from_game(game).to_json()).game_after()) == hands_of(
        game
    )
    assert snapshot(pickle.loads(pickle.dumps(game))) == snapshot(game)


def test_a_position_with_a_challenge():
    rules, hands = UnoRules.official(players=4), [["r1"], ["r2", "r3"], ["r4"], ["r5"]]
    with pytest.raises(ValueError, match="give colour_before"):
        Game.from_position(rules, hands, "+4", colour="blue", pending_draw=4)
    game = Game.from_position(rules, hands, "r9", shown_hands={1: ["r3"]})
    assert game.view().shown_hands == {1: ids("r3")}
    for shown, message in [({1: ["r4"]}, "does not hold"), ({2: ["r4"]}, "no challenge")]:
        with pytest.raises(ValueError, match=message):
            Game.from_position(rules, hands, "r9", shown_hands=shown)


def test_a_wild_turned_up_is_given_a_colour_by_the_starter():
    games = (Game(UnoRules.official(), seed) for seed in itertools.count())
    game = next(game for game in games if game.top_card == card_id("wild"))
    starter, hands = game.current_player, hands_of(game)
    assert (game.colour, game.legal_actions()) == (None, [53, 54, 55, 56])
    play(game, "wild green")
    assert game.last_events == [Event("name_colour", starter, colour="green")]
    assert (game.colour, game.current_player, game.turns) == ("green", starter, 0)
    assert hands_of(game) == hands


def test_a_draw_goes_on_until_a_card_is_playable():
    rules, stock = UnoRules(2, draw_until_playable=True), ["b1", "g2", "r3", "r4"]
    game = play(Game.from_position(rules, [["y9"], ["y8"]], "red 5", stock=stock), "draw")
    assert (game.hand(0), legal(game)) == (ids("y9", "b1", "g2", "r3"), ["red 3", "keep"])
    for seed in range(20):
        hand = play(game.copy(), "red 3").view(1).sample(seed).hand(0)
        assert all(13 <= card < 52 and card % 13 != 5 for card in hand)


def test_cross_stacking():
    hands = [["red +2", "y1"], ["+4", "y2"], ["blue +2", "green +2"]]
    game = Game.from_position(UnoRules(3, stacking=True, cross_stacking=True), hands, "red 5")
    play(game, "red +2", "+4 blue")
    assert (legal(game), game.pending_draw) == (["blue draw two"], 6)
