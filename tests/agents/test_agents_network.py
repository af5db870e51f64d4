"""The compiled network, its file, and the champion's training."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from playing import GAMES, positions

import onecard_agents
from onecard_agents._network import move_features
from onecard_agents._network.features import describe_batch
from onecard_agents._network.weights_file import load_network, save_network
from onecard_agents.arena import compare
from onecard_agents.training._networks.scorer import Scorer
from onecard_env import Game, OneCardRules, UnoRules, make_agent
from onecard_env._state.observers import layout_of

STORED = Path(__file__).parents[1] / "data" / "weights" / "onecard-v1.safetensors"
SHIPPED = Path(onecard_agents.__file__).parent / "weights"


@pytest.mark.parametrize("weights", [*GAMES, "uno-official"])
def test_the_compiled_network_scores_as_torch_does(weights):
    path, name = SHIPPED / f"champion-{weights}.safetensors", weights.partition("-")[0]
    scorer, agent = Scorer(challenge=weights != name), make_agent(path)
    assert path.stat().st_size < 2**20
    scorer.load_network(load_network(path)[1])
    for game in positions(name, 40, every=3, limit=90):
        if not game.is_over and (weights == name or game.rules.challenge):
            view = game.view(game.current_player)
            _, moves, actions, _ = describe_batch(
                layout_of(game.rules), [view.observation()], [view.action_mask()]
            )
            assert ((moves >= 0) & (moves < 20)).all()  # the kernel skips all that is not positive
            scores = scorer(torch.from_numpy(moves)).detach().numpy()
            np.testing.assert_allclose(agent.scores(view)[actions], scores, atol=1e-3)


def test_version_1_weights_still_play_as_well(tmp_path):
    result = compare([STORED], "random", games=40_000, seed=1, workers=1).results[0]
    assert result.ci95[0] > 0.285
    save_network(tmp_path / "copy.safetensors", *load_network(STORED))
    assert load_network(tmp_path / "copy.safetensors")[1] == load_network(STORED)[1]


def test_version_2_weights_hold_what_they_held():
    stored = load_network(STORED.with_name("uno-official-v2.safetensors"))
    assert stored == load_network(SHIPPED / "champion-uno-official.safetensors")


@pytest.mark.parametrize("name", sorted(path.name for path in SHIPPED.glob("*.safetensors")))
def test_damage_to_the_numbers_is_refused(name, tmp_path):
    content = bytearray((SHIPPED / name).read_bytes())
    content[8192:12288] = bytes(4096)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=r"is damaged.*checksum"):
        make_agent(tmp_path / name)


def test_weights_refuse_the_other_game_by_name():
    game = Game(UnoRules(), 0)
    with pytest.raises(ValueError, match="plays One Card, not UNO"):
        make_agent(STORED).act(game.view(game.current_player))


LABEL = "format=onecard-network version=1 game=onecard"


@pytest.mark.parametrize(
    ("label", "changes", "message"),
    [
        (LABEL.replace("=1", "=4"), {}, "version 4"),
        (LABEL.replace("=1", "=3"), {}, "checksum"),
        (LABEL.replace("=1", "=2"), {}, "temperatures"),
        (LABEL.replace("=1", "=2"), {"temperatures": np.float32([-1, 0])}, "not be negative"),
        (LABEL + "s", {}, "unknown game"),
        ("", {}, "no onecard-env network"),
        (LABEL, {"extra": np.zeros(1, np.float32)}, "exactly the tensors"),
        (LABEL, {"last": np.zeros(3, np.float32)}, "shape"),
        (LABEL, {"last": np.zeros(32)}, "float32"),
        (LABEL, {"last": np.full(32, np.nan, np.float32)}, "not finite"),
    ],
)
def test_wrong_weights_are_refused(tmp_path, label, changes, message):
    tensors = safetensors.numpy.load_file(STORED) | changes
    safetensors.numpy.save_file(tensors, tmp_path / "w.safetensors", {"onecard": label})
    with pytest.raises(ValueError, match=message):
        make_agent(tmp_path / "w.safetensors")


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 520), st.binary(max_size=3), st.sampled_from([0, 1, 3, 10**6]))
def test_a_damaged_header_gives_an_error_or_the_same_weights(tmp_path_factory, at, put, cut):
    whole, path = STORED.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.safetensors"
    at %= 8 + int.from_bytes(whole[:8], "little") - 3
    path.write_bytes(whole[:at] + put + whole[at + cut :])
    try:
        game, network = load_network(path)
    except ValueError as error:
        message = str(error)
    else:
        message = path.name if (game, network) == load_network(STORED) else "misread"
    assert path.name in message


@pytest.mark.parametrize("name", GAMES)
def test_scores_of_observations_and_of_views_agree_with_the_play(name):
    agent = make_agent(SHIPPED / f"champion-{name}.safetensors")
    for game in positions(name, 15, every=9, limit=90):
        if not game.is_over:
            view, champion = game.view(), make_agent("champion")
            scores = champion.scores(np.stack([view.observation()] * 2))
            assert np.flatnonzero(np.isfinite(scores[0])).tolist() == view.legal_actions()
            np.testing.assert_array_equal(scores, champion.scores([view, view]))
            assert agent.scores(view.observation()).argmax() == agent.act(view)


def test_scores_refuse_what_is_no_observation():
    observation = Game(UnoRules(), 0).view().observation()
    for bad, cause in [
        (observation[1:], "vector observations have"),
        (observation * np.nan, "finite"),
        ({}, "needs an array"),
    ]:
        with pytest.raises(ValueError, match=cause):
            make_agent("champion").scores(bad)
    with pytest.raises(ValueError, match="plays One Card, not UNO"):
        make_agent(STORED).scores(observation)
    assert make_agent("champion").scores(np.empty((0, len(observation)))).shape == (0, 62)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("module", ["_network.inference", "training._methods.champion_critic"])
def test_a_feature_too_many_is_refused_on_import(module, monkeypatch):
    wider = np.dtype([*move_features.CONTEXT.descr, ("one_more", "f4")])
    monkeypatch.setattr(move_features, "CONTEXT", wider)
    monkeypatch.setattr(move_features, "WIDTH", move_features.WIDTH + 1)
    with pytest.raises(AssertionError, match="features"):
        runpy.run_module(f"onecard_agents.{module}")


def test_a_pickled_agent_plays_as_before():
    agent, view = make_agent(STORED), Game(OneCardRules(), 0).view()
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(agent)).scores(view), agent.scores(view)
    )
