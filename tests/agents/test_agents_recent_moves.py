"""The network that reads the opponents' recent moves."""

import random
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from playing import play

import onecard_agents
from onecard_agents._network.belief import (
    LACKS,
    OUTPUTS,
    QUESTION,
    begin_predictions,
    new_predictions,
    predict,
    write_question,
)
from onecard_agents._network.inference import network_at, read_turn
from onecard_agents._network.runs import winning_starts
from onecard_agents._network.shipped import network_for
from onecard_agents._network.situation import new_situation
from onecard_agents._network.weights_file import load_network, save_network
from onecard_agents.arena import compare
from onecard_agents.training._methods.champion import ChampionLearner
from onecard_agents.training._settings import Objects, Settings
from onecard_env import DRAW, Game, OneCardRules, UnoRules, action_id, make_agent
from onecard_env._kernel.machine.compiler import kernel
from onecard_env._kernel.rules.state import CARDS, NONE, seat_of, state_in
from onecard_env.cards import WILD, action_card

SHIPPED = Path(onecard_agents.__file__).parent / "weights"


def test_it_avoids_the_colour_that_an_opponent_named_for_its_last_card():
    def preference_for_green(named):
        hands = [["wild", f"{named} 1"], ["wild", "green 5", "yellow 5", "green 7", "yellow 7"]]
        game = Game.from_position(UnoRules(2), hands, "red 9", seed=0)
        play(game, f"wild {named}")
        scores = make_agent("champion-v1").scores(game.view())
        return scores[action_id("wild green")] - scores[action_id("wild yellow")]

    assert preference_for_green("yellow") > 1
    assert preference_for_green("green") < -1


@pytest.fixture(scope="module")
def learner():
    settings = Settings(UnoRules(2), ("champion",), method="champion", recent_moves=True)
    learner = ChampionLearner(settings, Objects())
    learner.networks.load_agent("champion-v2")
    learner.reset_envs()
    return learner


def test_the_belief_network_predicts_hands_better_than_the_observation(learner):
    learner._collect(bool, defaultdict(lambda: (0.0, 0)))
    questions, truth = learner._beliefs["question"], learner._beliefs["truth"][..., LACKS]
    colours, cards = (logits.detach() for logits in learner.networks.belief.logits(questions))
    lacks = colours.sigmoid().numpy()[..., LACKS]
    observed = questions["facts"][..., 1]
    assert np.mean((lacks - truth) ** 2) < 0.95 * np.mean((observed - truth) ** 2)
    hands, prior = learner._beliefs["hand"][:, :CARDS], questions["cards"]["prior"][:, :CARDS]
    assert (hands * (cards.log_softmax(1).numpy() - np.log(prior))).sum(1).mean() > 0.03


@kernel
def ask(rows, address, questions, answers, shares):
    state, situation, predictions = state_in(rows, 0), new_situation(), new_predictions()
    read_turn(situation, state)
    network = network_at(address)
    write_question(questions[0], network, state, situation, 1)
    begin_predictions(predictions, network, state, situation)
    found = predict(predictions, network, state, situation, 1).of
    for card in range(CARDS):
        shares[card] = situation.beliefs[0, card]
    for suit in range(4):
        for output in range(OUTPUTS):
            answers[suit, output] = found[suit, output]


def beliefs_of(network, game):
    """The question about the next seat, and the predictions for its colours and its cards."""
    found = np.zeros(1, QUESTION), np.zeros((4, OUTPUTS)), np.zeros(CARDS)
    ask(game._rows, network.ctypes.data, *found)
    return found


@pytest.mark.parametrize("moves", [0, 3, 25])
def test_the_compiled_belief_network_agrees_with_its_twin(learner, moves):
    game = Game(UnoRules(2), 3)
    for _ in range(moves):
        game.step(game.legal_actions()[0])
    questions, answers, shares = beliefs_of(learner.networks.compiled, game)
    with torch.no_grad():
        colours, cards = learner.networks.belief.logits(questions)
    np.testing.assert_allclose(answers, colours.sigmoid()[0], atol=1e-4)
    np.testing.assert_allclose(shares, cards.softmax(1)[0], atol=1e-5)


