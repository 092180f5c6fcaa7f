"""The benchmark for learning to explore: a policy's regret on test episodes, and its score."""
