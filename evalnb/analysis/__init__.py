"""Statistics, comparison, diagnosis, history and judge agreement."""
