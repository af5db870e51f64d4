"""Reading hands, search and the estimator, for policies that are asked in batches."""

import random
import zlib
from collections import Counter
from types import MappingProxyType

import gymnasium
import numpy as np
import pytest
import torch
from playing import GAMES, positions, random_action, seen
from posterior import exact_posterior, moments

from onecard_agents.advice import advise
from onecard_agents.arena import compare
from onecard_agents.exact import GameTree
from onecard_agents.review import review
from onecard_agents.search import LocalBestResponse, PolicySearch
from onecard_env import (
    DRAW,
    Game,
    GameBatch,
    OneCardRules,
    Record,
    UnoRules,
    action_id,
    make_agent,
    make_rules,
)
from onecard_env._inference.estimator import FinishedGames, check_opponent, estimate_win_shares
from onecard_env._players.player import Player
from onecard_env._players.runner import Runner

SMALL, TINY = make_rules("UnoSmall-v0"), make_rules("UnoTiny-v0")
PACK = ["r1", "r1", "r2", "g1", "g1", "g2", "b1", "+4", "+4"]
NOISE = 0.02


class Chaotic:
    """Its probabilities change wholly with any bit of what it observes."""

    def __init__(self, mixes=True, **options):
        self.mixes, self.observation_options = mixes, options

    def probabilities_batch(self, observations, masks):
        parts = observations.values() if isinstance(observations, dict) else [observations]
        keys = [zlib.crc32(b"".join(map(bytes, row))) for row in zip(*parts, strict=True)]
        weights = masks * (
            1 + np.sin(np.outer(np.array(keys) % 9973, 1 + np.arange(masks.shape[1])))
        )
        weights = (weights + 1e-3 * masks) ** 3
        weights = weights if self.mixes else np.eye(masks.shape[1])[weights.argmax(axis=1)]
        return weights / weights.sum(axis=1, keepdims=True)


class Lowest:
    """`first` in One Card."""

    def probabilities_batch(self, observations, masks):
        return np.eye(masks.shape[1])[masks.argmax(axis=1)]


class Champion:
    def probabilities_batch(self, observations, masks):
        return np.eye(masks.shape[1])[make_agent("champion").scores(observations).argmax(axis=1)]


def distances(policy, start, steps, view):
    """From the exact posterior: of deals with the policy as the model, and of plain ones."""
    player, known = Player(policy, view.rules), {}

    def likelihood(game, action):
        if action not in game.legal_actions():
            return 0
        key = game.view()._packed
        if key not in known:
            known[key] = player.probabilities(GameBatch.of([game]), np.arange(1))[0]
        return (1 - NOISE) * known[key][action] + NOISE / len(game.legal_actions())

    def distance(opponents):
        hands = GameBatch.of([view]).repeat(3000).sample(0, opponents).hands()[:, 1]
        found = Counter(tuple(np.arange(54).repeat(hand).tolist()) for hand in hands)
        return sum(abs(found[each] / 3000 - exact.get(each, 0)) for each in {*found, *exact}) / 2

    exact = exact_posterior(start, steps, view.seat, likelihood)
    return distance(policy), distance(None)


@pytest.mark.parametrize(
    ("policy", "seed"),
    [
        (Chaotic(), 7),
        (Chaotic(mixes=False), 1),
        (Chaotic(observation="compact", history=3, canonical=True), 2),
    ],
)
def test_the_sampler_matches_the_exact_posterior_of_the_small_game(policy, seed):
    with_model, without = distances(policy, *list(moments(SMALL, seed))[-1])
    assert with_model < 0.04
    assert without > 0.15


def test_a_model_is_asked_about_what_its_seat_truly_saw_also_after_a_challenge():
    class Spy(Lowest):
        observation_options = MappingProxyType({"history": 6})

        def probabilities_batch(self, observations, masks):
            asked.update(map(key, observations["observation"], observations["history"]))
            return masks / masks.sum(axis=1, keepdims=True)

    def key(observation, history):
        return observation.tobytes(), history.tobytes()

    rules = UnoRules(2, 4, cards=PACK * 2, challenge=True, free_draw=True, reshuffle=False)
    checked = 0
    for seed in range(60):
        game, rng, true_views, asked = Game(rules, seed), random.Random(seed), [], set()
        while not game.is_over and (game.current_player == 1 or len(true_views) < 3):
            if game.current_player == 1 and len(game.legal_actions()) > 1:
                true_views.append(game.view())
            game.step(random_action(game, rng))
        challenges = [each for each in game.view(0).history if each.kind.startswith("challenge")]
        if not game.is_over and len(challenges) == 1 and true_views[-1].shown_hands:
            GameBatch.of([game]).repeat(3000).sample(0, Spy())
            assert all(key(*view.observation(history=6).values()) in asked for view in true_views)
            checked += 1
    assert checked >= 4


