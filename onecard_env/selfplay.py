"""Advantages for self-play, where the seats of each game take turns in one stream of steps."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from ._support.gae import advantages_by_player
from ._support.validation import choice

__all__ = ["Advantages", "seat_advantages", "seat_rewards"]

_SURE_OF_LOSS = 4  # endings without any reward; a single round of UNO can be worth no points


class Advantages(NamedTuple):
    """Arrays of shape (steps, envs), each entry for the seat that moved in that step."""

    advantages: np.ndarray  # float32; 0 where not valid
    returns: np.ndarray  # float32; the critic's target, advantage + value
    valid: np.ndarray  # bool; leave the other steps out of every loss


def seat_rewards(info: Mapping[str, Any]) -> np.ndarray:
    """What a vector step paid each seat, as (envs, players), under any vectoriser and mode.

    In same-step mode, Gymnasium's own vectorisers move an ending's rewards into "final_info".
    """
    if "final_info" not in info:
        return np.asarray(info["rewards"])
    return np.where(info["_final_info"][:, None], info["final_info"]["rewards"], info["rewards"])


def seat_advantages(
    seats: ArrayLike,
    values: ArrayLike,
    rewards: ArrayLike,
    terminated: ArrayLike,
    truncated: ArrayLike,
    *,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ended_before: ArrayLike | None = None,
    final_values: ArrayLike | None = None,
    final_seats: ArrayLike | None = None,
    gamma: float = 1.0,
    gae_lambda: float = 0.95,
) -> Advantages:
    """Generalized advantage estimation (GAE) for a rollout made with ``opponents=None``.

    Each seat's own decisions form its trajectory. A decision earns all that the seat is paid until
    its next decision, also on other seats' steps. `gamma` and `gae_lambda` apply once a decision.

    Args:
        seats: (steps + 1, envs), ``info["seat"]`` before each step and after the last.
        values: the critic's values of those observations. Either (steps + 1, envs), for the seat
            on turn, or (steps + 1, envs, players), for every seat by its number.
        rewards: (steps, envs, players), `seat_rewards` of each step's info.
        terminated, truncated: (steps, envs), from each step.
        autoreset_mode: the environment's.
        ended_before: next-step mode only. (envs,), ``terminated | truncated`` from the step before
            this rollout, or False after a reset.
        final_values: the other modes only. (steps, envs) or (steps, envs, players), like `values`:
            the values of ``info["final_obs"]``. They are read only where a game was truncated.
        final_seats: (steps, envs), ``info["final_info"]["seat"]``. It is needed with
            `final_values` that are for the seat on turn.

    A step is not valid if it only dealt a new game, or if the game was cut off after it (by
    truncation or by the rollout's end) and no value was given to bootstrap that seat from.
    """
    rewards = np.asarray(rewards, np.float64)
    if rewards.ndim != 3:
        raise ValueError(
            "rewards must have the shape (steps, envs, players), from seat_rewards(info), "
            f"not {rewards.shape}"
        )
    steps, envs, players = rewards.shape
    seats = _seats("seats", seats, (steps + 1, envs), players)
    values = _values("values", values, (steps + 1, envs), players)
    terminated = _flags("terminated", terminated, (steps, envs))
    ended = terminated | _flags("truncated", truncated, (steps, envs))
    for name, number in (("gamma", gamma), ("gae_lambda", gae_lambda)):
        if not 0 <= number <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {number}")

    by_seat, known = _by_seat(values, seats, players)
    if (mode := _mode_name(autoreset_mode)) == "next_step":
        if final_values is not None or final_seats is not None:
            raise ValueError("in next-step mode `values` holds the final values; leave them out")
        only_deals = _deal_steps(ended, ended_before)
        final, final_known = by_seat[1:], known[1:]
    else:
        is_unpaid = terminated.sum() >= _SURE_OF_LOSS and not rewards[terminated].any()
        if is_unpaid and mode == "same_step":
            raise ValueError(
                "no game pays anything at its end; take each step's rewards from "
                "seat_rewards(info), since they may lie in info['final_info']"
            )
        only_deals = np.zeros((steps, envs), bool)
        final, final_known = _final_values(final_values, final_seats, rewards.shape)

    is_mover = seats[:-1, :, None] == np.arange(players)
    advantages, valid = advantages_by_player(
        np,
        values=by_seat,
        is_visited=is_mover,
        rewards=rewards,
        ended=ended,
        final_values=np.where(terminated[..., None], 0, final),
        is_final_known=terminated[..., None] | final_known,
        is_last_known=known[-1],
        gamma=gamma,
        gae_lambda=gae_lambda,
    )
    valid = valid[is_mover].reshape(steps, envs) & ~only_deals
    advantages = np.where(valid, advantages[is_mover].reshape(steps, envs), 0)
    returns = advantages + by_seat[:-1][is_mover].reshape(steps, envs)
    return Advantages(advantages.astype(np.float32), returns.astype(np.float32), valid)


def _mode_name(mode: Any) -> str:
    if mode in [known.value for known in AutoresetMode]:
        mode = AutoresetMode(mode)
    name = mode.name if isinstance(mode, AutoresetMode) else mode
    names = [known.name.lower() for known in AutoresetMode]
    return choice("autoreset_mode", name, names)


def _deal_steps(ended: np.ndarray, ended_before: ArrayLike | None) -> np.ndarray:
    """In next-step mode: the steps that follow a game's end, and ignore their action."""
    if ended_before is None:
        raise ValueError(
            "next-step mode needs ended_before: terminated | truncated from the step before this "
            "rollout, or False after a reset. For another mode, give autoreset_mode"
        )
    if np.ndim(ended_before) == 0:
        ended_before = np.full(ended.shape[1], ended_before)
    before = _flags("ended_before", ended_before, ended.shape[1:])
    only_deals = np.concatenate([before[None], ended])[:-1]
    if (only_deals & ended).any():
        raise ValueError(
            "a game ends on the step after an ending, which next-step mode never gives; "
            "check autoreset_mode and ended_before"
        )
    return only_deals


def _final_values(
    values: ArrayLike | None, seats: ArrayLike | None, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    if values is None:
        return np.zeros(shape), np.zeros(shape, bool)
    values = _values("final_values", values, shape[:2], shape[2])
    if values.ndim == 3:
        return values, np.ones(shape, bool)
    if seats is None:
        raise ValueError("final_values for the seat on turn need final_seats to say which seat")
    return _by_seat(values, _seats("final_seats", seats, shape[:2], shape[2]), shape[2])


def _by_seat(values: np.ndarray, seats: np.ndarray, players: int) -> tuple[np.ndarray, np.ndarray]:
    """Values with an axis for the seats, and which of them the critic gave."""
    if values.ndim == 3:
        return values, np.ones(values.shape, bool)
    known = seats[..., None] == np.arange(players)
    return np.where(known, values[..., None], 0), known


def _shaped(name: str, given: ArrayLike, *shapes: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(given)
    if array.shape not in shapes:
        expected = " or ".join(map(str, shapes))
        raise ValueError(
            f"to fit rewards, {name} must have the shape {expected}, not {array.shape}"
        )
    return array


def _values(name: str, given: ArrayLike, shape: tuple[int, ...], players: int) -> np.ndarray:
    return _shaped(name, given, shape, (*shape, players)).astype(np.float64)


def _flags(name: str, given: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    return _shaped(name, given, shape).astype(bool)


def _seats(name: str, given: ArrayLike, shape: tuple[int, ...], players: int) -> np.ndarray:
    seats = _shaped(name, given, shape)
    if not np.isin(seats, np.arange(players)).all():
        raise ValueError(f"{name} must hold seat numbers from 0 to {players - 1}")
    return seats.astype(np.intp)
