"""Loading agents and running them in batches of games. It stands above `game.py`."""
