"""Gymnasium's ``np_random``, for environments whose deals come from the kernel."""

from typing import Any

import numpy as np

from ._episodes import Episodes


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
        self._batch.seed_from(generator)
        self._np_random: Any = generator
        self._np_random_seed: Any = -1
