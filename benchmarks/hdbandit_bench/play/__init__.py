"""One episode: the loops, the diagnostics and the agent contract."""
