"""`cards`, `reshuffle` and two house rules, in each interface that takes a rule."""

import dataclasses
import json
import pickle
import random

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from playing import GAMES, finish, hands_of, play, random_action, seen, small_rules

from onecard_agents.arena.command import main as arena
from onecard_agents.bridges._prompt import default_prompt
from onecard_env import (
    Game,
    OneCardRules,
    Record,
    UnoRules,
    aec_env,
    make_agent,
    make_rules,
    render,
)
from onecard_env._table.prompt import legal_action
from onecard_env.agent import agent_names
from onecard_env.compiled import strategy
from onecard_env.terminal.command import main as table

SMALL = make_rules("UnoSmall-v0")


def test_cards_are_names_or_ids_and_decks_is_then_one():
    names = ["heart 2", 0, "2 of spades", "club Ace", "heart 9"]
    rules = OneCardRules(players=2, initial_cards=1, cards=names)
    assert (rules.cards, rules.decks, OneCardRules().decks) == ((0, 0, 13, 20, 51), 1, 2)
    assert OneCardRules(2, 1, 2, cards=names).pack[0] == 4
    assert make_rules(**json.loads(json.dumps(rules.to_dict()))) == rules
    assert eval(repr(rules)) == pickle.loads(pickle.dumps(rules)) == rules


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cards": "red 1"}, "must be a list"),
        ({"cards": ["spade 2"]}, "belongs to One Card"),
        ({"cards": []}, "list more cards"),
        ({"cards": ["wild"] * 50}, "no number card"),
        ({"cards": ["red 1"] * 129}, "128 copies"),
        ({"cards": ["red 1"] * 50, "action_copies": 1}, "leave out action_copies"),
        ({"reshuffle": False, "rounds": 2}, "one round"),
        ({"reshuffle": False, "target_score": 500}, "one round"),
        ({"free_wild_draw_four": True, "challenge": True}, "does not go with"),
        ({"draw_ends_turn": True, "draw_until_playable": True}, "does not go with"),
    ],
)
def test_wrong_settings_are_refused(settings, words):
    with pytest.raises((TypeError, ValueError), match=words):
        UnoRules(**settings)


def test_an_empty_stock_ends_the_game_and_the_fewest_cards_share_the_win():
    hands = [["green 2"], ["green 3"], ["green 9", "wild"]]
    cards = ["red 1", "red 5", *sum(hands, [])]  # noqa: RUF017
    rules = UnoRules(players=3, initial_cards=1, cards=cards, reshuffle=False)
    game = play(Game.from_position(rules, hands, "red 1", discard=["red 5"]), "draw")
    assert (game.is_over, game.truncated, game.winners) == (True, False, [0, 1])
    assert game.scores == [59, 59, 0]


def test_a_position_must_fit_the_rules():
    with pytest.raises(ValueError, match="has no blue card"):
        Game.from_position(SMALL, [["red 1"], ["red 1"]], "wild", colour="blue")
    with pytest.raises(ValueError, match="draw_ends_turn"):
        Game.from_position(UnoRules(2, draw_ends_turn=True), [[1], [2]], 3, drawn_card=1)


@pytest.mark.parametrize("name", GAMES)
def test_records_pickles_pictures_and_inferred_deals(name, tmp_path):
    rng = random.Random(0)
    for seed in range(25):
        game = Game(small_rules(name, rng), seed)
        while not game.is_over and game.turns < 12:
            view = game.view()
            assert seen(view.sample(seed, opponents="random").view(view.seat)) == seen(view)
            game.step(random_action(game, rng))
        game = pickle.loads(pickle.dumps(game))
        finish(game)
        Record.from_game(game).save(tmp_path / "game.json")
        assert hands_of(Record.load(tmp_path / "game.json").game_after()) == hands_of(game)
        assert ("no reshuffle" in render.text(game)) != game.rules.reshuffle


@pytest.mark.parametrize("agent", agent_names())
def test_each_bundled_agent_plays_small_packs_to_the_end(agent):
    rng, player = random.Random(0), make_agent(agent, 0)
    for rules in [SMALL, *(small_rules(name, rng, reshuffle=False) for name in GAMES * 3)]:
        game = Game(rules, 0)
        while not game.is_over:
            game.step(player.act(game.view()))
        assert game.winners or game.truncated


def test_the_ids_make_environments_whose_specs_survive_json():
    for env in gymnasium.make("UnoSmall-v0"), gymnasium.make("Uno-v0", rules=SMALL):
        again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
        again.reset(seed=0)
        assert again.unwrapped.game.rules == SMALL
    assert gymnasium.make_vec("onecard_env:UnoTiny-v0", 2).reset(seed=0)[0].shape[0] == 2
    assert aec_env("UnoMedium-v0").possible_agents[1:]


@pytest.mark.filterwarnings("ignore:the strategy picks makes some moves in Python")
def test_a_strategy_reads_the_new_settings():
    @strategy
    def picks(view):
        return view.legal_actions()[-1 if view.rules.cards and not view.rules.reshuffle else 0]

    for view in (Game(rules, seed).view() for rules in (SMALL, UnoRules()) for seed in range(9)):
        assert picks.act(view) == view.legal_actions()[-(view.rules is SMALL)]


def test_the_table_explains_an_absent_colour():
    rules = UnoRules(2, 1, cards=["green 1"] * 3 + ["wild"], opening_effects=True)
    view = Game.from_position(rules, [["wild"], ["green 1"]], "green 1").view()
    opening = Game.from_position(rules, [["green 1"], ["green 1"]], "wild").view()
    for answer, seat, words in (
        ("wild red", view, "only a colour that the pack has"),
        ("red", opening, "only a colour that the pack has"),
        ("wild", view, "needs a colour"),
    ):
        with pytest.raises(ValueError, match=words):
            legal_action(answer, seat)


def test_the_commands_and_the_prompt_name_the_rules(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--cards", "2s,2s, 7h,0,heart 9", "--no-reshuffle", "--initial-cards", "1"]
    assert arena(["first", "random", *flags, "--players", "2", "--games", "8", "--csv", "-"]) == 0
    assert "spade 2; spade 2; spade 2; heart 7; heart 9,False" in capsys.readouterr().out
    assert table(["--auto", "--game", "UnoTiny-v0", "--names", "A,B"]) == 0
    assert "no reshuffle, cards 2 x red 1" in capsys.readouterr().out
    prompt = default_prompt(Game(SMALL, 0).view())
    assert "3 x green 1, 1 x wild" in prompt
    assert "never reshuffled" in prompt
    rules = UnoRules(free_wild_draw_four=True, draw_ends_turn=True)
    prompt = default_prompt(Game(rules, 0).view())
    assert "A draw ends your turn" in prompt
    assert "only with no card" not in prompt


@pytest.mark.parametrize("kind", [OneCardRules, UnoRules])
@pytest.mark.parametrize("chosen", [{}, {"decks": 1}, {"decks": 2}])
def test_replace_gives_the_rules_that_the_same_keywords_give(kind, chosen):
    cards = [*range(9)] * 5
    usual, small = kind(**chosen), kind(cards=cards, **chosen)
    for start in (usual, pickle.loads(pickle.dumps(usual)), dataclasses.replace(usual, rounds=1)):
        assert dataclasses.replace(start, cards=cards) == small
        assert dataclasses.replace(start, cards=cards, decks=2).pack_size == 90
    assert dataclasses.replace(small, cards=None) == usual
    assert kind(cards=cards, decks=usual.decks).decks == usual.decks
    assert kind(decks=small.decks).decks == small.decks
