"""Per-seat advantages, held to a plain reference on real rollouts."""

import gymnasium
import numpy as np
import pytest

from onecard_env.selfplay import seat_advantages

STEPS, ENVS = 80, 16
GAMMA, LAMBDA = 0.9, 0.7
GAMES = {
    "wins": ("Uno-v0", {"players": 2, "initial_cards": 2, "skip_forced": True}),
    "rounds": ("Uno-v0", {"players": 3, "initial_cards": 1, "rounds": 3, "reward": "margin"}),
    "turn limit": ("OneCard-v0", {"initial_cards": 2, "max_turns": 9}),
}


def rollout(name, mode):
    """Random play, from the step after the first game has ended."""
    env_id, settings = GAMES[name]
    envs = gymnasium.make_vec(env_id, ENVS, opponents=None, autoreset_mode=mode, **settings)
    rng, (_, info) = np.random.default_rng(0), envs.reset(seed=0)
    seats, steps = [info["seat"]], []
    for _ in range(2 * STEPS):
        masks = info["action_mask"]
        _, _, terminated, truncated, info = envs.step((masks * rng.random(masks.shape)).argmax(1))
        seats.append(info["seat"])
        steps.append((info["rewards"], terminated, truncated, info.get("final_info", info)["seat"]))
    rewards, terminated, truncated, final_seats = map(np.array, zip(*steps, strict=True))
    first = terminated.any(1).argmax() + 1
    kept = [array[first : first + STEPS] for array in (rewards, terminated, truncated, final_seats)]
    return np.array(seats[first : first + STEPS + 1]), *kept, (terminated | truncated)[first - 1]


def plain_advantages(decisions, bootstrap):
    """Textbook GAE, as a sum, over one seat's [step, value, reward] in one game."""
    values = [value for _, value, _ in decisions] + [bootstrap]
    errors = [
        reward + GAMMA * after - value
        for (_, value, reward), after in zip(decisions, values[1:], strict=True)
        if after is not None
    ]
    return {
        decisions[first][0]: sum((GAMMA * LAMBDA) ** k * e for k, e in enumerate(errors[first:]))
        for first in range(len(errors))
    }


def reference(seats, values, rewards, terminated, truncated, skips, final_seats, final_values):
    """One environment's advantages by step, from a list of decisions for each seat."""

    def value_for(seat, given, on_turn):
        if np.ndim(given):
            return given[seat]
        return given if seat == on_turn else None

    found, players = {}, range(rewards.shape[1])
    decisions = [[] for _ in players]
    for step, mover in enumerate(seats[:-1]):
        if skips[step]:
            continue
        decisions[mover].append([step, value_for(mover, values[step], mover), 0.0])
        for seat in players:
            if decisions[seat]:
                decisions[seat][-1][2] += rewards[step, seat]
            if terminated[step] or truncated[step]:
                cut_at = value_for(seat, final_values[step], final_seats[step])
                found |= plain_advantages(decisions[seat], 0.0 if terminated[step] else cut_at)
                decisions[seat] = []
    for seat in players:
        found |= plain_advantages(decisions[seat], value_for(seat, values[-1], seats[-1]))
    return found


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize("mode", ["next_step", "same_step", "same_step, no final values"])
@pytest.mark.parametrize("critic", ["seat on turn", "every seat"])
def test_advantages_agree_with_the_reference(name, mode, critic):
    mode, _, no_finals = mode.partition(",")
    seats, rewards, terminated, truncated, final_seats, before = rollout(name, mode)
    ended = terminated | truncated
    assert terminated.any()
    assert truncated.any() == (name == "turn limit")
    assert rewards[~ended].any() == (name == "rounds")
    assert rewards[terminated].any()

    shape = seats.shape + (rewards.shape[2:] if critic == "every seat" else ())
    values, finals = np.random.default_rng(1).normal(size=(2, *shape))
    finals, skips = finals[1:], np.zeros_like(ended)
    if mode == "next_step":
        assert before.any()
        options, finals, skips = {"ended_before": before}, values[1:], np.vstack([before, ended])
    elif no_finals:
        options, finals = {}, np.full(ended.shape, None)
    else:
        options = {"final_values": finals, "final_seats": final_seats}
    arrays = (seats, values, rewards, terminated, truncated)
    got = seat_advantages(*arrays, autoreset_mode=mode, gamma=GAMMA, gae_lambda=LAMBDA, **options)

    for env in range(ENVS):
        expected = reference(*(array[:, env] for array in (*arrays, skips, final_seats, finals)))
        assert np.flatnonzero(got.valid[:, env]).tolist() == sorted(expected)
        dense = [expected.get(step, 0) for step in range(STEPS)]
        assert got.advantages[:, env] == pytest.approx(dense, abs=1e-4)
    if critic == "every seat":
        values = np.take_along_axis(values, seats[..., None], 2)[..., 0]
    np.testing.assert_allclose(got.returns, got.advantages + values[:-1], atol=1e-4)


# Seat 0 moves, and seat 1 moves twice and wins.
ONE_GAME = {
    "seats": [[0], [1], [1], [1]],
    "values": [[0.5], [0.25], [0.75], [np.nan]],
    "rewards": [[[0, 0]], [[0, 0]], [[-1, 1]]],
    "terminated": [[False], [False], [True]],
    "truncated": [[False]] * 3,
    "ended_before": False,
}


def test_the_loser_is_paid_on_the_winners_step():
    advantages, returns, valid = seat_advantages(**ONE_GAME, gae_lambda=0.5)
    assert returns[:, 0].tolist() == [-1, 0.875, 1]
    assert advantages[:, 0].tolist() == [-1.5, 0.625, 0.25]
    assert valid.all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": [[0], [0], [1]]}, "from seat_rewards"),
        ({"values": [[0], [0], [0]]}, r"values must have the shape \(4, 1\) or \(4, 1, 2\)"),
        ({"seats": [[0], [1], [2], [0]]}, "seat numbers from 0 to 1"),
        ({"ended_before": None}, "needs ended_before"),
        ({"truncated": [[False], [True], [False]]}, "check autoreset_mode"),
        ({"final_values": [[0]] * 3}, "leave them out"),
        ({"autoreset_mode": "SameStep", "final_values": [[0]] * 3}, "need final_seats"),
        ({"autoreset_mode": "samestep"}, "did you mean 'same_step'"),
        ({"gamma": 99}, "gamma must be from 0 to 1"),
    ],
)
def test_a_rollout_that_does_not_fit_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        seat_advantages(**ONE_GAME | change)
