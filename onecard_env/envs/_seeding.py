"""From the seed or generator that an environment is given to the seeds of its games."""

from typing import Any

import numpy as np

from .._support.seeding import seed_word, stream
from .._support.validation import whole_number
from ._episodes import Episodes


def game_seeds(seed: Any, games: int) -> list[Any]:
    """A seed for each game, from a list of them or from one number.

    Game 0 gets that number, as a single environment would. The others' seeds are spread over all 64
    bits: with ``seed + i``, runs with adjacent seeds would share nearly all their games.
    """
    if isinstance(seed, list | tuple | range) or np.ndim(seed):
        if len(seed) != games:
            raise ValueError(f"expected {games} seeds, one a game, not {len(seed)}")
        return list(seed)
    first = whole_number("seed", seed, 0)
    others = stream("vector", int(seed_word(first))).generate_state(games - 1, np.uint64)
    return [first, *others.tolist()]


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
