"""`TextEnv`: the same games as the other environments, with prompts and replies."""

import copy
import pickle
import re

import gymnasium
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from onecard_agents.advice import advise
from onecard_agents.bridges import TextAgent, TextEnv
from onecard_env import Game, OneCardRules, Pool, UnoRules

DUEL = UnoRules(players=2)


def first_move(prompt):
    return "Move: " + re.findall("Legal moves: (.*)", prompt)[-1].split(", ")[0]


def play(env, prompt):
    steps = []
    for _ in range(10_000):
        prompt, reward, terminated, truncated, info = env.step(first_move(prompt))
        steps.append((prompt, reward))
        assert not info["illegal_action"]
        if terminated or truncated:
            return steps
        assert prompt == TextAgent.default_prompt(env.game.view(info["seat"]))
        assert len(env.game.legal_actions()) > 1
    raise AssertionError("the episode does not end")


def test_gymnasium_accepts_it():
    check_env(TextEnv(DUEL), skip_render_check=True)
    envs = gymnasium.vector.SyncVectorEnv([lambda: TextEnv(DUEL)] * 2)
    prompts, _ = envs.reset(seed=0)
    assert envs.step((first_move(prompts[0]), "♥?"))[1].tolist() == [0, -1]


@pytest.mark.parametrize("keywords", [{}, {"copy": False}, {"shared_memory": False}])
def test_an_async_vector_env_gives_the_prompts(keywords):
    def make():
        return TextEnv(DUEL, "random", prompt=lambda view: "♥" * 20_000 + str(view.hand))

    single = make()
    envs = gymnasium.vector.AsyncVectorEnv([make, make], **keywords)
    try:
        assert tuple(envs.reset(seed=0)[0]) == tuple(single.reset(seed=s)[0] for s in (0, 1))
        prompts = envs.step(("draw", "no\0move"))[0]
        assert prompts[1] == single.step("no\0move")[0]
        assert isinstance(prompts, tuple) or keywords == {"copy": False}
    finally:
        envs.close()


@pytest.mark.parametrize("reward", ["win", "regret"])
def test_without_opponents_the_rewards_of_all_seats_hold_the_reward(reward):
    env = TextEnv(UnoRules(players=2, initial_cards=3), None, reward=reward, deals=100, retries=1)
    prompt, info = env.reset(seed=1)
    paid, is_over = [], False
    while not is_over:
        for reply in ("?", first_move(prompt)):
            seat = info["seat"]
            prompt, amount, is_over, _, info = env.step(reply)
            assert info["rewards"][seat] == amount
            assert info["rewards"][1 - seat] == 0 or (is_over and reward == "win")
            paid.append(amount)
    assert -1 in paid
    assert any(-1 < amount < 0 for amount in paid) == (reward == "regret")


@pytest.mark.parametrize(
    ("rules", "opponents"),
    [
        (OneCardRules(initial_cards=1), "random"),  # many games end before the first choice
        (UnoRules.official(players=3), ["heuristic", lambda view: view.legal_actions()[-1]]),
        (UnoRules(players=2, max_turns=20), Pool({"a": "random", "b": "first"})),
        (DUEL, None),
    ],
)
def test_every_game_goes_as_in_the_plain_environment(rules, opponents):
    env = TextEnv(rules, opponents=opponents)
    name = "Uno-v0" if rules.game == "uno" else "OneCard-v0"
    plain = gymnasium.make(name, rules=rules, opponents=opponents, skip_forced=True).unwrapped
    for seed in range(30 if rules.initial_cards == 1 else 4):
        steps = play(env, env.reset(seed=seed)[0])
        plain.reset(seed=seed)
        for _ in range(len(steps) + 1):
            _, reward, *ended, _ = plain.step(plain.action_masks().argmax())
            if any(ended):
                break
        assert sum(paid for _, paid in steps) == reward
        assert (env.game.hand(0), env.game.turns) == (plain.game.hand(0), plain.game.turns)
        with pytest.raises(ResetNeeded):
            env.step("draw")


def test_rollouts_start_from_one_position():
    env = TextEnv(DUEL, "random")
    prompt = env.step(first_move(env.reset(seed=3)[0]))[0]
    game, twins = env.game, [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert play(twins[0], prompt) == play(twins[1], prompt) == play(env, prompt)
    runs = []
    for _ in range(2):
        assert env.reset(seed=0, options={"game": game})[0] == prompt
        runs.append(play(env, prompt))
    assert runs[0] == runs[1]


@pytest.mark.parametrize("reward", ["win", "regret"])
def test_bad_replies_cost_one_each_and_end_the_episode(reward):
    env = TextEnv(DUEL, reward=reward, deals=100)
    prompt, _ = env.reset(seed=0)
    for _ in range(2):
        again, paid, terminated, _, info = env.step("Good luck! 🙂")
        assert (paid, terminated, info["illegal_action"]) == (-1, False, True)
        assert again.startswith(f'{prompt}\n\nYou replied "Good luck! 🙂", but')
    assert env.step(first_move(prompt))[1] > -1
    assert [env.step("")[1:3] for _ in range(3)] == [(-1, False), (-1, False), (-1, True)]
    with pytest.raises(ResetNeeded):
        env.step("")


def test_regret_is_the_chance_that_a_move_gave_up():
    hands = [["red skip", "red 1"], ["red 2"]]  # the Skip wins for sure
    game, env = Game.from_position(DUEL, hands, "red 5"), TextEnv(DUEL, reward="regret")
    paid = {}
    for move in ("red skip", "red 1"):
        env.reset(seed=0, options={"game": game})
        paid[move] = env.step(move)[1]
    assert paid["red skip"] == 0
    assert paid["red 1"] == -advise(game.view(), deals=1000)[1].behind < -0.2


@pytest.mark.parametrize(
    ("rules", "keywords", "message"),
    [
        (2, {}, "rules must be"),
        ("poker", {}, "unknown game"),
        (DUEL, {"reward": "score"}, "unknown reward"),
        (DUEL, {"prompt": "Play!"}, "prompt must be a function"),
        (DUEL, {"oponents": "random"}, "did you mean 'opponents'"),
        (UnoRules(rounds=1000), {"reward": "regret"}, "at most 100 rounds"),
    ],
)
def test_misuse_is_named(rules, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextEnv(rules, **keywords)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "keywords", "rules"),
    [
        ("UnoText-v0", {"players": 2}, DUEL),
        ("UnoText-v0", {"rules": UnoRules.official()}, UnoRules.official()),
        ("OneCardText-v0", {}, OneCardRules()),
    ],
)
def test_the_ids_give_the_same_games(name, keywords, rules):
    env = gymnasium.make(f"onecard_env:{name}", **keywords)
    direct = TextEnv(rules)
    prompt, _ = env.reset(seed=3)
    assert prompt == direct.reset(seed=3)[0]
    assert env.step(first_move(prompt))[:4] == direct.step(first_move(prompt))[:4]
