"""`from_rlcard` and `to_rlcard`, against the real library."""

import copy
import random

import numpy as np
import pytest
import rlcard
from playing import midgame, random_action
from rlcard.games.uno.card import UnoCard

from onecard_agents.arena import compare
from onecard_agents.bridges import from_rlcard, to_rlcard
from onecard_env import AgentError, Game, UnoRules, action_id, action_name, card_name
from onecard_env.cards import WILD_DRAW_FOUR

COLOURS = {"r": "red", "g": "green", "b": "blue", "y": "yellow"}


class Spy:
    """An agent for either game, which keeps what it is given."""

    def __init__(self, answer=None):
        self.given, self.answer = [], answer

    def eval_step(self, state):
        self.given.append(state)
        return state["raw_legal_actions"][0] if self.answer is None else self.answer, {}

    def act(self, view):
        self.given.append(view)
        return view.legal_actions()[-1]


def name_of(card):
    trait = card.trait.replace("_2", " two").replace("_4", " four").replace("_", " ")
    return trait if card.type == "wild" else f"{COLOURS[card.color]} {trait}"


def position(hand, top="red 5", rules=None, **more):
    return Game.from_position(rules or UnoRules(2), [hand, ["green 1"]], top, **more).view()


def test_each_bridge_shows_the_position_that_rlcard_has():
    """Ours is shown RLCard's game, and its view is then translated back."""
    env, rng = rlcard.make("uno", config={"seed": 0}), random.Random(0)
    compared = stale = 0
    for _ in range(25):
        state, seat = env.reset()
        while not env.is_over():
            ours, theirs, table = Spy(), Spy(), env.game.round
            assert to_rlcard(ours).step(state) in state["raw_legal_actions"]
            for view in ours.given[:1]:
                hand = sorted(map(name_of, env.game.players[seat].hand))
                assert sorted(card_name(card, "uno") for card in view.hand) == hand
                assert card_name(view.top_card, "uno") == name_of(table.target)
                assert view.colour == COLOURS[table.target.color]
                assert (view.seat, view.hand_sizes) == (seat, state["raw_obs"]["num_cards"])
                assert view.stock_size == len(env.game.dealer.deck) - (not table.played_cards)

                from_rlcard(theirs).act(view)
                (again,) = theirs.given
                assert again.keys() == state.keys()
                assert again["raw_obs"].keys() == state["raw_obs"].keys()
                assert again["legal_actions"].keys() == state["legal_actions"].keys()
                assert again["raw_obs"]["target"] == table.target.get_str()
                is_stale = table.target.get_str() != state["raw_obs"]["target"]
                planes = 3 if is_stale else 4
                np.testing.assert_array_equal(again["obs"][:planes], state["obs"][:planes])
                compared, stale = compared + 1, stale + is_stale
            state, seat = env.step(rng.choice(state["raw_legal_actions"]), raw_action=True)
    assert compared > 300
    assert stale > 10


@pytest.mark.parametrize(
    "rules",
    [
        UnoRules.official(players=3),
        UnoRules(players=2, decks=6, initial_cards=40, max_turns=100),
        UnoRules(stacking=True, cross_stacking=True, draw_until_playable=True),
    ],
)
def test_rule_dqn_and_dmc_agents_play_legally_under_any_rules(rules):
    from rlcard.agents import DQNAgent, RandomAgent
    from rlcard.agents.dmc_agent.model import DMCAgent
    from rlcard.models.uno_rule_models import UNORuleAgentV1

    dqn = DQNAgent(num_actions=61, state_shape=[4, 4, 15], mlp_layers=[8], device="cpu")
    dmc = DMCAgent([4, 4, 15], [61], [8], device="cpu")
    agents = [from_rlcard(agent) for agent in (UNORuleAgentV1(), RandomAgent(61), dqn, dmc)]
    rng = random.Random(0)
    for seed in range(3):
        game = Game(rules, seed)
        while not game.is_over and game.turns < 60:
            assert all(agent.act(game.view()) in game.legal_actions() for agent in agents)
            game.step(random_action(game, rng))
    assert copy.deepcopy(agents[2])._agent is dqn


def test_the_rule_agent_is_reproducible_in_the_arena():
    from rlcard.models.uno_rule_models import UNORuleAgentV1

    agent, options = (
        from_rlcard(UNORuleAgentV1()),
        {"rules": UnoRules(2), "games": 20, "workers": 1},
    )
    assert compare([agent], "random", **options) == compare([agent], "random", **options)


def test_only_what_rlcard_would_offer_is_offered():
    spy, rules = Spy(), UnoRules.official(players=2)
    from_rlcard(spy).act(position(["red 1", "blue 5", "wild draw four"], rules=rules))
    assert spy.given[0]["raw_legal_actions"] == ["r-1", "b-5"]
    drawn = position(["red 1", "red 2"], rules=rules, drawn_card="red 2")
    assert action_name(from_rlcard(spy).act(drawn), "uno") == "red 2"
    attacked = position(
        ["red 1"], "wild draw four", rules, colour="red", pending_draw=4, colour_before="blue"
    )
    assert action_name(from_rlcard(spy).act(attacked), "uno") == "draw"
    assert len(spy.given) == 1


def test_answers_that_were_not_offered():
    view = position(["blue 5", "green 5", "wild draw four"])
    assert from_rlcard(Spy("y-wild_draw_4")).act(view) == action_id("wild draw four yellow")
    assert from_rlcard(Spy(0)).act(view) in (action_id("blue 5"), action_id("green 5"))
    with pytest.raises(ValueError, match=r"chose 'draw', but was offered \['g-5', 'b-5'\]"):
        from_rlcard(Spy("draw")).act(view)


def rlcard_state(hand, target, played):
    env = rlcard.make("uno", config={"seed": 0})
    _, seat = env.reset()

    def card(text):
        colour, trait = text.split("-")
        return UnoCard("wild" if "wild" in trait else "action", colour, trait)

    env.game.players[seat].hand = [*map(card, hand)]
    env.game.round.target, env.game.round.played_cards = card(target), [*map(card, played)]
    return env.get_state(seat)


def test_a_wild_draw_four_that_rlcard_forbids_is_not_played():
    spy = Spy()
    state = rlcard_state(["b-skip", "g-skip", "r-wild_draw_4"], "r-skip", ["r-skip"])
    assert to_rlcard(spy).eval_step(state) == ("b-skip", {})
    assert [WILD_DRAW_FOUR in view.hand for view in spy.given] == [True, False]


@pytest.mark.parametrize(
    ("hand", "target"),
    [
        (["r-draw_2", "r-draw_2", "r-skip"], "r-draw_2"),
        (["g-skip", "g-reverse"], "g-wild_draw_4"),
        (["r-skip", "y-skip", "r-wild"], "b-wild_draw_4"),
    ],
)
def test_positions_just_after_rlcards_reshuffle(hand, target):
    state = rlcard_state(hand, target, [])
    assert to_rlcard("first").step(state) in state["raw_legal_actions"]


def test_misuse_is_named():
    with pytest.raises(TypeError, match="an object with eval_step"):
        from_rlcard(Spy)
    with pytest.raises(ValueError, match="play UNO, not One Card"):
        from_rlcard(Spy()).act(midgame("onecard").view())
    with pytest.raises(ValueError, match=r"only in rlcard\.make"):
        to_rlcard("first").step(rlcard.make("blackjack").reset()[0])
    with pytest.raises(AgentError, match="chose action 61"):
        to_rlcard(lambda view: 61).step(rlcard_state(["r-skip", "r-reverse"], "r-skip", ["r-skip"]))
