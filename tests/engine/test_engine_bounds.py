"""The kernels stay within their memory."""

import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from playing import ENV_IDS, GAMES, rollout

from onecard_env._state.rows import aligned_zeros

HERE = Path(__file__).parent
GUARD, FILLER = 256, 0xFF  # four such bytes are a NaN, and one is a mask's -1


@pytest.mark.slow
def test_a_run_with_numbas_bounds_checks():
    # Level 1 compiles soonest and can be cached, in a folder apart from the unchecked code.
    switches = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_OPT": "1",
        "NUMBA_CACHE_DIR": str(HERE / "__pycache__" / "checked"),
        "PYTHONPATH": str(HERE.parent),
    }
    result = subprocess.run(
        [sys.executable, HERE / "checked_run.py"],
        env=os.environ | switches,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout) == (0, "all in bounds\n"), result.stderr


@pytest.mark.parametrize("name", GAMES)
@pytest.mark.parametrize(("players", "decks"), [(2, 1), (10, 32), (4, 16)])
def test_writes_by_address_fill_their_arrays_and_nothing_beyond(name, players, decks):
    """Numba's checks cannot see how much a kernel writes at an address, but guard bytes can."""
    buffers = []

    def guarded(array):
        buffers.append(buffer := aligned_zeros((array.nbytes + 2 * GUARD,), np.uint8))
        buffer[:] = FILLER
        return buffer[GUARD:-GUARD].view(array.dtype).reshape(array.shape)

    def guarded_copy(array):
        inside = guarded(array)
        inside[:] = array
        return inside

    def guarded_arrays():
        observations, masks, rewards = new_arrays()
        return guarded(observations), guarded(masks), guarded_copy(rewards)

    settings = {"players": players, "decks": decks, "free_draw": True, "max_turns": 200}
    envs = gymnasium.make_vec(ENV_IDS[name], 1, opponents="random", rounds=2, **settings)
    table, new_arrays = envs._batch, envs._batch.new.arrays
    table.rows, table.episodes = guarded_copy(table.rows), guarded_copy(table.episodes)
    table.new.arrays = guarded_arrays
    for observations, *_, info in rollout(envs, 150):
        assert not np.isnan(observations).any()
        assert info["action_mask"].min() == 0
    assert len(buffers) > 450
    assert all((np.r_[buffer[:GUARD], buffer[-GUARD:]] == FILLER).all() for buffer in buffers)
