"""`Auto`: the table that chooses an agent, and the agents that only it and the sampler play."""
