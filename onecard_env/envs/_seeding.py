"""From the seed or generator that an environment is given to the seeds of its games."""

from typing import Any

import numpy as np

from .._support import seeding
from .._support.validation import whole_number
from ._episodes import Episodes


def game_seeds(seed: Any, games: int) -> list[Any]:
    """A seed for each game, from a list of them or from one number."""
    if isinstance(seed, list | tuple | range) or np.ndim(seed):
        if len(seed) != games:
            raise ValueError(f"expected {games} seeds, one a game, not {len(seed)}")
        return list(seed)
    first = whole_number("seed", seed, 0)
    return [first, *seeding.game_seeds(first, games)[1:].tolist()]


class SeedsItsDeals:
    """Comes before Gymnasium's class among the bases."""

    _batch: Episodes

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator to let it decide the next deals."""
        gymnasium_env: Any = super()
        generator: np.random.Generator = gymnasium_env.np_random
        return generator

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._seed_deals(generator)
        self._np_random: Any = generator
        self._np_random_seed: Any = -1

    def _seed_deals(self, generator: np.random.Generator) -> None:
        self._batch.seed_from(generator)
