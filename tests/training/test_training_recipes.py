"""The recipes, and training on tables of several sizes at once."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from networks import Small, WithMemory
from runs import DATA, refusal, stored, tiny, weights

from onecard_agents.arena import compare
from onecard_agents.training import train
from onecard_agents.training._keywords import Keywords
from onecard_agents.training._methods.ppo_tensors import TensorPPO
from onecard_agents.training._recipes import RECIPES, RETIRED, ChampionRecipe
from onecard_agents.training._runs.training import learner_for
from onecard_agents.training._settings import Objects
from onecard_agents.training._settings_file import load_settings
from onecard_env import UnoRules, make_agent
from onecard_env._players.compiled import is_compiled

pytestmark = pytest.mark.usefixtures("small_runs")

SMALL = {"envs": 256, "critic_width": 16, "eval_games": 4, "curve_games": 4, "device": "cpu"}
NARROW = SMALL | {"network_arguments": {"width": 32}}


def settings_for(**keywords):
    return Keywords(keywords, ()).new_settings()


def edit(run, old, new):
    path = Path(run, "settings.json")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def dealt(**keywords):
    asked = Keywords(NARROW | keywords, ())
    settings = asked.new_settings()
    learner = TensorPPO(settings, asked.objects(settings))
    learner.reset_envs()
    return learner


@pytest.mark.parametrize(
    ("recipe", "steps"),
    [("onecard-v3", 400_000), ("uno-v3", 100_000), ("uno-official-v3", 200_000)],
)
def test_a_recipe_goes_from_nothing_to_a_compiled_agent_that_has_learned(recipe, steps):
    run = train(recipe=recipe, steps=steps, **NARROW)
    rules, agent = RECIPES[recipe].main_rules, make_agent(run.folder)
    [result] = compare([agent], "random", rules=rules, games=10_000, workers=1).results
    assert is_compiled(agent)
    assert result.ci95[0] > 1 / rules.players
    assert not result.truncated


def test_a_recipe_is_resumed_and_repeated():
    train(recipe="UNO-V3", steps=4096, out="run", **NARROW)
    edit("run", '"width": 32', '"width": 32.0')
    train(config="run", out="again")
    np.testing.assert_equal(weights("run"), weights("again"))
    assert train(resume="run", recipe="uno-v3", steps=8192).steps == 8192


def test_another_temperature_needs_no_more_training():
    train(recipe="uno-v3", steps=1, out="run", **NARROW)
    train(config="run", init="run", steps=1, learning_rate=0, temperature=0.25, out="cooler")
    np.testing.assert_equal(weights("run"), weights("cooler"))
    assert [make_agent(f"torch:{name}").temperature for name in ("run", "cooler")] == [1, 0.25]


def test_flags_go_over_a_recipe():
    settings = settings_for(
        recipe="uno-v3", network_arguments={"blocks": 2}, entropy=0.1, minutes=1
    )
    assert settings.network_arguments == {"width": 256, "blocks": 2, "observation": "extended"}
    assert (settings.first_entropy, settings.steps, settings.envs) == (None, None, 32_768)
    assert settings_for(recipe="uno-v3", network=Small).network_arguments is None
    response = settings_for(recipe="uno-v3", exploit="champion")
    assert (response.self_play, response.temperature) == (0, None)
    assert response.rule_shares == {UnoRules(2): 1}
    assert settings_for(recipe="uno-v2", exploit="champion").rule_shares == RECIPES["uno-v2"].rules


@pytest.mark.parametrize("network", [Small, WithMemory])
def test_a_network_of_ones_own_trains_on_a_recipe_and_its_league(network):
    run = train(network, recipe="uno-v3", opponents="league", steps=1, rollout_steps=4, **SMALL)
    assert run.steps == 1024


@pytest.mark.parametrize("name", [*RECIPES, *RETIRED])
def test_a_recipes_shares_add_up(name):
    recipe = (RECIPES | RETIRED)[name]
    assert sum(recipe.rules.values()) == pytest.approx(1)
    for rules in recipe.rules if isinstance(recipe, ChampionRecipe) else ():
        assert sum(recipe.shares(rules).values()) == pytest.approx(1)


def test_each_table_has_its_share_of_the_games_and_deals_of_its_own():
    games = dealt(recipe="uno-v3", envs=1000, rollout_steps=1).games_in_play
    counts, hands = Counter(), set()
    for table in games.tables:
        counts[table.plan.rules] += table.plan.games
        hands.add(tuple(table.envs.game(0).hand(0)))
    assert counts == pytest.approx({each: 1000 * x for each, x in RECIPES["uno-v3"].rules.items()})
    assert games.turn.inputs.has_opponents.sum() == 200
    assert len(hands) == len(games.tables) == 20
    assert torch.equal(games.turn.inputs.hands.any(2).sum(1), games.seats)


def test_the_critic_learns_each_seats_result_at_tables_of_every_size():
    learner = dealt(recipe="onecard-v3", envs=128, rollout_steps=96, gae_lambda=1)
    learner.networks.critic.last.bias.data.fill_(0.5)
    update, rollout, sizes = learner.update(0), learner.rollout, set()
    for game in rollout.ended.any(0).nonzero()[:, 0]:
        end = rollout.ended[:, game].nonzero()[0, 0]
        players = int(learner.games_in_play.seats[game])
        rewards = rollout.rewards[end, game, :players]
        sizes.add(players)
        assert rewards.sum() == pytest.approx(1)
        for step in range(end + 1):
            expected = torch.zeros(10)
            expected[:players] = rewards.roll(-int(rollout.players[step, game]))
            torch.testing.assert_close(rollout.returns[step, game], expected)
    assert sizes == {2, 3, 4, 5, 6, 10}
    met = learner.games_in_play.turn.inputs.has_opponents
    assert update.results["heuristic"].games == rollout.ended[:, met].sum()


def test_self_play_is_left_out_of_the_results_against_a_pool():
    learner = dealt(network="mlp", rules=UnoRules(3, 2), pool=["first", "random=0"], self_play=0.75)
    results = learner.update(0).results
    assert results["first"].games == 2 * learner.rollout.ended[:, 192:].sum() > 0
    assert results["random"].games == 0


def test_a_game_that_takes_too_many_decisions_has_no_winner():
    learner = dealt(network="mlp", rules=UnoRules(2, 20), opponents="self", max_episode_steps=4)
    figures = learner.update(0).figures
    assert (figures["rollout/truncated"], figures["rollout/decisions_per_game"]) == (1, 4)
    assert not learner.rollout.rewards.any()


@pytest.mark.parametrize("name", RETIRED)
def test_a_retired_recipe_names_its_successor(name, capsys):
    successor = refusal(capsys, "--recipe", name).rpartition(" ")[2]
    assert RECIPES[successor].main_rules.num_actions == RETIRED[name].main_rules.num_actions


def test_a_stored_run_of_a_retired_recipe_goes_on_with_its_own_mix(capsys):
    settings = load_settings(DATA / "settings-v2.json")
    learner = learner_for(settings, Objects())
    assert learner._shares(UnoRules()) == {"self": 0.4, "heuristic": 0.2, "random": 0.4}
    assert learner._rule_shares[UnoRules(2, free_draw=True, max_turns=600)] == 0.015
    train(recipe="uno-v2", steps=1, eval_games=4, curve_games=4, out="run")
    edit("run", '"uno-v2"', '"uno-v1"')
    assert train(resume="run", recipe="uno-v1", steps=2048).steps == 2048
    assert stored("run")["recipe"] == "uno-v1"
    assert "is gone" in refusal(capsys, "--config=run")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--recipe chess", "unknown recipe"),
        ("--recipe uno-v2 --method ppo", "need the method 'champion'"),
        ("--recipe uno-v3 --method champion", "of the methods 'ppo' and 'mmd' only"),
        ("--recipe uno-v3 --game uno --players 5", "has its own rules"),
        ("--recipe uno-v2 --players 3", "has its own rules"),
        ("--recipe uno-v3 --task uno-2-v0", "a task does not let you set"),
        ("--recipe uno-v3 --recent-moves", "observation=extended"),
        ("--recipe uno-v3 --wrapper math:sqrt", "does not go with a recipe"),
        ("--recipe onecard-v3 --opponents first first first", "one opponent or a pool"),
        ("--network mlp --exploit first --self-play 0.5", "leave out self_play"),
        ("--network mlp --network-arguments observation=compact", "'vector' or 'extended'"),
        ("--network mlp --temperature 2", "temperature must be from 0 to 1"),
        ("--self-play 0.5", "with --network only"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(flags, cause, capsys):
    assert cause in refusal(capsys, *flags.split())
    assert not os.listdir()


def test_a_users_network_keeps_its_temperature():
    assert tiny(Small, temperature=0.5).agent.temperature == 0.5
