"""Speed beside RLCard and OpenSpiel: ``python -m benchmarks``, with the peers extra."""
