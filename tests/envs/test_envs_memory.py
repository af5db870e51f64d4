"""Large batches use memory again, but never memory that the caller still holds."""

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