def test_long_rounds_of_a_policy_that_never_mixes_are_read_as_by_the_compiled_chain():
    games = GameBatch.deal(UnoRules(players=2), 400, 0)
    for _ in range(70):
        games.step(Champion().probabilities_batch(games.observe(), games.masks()).argmax(axis=1))
    games = games[~games.is_over][:6].repeat(300)

    def mean_hands(opponents, seeds):
        deals = [games.sample(seed, opponents, noise=0.005).hands()[:, 1] for seed in seeds]
        return np.reshape(deals, (len(seeds), 6, 300, -1)).mean(axis=(0, 2))

    compiled = mean_hands("champion", range(12))
    errors = [((mean_hands(model, [99]) - compiled) ** 2).sum() for model in (Champion(), None)]
    assert errors[0] < errors[1] / 3


@pytest.mark.parametrize("name", GAMES)
def test_any_play_under_any_rules_gets_a_deal_that_agrees_with_the_view(name, recwarn):
    deals = 0
    for number, game in enumerate(positions(name, games=8, every=19, limit=40)):
        view = game.view(number % game.rules.players)
        sample = view.sample(number, opponents=Lowest())
        assert seen(sample.view(view.seat)) == seen(view)
        assert [len(sample.hand(seat)) for seat in range(game.rules.players)] == view.hand_sizes
        deals += 1
    assert len(recwarn) <= 1 < deals


def test_a_round_that_cannot_be_read_is_not_dealt_silently():
    game = Game(OneCardRules(decks=32, free_draw=True, max_turns=9999), seed=0)
    for _ in range(1500):
        game.step(DRAW)
    with pytest.warns(RuntimeWarning, match="without regard to the opponents' choices"):
        game.view().sample(0, Lowest())


def test_compiled_and_batched_models_may_share_a_table():
    rules = OneCardRules(players=3, free_draw=True)
    game = Game.from_position(rules, [["2h"], ["3h", "4d"], ["5h", "6d"]], "9s", 1, seed=0)
    game.step(DRAW)
    game.step(DRAW)
    hands = GameBatch.of([game]).repeat(500).sample(0, [Lowest(), "random"], noise=0.001).hands()
    spades = hands[:, :, :13].sum(axis=(0, 2))
    assert spades[1] < spades[2] - 100  # the first draws only when it must


def test_advice_and_reviews_by_a_batched_policy_are_those_of_its_compiled_twin():
    game = Game(OneCardRules(players=2, rounds=2, free_draw=True), 3)
    assert advise(game.view(), deals=200, agent=Lowest()) == advise(
        game.view(), deals=200, agent="first"
    )
    game = Game(OneCardRules(players=2, initial_cards=3), 1)
    while not game.is_over:
        game.step(game.legal_actions()[-1])
    reviews = [
        review(Record.from_game(game), seat=0, deals=400, agent=agent, opponents=agent)
        for agent in (Lowest(), "first")
    ]
    for batched, compiled in zip(*(each.moves for each in reviews), strict=True):
        assert batched.chance == pytest.approx(compiled.chance, abs=0.2)


def test_suggestions_of_a_policy_are_in_the_environment_s_frame():
    envs = gymnasium.make_vec("onecard_env:Uno-v0", 32, canonical=True, opponents=None)
    envs.reset(seed=0)
    for _ in range(30):
        actions = envs.suggest(Champion())
        assert actions.tolist() == envs.suggest("champion").tolist()
        assert envs.suggest(Chaotic()).tolist() == envs.suggest(Chaotic()).tolist()
        envs.step(actions)
    with pytest.raises(ValueError, match="does not keep"):
        envs.suggest(Chaotic(history=4))


@pytest.mark.parametrize("policy", [Chaotic(history=2, canonical=True), Chaotic(mixes=False)])
def test_the_estimator_is_unbiased_against_a_batched_policy(policy):
    exact = GameTree(TINY).win_rate("random", policy)
    options = {"rules": TINY, "games": 600, "estimator": "advantage", "playouts": 16, "workers": 1}
    [result] = compare(["random"], policy, **options).results
    assert result.ci95[0] < exact < result.ci95[1]


