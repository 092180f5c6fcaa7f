"""Agents that first find the structure of the reward, and then search only within it."""
