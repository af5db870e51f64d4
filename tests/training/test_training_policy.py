"""CardPolicy inside stock Stable-Baselines3, and saved models as agents."""

import random
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.vec_env import VecNormalize

from onecard_agents.training._networks.choices import Choices
from onecard_agents.training.policy import CardPolicy
from onecard_agents.training.saved_model import SavedModelAgent
from onecard_env import Game, OneCardRules, UnoRules, make_agent
from onecard_env.sb3 import make_vec_env

GAMES = {
    "OneCard-v0": OneCardRules(),
    "Uno-v0": UnoRules(),
    "UnoOfficial-v0": UnoRules.official(max_turns=80),
}


def opinionated_model(env_id):
    env = make_vec_env(env_id, 32, opponents="random", illegal_action="raise")
    model = MaskablePPO(CardPolicy, env, n_steps=4, batch_size=64, n_epochs=1, seed=0)
    torch.nn.init.normal_(model.policy._actor.last.weight)
    return model


def views_of(rules, games=4):
    views, bot = [], make_agent("random", seed=0)
    for seed in range(games):
        game = Game(rules, seed=seed)
        while not game.is_over:
            views.append(game.view(game.current_player))
            game.step(bot.act(views[-1]))
    return views


def arrays_of(views):
    return np.stack([v.observation() for v in views]), np.stack([v.action_mask() for v in views])


@pytest.mark.parametrize("callback", [EvalCallback, MaskableEvalCallback])
@pytest.mark.parametrize("env_id", GAMES)
def test_training_with_evaluation_plays_no_illegal_action(env_id, callback):
    model = opinionated_model(env_id)
    before = model.policy._actor.first.weight.clone()
    env = make_vec_env(
        env_id, 8, seed=100, max_turns=100, opponents="random", illegal_action="raise"
    )
    evaluation = callback(env, n_eval_episodes=16, eval_freq=4, deterministic=False, verbose=0)
    model.learn(256, callback=evaluation)
    assert 0 <= evaluation.last_mean_reward <= 1
    assert not torch.equal(before, model.policy._actor.first.weight)


@pytest.mark.parametrize("env_id", GAMES)
def test_the_exported_weights_and_the_saved_model_play_as_the_policy_does(env_id, tmp_path):
    model, views = opinionated_model(env_id), views_of(GAMES[env_id])
    observations, masks = arrays_of(views)
    expected = model.predict(observations, action_masks=masks, deterministic=True)[0].tolist()
    assert expected != masks.argmax(axis=1).tolist()
    model.policy.save_agent(tmp_path / "agent.safetensors")
    model.save(tmp_path / "model")
    logits = model.policy.get_distribution(torch.from_numpy(observations)).distribution.logits
    for spec in (tmp_path / "agent.safetensors", f"sb3:{tmp_path}/model", f"sb3:{tmp_path}"):
        agent = make_agent(spec)
        chosen = logits[range(len(views)), [agent.act(view) for view in views]]
        torch.testing.assert_close(chosen, logits.amax(dim=1))  # ties may go either way
    model.policy.save(tmp_path / "policy.pt")
    policy = CardPolicy.load(tmp_path / "policy.pt")
    assert policy.predict(observations, deterministic=True)[0].tolist() == expected


def test_scoring_only_legal_moves_agrees_with_the_masked_distribution():
    policy = opinionated_model("Uno-v0").policy
    observations, masks = arrays_of(views_of(UnoRules()))
    tensor = torch.from_numpy(observations)
    actions, values, log_prob = policy(tensor, action_masks=masks)
    again = policy.evaluate_actions(tensor, actions, torch.from_numpy(masks).float())
    entropy = policy.get_distribution(tensor, masks).entropy()
    torch.testing.assert_close(again, (values, log_prob, entropy))
    torch.testing.assert_close(policy.predict_values(tensor), values)
    illegal = torch.from_numpy(masks.argmin(axis=1))
    assert policy.evaluate_actions(tensor, illegal, masks)[1].exp().max() == 0


