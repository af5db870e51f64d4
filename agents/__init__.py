"""The bundled agents, the arena, advice and training for onecard-env."""
