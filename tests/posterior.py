"""The exact distribution of the other hand in a small UNO game, from every order of the pack."""

import itertools
import random
from collections import Counter

from onecard_env import KEEP, Game


def moments(rules, seed):
    """Of a game at random: its start, and each view of the seat on turn with what it saw before."""
    game, rng = Game(rules, seed), random.Random(seed)
    start, steps = game.copy(), []
    while not game.is_over:
        yield start, list(steps), game.view()
        action = rng.choice(game.legal_actions())
        mover = game.current_player
        game.step(action)
        steps.append((mover, action, [knowledge(game, seat) for seat in range(2)]))


def knowledge(game, seat):
    view = game.view(seat)
    return view.hand, view.shown_hands, view.history


def exact_posterior(start, steps, viewer, likelihood):
    """`likelihood(game, action)` is the weight of each move of the other seat."""
    hands, size, weights = [start.hand(viewer)] * 2, start.rules.initial_cards, Counter()
    for order in set(itertools.permutations(start.view(viewer).unseen)):
        hands[1 - viewer], weight = order[:size], 1.0
        game = Game.from_position(
            start.rules, hands, start.top_card, start.current_player,
            stock=order[size:], discard=start.discard,
        )  # fmt: skip
        for mover, action, known in steps:
            if mover != viewer and action == KEEP:
                continue
            if game.drawn_card is not None and game.current_player != mover:  # an unseen keep
                weight *= likelihood(game, KEEP)
                game.step(KEEP)
            if game.current_player != mover or action not in game.legal_actions():
                break
            weight *= 1 if mover == viewer else likelihood(game, action)
            game.step(action)
            if knowledge(game, viewer) != known[viewer]:
                break
        else:
            weight *= 1 if game.current_player == viewer else likelihood(game, KEEP)
            weights[tuple(game.hand(1 - viewer))] += weight
    return {hand: weight / weights.total() for hand, weight in weights.items() if weight}


def distance(view, exact, samples, **model):
    """The total variation distance of so many samples from `exact`."""
    seen = Counter(tuple(view.sample(seed, **model).hand(1 - view.seat)) for seed in range(samples))
    return sum(abs(seen[hand] / samples - exact.get(hand, 0)) for hand in {*seen, *exact}) / 2