def test_a_narrower_mask_is_obeyed_and_an_empty_one_refused():
    model = opinionated_model("OneCard-v0")
    observations, masks = arrays_of(views_of(OneCardRules()))
    lowest = masks.argmax(axis=1)
    actions, _ = model.predict(observations, action_masks=np.eye(53, dtype=bool)[lowest])
    assert actions.tolist() == lowest.tolist()
    with pytest.raises(ValueError, match="no legal action"):
        model.predict(observations[0], action_masks=np.zeros(53))


def test_moves_are_sampled_with_their_probabilities():
    chances, count = torch.tensor([0.1, 0.0, 0.6, 0.3, 1.0]), 20_000
    decision_index = torch.arange(2 * count).repeat_interleave(torch.tensor([4, 1]).repeat(count))
    choices = Choices(None, None, torch.empty(0), decision_index, 2 * count)
    log_probs = choices.log_softmax(chances.log().repeat(count) + 500 * (decision_index % 2))
    torch.manual_seed(0)
    rows = choices.sample(log_probs)
    assert decision_index[rows].tolist() == list(range(2 * count))
    np.testing.assert_allclose(np.bincount(rows % 5) / count, chances, atol=0.012)


def test_the_policy_refuses_another_environment_and_the_other_games_weights(tmp_path):
    with pytest.raises(ValueError, match="neither OneCard-v0 nor Uno-v0"):
        MaskablePPO(CardPolicy, gymnasium.make("CartPole-v1"))
    opinionated_model("Uno-v0").policy.save_agent(tmp_path / "uno.safetensors")
    with pytest.raises(ValueError, match="plays UNO, not One Card"):
        opinionated_model("OneCard-v0").policy.load_agent(tmp_path / "uno.safetensors")


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, A2C, DQN, QRDQN, ARS])
def test_any_saved_model_plays_its_best_legal_move(algorithm, tmp_path):
    settings = {DQN: {"buffer_size": 8}, QRDQN: {"buffer_size": 8}, ARS: {"zero_policy": False}}
    model = algorithm("MlpPolicy", make_vec_env(), seed=0, **settings.get(algorithm, {}))
    model.save(tmp_path / "model.zip")
    agent = make_agent(f"sb3:{tmp_path}/model.zip")
    observations, masks = arrays_of(views_of(OneCardRules()))
    favourites = model.predict(observations, deterministic=True)[0]
    assert agent.act_batch(observations, np.ones_like(masks)).tolist() == favourites.tolist()
    rows = np.arange(len(masks))
    assert not masks[rows, favourites].all()
    assert masks[rows, agent.act_batch(observations, masks)].all()


def test_loading_a_seeded_model_leaves_global_random_state_alone(tmp_path):
    opinionated_model("OneCard-v0").save(tmp_path / "model.zip")

    def draws(between):
        random.seed(5), np.random.seed(5), torch.manual_seed(5)
        between()
        return random.random(), np.random.random(), torch.rand(1).item()

    assert draws(lambda: make_agent(f"sb3:{tmp_path}")) == draws(lambda: None)


def test_models_that_cannot_play_are_refused_by_name(tmp_path):
    opinionated_model("Uno-v0").save(tmp_path / "uno")
    with pytest.raises(ValueError, match="plays UNO, not One Card"):
        make_agent(f"sb3:{tmp_path}/uno").act(views_of(OneCardRules(), 1)[0])
    PPO("MlpPolicy", "CartPole-v1").save(tmp_path / "pole")
    RecurrentPPO("MlpLstmPolicy", make_vec_env()).save(tmp_path / "memory")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "uno.zip").read_bytes()[:5000])
    causes = {"pole": "another environment", "memory": "recurrent", "cut": "damaged", "no": "no St"}
    for name, cause in causes.items():
        with pytest.raises((ValueError, OSError), match=cause):
            make_agent(f"sb3:{tmp_path}/{name}.zip")


