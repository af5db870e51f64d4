"""``python -m onecard_agents.training.champion``."""

from onecard_agents._launch import launch

if __name__ == "__main__":
    raise SystemExit(launch("champion", "onecard_agents.training.champion._command"))