def test_the_estimator_gives_a_batched_policy_the_figure_of_its_compiled_twin():
    rules = OneCardRules(players=2, initial_cards=3, free_draw=True, max_turns=30)
    runner = Runner(rules, 12, ["random", "first"], record=True)
    seeds, seats = np.arange(12, dtype=np.uint64), np.arange(12) % 2
    runner.play(seeds, seats)
    games = FinishedGames(seeds, seats, runner.logs["action"], runner.states["logged"])
    batched, compiled = (
        estimate_win_shares(games, check_opponent(each, rules), 512) for each in (Lowest(), "first")
    )
    assert np.corrcoef(batched, compiled)[0, 1] > 0.8
    assert abs((batched - compiled).mean()) < 3 * (batched - compiled).std() / 12**0.5
    with pytest.raises(ValueError, match="not those of this opponent"):
        estimate_win_shares(games, check_opponent(Chaotic(mixes=False), rules), 8)


def test_a_local_best_response_finds_the_exploitability_of_the_tiny_game():
    policy = Chaotic(mixes=False)
    options = {"rules": TINY, "games": 2, "estimator": "advantage", "playouts": 16, "workers": 1}
    [bound] = compare([policy], "first", exploitability=300, **options).exploitability
    assert 0 < bound.ci95[0] < GameTree(TINY).exploitability(policy) < bound.ci95[1]


def sure_win():
    """Only the skip wins for sure, and the lowest card loses for sure."""
    hands = [["red 1", "red skip"], ["red 5"]]
    cards = ["red 1", "red skip", "red 5", "red 9", "red 5", "red 5", "red 5", "red 5"]
    rules = UnoRules(players=2, initial_cards=2, cards=cards)
    return Game.from_position(rules, hands, "red 9", seed=0).view()


@pytest.mark.parametrize("base", [Lowest(), "first"])
def test_search_leaves_its_agent_only_for_a_gain_that_outweighs_the_divergence(base):
    view, lowest, skip = sure_win(), action_id("red 1"), action_id("red skip")
    assert PolicySearch(base, 0).act(view) == LocalBestResponse(base, 0).act(view) == skip
    assert PolicySearch(base, 0, simulations=0).act(view) == lowest
    assert PolicySearch(base, 0, divergence_weight=1000).act(view) == lowest


def test_search_sees_only_the_view_and_repeats_from_its_seed():
    torch.manual_seed(0)
    layer = torch.nn.Linear(299, 62)
    module = type("Net", (torch.nn.Module,), {"forward": lambda _, seen, masks: layer(seen)})()
    games = GameBatch.deal(UnoRules(players=2, rounds=2), 6, 0)
    moves = [
        PolicySearch(module, 5, 32).act_views([each.game(at).view() for at in range(6)])
        for each in (games, games.sample(1))
    ]
    assert moves[0] == moves[1]
    assert make_agent("search:best", 0).act(sure_win()) == action_id("red skip")


def test_a_belief_of_one_s_own_decides_the_deals():
    rules = UnoRules(players=2)
    own = ["wild", "green 1", "blue 1"]

    def believing(card):
        def belief(view, count, seed):
            return [Game.from_position(rules, [own, [card]], "red 9", seed=0)] * count

        return PolicySearch("first", 0, 400, divergence_weight=0, belief=belief)

    view = Game.from_position(rules, [own, ["red 2"]], "red 9", seed=0).view()
    assert believing("green 7").act(view) != action_id("wild green")
    assert believing("blue 7").act(view) != action_id("wild blue")
    assert believing("green 7").act(view) != believing("blue 7").act(view)
    for wrong, words in [
        (lambda view, count, seed: [view.sample(seed)], "must give 100 games"),
        (lambda view, count, seed: GameBatch.deal(rules, count, seed), "does not agree"),
    ]:
        with pytest.raises(ValueError, match=words):
            PolicySearch("first", 0, 400, divergence_weight=0, belief=wrong).act(view)


class Recurrent:
    def probabilities_batch(self, observations, masks, info):
        return masks / masks.sum(axis=1, keepdims=True)


class OnlyMoves:
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


@pytest.mark.parametrize(
    ("agent", "words"),
    [(Recurrent, "Recurrent is recurrent"), (OnlyMoves, "OnlyMoves has no method probabilities")],
)
def test_an_agent_that_cannot_be_a_model_is_refused_by_name(agent, words):
    view = Game(seed=0).view()
    for use in (
        lambda: LocalBestResponse(agent),
        lambda: PolicySearch(agent),
        lambda: view.sample(0, agent),
        lambda: advise(view, agent=agent),
        lambda: compare(["first"], agent, estimator="advantage"),
        lambda: compare([agent], "first", games=10**9, exploitability=10),
    ):
        with pytest.raises(ValueError, match=words):
            use()
