"""`View.sample` beside the exact distribution of the hidden hand."""

import pytest
from posterior import distance, exact_posterior, moments

from onecard_env import UnoRules, action_card, make_rules

SMALL = make_rules("UnoSmall-v0")
PACK = ["r1", "r1", "r2", "r2", "g1", "g1", "g3", "g3", "b3", "+4", "+4"]
FORCED = UnoRules(2, 3, cards=PACK, reshuffle=False)
FREE = UnoRules(2, 3, cards=PACK, reshuffle=False, free_draw=True, draw_until_playable=True)


def by_copies(game, action):
    """Every deal that fits counts once, if the copies of a card are told apart."""
    card = action_card(action) if game.drawn_card is None else None
    return 1 if card is None else game.hand(game.current_player).count(card)


def at_random(game, action):
    return 1 / len(game.legal_actions())


@pytest.mark.parametrize(
    ("rules", "seed", "moves"),
    [(SMALL, 7, 5), (FORCED, 24, 5), (FORCED, 22, 8), (FREE, 8, 6), (FREE, 34, 6)],
)
def test_a_plain_sample_is_uniform_over_the_deals_that_fit(rules, seed, moves):
    """In these positions, a deal from the row's evidence alone is off by more than 0.06."""
    start, steps, view = list(moments(rules, seed))[moves]
    assert distance(view, exact_posterior(start, steps, view.seat, by_copies), 4000) < 0.03


def test_a_sample_with_a_model_follows_the_posterior():
    start, steps, view = list(moments(SMALL, 7))[5]
    modelled = exact_posterior(start, steps, view.seat, at_random)
    assert distance(view, modelled, 400, opponents="random") < 0.08
