"""The numbers of the champion's method."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    # The policy tends to the softmax of the moves' win probabilities divided by a temperature,
    # which falls from the first value to the last.
    first_temperature: float
    last_temperature: float
    learning_rate: float
    critic_rate: float  # also the belief network's learning rate
    weight_decay: float
    horizon: int  # a move is followed for this many of the learner's turns
    trace: float  # λ: the weight of later turns against the critic's estimate at each
    forced_share: float  # the share of turns without a choice that the critic learns from
    critic_only: float  # the share of the run, at its start, in which the policy stays as it is
    # Taken from the value of a voluntary draw, for each card held. Under `free_draw`, hoarding
    # cards costs almost nothing, and self-play would drift into games of hundreds of turns.
    draw_cost: float
    margin: float  # most moves that score this far below the best are not tried


SCORE_UNIT = 0.002  # the win probability that a point of a saved network's score stands for
FROM_SCRATCH = Schedule(0.02, 0.004, 0.01, 0.01, 0.1, 3, 0.7, 0.3, 0.0, 0.0, float("inf"))
FINE_TUNING = Schedule(0.004, SCORE_UNIT, 1e-3, 3e-3, 0.01, 6, 0.85, 0.12, 0.07, 0.0015, 4.0)
# Warmer, so that a move that the first network rates far too low still gets a gradient.
LEARNING_TO_READ = Schedule(0.012, 0.006, 3e-3, 8e-3, 0.03, 4, 0.8, 0.12, 0.05, 0.0007, 4.0)
MIXED_OPPONENTS = {"self": 0.45, "heuristic": 0.25, "random": 0.3}


def schedule_for(init: str | None, recent_moves: bool) -> Schedule:
    if init is None:
        return FROM_SCRATCH
    return LEARNING_TO_READ if recent_moves else FINE_TUNING
