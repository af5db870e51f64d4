"""Strategies as users write them. None is decorated here, so that each can play both ways."""

import math

import onecard_env
from onecard_env import action_card, action_suit, card_id, rank_of, suit_of

WORTH = {9: 2, 10: 1.5, 12: -1}
BY_SUIT = (0.1, 0.4, 0.2, 0.3)
NAMES = ("red", "yellow", "green", "blue")


def longest_suit(view, keep_attacks=2.5):
    suits = [suit_of(card) for card in view.hand]

    def score(action):
        card = action_card(action)
        if card is None:
            return -9
        is_attack = rank_of(card) in (0, 1)
        return suits.count(action_suit(action)) - keep_attacks * is_attack

    return max(view.legal_actions(), key=score)


def constants_and_loops(view):
    best, best_score = None, -math.inf
    for place, action in enumerate(reversed(view.legal_actions())):
        card = onecard_env.action_card(action)
        score = 0.01 * place**2
        if card is not None and suit_of(card) is not None:
            score += WORTH.get(rank_of(card), 0) + BY_SUIT[suit_of(card)]
            score -= WORTH[9] if card == card_id("heart 2") or rank_of(card) in WORTH else 0
        if score > best_score:
            best, best_score = action, score
    return best


def every_fact(view):
    """Its move depends on each fact of the view."""
    rules = view.rules
    facts = [view.seat, view.current_player, view.top_card, view.pending_draw, view.direction]
    facts += [view.stock_size, view.discard_size, view.round, view.turns]
    facts += view.hand + view.unseen + view.discard + view.hand_sizes
    facts += view.scores
    facts += [rules.players, rules.pack_size, rules.max_turns or 0, int(rules.free_draw)]
    facts += [view.attack_rank or 0, view.drawn_card or 0]
    if rules.game == "uno":
        facts += [rules.target_score or 0, int(rules.challenge), int(view.colour == "red")]
        facts.append(0 if view.colour_before is None else 1 + NAMES.index(view.colour_before))
    total = 0
    for fact in facts:
        total = (31 * total + fact) % 1_000_003
    return view.legal_actions()[total % len(view.legal_actions())]


def gambler(view, rng, risk=0.5, order=(2, 0, 1)):
    moves = view.legal_actions()
    if rng.random() < risk:
        return rng.choice(moves)
    return moves[order[rng.randrange(3)] % len(moves)]
