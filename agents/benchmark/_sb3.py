"""A task's environments for Stable-Baselines3. This module loads torch."""

from collections.abc import Callable
from typing import Any

from onecard_env.sb3 import CardVecEnv


class CountedVecEnv(CardVecEnv):
    def __init__(self, count: Callable[[Any], Any], **keywords: Any) -> None:
        super().__init__(**keywords)
        self._envs: Any = count(self._envs)
