"""Step the vector environment inside `jax.jit` and `jax.lax.scan`, through `io_callback`.

The games stay on the CPU. They change with each call, so the callback must be ordered, and cannot
go under `vmap` or `grad`: collect a rollout first, and then differentiate the loss.
"""

import argparse
import time

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import io_callback

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--envs", type=int, default=1024)
parser.add_argument("--steps", type=int, default=500)
args = parser.parse_args()

# JAX copies a large argument of the callback on a second thread. It has a thread for each core or
# for each CPU device, whichever are more, so on one core it would wait for ever.
jax.config.update("jax_num_cpu_devices", 2)

envs = gymnasium.make_vec("onecard_env:Uno-v0", args.envs, players=2, opponents="random")
observations, info = envs.reset(seed=0)
seen = observations, info["action_mask"]
shapes = *seen, np.zeros(args.envs, np.float32), np.zeros(args.envs, bool)
seconds_in_games = []


def step_games(actions):
    actions = np.asarray(actions)
    start = time.process_time()
    observations, rewards, terminated, truncated, info = envs.step(actions)
    seconds_in_games.append(time.process_time() - start)
    return observations, info["action_mask"], rewards.astype(np.float32), terminated | truncated


def rollout(weights, seen, key):
    def step(seen, key):
        observations, masks = seen
        actions = jax.random.categorical(key, jnp.where(masks, observations @ weights, -jnp.inf))
        observations, masks, rewards, ended = io_callback(step_games, shapes, actions, ordered=True)
        return (observations, masks), (rewards, ended)

    return jax.lax.scan(step, seen, jax.random.split(key, args.steps))


weights = jnp.zeros((observations.shape[1], envs.single_action_space.n))  # so it plays at random
compiled = jax.jit(rollout).lower(weights, seen, jax.random.key(0)).compile()
start = time.process_time()
seen, (rewards, ended) = jax.block_until_ready(compiled(weights, seen, jax.random.key(0)))
whole = (time.process_time() - start) / args.steps
in_games = np.mean(seconds_in_games)
print(f"won {rewards.sum():.0f} of {ended.sum()} games")
print(f"CPU microseconds a step: {1e6 * whole:.0f}, of which the games took {1e6 * in_games:.0f}")
