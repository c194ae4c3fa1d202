"""The evaluation loop, and the store of runs and baselines."""
