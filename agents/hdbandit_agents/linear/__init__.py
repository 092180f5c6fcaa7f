"""Agents for linear bandits."""
