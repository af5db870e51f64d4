"""The ids for learners without masks, and the models that are trained on them."""

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO

from onecard_env import Game, UnoRules, action_id, aec_env, make_agent, make_rules
from onecard_env.sb3 import make_vec_env

IDS = ["OneCardUnmasked-v0", "UnoUnmasked-v0", "UnoOfficialUnmasked-v0"]
HAND = ["red 1", "red 9", "blue 5", "green 5", "yellow 2", "wild"]

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("chosen", "played"),
    [
        ("red 9", "red 9"),
        ("red 4", "red 1"),
        ("blue 0", "blue 5"),
        ("yellow 9", "red 9"),
        ("yellow 2", "red 1"),
        ("wild draw four green", "wild green"),
        ("keep", "red 1"),
    ],
)
def test_the_nearest_legal_action_is_played(chosen, played):
    rules = UnoRules(players=2)
    game = Game.from_position(rules, [HAND, ["red 2", "red 3"]], "red 5", seed=0)
    env = gymnasium.make("UnoUnmasked-v0", rules=rules, opponents=None, skip_forced=False)
    env.reset(options={"game": game})
    assert env.step(action_id(chosen))[4]["illegal_action"] == (chosen != played)
    game.step(action_id(played))
    assert env.unwrapped.game.last_events == game.last_events


@pytest.mark.parametrize("name", IDS)
def test_no_interface_forfeits(name):
    rules, rng = make_rules(name), np.random.default_rng(0)
    assert rules == make_rules(name.replace("Unmasked", ""))
    single, vector = gymnasium.make(f"onecard_env:{name}"), gymnasium.make_vec(name, 8)
    sb3, aec = make_vec_env(f"onecard_env:{name}", 8, seed=0), aec_env(name)
    assert single.unwrapped.rules == vector.rules == sb3.rules == aec.rules == rules
    single.reset(seed=0), vector.reset(seed=0), sb3.reset(), aec.reset(seed=0)
    actions = rng.integers(rules.num_actions, size=(200, 8))
    for env in (vector, sb3):
        rewards = np.array([env.step(row)[1] for row in actions])
        assert (rewards.min(), rewards.max()) == (0, 1)
    for action in actions[:3, 0]:
        assert single.step(action)[1:3] == (0, False)
        aec.step(action)
        assert not any(aec.terminations.values())


def test_the_forfeit_warning_names_them():
    env = gymnasium.make("Uno-v0")
    mask = env.reset(seed=0)[1]["action_mask"]
    with pytest.warns(UserWarning, match=".*".join(IDS)):
        env.step(mask.argmin())


@pytest.mark.parametrize(
    ("algorithm", "make"),
    [
        (PPO, lambda: gymnasium.make("UnoOfficialUnmasked-v0")),
        (DQN, lambda: make_vec_env("OneCardUnmasked-v0")),
        (PPO, lambda: make_vec_env("Uno-v0", illegal_action="first")),
    ],
)
def test_a_saved_model_makes_the_moves_that_it_made_in_training(algorithm, make, tmp_path):
    model = algorithm("MlpPolicy", training := make(), seed=0)
    model.save(tmp_path / "model.zip")
    agent, rules = make_agent(f"sb3:{tmp_path / 'model.zip'}"), training.unwrapped.rules
    name, replacing = (
        f"{rules.title.title().replace(' ', '')}-v0",
        model.action_space.illegal_action,
    )
    env = gymnasium.make(name, rules=rules, opponents=None, illegal_action=replacing, record=True)
    for seed in range(3):
        seen, game = env.reset(seed=seed)[0], Game(rules, seed)
        while not game.is_over and game.turns < 60:
            seen, *_ = env.step(model.predict(seen, deterministic=True)[0])
            game.step(agent.act(game.view()))
            assert env.unwrapped.game._actions() == game._actions()
