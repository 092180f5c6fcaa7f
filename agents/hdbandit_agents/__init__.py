"""Agents for high-dimensional bandits. They see a `Problem`, and never an environment."""

from hdbandit_agents.base import Agent, CannotPlay, Phase
from hdbandit_agents.baselines import Center, Uniform
from hdbandit_agents.continuum.cab import CAB
from hdbandit_agents.linear.alb import ALB
from hdbandit_agents.linear.cluster import ClusterWithoutExplore
from hdbandit_agents.linear.clustering import edge_cluster
from hdbandit_agents.linear.oful import OFUL
from hdbandit_agents.linear.thompson import LinTS
