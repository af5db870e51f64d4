"""The agents that can be asked about thousands of positions that never came about."""

import contextlib
from collections.abc import Iterator
from typing import Any, NoReturn

from .._kernel.rules.playout import IllegalPolicyMove
from .._players.compiled import CompiledAgent
from .._players.player import Player
from .._players.requests import Interface, interface_of
from ..rules import Rules, UnoRules

_MAX_ROUNDS = 100
_MAX_TARGET_SCORE = 5000


def model_of(spec: Any, rules: Rules, purpose: str) -> Player:
    """A compiled agent or a batched policy. The error for any other begins with `purpose`."""
    player = spec if isinstance(spec, Player) else Player(spec, rules)
    interface = player.interface
    if not (player.is_compiled or interface.is_policy):
        _refuse(interface, getattr(player, "agent", None), player.name, purpose)
    return player


def check_model(agent: Any, name: str, purpose: str) -> None:
    """The same check, for an agent that was made before its rules are known."""
    interface = interface_of(agent, UnoRules())  # the rules choose only the observation's layout
    if not (interface.method == "compiled" or interface.is_policy):
        _refuse(interface, agent, name, purpose)


def _refuse(interface: Interface, agent: Any, name: str, purpose: str) -> NoReturn:
    """`agent` is None if it is in another process."""
    if interface.wants_info:
        fault = "is recurrent, so its moves depend on more than a position"
    elif interface.encoder:
        fault = "has no method probabilities_batch"
    elif isinstance(agent, CompiledAgent):
        fault = f"runs in Python ({agent._why_python()})"
    else:
        fault = "runs in Python, one view at a time"
    raise ValueError(
        f"{purpose} needs a compiled agent or a batched policy, since it asks for thousands of "
        f"moves, and {name} {fault}; use a bundled agent, saved weights, a @strategy that "
        "compiles, a torch module or an object with probabilities_batch"
    )


@contextlib.contextmanager
def faults_of(player: Player) -> Iterator[None]:
    """Turn a compiled policy's illegal move into an `AgentError`."""
    try:
        yield
    except IllegalPolicyMove as error:
        raise player.error(str(error)) from None


def require_short_game(rules: Rules, first_round: int, reason: str) -> None:
    """Refuse a game that takes too long to play out thousands of times."""
    target = getattr(rules, "target_score", None) or 0
    if rules.rounds - first_round >= _MAX_ROUNDS or target > _MAX_TARGET_SCORE:
        raise ValueError(
            f"{reason}, which allows at most {_MAX_ROUNDS} rounds to go "
            f"and a target score of {_MAX_TARGET_SCORE:,}"
        )
