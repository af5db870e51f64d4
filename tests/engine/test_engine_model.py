"""The kernel against the plain models, move by move.

``ONECARD_MODEL_MOVES=1000000 pytest tests/engine/test_engine_model.py`` is the long run.
"""

import functools
import itertools
import os
import random
from collections import Counter

import numpy as np
import pytest
from plain_rules import MODELS
from playing import (
    GAMES,
    STACKING,
    assert_evidence_holds,
    detailed_opponents,
    hands_of,
    house_rules,
    random_action,
    random_rules,
    seen,
    small_rules,
)

from onecard_env import CHALLENGE, DRAW, Game, decode_observation
from onecard_env.observation import observation_space

MOVES = int(os.environ.get("ONECARD_MODEL_MOVES", 30_000))
RARE_RULES = {
    "onecard": ["tie", *(f"{rank} answers" for rank in ("2", "3", "7", "Jack", "Queen"))],
    "uno": [
        "keep",
        "draw two answers",
        "wild draw four answers",
        "attack with the last card",
        "bluff caught",
        "challenge failed",
        "cross stack",
        "several cards drawn",
        *(f"opening {kind}" for kind in ("skip", "reverse", "draw two", "wild")),
    ],
}


space_of = functools.cache(observation_space)


class Pair:
    """A game, and a model that is told only what chance brought."""

    def __init__(self, rules, seed):
        self.game, self.model = Game(rules, seed), MODELS[rules.game](rules)
        self.is_uno = rules.game == "uno"
        self.card_ids = {card: index for index, card in enumerate(self.model.cards)}
        self.action_ids = {move: index for index, move in enumerate(self.model.actions)}
        self.pack_size = len(self.model.pack())
        self.copy_deal()

    def cards(self, ids):
        return [self.model.cards[index] for index in ids]

    def ids(self, cards):
        return sorted(self.card_ids[card] for card in cards)

    def copy_deal(self):
        game = self.game
        cuts = [event.card for event in game.view(0).history if event.kind == "cut"]
        hands = [self.cards(hand) for hand in hands_of(game)]
        top, starter = self.model.cards[game.top_card], int(game._state["starter"])
        self.model.deal(hands, self.cards(game.discard), top, starter, self.cards(cuts))

    def step(self, action):
        game, model = self.game, self.model
        drawer = model.player
        if action in (DRAW, CHALLENGE):
            game.step(action)
            after = game
            drawer = model.seat_ahead(-1) if action == CHALLENGE and model.was_bluff else drawer
        elif len(model.hand) == 1 and self.is_uno:
            # The next deal would hide what the last card made its victim draw, so a twin that
            # takes this round for its last shows it.
            after = game.copy()
            after._state["rounds"], after._state["target_score"] = game.round, 0
            after.step(action)
            game.step(action)
            drawer = model.seat_ahead(1)
        else:
            game.step(action)
            after = None
        came_up = {}
        if after:
            new = Counter(self.cards(after.hand(drawer))) - Counter(model.hands[drawer])
            came_up[drawer] = list(new.elements())
        model.step(model.actions[action], came_up)
        if model.needs_deal:
            self.copy_deal()

    def legal(self):
        moves = () if self.model.is_over else self.model.legal_moves()
        return sorted(self.action_ids[move] for move in moves)

    def compare(self):
        game, model = self.game, self.model
        assert game.legal_actions() == self.legal()
        assert hands_of(game) == [self.ids(hand) for hand in model.hands]
        assert game.discard == self.ids(model.discard)
        assert (game.stock_size, game.discard_size) == (len(model.stock), len(model.discard))
        assert sum(game.hand_sizes) + game.stock_size + game.discard_size + 1 == self.pack_size
        assert model.cards[game.top_card] == model.top
        assert (game.current_player, game.direction) == (model.player, model.direction)
        assert game.pending_draw == model.pending
        assert game.attack_rank == (model.attack_rank and int(model.attack_rank))
        assert game.colour == (model.suit if self.is_uno else None)
        assert game.colour_before == (model.colour_before if self.is_uno else None)
        assert game.drawn_card == self.card_ids.get(model.drawn_card)
        assert (game.round, game.turns, game.scores) == (model.round, model.turns, model.scores)
        assert (game.is_over, game.truncated) == (model.is_over, model.truncated)
        assert game.winners == model.winners

    def compare_observation(self, seat):
        model, rules, view = self.model, self.game.rules, self.game.view(seat)
        observation = view.observation()
        assert space_of(rules).contains(observation)
        others, score = detailed_opponents(view), model.scores[seat]
        elsewhere = [card for other in model.seats if other != seat for card in model.hands[other]]
        most_points = 2048 if self.is_uno else 128

        def clipped(points):
            return max(-most_points, min(points, most_points))

        expected = {
            "hand": self.ids(model.hands[seat]),
            "unseen": self.ids(model.stock + elsewhere),
            "legal": [DRAW] if model.is_over else self.legal() if seat == model.player else [],
            "suit": model.suit and model.SUITS.index(model.suit),
            "top_rank": model.RANKS.index(model.top[1]),
            "top_card": self.card_ids[model.top],
            "pending_draw": model.pending,
            "hand_size": len(model.hands[seat]),
            "score": clipped(score),
            "rounds_left": max(rules.rounds - model.round, 0),
            "turns_used": pytest.approx(model.turns / model.turn_limit),
            "stock_size": len(model.stock),
            "players": rules.players,
            "decks": -(-max(rules.pack) // (4 if self.is_uno else 1)),
            "free_draw": rules.free_draw,
            "stacking": getattr(rules, STACKING[rules.game]),
            "hand_sizes": [len(model.hands[other]) for other in others],
            "score_gaps": [clipped(model.scores[other] - score) for other in others],
        }
        if self.is_uno:
            expected["target_gap"] = clipped(max((rules.target_score or 0) - score, 0))
        else:
            expected["attack_rank"] = model.attack_rank and int(model.attack_rank)
        shown = {
            holder: self.ids(cards)
            for (viewer, holder), cards in getattr(model, "shown", {}).items()
            if viewer == seat and cards
        }
        assert view.shown_hands == shown
        decoded = decode_observation(observation)
        if self.is_uno and rules.challenge:
            neighbours = others[0], others[-1]
            expected["colour_before"] = model.colour_before and model.SUITS.index(
                model.colour_before
            )
            expected["shown_hands"] = [shown.get(other, []) for other in neighbours]
            for other, colours in zip(neighbours, decoded.pop("proved_colours"), strict=True):
                held = {colour for colour, _ in model.hands[other]}
                assert {model.SUITS[colour] for colour in colours} <= held
        assert decoded.keys() - expected.keys() == {"lacks_suit", "lacks_rank"}
        assert {name: decoded[name] for name in expected} == expected
        assert np.flatnonzero(view.action_mask()).tolist() == expected["legal"]
        assert view.unseen == expected["unseen"]
        assert_evidence_holds(view, [self.ids(hand) for hand in model.hands])
        if not model.is_over and model.turns % 3 == 0:
            sample = view.sample(model.turns)
            assert seen(sample.view(seat)) == seen(view)
            assert all(not Counter(shown[other]) - Counter(sample.hand(other)) for other in shown)


def compare_games(name, moves):
    """Returns how often the rare rules came into play."""
    rng, happened = random.Random(name), Counter()
    for house in itertools.cycle(house_rules(name)):
        rules = rng.choice([random_rules, *[small_rules] * 3])(name, rng, **house)
        seed = rng.getrandbits(64)
        pair, hoarding, actions = Pair(rules, seed), rng.choice([0, 0, 0, 0.9]), []
        try:
            while True:
                pair.compare()
                if pair.game.is_over or rng.random() < 0.1:
                    pair.compare_observation(rng.randrange(rules.players))
                if pair.game.is_over or len(actions) == 400:
                    break
                actions.append(random_action(pair.game, rng, hoarding))
                pair.step(actions[-1])
        except Exception as error:
            error.add_note(f"in Game({rules}, seed={seed}), after the actions {actions}")
            raise
        happened += pair.model.happened + Counter(moves=len(actions), games=1)
        if happened["moves"] >= moves:
            return happened


@pytest.mark.parametrize("name", GAMES)
def test_kernel_and_model_agree(name):
    happened = compare_games(name, MOVES)
    print(dict(happened))
    piles = ["reshuffle", "too few cards", "empty stock", "tie at an empty stock"]
    for rule in [*piles, "truncation", *RARE_RULES[name]]:
        assert happened[rule], f"no game reached: {rule}"
