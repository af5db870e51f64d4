"""A seat's view and the public history."""

import gc
import pickle
import random
import types
from collections import Counter

import pytest
from playing import (
    GAMES,
    finish,
    midgame,
    positions,
    public_facts,
    random_action,
    random_rules,
    seen,
)

from onecard_env import DRAW, KEEP, Event, Game, OneCardRules, UnoRules, View, action_id, card_id


@pytest.mark.parametrize("name", GAMES)
def test_a_view_has_the_public_facts_and_one_hand(name):
    for game in positions(name, games=10, every=11):
        for seat in {0, game.current_player}:
            view, on_turn = game.view(seat), seat == game.current_player
            assert public_facts(view) == public_facts(game)
            assert (view.seat, view.hand) == (seat, game.hand(seat))
            assert view.legal_actions() == (game.legal_actions() if on_turn else [])
            assert view.drawn_card == (game.drawn_card if on_turn else None)
            everything = Counter([*view.hand, *view.unseen, *view.discard, view.top_card])
            assert [everything[card] for card in range(len(game.rules.pack))] == game.rules.pack
        assert game.view().seat == game.current_player


@pytest.mark.parametrize("name", GAMES)
def test_a_view_is_a_snapshot(name):
    game = midgame(name)
    view = game.view()
    before = seen(view)
    finish(game)
    finish(view.sample(0))
    view.observation()[:] = view.action_mask()[:] = 9
    assert seen(view) == seen(pickle.loads(pickle.dumps(view))) == before


@pytest.mark.parametrize("name", GAMES)
def test_a_view_does_not_lead_back_to_its_game(name):
    game = midgame(name)
    parts = gc.get_referents(game.view())
    assert not any(isinstance(part, Game) for part in parts)
    assert {type(part) for part in parts} == {type, type(game.rules), bytes, types.MethodType}
    assert not hasattr(game.view(), "seed")
    with pytest.raises(TypeError, match=r"comes from Game\.view"):
        View()


def after_drawing(card):
    hands = [["green 9"], ["green 1"], ["green 2"]]
    game = Game.from_position(UnoRules(players=3), hands, "red 5", stock=[card], seed=0)
    game.step(DRAW)
    return game


def test_others_cannot_tell_a_kept_card_from_an_unplayable_one():
    kept, unplayable = after_drawing("red 7"), after_drawing("blue 7")
    assert pickle.dumps(kept.view(1)) == pickle.dumps(after_drawing("wild").view(1))
    kept.step(KEEP)
    assert kept.last_events == []
    for seat in (1, 2):
        assert pickle.dumps(kept.view(seat)) == pickle.dumps(unplayable.view(seat))


def test_history_of_plays_draws_and_a_reshuffle():
    discard = [card for card in range(52) if card not in (1, 3, 41, 42, 17)]
    hands = [["spade 3", "club 4"], ["club 5"]]
    game = Game.from_position(OneCardRules(2, decks=1), hands, "spade 5", discard=discard, seed=0)
    assert game.last_events == []
    game.step(card_id("spade 3"))
    game.step(DRAW)
    assert game.view(0).history == [
        Event("turn_up", card=3),
        Event("play", seat=0, card=1),
        Event("reshuffle", cards=48),
        Event("draw", seat=1, cards=3),
    ]
    assert game.last_events == game.view(1).history[-2:]


@pytest.mark.parametrize("rounds", [1, 2])
def test_last_events_show_an_attack_that_ends_the_round(rounds):
    rules = UnoRules(players=2, rounds=rounds)
    game = Game.from_position(rules, [["wild draw four"], ["green 1"]], "red 5", seed=0)
    game.step(action_id("wild draw four blue"))
    assert game.last_events == [Event("play", 0, 53, colour="blue"), Event("draw", 1, cards=4)]
    assert len(game.view(0).history) == (3 if rounds == 1 else 1)


@pytest.mark.parametrize("name", GAMES)
def test_history_accounts_for_the_table(name):
    kinds = Counter()
    for game in positions(name, games=25, every=29):
        history = game.view(0).history
        sizes = [game.rules.initial_cards] * game.rules.players
        for event in history:
            if event.kind in ("play", "draw"):
                sizes[event.seat] += -1 if event.kind == "play" else event.cards
        assert sizes == game.hand_sizes
        assert [e.card for e in history if e.kind in ("turn_up", "play")][-1] == game.top_card
        has_cut = name == "onecard" and game.round == 1
        assert sum(event.kind == "cut" for event in history) == has_cut * game.rules.players
        assert history == game.view(1).history
        kinds.update(event.kind for event in history)
    assert kinds["reshuffle"]


@pytest.mark.parametrize("name", GAMES)
def test_history_is_the_sum_of_last_events(name):
    rng = random.Random(5)
    for seed in range(10):
        rules = random_rules(name, rng, rounds=1, max_turns=200)
        game = Game(rules, seed)
        events = game.view(0).history
        while not game.is_over and game.round == 1:
            assert game.view(0).history[-3:] == events[-3:]
            game.step(random_action(game, rng))
            events += game.last_events
        assert game.round > 1 or game.view(0).history == events
