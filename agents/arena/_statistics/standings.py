"""Where a run stands: who is withdrawn, whether to stop, and the report."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._playing.formats import Against, RoundRobin, Tournament
from .._playing.matches import Matches, Played
from .._playing.referee import FAULT, LEAD, PLAIN_WIN, SAME, SCORE, TRUNCATED, WIN, FaultLog
from .ratings import rate
from .results import Conduct, Difference, Findings, Rating, Result
from .sums import ALPHA, Intervals, RunningSums, Sums

_EARLY_ALPHA = 0.01  # of ALPHA, for all the looks before the last game; the rest is for that one
_POWER = (1.96 + 0.84) / 1.96  # a gap of this many margins is detected with 80% power
_SMALLEST_GAP = 0.1  # in margins: an estimate from a smaller one would be noise


class Standings:
    """`withdrawn` has the entrants that play no more, and `live` the columns left."""

    def __init__(self, matches: Matches, precision: float | None, until_clear: bool) -> None:
        self._matches = matches
        self._precision = precision
        self._until_clear = until_clear
        self._is_tournament = isinstance(matches, Tournament)
        is_advantage = matches.settings.playouts is not None
        alpha = _EARLY_ALPHA if until_clear else ALPHA
        self._intervals = Intervals(until_clear, is_advantage, alpha)
        self._running = RunningSums(matches.rules.players, len(matches.columns))
        self.fault_logs = [FaultLog() for _ in matches.entrants]
        self._final_sums: dict[int, Sums] = {}  # of the columns that a withdrawal has ended
        self.withdrawn: set[int] = set()
        self.deals_needed = math.inf  # for the precision, as far as can be told
        self.live = list(range(len(matches.columns)))
        self._withdraw({})

    @property
    def deals(self) -> int:
        return self._running.sums.deals

    def add(self, played: Played) -> bool:
        """Count in the next deals. Returns whether the run is over."""
        is_enough = self._running.add(played.means, self._is_enough)
        self.note(played.fault_logs)
        return is_enough or not self.live

    def note(self, fault_logs: dict[int, FaultLog]) -> None:
        """Add to the entrants' fault_logs, and withdraw those who have failed too often."""
        for number, log in fault_logs.items():
            self.fault_logs[number].add(log)
        reasons = {number: self.fault_logs[number].withdrawal for number in fault_logs}
        if leaving := {number: reason for number, reason in reasons.items() if reason}:
            self._withdraw(leaving)

    def _withdraw(self, reasons: dict[int, str]) -> None:
        matches = self._matches
        opponent = max(reasons, default=0)
        if isinstance(matches, Against) and opponent >= len(matches.columns):
            name = matches.entrants[opponent].name
            raise ValueError(f"the opponent {name} cannot play: {reasons[opponent]}")
        self.withdrawn.update(reasons)
        absent = frozenset(self.withdrawn)
        live = matches.live_columns(absent)
        self._final_sums |= dict.fromkeys(set(self.live).difference(live), self._running.sums)
        self.live = live
        self._pairs = np.array(matches.compared_columns(absent), int).reshape(-1, 2)

    def _is_enough(self, sums: Sums) -> bool:
        if self._precision is None and not self._until_clear:
            return False
        gaps, margins = self._gaps(sums)
        if self._until_clear and (np.abs(gaps) > margins).all():
            return True
        if self._precision is None:
            return False
        widest = np.concatenate([self._column_margins(sums, self.live), margins]).max()
        self.deals_needed = sums.deals * (widest / self._precision) ** 2
        return bool(widest <= self._precision)

    def _column_margins(self, sums: Sums, at: int | list[int]) -> Any:
        comparisons = max(1, len(self.live)) if self._is_tournament else 1
        variance = sums.variances[WIN, at]
        same = sums.means[SAME, at]
        return self._intervals.win_margin(sums, variance, comparisons, same)

    def _gaps(self, sums: Sums) -> tuple[np.ndarray, np.ndarray]:
        """The differences that the report gives, and their margins."""
        if len(self._pairs) == 0 and isinstance(self._matches, Against):
            # In the lone entrant's seat, the opponent would win an equal share.
            margins = self._intervals.win_margin(sums, sums.variances[LEAD], same=sums.means[SAME])
            return sums.means[LEAD, self.live], margins[self.live]
        return self._intervals.gaps(sums, self._pairs, max(1, len(self._pairs)))

    def findings(self, planned_deals: int, interrupted: bool) -> Findings:
        matches = self._matches
        settings = self._matches.settings
        sums = self._running.sums
        if self._until_clear and sums.deals == planned_deals:
            self._intervals = Intervals(False, self._intervals.is_advantage, ALPHA - _EARLY_ALPHA)
        results = {at: self._result(at, sums) for at in self.live}
        differences = self._differences(sums, results) if self.live else ()
        if self._is_tournament:
            results = dict(enumerate(_ranked(list(results.values()), differences)))
        ended = [self._result(at, final) for at, final in sorted(self._final_sums.items())]
        ended.sort(key=lambda result: result.withdrawn is not None)
        has_ratings = isinstance(matches, RoundRobin) and self.live
        return Findings(
            matches.rules,
            settings.seed,
            (*results.values(), *ended),
            differences,
            self._ratings(sums) if has_ratings else (),
            interrupted,
            tournament=self._is_tournament,
            until_clear=self._until_clear,
            playouts=settings.playouts,
            conduct=self._conduct() if settings.is_strict else (),
            agents=tuple(dict.fromkeys(matches.entrants[at].name for at, _ in matches.columns)),
            networks={each.name: each.network for each in matches.entrants if each.network},
            counts=self._counts(),
        )

    def _result(self, at: int, sums: Sums) -> Result:
        entrants = self._matches.entrants
        (agent, opponent) = self._matches.columns[at]
        means = sums.means[:, at]
        games = sums.deals * sums.players
        win_rate = float(means[WIN])
        score = float(means[SCORE])
        margin = 1.0
        score_margin = 0.0
        luck = {}
        if sums.deals > 1:
            margin = self._column_margins(sums, at)
            score_margin = self._intervals.margin(sums, sums.variances[SCORE, at])
            luck = self._plain_figure(sums, at, margin) if self._intervals.is_advantage else {}
        return Result(
            agent=entrants[agent].name,
            against=self._matches.field if opponent is None else entrants[opponent].name,
            games=games,
            win_rate=win_rate,
            ci95=_interval(win_rate, margin, 0, 1),
            mean_score=score,
            score_ci95=_interval(score, score_margin),
            truncated=round(means[TRUNCATED] * games),
            faults=round(means[FAULT] * games),
            withdrawn=self.fault_logs[agent].withdrawal,
            **luck,
        )

    def _plain_figure(self, sums: Sums, at: int, margin: float) -> dict[str, Any]:
        plain = dataclasses.replace(self._intervals, is_advantage=False)
        win_rate = float(sums.means[PLAIN_WIN, at])
        variance = sums.variances[PLAIN_WIN, at]
        # The plain margin's floor is left out, as it would flatter the estimator in a short run.
        ratio = (self._intervals.win_margin(sums, variance) / margin) ** 2
        return {
            "plain_win_rate": win_rate,
            "plain_ci95": _interval(win_rate, plain.win_margin(sums, variance), 0, 1),
            "games_saved": float(f"{ratio:.3g}"),
        }

    def _differences(self, sums: Sums, results: dict[int, Result]) -> tuple[Difference, ...]:
        names = [(results[a].agent, results[b].agent) for a, b in self._pairs.tolist()]
        if not names and isinstance(self._matches, Against):
            names = [(result.agent, result.against) for result in results.values()]
        gaps, margins = (values.tolist() for values in self._gaps(sums))
        return tuple(
            _difference(*pair, gap, margin, sums.deals * sums.players)
            for pair, gap, margin in zip(names, gaps, margins, strict=True)
        )

    def _ratings(self, sums: Sums) -> tuple[Rating, ...]:
        pairings = np.array(self._matches.columns)[self.live]
        numbers = np.unique(pairings)
        rated = rate(sums, self._intervals, self.live, numbers.searchsorted(pairings))
        # Rounding hides the last bits, which differ between linear algebra libraries.
        ratings, margins = (np.round(rated, 2) + 0.0).tolist()
        names = [self._matches.entrants[number].name for number in numbers]
        entries = (
            Rating(name, rating, (round(rating - margin, 2), round(rating + margin, 2)))
            for name, rating, margin in zip(names, ratings, margins, strict=True)
        )
        return tuple(sorted(entries, key=lambda entry: -entry.rating))

    def _counts(self) -> dict[str, dict[str, int]]:
        pairs = zip(self._matches.entrants, self.fault_logs, strict=True)
        return {entrant.name: dict(log.counts) for entrant, log in pairs if log.counts}

    def _conduct(self) -> tuple[Conduct, ...]:
        return tuple(
            Conduct(
                agent=entrant.name,
                faults=log.faults,
                first_fault=log.first_fault,
                record=log.record,
                withdrawn=log.withdrawal,
                seconds_per_move=log.seconds / log.moves if log.moves else None,
            )
            for entrant, log in zip(self._matches.entrants, self.fault_logs, strict=True)
        )


