"""What a run found, as plain data."""

from dataclasses import dataclass, field

import numpy as np

from onecard_env.records import Record
from onecard_env.rules import Rules


@dataclass(frozen=True)
class Result:
    """`agent` in one seat, with `against` in all the others. Tied winners share the win.

    In a tournament the other seats hold the other entrants.
    """

    agent: str
    against: str
    games: int
    win_rate: float
    ci95: tuple[float, float]
    mean_score: float
    score_ci95: tuple[float, float]
    truncated: int  # games that the turn limit cut short
    faults: int = 0  # games that the agent forfeited
    withdrawn: str | None = None  # the reason, if the agent was
    # In a tournament:
    rank: int | None = None  # 1, plus the number of entrants that are clearly better
    tied_with: tuple[str, ...] = ()  # the entrants that cannot be told apart from this one
    # With the advantage estimator, which then gives `win_rate` and `ci95`:
    plain_win_rate: float | None = None
    plain_ci95: tuple[float, float] | None = None
    games_saved: float | None = None  # plain play needs this many times the games


@dataclass(frozen=True)
class Difference:
    """The win rate of `agent` minus that of `other`, paired by deal.

    `more_games` is 0 if the interval excludes zero. Otherwise it estimates how many more games
    give 80% power to detect the observed gap.
    """

    agent: str
    other: str
    difference: float
    ci95: tuple[float, float]
    more_games: int
    verdict: str


@dataclass(frozen=True)
class Rating:
    """A Bradley-Terry rating on the Elo scale. The ratings of a run have mean 0."""

    agent: str
    rating: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Conduct:
    """An agent's faults and speed, over all its seats, in a run with limits or forfeits.

    `record` is the game up to the first fault. Bundled agents are not timed.
    """

    agent: str
    faults: int
    first_fault: str | None
    record: Record | None
    withdrawn: str | None
    seconds_per_move: float | None = field(compare=False)


@dataclass(frozen=True)
class Exploitability:
    """What a local best response won above an equal share, at a table of `agent`.

    The best possible opponent would gain at least as much.
    """

    agent: str
    games: int
    gain: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Findings:
    """The data of a `Report`."""

    rules: Rules
    seed: int
    results: tuple[Result, ...]
    differences: tuple[Difference, ...]
    ratings: tuple[Rating, ...]
    interrupted: bool
    tournament: bool = False
    until_clear: bool = False
    playouts: int | None = None  # of the advantage estimator
    conduct: tuple[Conduct, ...] = ()
    agents: tuple[str, ...] = ()  # the entrants, in the order in which they were given
    # For each agent that was given as "best", the network that played:
    networks: dict[str, str] = field(default_factory=dict, hash=False)
    # For each agent that counts events, as a `TextAgent` does, the totals over all workers:
    counts: dict[str, dict[str, int]] = field(default_factory=dict, hash=False)
    exploitability: tuple[Exploitability, ...] = ()

    @property
    def estimator(self) -> str:
        return "plain" if self.playouts is None else "advantage"

    @property
    def payoffs(self) -> np.ndarray:
        """A round robin's win rates: of ``agents[row]``, at a table of ``agents[column]``.

        The diagonal is an equal share. A pairing that played no game has NaN.
        """
        place = {name: at for at, name in enumerate(self.agents)}
        if len({result.against for result in self.results}) < 2:
            raise ValueError("only a round robin has payoffs")
        payoffs = np.full((len(place), len(place)), 1 / self.rules.players)
        for each in self.results:
            payoffs[place[each.agent], place[each.against]] = (
                each.win_rate if each.games else np.nan
            )
        return payoffs
