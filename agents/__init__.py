"""The bundled agents, the arena, advice and training for onecard-env."""

import onecard_env  # noqa: F401 - before any slow import, for its quiet Ctrl-C in commands
