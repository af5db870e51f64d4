"""Generalized advantage estimation for several players at once, on NumPy or torch arrays."""

from types import ModuleType
from typing import Any


def advantages_by_player(
    library: ModuleType,
    *,
    values: Any,
    is_visited: Any,
    rewards: Any,
    ended: Any,
    final_values: Any,
    is_final_known: Any,
    is_last_known: Any,
    gamma: float,
    gae_lambda: float,
) -> tuple[Any, Any]:
    """The advantages, and whether each had a value to bootstrap from: ``[steps, envs, players]``.

    The steps that a player visits form its trajectory, and only there do the results have a
    meaning. A visit earns all that the player is paid until its next one.

    Args:
        library: ``numpy`` or ``torch``.
        values: ``[steps + 1, envs, players]``, before each step and after the last.
        is_visited, rewards: ``[steps, envs, players]``.
        ended: ``[steps, envs]``, whether the step ended its game.
        final_values, is_final_known: ``[steps, envs, players]``, what follows such an ending.
        is_last_known: ``[envs, players]``, which of the last `values` the critic gave.
    """
    where = library.where
    # Walking backward, these hold for each player what follows the step: its rewards until its
    # next visit, that visit's value and advantage, and whether the value is known.
    earned = next_advantage = library.zeros_like(rewards[0])
    next_value = values[-1]
    is_known = is_last_known
    advantages, valid = [], []
    for step in reversed(range(len(rewards))):
        is_over = ended[step][:, None]
        earned = where(is_over, 0, earned) + rewards[step]
        next_value = where(is_over, final_values[step], next_value)
        next_advantage = where(is_over, 0, next_advantage)
        is_known = where(is_over, is_final_known[step], is_known)

        target = earned + gamma * (next_value + gae_lambda * next_advantage)
        advantages.append(where(is_known, target - values[step], 0))
        valid.append(is_known)

        visits = is_visited[step]
        earned = where(visits, 0, earned)
        next_value = where(visits, values[step], next_value)
        next_advantage = where(visits, advantages[-1], next_advantage)
        is_known = is_known | visits
    return library.stack(advantages[::-1]), library.stack(valid[::-1])
