"""Errors of one line that point into the user's code."""

import contextlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onecard_env import AgentError
from onecard_env._players.blame import reason_for


class UsersError(ValueError):
    """The user's code failed, and the message says where."""


@contextlib.contextmanager
def blamed(what: str) -> Iterator[None]:
    """Turn whatever is raised into one line, unless it already names the guilty code."""
    try:
        yield
    except (UsersError, AgentError):
        raise
    except Exception as error:
        raise UsersError(f"{what} failed: {' '.join(reason_for(error).split())}") from error


def place_of(function: Any) -> str:
    """Where it is defined, as the end of a message."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return f" ({Path(code.co_filename).name}, line {code.co_firstlineno})" if code else ""
