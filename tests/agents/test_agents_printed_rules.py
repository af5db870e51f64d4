"""Bluffs, challenges, the opening colour and the new house rules, for every named agent."""

from pathlib import Path

import pytest
from scipy.special import softmax

import onecard_agents
from onecard_agents.arena import compare
from onecard_env import CHALLENGE, DRAW, Game, UnoRules, action_name, make_agent
from onecard_env.cards import WILD_DRAW_FOUR

OFFICIAL = UnoRules.official(players=2)
RELEASED_WEIGHTS = Path(onecard_agents.__file__).parent / "weights" / "champion-uno.safetensors"
THINKERS = ["aggressive", "defensive", "heuristic", "champion", "champion-v1", "champion-v2"]
TEN_CARDS = [f"{colour} {rank}" for colour in ("yellow", "blue") for rank in range(1, 6)]


def facing_a_four(accused, **position):
    return Game.from_position(
        OFFICIAL,
        [["green 1", "green 2", "green 7"], accused],
        "wild draw four",
        colour="blue",
        pending_draw=4,
        colour_before="red",
        **position,
    ).view(0)


def share_of(agent, view, action):
    player = make_agent(agent, 0)
    return sum(player.act(view) == action for _ in range(200)) / 200


def opening_colours(agent, hand):
    view = Game.from_position(OFFICIAL, [hand, TEN_CARDS[:5]], "wild").view(0)
    assert view.colour is None
    return [action_name(make_agent(agent, seed).act(view), "uno") for seed in range(20)]


@pytest.mark.parametrize("agent", THINKERS[:-1])
def test_the_opening_colour_is_the_longest_of_the_hand(agent):
    choices = opening_colours(agent, ["green 1", "green 2", "green 5", "green 8", "red 3"])
    assert choices[0] == "wild green"
    assert choices.count("wild green") >= 15  # some agents mix their moves


def test_champion_v2_mixes_between_the_opening_colours_that_it_holds():
    """In 20,000 playouts, green and red each win 41% here, and the other colours 32%."""
    choices = opening_colours("champion-v2", ["green 1", "green 2", "green 5", "green 8", "red 3"])
    assert set(choices) == {"wild green", "wild red"}


@pytest.mark.parametrize("agent", THINKERS[:3])
def test_a_certain_bluff_is_challenged_and_a_certainly_honest_card_is_not(agent):
    for hand, action in ((["red 1", "yellow 2"], CHALLENGE), (["blue 1", "yellow 2"], DRAW)):
        assert share_of(agent, facing_a_four(hand, shown_hands={1: hand}), action) == 1


def test_the_heuristic_challenges_a_large_hand_and_believes_a_small_one():
    assert share_of("heuristic", facing_a_four(TEN_CARDS), CHALLENGE) == 1
    assert share_of("heuristic", facing_a_four(TEN_CARDS[:1]), DRAW) == 1


def test_the_champion_mixes_from_its_seed_only_where_it_may_bluff_or_challenge():
    def replies(view, seed):
        agent = make_agent("champion", seed)
        return [agent.act(view) for _ in range(30)]

    view, champion = facing_a_four(TEN_CARDS[:1]), make_agent("champion")
    assert replies(view, 1) == replies(view, 1) != replies(view, 2)
    challenges = softmax(champion.scores(view))[CHALLENGE]
    assert 0.1 < challenges < 0.9
    assert share_of("champion", view, CHALLENGE) == pytest.approx(challenges, abs=0.1)
    for seed in range(20):
        view = Game(OFFICIAL, seed).view()
        if WILD_DRAW_FOUR not in view.hand:
            assert set(replies(view, seed)) == {champion.scores(view).argmax()}


def test_first_takes_the_four_cards():
    assert share_of("first", facing_a_four(TEN_CARDS), DRAW) == 1


@pytest.mark.parametrize(
    ("agent", "own", "others", "bluffs"),
    [
        ("aggressive", 4, 5, True),
        ("defensive", 1, 1, False),
        ("heuristic", 2, 1, True),
        ("heuristic", 6, 6, False),
    ],
)
def test_who_bluffs(agent, own, others, bluffs):
    hand = ["wild draw four", "red 1", *TEN_CARDS[5 : 4 + own]]
    view = Game.from_position(OFFICIAL, [hand, ["green 3", *TEN_CARDS][:others]], "red 9").view(0)
    assert action_name(make_agent(agent).act(view), "uno").startswith("wild draw four") == bluffs


@pytest.mark.parametrize(
    "agent", ["first", *THINKERS, RELEASED_WEIGHTS], ids=lambda spec: Path(spec).stem
)
@pytest.mark.parametrize(
    "rules",
    [
        OFFICIAL,
        UnoRules(2, opening_effects=True, draw_until_playable=True, free_draw=True),
        UnoRules(2, stacking=True, cross_stacking=True, free_draw=True),
    ],
    ids=["official", "draw_until_playable", "cross_stacking"],
)
def test_every_agent_beats_random_under_the_new_rules(agent, rules):
    result = compare([agent], "random", rules=rules, games=400, seed=2, workers=1).results[0]
    assert result.ci95[0] > 0.6
