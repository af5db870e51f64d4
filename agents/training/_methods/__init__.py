"""The ways to learn: PPO and the champion's method, and the opponents that they meet."""
