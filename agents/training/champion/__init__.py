"""How the shipped champions are trained: ``python -m onecard_agents.training.champion``."""

__all__: list[str] = []
