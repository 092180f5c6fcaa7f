"""Agents for high-dimensional bandits. They see a `Problem`, and never an environment."""

from typing import TYPE_CHECKING, Any

from hdbandit_gym.sources import passed_on

if TYPE_CHECKING:
    from hdbandit_agents.auto.agent import Auto
    from hdbandit_agents.auto.search.statistics import Gain
    from hdbandit_agents.base import BaseAgent, CannotPlay
    from hdbandit_agents.baselines import Center, Default, Uniform
    from hdbandit_agents.bayesopt.baxus import BAxUS
    from hdbandit_agents.bayesopt.gp_ucb import GPUCB
    from hdbandit_agents.bayesopt.turbo import TuRBO
    from hdbandit_agents.contextual.base import ContextualAgent
    from hdbandit_agents.contextual.dr_lasso import DRLasso
    from hdbandit_agents.contextual.greedy import Greedy
    from hdbandit_agents.contextual.lasso_bandit import LassoBandit
    from hdbandit_agents.contextual.lin_ucb import LinUCB
    from hdbandit_agents.contextual.logistic import LogisticTS
    from hdbandit_agents.contextual.sa_lasso import SALasso
    from hdbandit_agents.contextual.sparse_ts import SparseTS
    from hdbandit_agents.contextual.square_cb import SquareCB
    from hdbandit_agents.contextual.thresholded import ThresholdedLasso
    from hdbandit_agents.continuum.cab import CAB
    from hdbandit_agents.continuum.cab_lp import CABLP
    from hdbandit_agents.continuum.dantzig import RecoveryError
    from hdbandit_agents.continuum.recovery import recover_subspace
    from hdbandit_agents.continuum.sizes import theorem3_sizes
    from hdbandit_agents.continuum.spsa import SPSA
    from hdbandit_agents.linear.alb import ALB
    from hdbandit_agents.linear.clustering.club import CLUB
    from hdbandit_agents.linear.clustering.cluster import ClusterWithoutExplore
    from hdbandit_agents.linear.clustering.grouping import edge_cluster
    from hdbandit_agents.linear.dither.agent import Dither
    from hdbandit_agents.linear.elimination import PhasedElimination
    from hdbandit_agents.linear.estc import ESTC
    from hdbandit_agents.linear.ids import IDS
    from hdbandit_agents.linear.oful import OFUL
    from hdbandit_agents.phases import Agent, Phase
    from hdbandit_agents.thompson import LinTS
    from hdbandit_agents.trained.policy import PolicyAgent
    from hdbandit_agents.trained.saved import SavedPolicy
    from hdbandit_agents.zoom.sparse import SparseZoom
    from hdbandit_agents.zoom.subspace import SubspaceZoom

__all__ = [
    "ALB",
    "CAB",
    "CABLP",
    "CLUB",
    "ESTC",
    "GPUCB",
    "IDS",
    "OFUL",
    "SPSA",
    "Agent",
    "Auto",
    "BAxUS",
    "BaseAgent",
    "CannotPlay",
    "Center",
    "ClusterWithoutExplore",
    "ContextualAgent",
    "DRLasso",
    "Default",
    "Dither",
    "Gain",
    "Greedy",
    "LassoBandit",
    "LinTS",
    "LinUCB",
    "LogisticTS",
    "Phase",
    "PhasedElimination",
    "PolicyAgent",
    "RecoveryError",
    "SALasso",
    "SavedPolicy",
    "SparseTS",
    "SparseZoom",
    "SquareCB",
    "SubspaceZoom",
    "ThresholdedLasso",
    "TuRBO",
    "Uniform",
    "edge_cluster",
    "recover_subspace",
    "theorem3_sizes",
]


def __getattr__(name: str) -> Any:
    """Import a public name from its module above on first use, as most programs need few agents."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return passed_on(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
