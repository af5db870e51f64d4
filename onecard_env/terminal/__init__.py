"""The ``onecard`` command: the table game, for people and as a demo."""
