"""The settings of a run that decide how its games are played."""

from dataclasses import dataclass

from onecard_env.rules import Rules


@dataclass(frozen=True)
class Settings:
    rules: Rules
    seed: int
    playouts: int | None = None  # of the advantage estimator; None for the plain one
    move_time: float | None = None
    forfeits: bool = False
    memory_limit: float | None = None  # GiB for a worker; a move time and forfeits imply one

    @property
    def is_strict(self) -> bool:
        """Whether each agent with a user's code is asked move by move, in a worker."""
        return self.memory_limit is not None
