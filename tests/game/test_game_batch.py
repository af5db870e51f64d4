"""`GameBatch` does for many games what `Game` and `View` do for one."""

import copy
import pickle
import random
from collections import Counter

import gymnasium
import numpy as np
import pytest
from playing import (
    ENV_IDS,
    GAMES,
    assert_evidence_holds,
    hands_of,
    midgame,
    random_action,
    random_rules,
    seen,
    snapshot,
)

from onecard_env import (
    DRAW,
    AgentError,
    Game,
    GameBatch,
    IllegalAction,
    OneCardRules,
    Record,
    UnoRules,
    make_agent,
)


def some_games(name, rng, count=6):
    """Under the same random rules, each at another point, and some at their end."""
    rules = random_rules(name, rng, max_turns=150)
    games = [Game(rules, rng.getrandbits(64)) for _ in range(count)]
    for game in games:
        for _ in range(rng.randrange(80)):
            if not game.is_over:
                game.step(random_action(game, rng))
    return games


def snapshots(batch):
    return [snapshot(batch.game(index)) for index in range(len(batch))]


@pytest.mark.parametrize("name", GAMES)
def test_a_batch_plays_and_observes_as_its_games_do(name):
    rng = random.Random(0)
    for _ in range(12):
        games = some_games(name, rng)
        batch = GameBatch.of(games)
        for _ in range(40):
            actions = [999 if game.is_over else random_action(game, rng) for game in games]
            batch.step(actions)
            for game, action in zip(games, actions, strict=True):
                if not game.is_over:
                    game.step(action)
        form = {"observation": "compact", "history": 9, "canonical": rng.random() < 0.5}
        observations, masks = batch.observe(**form), batch.masks(canonical=form["canonical"])
        for index, game in enumerate(games):
            view = game.view()
            assert Record.from_game(batch.game(index)) == Record.from_game(game)
            for part, values in view.observation(**form).items():
                assert (observations[part][index] == values).all()
            assert (masks[index] == view.action_mask(canonical=form["canonical"])).all()
            assert (batch.observe(seat=1)[index] == game.view(1).observation()).all()
            hands = [np.arange(len(each)).repeat(each).tolist() for each in batch.hands(0)[index]]
            assert hands == hands_of(game)
            shares = batch.win_shares[index]
            assert np.flatnonzero(shares).tolist() == game.winners
            assert shares.sum() == pytest.approx(1 if game.winners else 0)
        assert batch.is_over.tolist() == [game.is_over for game in games]
        assert batch.current_player.tolist() == [game.current_player for game in games]


def test_a_deal_gives_the_games_of_an_environment_with_that_seed():
    envs = gymnasium.make_vec(ENV_IDS["uno"], 5, opponents=None)
    envs.reset(seed=3)
    batch = GameBatch.deal(UnoRules(), 5, seed=3)
    assert snapshots(batch) == snapshots(envs.games())
    assert snapshot(batch.game(0)) == snapshot(Game(UnoRules(), 3))


def test_canonical_actions_are_played_as_real_cards():
    usual = GameBatch.deal(UnoRules(), 50, 0)
    framed = usual[:]
    for _ in range(20):
        actions = framed.masks(canonical=True).argmax(axis=1)
        usual.step(framed.real_actions()[np.arange(50), actions])
        framed.step(actions, canonical=True)
    assert snapshots(usual) == snapshots(framed)


def test_copies_are_independent_and_keep_their_histories():
    games = [midgame("uno", moves, seed=moves) for moves in (3, 9, 20)]
    batch = GameBatch.of(games)
    expected = list(map(snapshot, games))
    for indices, order in [(1, [1]), ([-1, 0], [2, 0]), (slice(1, None), [1, 2]), ([], [])]:
        assert snapshots(batch[indices]) == [expected[at] for at in order]
    assert snapshots(batch[np.array([True, False, True])]) == expected[::2]
    assert snapshots(batch.repeat(2)) == [expected[at] for at in (0, 0, 1, 1, 2, 2)]
    assert snapshots(batch.repeat([0, 2, 1])) == [expected[at] for at in (1, 1, 2)]
    for twin in (
        batch[:],
        copy.copy(batch),
        copy.deepcopy(batch),
        pickle.loads(pickle.dumps(batch)),
    ):
        assert snapshots(twin) == expected
        twin.play_out("random")
    assert snapshots(batch) == expected == list(map(snapshot, games))


