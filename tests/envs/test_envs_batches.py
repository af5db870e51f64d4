"""What an environment takes from positions, pools and the folder, and gives as a `GameBatch`."""

import gymnasium
import numpy as np
import pytest
from playing import rollout

from onecard_env import Game, Pool, Record, UnoRules, aec_env

RULES = UnoRules(players=2)


class Remembering:
    observation_options = {"history": 4}  # noqa: RUF012

    def probabilities_batch(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)


def make(games=2, **settings):
    return gymnasium.make_vec("onecard_env:Uno-v0", games, rules=RULES, **settings)


@pytest.fixture
def without_moves():
    envs = make()
    rollout(envs, 5)
    return envs.game(0)


def test_a_position_without_its_moves_is_refused_wherever_a_history_is_shown(without_moves):
    from onecard_env.sb3 import make_vec_env

    game, sb3 = without_moves, make_vec_env("Uno-v0", 1, rules=RULES, history=16)
    sb3.set_options({"games": [game]})
    starts = [
        lambda: gymnasium.make("Uno-v0", rules=RULES, history=16).reset(options={"game": game}),
        lambda: aec_env(rules=RULES, history=16).reset(options={"game": game}),
        sb3.reset,
        lambda: make(history=16).reset(options={"games": [None, game]}),
        lambda: make(history=16, device="cpu").reset(options={"games": [None, game]}),
        lambda: make(history=16, curriculum=lambda seed: game).reset(),
        lambda: make(history=16, curriculum=game.view().sample).reset(),
        lambda: make(opponents=Remembering()).reset(options={"games": [game, None]}),
        lambda: make(opponents=Pool([Remembering()]), curriculum=lambda seed: game).reset(),
    ]
    for start in starts:
        with pytest.raises(ValueError, match="moves were not kept"):
            start()


def test_such_a_position_serves_where_no_history_is_shown(without_moves):
    env = gymnasium.make("Uno-v0", rules=RULES).unwrapped
    observation, _ = env.reset(options={"game": without_moves})
    assert (observation == without_moves.view().observation()).all()
    with pytest.raises(ValueError, match="moves were not kept"):
        env.suggest(Remembering())


def test_games_copies_the_games_with_their_records():
    start = Game.from_position(RULES, [["red 1", "red 2"], ["blue 2", "blue 3"]], top="red 5")
    envs = make(record=True, opponents=None, autoreset_mode="same_step", max_episode_steps=2)
    envs.reset(seed=0, options={"games": [start, None]})
    for has_position in (True, False, False):
        envs.step(envs.suggest("first"))
        games = envs.games()
        assert (games.masks() == envs.action_masks()).all()
        assert (games.game(0).hand_sizes[1] == 2) == has_position
        for index in range(2):
            replayed = Record.from_game(games.game(index)).game_after()
            assert replayed.view().hand == envs.game(index).view().hand


@pytest.mark.parametrize("remake", [gymnasium.make, gymnasium.make_vec])
def test_an_environment_made_from_a_spec_follows_the_same_pool(remake):
    pool = Pool(["random", "first"], weights={"first": 0})
    env = remake(remake("Uno-v0", opponents=pool).spec)
    pool.set_weights({"random": 0, "first": 1})
    assert (env.reset(seed=0)[1]["opponents"] == 1).all()


def test_the_games_are_looked_through_once_for_any_number_of_new_members(monkeypatch):
    calls, unique = [], np.unique
    monkeypatch.setattr(np, "unique", lambda lineups: calls.append(1) or unique(lineups))
    pool = Pool({str(number): "random" for number in range(300)})
    envs = make(2000, opponents=pool)
    assert len(set(envs.reset(seed=0)[1]["opponents"][:, 0])) > 290
    pool.set_weights({"0": 2})
    envs.step(envs.suggest("random"))
    assert len(calls) == 1


def test_the_default_opponent_is_never_a_run_in_the_working_folder(tmp_path, monkeypatch):
    expected = make().reset(seed=0)[0]
    (tmp_path / "heuristic").mkdir()
    for name in ("agent.safetensors", "settings.json"):
        (tmp_path / "heuristic" / name).touch()
    monkeypatch.chdir(tmp_path)
    assert (make().reset(seed=0)[0] == expected).all()
    with pytest.raises(ValueError, match="bundled:heuristic"):
        make(opponents="heuristic")
