"""Agents for high-dimensional bandits. They see a `Problem`, and never an environment."""

from hdbandit_agents.base import Agent, CannotPlay, Phase
from hdbandit_agents.baselines import Center, Uniform
from hdbandit_agents.continuum.cab import CAB

__all__ = ["CAB", "Agent", "CannotPlay", "Center", "Phase", "Uniform"]
