"""Best responses and regret minimisation, on arrays with a number for each sequence.

A *policy* has the probability of the sequence's last action, and a *plan* that of all its actions.
A *gain* is a share of the wins less one half. A game that is truncated counts as a tie.
"""

from typing import Any

from onecard_env._kernel.machine.compiler import inline, kernel


@kernel
def make_plan(sets: Any, policy: Any, plan: Any) -> None:
    plan[0] = plan[1] = 1.0
    for index in range(len(sets)):
        each = sets[index]
        for sequence in range(each.first, each.first + each.count):
            plan[sequence] = plan[each.parent] * policy[sequence]


@inline
def _gains_at_endings(endings: Any, plan: Any, gains: Any) -> None:
    for sequence in range(len(gains)):
        gains[sequence] = 0.0
    for index in range(len(endings)):
        ending = endings[index]
        gain = ending.chance * ((ending.winners & 1) - (ending.winners >> 1)) / 2
        gains[ending.sequences[0]] += gain * plan[ending.sequences[1]]
        gains[ending.sequences[1]] -= gain * plan[ending.sequences[0]]


@kernel
def best_gain(sets: Any, endings: Any, plan: Any, gains: Any) -> float:
    """What a best response to the plan gains, over both seats."""
    _gains_at_endings(endings, plan, gains)
    for index in range(len(sets) - 1, -1, -1):
        each = sets[index]
        best = gains[each.first]
        for sequence in range(each.first, each.first + each.count):
            best = max(best, gains[sequence])
        gains[each.parent] += best
    return float(gains[0] + gains[1]) / 2


@kernel
def improve(
    sets: Any, endings: Any, policy: Any, plan: Any, regrets: Any, gains: Any, number: int
) -> None:
    """One iteration of discounted CFR (Brown and Sandholm, 2019), for the seat of these `sets`."""
    _gains_at_endings(endings, plan, gains)
    discount = number**1.5 / (number**1.5 + 1)
    for index in range(len(sets) - 1, -1, -1):
        each = sets[index]
        value = 0.0
        total = 0.0
        first = each.first
        end = each.first + each.count
        for sequence in range(first, end):
            value += policy[sequence] * gains[sequence]
        gains[each.parent] += value
        for sequence in range(first, end):
            regret = regrets[sequence] + gains[sequence] - value
            regret = regret * (discount if regret > 0 else 0.5)
            regrets[sequence] = regret if abs(regret) > 1e-100 else 0.0  # subnormals are slow
            total += max(regrets[sequence], 0.0)
        for sequence in range(first, end):
            policy[sequence] = max(regrets[sequence], 0.0) / total if total else 1 / each.count
    make_plan(sets, policy, plan)
