"""Training with Stable-Baselines3. Its modules need the ``train`` extra."""
