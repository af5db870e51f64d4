"""Strategies as users write them. None is decorated here, so that each can play both ways."""

import math

import numpy as np

import onecard_env
from onecard_env import DRAW, action_card, action_suit, card_id, rank_of, suit_of

KEEP_BACK = [0, 1, 5]
WORTH = {9: 2, 10: 1.5, 12: -1}
BY_SUIT = np.array([0.1, 0.4, 0.2, 0.3])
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


def plays(view, *, skip=DRAW):
    return [action for action in view.legal_actions() if action != skip]


def built_ins(view):
    moves = plays(view)
    if not moves:
        return DRAW
    moves.sort(key=lambda action: (action_suit(action) == suit_of(view.top_card), -action))
    ranked = sorted(moves, key=lambda action: action % 3, reverse=True)
    if any(size == 1 for size in view.hand_sizes) and not all(card < 40 for card in view.hand):
        return next((action for action in ranked if action % 13 in KEEP_BACK), ranked[-1])
    suits = [suit_of(card) for card in view.hand if card < 52]
    best = max(set(suits), key=suits.count, default=None)
    same = [action for action in ranked if action_suit(action) == best]
    turn = sum(card % 2 for card in view.unseen) + len(set(view.hand)) + min(view.hand_sizes)
    return min(same) if same else ranked[turn % len(ranked)]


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
    facts += [view.stock_size, view.discard_size, view.round, view.turns, len(view.winners)]
    facts += view.hand + view.unseen + view.discard + view.hand_sizes
    facts += view.scores + view.round_points + onecard_env.card_actions(view.hand[-1])
    facts += [rules.players, rules.pack_size, rules.max_turns or 0, int(rules.free_draw)]
    facts += [view.attack_rank or 0, view.drawn_card or 0, int(view.is_over or view.truncated)]
    if rules.game == "uno":
        facts += [rules.target_score or 0, int(rules.challenge), int(view.colour == "red")]
        facts.append(0 if view.colour_before is None else 1 + NAMES.index(view.colour_before))
        for seat in range(rules.players):
            facts += view.shown_hands.get(seat, [])
    total = 0
    for fact in facts:
        total = (31 * total + fact) % 1_000_003
    return view.legal_actions()[total % len(view.legal_actions())]


def gambler(view, rng, risk=0.5, order=(2, 0, 1)):
    moves = view.legal_actions()
    if rng.random() < risk:
        return rng.choice(moves)
    return moves[order[rng.randrange(3)] % len(moves)]


def tallies(view):
    moves, counts, by_suit = view.legal_actions(), {}, [0.0] * 4
    for card in view.hand:
        if (suit := suit_of(card)) is not None:
            counts[suit] = counts.get(suit, 0) + 1
            by_suit[suit] += math.sqrt(abs(-rank_of(card))) / 2
    if view.turns % 2 and counts:
        longest = max(counts, key=counts.get)
        return max((action_suit(move) == longest, move) for move in moves)[1]
    scores = np.zeros(len(moves))
    for place, move in enumerate(moves):
        scores[place] = -1 if action_suit(move) is None else by_suit[action_suit(move)]
    return moves[int(np.argmax(scores))]