def _difference(agent: str, other: str, gap: float, margin: float, games: int) -> Difference:
    if abs(gap) > margin:
        more = 0
        better, worse = (agent, other) if gap > 0 else (other, agent)
        verdict = f"{better} is better than {worse}"
    else:
        needed = games * (_POWER / max(abs(gap) / margin, _SMALLEST_GAP)) ** 2
        more = int(float(f"{needed - games:.2g}"))
        verdict = f"too close to call: about {more:,} more games needed"
    return Difference(agent, other, gap, _interval(gap, margin, -1, 1), more, verdict)


def _ranked(results: list[Result], differences: tuple[Difference, ...]) -> list[Result]:
    """Best first. An entrant's rank is 1 and the number of those who are clearly better."""
    ranks = {result.agent: 1 for result in results}
    ties = set()
    for each in differences:
        if each.more_games:
            ties |= {(each.agent, each.other), (each.other, each.agent)}
        else:
            ranks[each.other if each.difference > 0 else each.agent] += 1
    ordered = sorted(results, key=lambda result: -result.win_rate)
    return [
        dataclasses.replace(
            result,
            rank=ranks[result.agent],
            tied_with=tuple(each.agent for each in ordered if (result.agent, each.agent) in ties),
        )
        for result in ordered
    ]


def _interval(
    centre: float, margin: float, low: float = -math.inf, high: float = math.inf
) -> tuple[float, float]:
    """Cut off at the limits. An unbiased estimate may lie beyond them, and is then the limit."""
    low, high = min(low, centre), max(high, centre)
    return float(max(centre - margin, low)), float(min(centre + margin, high))