@pytest.mark.parametrize("name", GAMES)
def test_samples_agree_with_the_view_and_depend_on_nothing_else(name):
    rng = random.Random(1)
    for _ in range(15):
        games = some_games(name, rng, 3)
        views = [game.view() for game in games]
        worlds = GameBatch.of(games).repeat(6).sample(7)
        for index in range(len(worlds)):
            view, world = views[index // 6], worlds.game(index)
            assert seen(world.view(view.seat)) == seen(view)
            assert_evidence_holds(view, hands_of(world))
        lookalikes = [view.sample(seed) for view in views for seed in range(6)]
        assert snapshots(GameBatch.of(lookalikes).sample(7)) == snapshots(worlds)
        assert snapshots(GameBatch.of(views).repeat(6).sample(7)) == snapshots(worlds)


@pytest.mark.parametrize("name", GAMES)
def test_deals_in_a_row_have_the_distribution_of_single_ones_and_are_unrelated(name):
    view = midgame(name, 40, seed=5, players=3, initial_cards=12).view()
    hands = GameBatch.of([view]).repeat(20_000).sample(0).hands()[:, 1].astype(float)
    seat = (view.seat + 1) % 3
    single = Counter(card for seed in range(3000) for card in view.sample(seed).hand(seat))
    expected = hands.mean(axis=0)
    counts = np.array([single[card] for card in range(len(expected))]) / 3000
    errors = np.sqrt(hands.var(axis=0) * (1 / 3000 + 1 / 20_000))
    assert (np.abs(counts - expected) <= 4 * errors).all()
    centred = hands - expected
    assert abs((centred[1:] * centred[:-1]).sum() / (centred**2).sum()) < 0.05


def test_what_is_refused_changes_nothing():
    batch = GameBatch.deal(OneCardRules(), 4, 0)
    before, legal = snapshots(batch), batch.masks().argmax(axis=1)
    for wrong in (int(batch.masks()[3].argmin()), -1, 53, 2**40):
        with pytest.raises(IllegalAction, match=f"game 3: action {wrong}"):
            batch.step([*legal[:3], wrong])
    with pytest.raises(ValueError, match="shape"):
        batch.step(legal[:3])
    with pytest.raises(TypeError, match="integers"):
        batch.step(legal.astype(float))
    for too_large in (
        lambda: batch.repeat(10**12),
        lambda: batch.repeat([2**62] * 4),
        lambda: GameBatch.deal(OneCardRules(), 10**9),
        lambda: batch[np.zeros(10**7, np.int8)],
    ):
        with pytest.raises(ValueError, match="limit of 8 GiB"):
            too_large()
    for wrong in (4, [0.5], [[0]], "a"):
        with pytest.raises(IndexError):
            batch[wrong]
    with pytest.raises(ValueError, match="seat must be"):
        batch.observe(seat=4)
    assert snapshots(batch) == before


def test_a_batch_is_of_games_or_of_views_with_the_same_rules():
    game = Game(seed=0)
    for given, error, words in [
        ([], ValueError, "at least one"),
        (game, TypeError, "takes a list"),
        ([game, Game(UnoRules())], ValueError, "entry 1 has"),
        ([game, game.view()], TypeError, "entry 1 is a View"),
        ([game.view((game.current_player + 1) % 4)], ValueError, "not on turn"),
    ]:
        with pytest.raises(error, match=words):
            GameBatch.of(given)
    views = GameBatch.of([game.view()])
    assert (views.observe()[0] == game.view().observation()).all()
    for use in (lambda: views.step([DRAW]), lambda: views.game(0), views.hands):
        with pytest.raises(ValueError, match="call sample"):
            use()


def test_a_copy_of_an_environment_without_logs_has_no_history():
    envs = gymnasium.make_vec(ENV_IDS["uno"], 3)
    envs.reset(seed=0)
    envs.step(envs.suggest("first"))
    batch = envs.games()
    for read in (lambda: batch.observe(history=4), lambda: batch.sample(0, "first")):
        with pytest.raises(ValueError, match="record=True"):
            read()
    worlds = batch.sample(0)
    worlds.play_out("heuristic")
    assert worlds.is_over.all()


class Lowest:
    """`first` in One Card. It notes how many games it is asked about."""

    def __init__(self):
        self.observation_options = {"history": 4}
        self.asked = []

    def act_batch(self, observations, masks):
        self.asked.append(len(masks))
        return masks.argmax(axis=1)


def test_every_kind_of_agent_plays_games_out_to_the_same_end():
    rules = OneCardRules(players=3, rounds=4)
    ends = []
    for game in map(GameBatch.deal(rules, 8, 0).game, range(8)):
        agent = make_agent("first")
        while not game.is_over:
            game.step(agent.act(game.view()))
        ends.append(Record.from_game(game))
    batched = Lowest()
    for agent in ("first", batched, [lambda view: view.legal_actions()[0], "first", Lowest]):
        batch = GameBatch.deal(rules, 8, 0)
        batch.play_out(agent)
        assert [Record.from_game(batch.game(index)) for index in range(8)] == ends
    assert sum(batched.asked) == sum(len(record.actions) for record in ends)
    with pytest.raises(AgentError, match="<lambda> failed"):
        GameBatch.deal(rules, 8, 0).play_out(lambda view: 99)


def test_a_policy_s_chance_follows_from_each_game_alone():
    class Uniform:
        def probabilities_batch(self, observations, masks):
            return masks / masks.sum(axis=1, keepdims=True)

    batch = GameBatch.deal(UnoRules(), 6, 0)
    part = batch[[4, 4, 1]]
    batch.play_out(Uniform())
    part.play_out(Uniform())
    assert snapshots(part) == snapshots(batch[[4, 4, 1]])
