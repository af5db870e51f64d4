"""Play UNO to 500 points through PettingZoo: a bundled agent against two that play at random."""

from onecard_env import aec_env, make_agent

env = aec_env("Uno-v0", players=3, target_score=500, reward="score")
env.reset(seed=0)
for seed, agent in enumerate(env.agents):
    env.action_space(agent).seed(seed)

heuristic = make_agent("heuristic", seed=0)
totals = dict.fromkeys(env.agents, 0.0)
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    totals[agent] += reward
    if terminated or truncated:
        action = None
    elif agent == "player_0":
        action = heuristic.act(env.game.view())  # the view holds only what this seat may know
    else:
        action = env.action_space(agent).sample(observation["action_mask"])
    env.step(action)

print(f"After {env.game.round} rounds:")
for agent, points in totals.items():
    print(f"{agent}: {points:.0f} points")
