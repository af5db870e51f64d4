"""The global generators that a user's code may draw from: torch's, NumPy's and Python's."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch


def seed_globally(seed: int) -> None:
    """`seed` has 32 bits."""
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


@contextlib.contextmanager
def own_random_state(seed: int) -> Iterator[None]:
    """Seed them for a while, and then leave them as they were."""
    numpys = np.random.get_state()
    pythons = random.getstate()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(gpus):
            seed_globally(seed)
            yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
