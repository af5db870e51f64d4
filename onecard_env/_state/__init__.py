"""One game's row, read and written from Python. It stands below `game.py`."""
