"""`View.sample` beside the exact distribution of the hidden hand."""

from posterior import distance, exact_posterior, moments

from onecard_env import action_card, make_rules


def by_copies(game, action):
    """Every deal that fits counts once, if the copies of a card are told apart."""
    card = action_card(action) if game.drawn_card is None else None
    return 1 if card is None else game.hand(game.current_player).count(card)


def at_random(game, action):
    return 1 / len(game.legal_actions())


def test_samples_are_near_the_exact_posterior():
    for seed, moves, limit in (7, 3, 0.05), (7, 5, 0.1):  # in the second, a play follows a draw
        start, steps, view = list(moments(make_rules("UnoSmall-v0"), seed))[moves]
        uniform = exact_posterior(start, steps, view.seat, by_copies)
        assert len(uniform) > 2
        assert distance(view, uniform, 2000) < limit
    modelled = exact_posterior(start, steps, view.seat, at_random)
    assert distance(view, modelled, 400, opponents="random") < 0.08
