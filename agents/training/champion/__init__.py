"""The champion's method: policy iteration with paired rollouts."""
