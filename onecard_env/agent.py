"""What an agent is, and how a name, a file or a function becomes one."""

from ._players.making import Agent, make_agent
from ._players.pool import Pool
from ._players.registry import agent_names
from ._state.errors import AgentError

__all__ = ["Agent", "AgentError", "Pool", "agent_names", "make_agent"]