@pytest.mark.parametrize("env_id", GAMES)
def test_load_agent_takes_the_champion_by_name(env_id):
    policy, views = opinionated_model(env_id).policy, views_of(GAMES[env_id], 2)
    policy.load_agent("Champion")
    observations, masks = arrays_of(views)
    expected = torch.from_numpy(make_agent("champion").scores(observations)).log_softmax(dim=1)
    logits = policy.get_distribution(torch.from_numpy(observations)).distribution.logits
    torch.testing.assert_close(logits[masks == 1], expected[masks == 1], atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("options", "policy"),
    [({"observation": "compact"}, "MlpPolicy"), ({"history": 5}, "MultiInputPolicy")],
)
def test_models_of_other_observations_are_given_those(options, policy, tmp_path):
    rules = GAMES["UnoOfficial-v0"]
    model = MaskablePPO(policy, make_vec_env("UnoOfficial-v0", **options), seed=0)
    model.save(tmp_path / "model")
    agent = make_agent(f"sb3:{tmp_path}")
    for view in views_of(rules, 1)[::4]:
        seen, mask = view.observation(**options), view.action_mask()
        assert agent.act(view) == model.predict(seen, action_masks=mask, deterministic=True)[0]
    rivals = make_vec_env("UnoOfficial-v0", 8, seed=0, opponents=agent)
    rivals.reset()  # the model is asked for the moves before each learner's first turn
    with pytest.raises(ValueError, match="plays UNO with challenges, not UNO"):
        agent.act(views_of(UnoRules(), 1)[0])
    with pytest.raises(ValueError, match="needs the vector observation"):
        MaskablePPO(CardPolicy, model.env)


def trained_under_vec_normalize(folder, **settings):
    env = VecNormalize(make_vec_env(n_envs=8, seed=0), **settings)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=64, n_epochs=1, seed=0).learn(64)
    model.save(folder / "a+b.zip")
    env.save(folder / "vecnormalize.pkl")
    return model, env


def test_a_normalised_model_plays_with_its_statistics_and_is_refused_without(tmp_path):
    model, env = trained_under_vec_normalize(tmp_path)
    observations, masks = arrays_of(views_of(OneCardRules()))
    expected = model.predict(
        env.normalize_obs(observations), action_masks=masks, deterministic=True
    )[0]
    path, statistics = tmp_path / "a+b.zip", tmp_path / "vecnormalize.pkl"
    for agent in (
        make_agent(f"sb3:{path}+{statistics}"),
        make_agent(f"sb3:{tmp_path}/a+b + vecnormalize.pkl"),
        SavedModelAgent(path, statistics=statistics),
    ):
        assert agent.act_batch(observations, masks).tolist() == expected.tolist()
    with pytest.raises(ValueError, match=r"a\+b.zip\+.*vecnormalize.pkl"):
        make_agent(f"sb3:{path}")
    statistics.unlink()
    model.set_env(env)  # which forgets the last observations
    model.save(tmp_path / "later.zip")
    for each in (path, tmp_path / "later.zip"):
        with pytest.raises(ValueError, match=r"VecNormalize\.save"):
            make_agent(f"sb3:{each}")

    VecNormalize(make_vec_env("Uno-v0")).save(tmp_path / "uno.pkl")
    causes = {
        "uno.pkl": "other observations",
        "a+b.zip": "cannot load",
        "no.pkl": "no VecNormalize",
    }
    for name, cause in causes.items():
        with pytest.raises((ValueError, OSError), match=cause):
            make_agent(f"sb3:{path}+{name}")


def test_normalised_rewards_alone_need_no_statistics(tmp_path):
    trained_under_vec_normalize(tmp_path, norm_obs=False)
    with warnings.catch_warnings(action="error"):
        assert make_agent(f"sb3:{tmp_path}/a+b.zip").game == "onecard"


def test_a_saved_model_knows_its_frame(tmp_path):
    env = make_vec_env("Uno-v0", 16, seed=0, canonical=True)
    model = MaskablePPO("MlpPolicy", env, n_steps=8, seed=0)
    model.save(tmp_path / "model.zip")
    agent = make_agent(f"sb3:{tmp_path / 'model.zip'}")
    views = [Game(UnoRules(), seed).view() for seed in range(40)]
    observations = np.array([view.observation(canonical=True) for view in views])
    masks = np.array([view.action_mask(canonical=True) for view in views])
    chosen = model.predict(observations, action_masks=masks, deterministic=True)[0]
    real = [view.real_actions(canonical=True)[at] for view, at in zip(views, chosen, strict=True)]
    assert [agent.act(view) for view in views] == real != chosen.tolist()
    for method in (agent.probabilities_batch, agent.preferences_batch):
        assert (method(observations, masks).argmax(1) == chosen).all()
