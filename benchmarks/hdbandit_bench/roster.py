"""One record for each agent that the benchmark knows by name."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import hdbandit_agents as agents
from hdbandit_bench import peers
from hdbandit_gym import Problem

Exponents = Mapping[str, float]


def _no_theorem(problem: Problem) -> Exponents:
    return {}


class AgentRecord(NamedTuple):
    name: str
    """As on the command line."""
    build: Callable[..., Any]
    label: str
    """As in figures and tables."""
    color: str = "#EE7733"
    marker: str = "*"
    exponents: Callable[[Problem], Exponents] = _no_theorem
    """The powers of "horizon", "d" and "noise_std" in its regret bound, logarithms aside."""
    peer: bool = False


def _cab_bound(problem: Problem) -> Exponents:
    k, alpha = problem.k, problem.alpha
    return {"horizon": (alpha + k) / (2 * alpha + k), "d": 0.0} if k and alpha else {}


def _cab_lp_bound(problem: Problem) -> Exponents:
    """Theorem 3 says nothing for k < 3, where its phase 1 is linear in n. Remark 3 covers those."""
    k = problem.k
    return {"horizon": (k + (1 if k >= 3 else 1.5)) / (k + 2)} if k else {}


def _linear_bound(problem: Problem) -> Exponents:
    return {"horizon": 0.5, "d": 1.0, "noise_std": 1.0}


# Paul Tol's colors, which color-blind readers can tell apart. A color returns only among agents
# that play different environments, and markers tell agents apart in gray print too.
_BUILT_IN = (
    AgentRecord("auto", agents.Auto, "Auto", "#CC3311", "*"),
    AgentRecord("cab", agents.CAB, "CAB", "#332288", "o", _cab_bound),
    AgentRecord("cab-lp", agents.CABLP, "CAB-LP", "#882255", "v", _cab_lp_bound),
    AgentRecord("sparse-zoom", agents.SparseZoom, "SparseZoom", "#CC6677", "s"),
    AgentRecord("subspace-zoom", agents.SubspaceZoom, "SubspaceZoom", "#117733", "D"),
    AgentRecord("spsa", agents.SPSA, "SPSA", "#88CCEE", "^"),
    AgentRecord("oful", agents.OFUL, "OFUL", "#332288", "o", _linear_bound),
    AgentRecord("lin-ts", agents.LinTS, "LinTS", "#CC6677", "s", _linear_bound),
    AgentRecord("alb", agents.ALB, "ALB", "#117733", "D", _linear_bound),
    AgentRecord("cluster", agents.ClusterWithoutExplore, "Cluster", "#88CCEE", "^", _linear_bound),
    AgentRecord("dither", agents.Dither, "Dither", "#EE7733", "p"),
    AgentRecord("estc", agents.ESTC, "ESTC", "#44AA99", "<", lambda _: {"horizon": 2 / 3}),
    AgentRecord("club", agents.CLUB, "CLUB", "#999933", ">"),
    AgentRecord("uniform", agents.Uniform, "Uniform", "#000000", "x"),
    AgentRecord("center", agents.Center, "Center", "#888888", "+"),
    AgentRecord("default", agents.Default, "Default", "#555555", "1"),
    AgentRecord("policy", agents.SavedPolicy, "Policy", "#EE7733", "d"),
    AgentRecord("cma-es", peers.CMAES, "CMA-ES", "#DDCC77", "P", peer=True),
    AgentRecord("hct", peers.HCT, "HCT", "#44AA99", "<", peer=True),
    AgentRecord("vhct", peers.VHCT, "VHCT", "#999933", ">", peer=True),
    AgentRecord("tpe", peers.TPE, "TPE", "#AA4499", "X", peer=True),
    AgentRecord("gp", peers.GP, "GP", "#6699CC", "h", peer=True),
    AgentRecord("ngopt", peers.NGOpt, "NGOpt", "#994455", "p", peer=True),
    AgentRecord(
        "bayesianbandits", peers.BayesianBandits, "bayesianbandits", "#882255", "v", peer=True
    ),
)
ROSTER = {record.name: record for record in _BUILT_IN}
