"""Information-set search: an agent's opinion, corrected by playing sampled deals."""

from ._best_response import LocalBestResponse
from ._compiled import SearchAgent, SearchV1Agent
from ._policy_search import PolicySearch

__all__ = ["LocalBestResponse", "PolicySearch", "SearchAgent", "SearchV1Agent"]