def test_it_remembers_the_hand_that_its_challenge_showed():
    shown = ["green 3", "blue 7"]
    hands = [["wild draw four", *shown], ["yellow 1", "yellow 2", "red 4"]]
    game = Game.from_position(UnoRules.official(players=2), hands, "red 9", seed=0)
    play(game, "wild draw four yellow", "challenge", "draw")
    if game.current_player == 0:
        play(game, "keep")
    _, answers, shares = beliefs_of(network_for("champion-v2", "uno-challenge"), game)
    assert all(shares[action_id(card)] >= 0.333 for card in shown)
    assert shares.sum() == pytest.approx(1)
    assert answers[2:, LACKS].max() < 0.1


def test_weights_for_cards_are_refused_without_those_for_recent_moves(tmp_path):
    network = network_for("champion-v2", "uno").copy()
    network["reads_history"] = False
    save_network(tmp_path / "part", "uno", network)
    with pytest.raises(ValueError, match=r"must hold exactly .* first_history"):
        load_network(tmp_path / "part")


@kernel
def starts_of_first_seat(rows):
    return winning_starts(seat_of(state_in(rows, 0), 0), NONE, 2)


def goes_out(game):
    """Whether seat 0 can empty its hand before the other seat may play."""
    if game.is_over:
        return True
    if game.current_player == 1:
        return game.pending_draw > 0 and goes_out(after(game, DRAW))
    return any(goes_out(after(game, action)) for action in game.legal_actions() if action != DRAW)


def after(game, action):
    game = game.copy()
    game.step(action)
    return game


def test_winning_starts_agree_with_trying_every_order():
    rng, rules, found = random.Random(0), UnoRules(2), 0
    cards = [13 * suit + rank for suit in range(3) for rank in (1, 10, 11, 12)] + [WILD]
    for _ in range(150):
        hand = rng.sample(2 * cards, rng.randint(1, 6))
        first = rng.choice(hand)
        top_card = min(first // 13, 3) * 13 + 5
        game = Game.from_position(rules, [hand, ["blue 9"]], top_card, seed=0)
        plays = [action for action in game.legal_actions() if action_card(action) == first]
        expected = any(goes_out(after(game, action)) for action in plays)
        assert starts_of_first_seat(game._rows) >> first & 1 == expected
        found += expected and len(hand) > 2
    assert found > 10


def test_in_one_card_it_plays_as_the_champion():
    report = compare(
        ["champion-v1", "champion"], "first", rules=OneCardRules(), games=400, workers=1
    )
    assert report.results[0].mean_score == report.results[1].mean_score


@pytest.mark.parametrize("players", [2, 3])
def test_it_mixes_its_moves_only_between_two_players(players):
    games = (Game(UnoRules(players), seed) for seed in range(40))
    moves = [
        {make_agent("champion-v1", seed).act(game.view()) for seed in range(8)} for game in games
    ]
    assert any(len(each) > 1 for each in moves) == (players == 2)


def test_its_scores_need_views():
    with pytest.raises(ValueError, match="give it views"):
        make_agent("champion-v1").scores(Game(UnoRules(), 0).view().observation())


@pytest.mark.parametrize(
    "name",
    [
        "champion-uno-official",
        "champion-v1-uno",
        "champion-v1-uno-official",
        "champion-v2-uno",
        "champion-v2-uno-official",
    ],
)
def test_shipped_files_are_small_and_are_read_whole(name, tmp_path):
    path = SHIPPED / f"{name}.safetensors"
    save_network(tmp_path / "copy", *load_network(path))
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()
    assert path.stat().st_size < 2**18


@pytest.mark.parametrize("name", ["champion-v1", "champion-v2"])
@pytest.mark.parametrize(
    ("rules", "weights"), [(UnoRules(3), "uno"), (UnoRules.official(players=2), "uno-official")]
)
def test_its_file_plays_as_its_name(name, rules, weights):
    path = SHIPPED / f"{name}-{weights}.safetensors"
    report = compare([name, path], "first", rules=rules, games=300, workers=1)
    assert report.results[0].mean_score == report.results[1].mean_score


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "older", "rules", "games"),
    [
        ("champion-v1", "champion", UnoRules(2), 100_000),
        ("champion-v2", "champion-v1", UnoRules.official(players=2), 40_000),
    ],
)
def test_it_beats_the_network_that_it_started_from(name, older, rules, games):
    report = compare([name], older, rules=rules, games=games, seed=5, workers=1)
    assert report.results[0].ci95[0] > 0.505
