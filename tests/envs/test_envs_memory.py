"""Batches use memory again, but never memory that the caller still holds."""

import copy
import weakref

import gymnasium
import numpy as np
import pytest
import torch

HOLDERS = {
    "array": lambda array: array,
    "view of a row": lambda array: array[5][::2],
    "tensor": lambda array: torch.from_numpy(array)[5],
    "memoryview": memoryview,
}


def steps(count):
    envs = gymnasium.make_vec("onecard_env:OneCard-v0", 4096, opponents=None)
    _, info = envs.reset(seed=0)
    for step in range(count):
        envs = copy.deepcopy(envs) if step == 2 else envs
        observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        yield observations, info["action_mask"]


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_what_is_held_never_changes(hold):
    kept = [(hold(array), np.asarray(hold(array.copy()))) for pair in steps(9) for array in pair]
    assert all(np.array_equal(held, then) for held, then in kept)


def test_what_is_dropped_is_used_again():
    """New memory often has an old address too, so this follows the arrays that own the memory."""
    owners = [
        weakref.ref(observations.base)
        for observations, _ in steps(30)
        if observations.base is not None
    ]
    assert len(owners) == 30
    assert len(set(map(id, owners[5:]))) <= 3  # an object has one plain weak reference


@pytest.mark.parametrize("games", [1, 64, 1500])
def test_no_step_changes_what_an_earlier_one_gave(games):
    """Small arrays are rows of one slab, so the caller here also scribbles on all of them."""
    envs, twin = (gymnasium.make_vec("onecard_env:Uno-v0", games, opponents=None) for _ in "ab")
    envs.reset(seed=0), twin.reset(seed=0)
    kept = []
    for step in range(70):
        actions = envs.suggest("random")
        *arrays, info = envs.step(actions)
        np.testing.assert_equal((*arrays, info), twin.step(actions))
        for array in (*arrays[1:], *info.values()):
            array[:] = step % 2
            kept.append((array, step % 2))
    assert all((array == value).all() for array, value in kept)


def test_actions_may_be_strided_and_read_only():
    envs, twin = (gymnasium.make_vec("onecard_env:OneCard-v0", 16) for _ in "ab")
    envs.reset(seed=0), twin.reset(seed=0)
    actions = envs.suggest("first")
    backwards = actions[::-1].repeat(2)
    backwards.flags.writeable = False
    np.testing.assert_equal(envs.step(backwards[::-2]), twin.step(actions))
