"""Reasoning about hidden cards: sampled deals, playouts and the advantage estimator."""
