"""Loading agents, and running them in batches of games."""
