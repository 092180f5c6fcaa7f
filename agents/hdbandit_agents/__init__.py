"""Agents for high-dimensional bandits. They see a `Problem`, and never an environment."""

from hdbandit_agents.auto import Auto
from hdbandit_agents.base import Agent, BaseAgent, CannotPlay, Phase
from hdbandit_agents.baselines import Center, Default, Uniform
from hdbandit_agents.continuum.cab import CAB
from hdbandit_agents.continuum.cab_lp import CABLP
from hdbandit_agents.continuum.dantzig import RecoveryError
from hdbandit_agents.continuum.recovery import recover_subspace
from hdbandit_agents.continuum.sizes import theorem3_sizes
from hdbandit_agents.continuum.spsa import SPSA
from hdbandit_agents.linear.alb import ALB
from hdbandit_agents.linear.club import CLUB
from hdbandit_agents.linear.cluster import ClusterWithoutExplore
from hdbandit_agents.linear.dither import Dither
from hdbandit_agents.linear.estc import ESTC
from hdbandit_agents.linear.grouping import edge_cluster
from hdbandit_agents.linear.oful import OFUL
from hdbandit_agents.linear.thompson import LinTS
from hdbandit_agents.saved import SavedPolicy
from hdbandit_agents.search.statistics import Gain
from hdbandit_agents.trained import PolicyAgent
from hdbandit_agents.zoom.sparse import SparseZoom
from hdbandit_agents.zoom.subspace import SubspaceZoom

__all__ = [
    "ALB",
    "CAB",
    "CABLP",
    "CLUB",
    "ESTC",
    "OFUL",
    "SPSA",
    "Agent",
    "Auto",
    "BaseAgent",
    "CannotPlay",
    "Center",
    "ClusterWithoutExplore",
    "Default",
    "Dither",
    "Gain",
    "LinTS",
    "Phase",
    "PolicyAgent",
    "RecoveryError",
    "SavedPolicy",
    "SparseZoom",
    "SubspaceZoom",
    "Uniform",
    "edge_cluster",
    "recover_subspace",
    "theorem3_sizes",
]
