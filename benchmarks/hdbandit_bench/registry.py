"""One record for each agent that the benchmark knows by name."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import hdbandit_agents as agents
from hdbandit_bench import peers
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks

Exponents = Mapping[str, float]


def _no_theorem(problem: Problem) -> Exponents:
    return {}


class AgentRecord(NamedTuple):
    """An agent as the benchmark knows it. `add_agent` takes one."""

    name: str
    """As on the command line."""
    build: Callable[..., Any]
    """Its class, or a function of the problem."""
    label: str
    """As in figures and tables."""
    color: str | None = None
    """As Matplotlib names it. By default, the one that is least like the others of a figure."""
    marker: str | None = None
    exponents: Callable[[Problem], Exponents] = _no_theorem
    """The powers of "horizon", "d" and "noise_std" in its regret bound, logarithms aside."""
    peer: bool = False
    slow: bool = False
    """Whether a round takes milliseconds, so that it plays only when it is named."""


def _cab_bound(problem: Problem) -> Exponents:
    k, alpha = problem.k, problem.alpha
    return {"horizon": (alpha + k) / (2 * alpha + k), "d": 0.0} if k and alpha else {}


def _cab_lp_bound(problem: Problem) -> Exponents:
    """Theorem 3 says nothing for k < 3, where its phase 1 is linear in n. Remark 3 covers those."""
    k = problem.k
    return {"horizon": (k + (1 if k >= 3 else 1.5)) / (k + 2)} if k else {}


def _linear_bound(problem: Problem) -> Exponents:
    return {"horizon": 0.5, "d": 1.0, "noise_std": 1.0}


# Agents that can meet on a task differ in color, and in gray print by their markers.
_BUILT_IN = (
    AgentRecord("auto", agents.Auto, "Auto", "#CC3311", "*"),
    AgentRecord("cab", agents.CAB, "CAB", "#332288", "o", _cab_bound),
    AgentRecord("cab-lp", agents.CABLP, "CAB-LP", "#774422", "v", _cab_lp_bound),
    AgentRecord("sparse-zoom", agents.SparseZoom, "SparseZoom", "#33BBEE", "s"),
    AgentRecord("subspace-zoom", agents.SubspaceZoom, "SubspaceZoom", "#117733", "D"),
    AgentRecord("spsa", agents.SPSA, "SPSA", "#AA4499", "^"),
    AgentRecord("oful", agents.OFUL, "OFUL", "#332288", "o", _linear_bound),
    AgentRecord("lin-ts", agents.LinTS, "LinTS", "#33BBEE", "s", _linear_bound),
    AgentRecord("alb", agents.ALB, "ALB", "#117733", "D", _linear_bound),
    AgentRecord("cluster", agents.ClusterWithoutExplore, "Cluster", "#33BBEE", "^", _linear_bound),
    AgentRecord("dither", agents.Dither, "Dither", "#AA4499", "^"),
    AgentRecord("estc", agents.ESTC, "ESTC", "#DDAA33", "<", lambda _: {"horizon": 2 / 3}),
    AgentRecord("club", agents.CLUB, "CLUB", "#DDAA33", ">"),
    AgentRecord("phased-elim", agents.PhasedElimination, "Phased elimination", "#99BB22", "p"),
    AgentRecord("ids", agents.IDS, "IDS", "#FF99BB", "h", slow=True),
    AgentRecord("turbo", agents.TuRBO, "TuRBO", "#EE7733", "d", slow=True),
    AgentRecord("gp-ucb", agents.GPUCB, "GP-UCB", "#882255", "H", slow=True),
    AgentRecord("baxus", agents.BAxUS, "BAxUS", "#004D55", "8", slow=True),
    AgentRecord("lin-ucb", agents.LinUCB, "LinUCB", "#332288", "o"),
    AgentRecord("greedy", agents.Greedy, "Greedy", "#DDAA33", "v"),
    AgentRecord("logistic-ts", agents.LogisticTS, "LogisticTS", "#44AA99", "p"),
    AgentRecord("square-cb", agents.SquareCB, "SquareCB", "#FF99BB", "h"),
    AgentRecord("lasso-bandit", agents.LassoBandit, "Lasso bandit", "#774422", "<"),
    AgentRecord("dr-lasso", agents.DRLasso, "DR-Lasso", "#99BB22", ">"),
    AgentRecord("sa-lasso", agents.SALasso, "SA-Lasso", "#117733", "D"),
    AgentRecord("th-lasso", agents.ThresholdedLasso, "Thresholded Lasso", "#AA4499", "^"),
    AgentRecord("sparse-ts", agents.SparseTS, "SparseTS", "#EE7733", "d"),
    AgentRecord("uniform", agents.Uniform, "Uniform", "#000000", "x"),
    AgentRecord("center", agents.Center, "Center", "#AAAAAA", "+"),
    AgentRecord("default", agents.Default, "Default", "#666666", "."),
    AgentRecord("policy", agents.SavedPolicy, "Policy"),
    AgentRecord("cma-es", peers.CMAES, "CMA-ES", "#DDAA33", "P", peer=True),
    AgentRecord("hct", peers.HCT, "HCT", "#99BB22", "<", peer=True),
    AgentRecord("vhct", peers.VHCT, "VHCT", "#FF99BB", ">", peer=True),
    AgentRecord("tpe", peers.TPE, "TPE", "#44AA99", "X", peer=True),
    AgentRecord("gp", peers.GP, "GP", "#0066DD", "h", peer=True),
    AgentRecord("ngopt", peers.NGOpt, "NGOpt", "#BB99FF", "p", peer=True),
    AgentRecord(
        "bayesianbandits", peers.BayesianBandits, "bayesianbandits", "#774422", "v", peer=True
    ),
    AgentRecord("vowpal-wabbit", peers.VowpalWabbit, "Vowpal Wabbit", "#882255", "P", peer=True),
    AgentRecord("river", peers.River, "River", "#0066DD", "X", peer=True),
    AgentRecord("mabwiser", peers.MABWiser, "MABWiser", "#BB99FF", "8", peer=True),
)
AGENTS = {record.name: record for record in _BUILT_IN}


def add_agent(record: AgentRecord) -> None:
    """Know an agent by name from now on, in place of any other of your own with that name."""
    if not (isinstance(record, AgentRecord) and callable(record.build)):
        raise ValueError(
            f"record must be an AgentRecord(name, build, label), got {checks.brief(record)}"
        )
    if AGENTS.get(record.name) in _BUILT_IN or not re.fullmatch(r"[\w.+-]+", str(record.name)):
        raise ValueError(
            "an agent's name must be a word such as 'my-agent', and not that of a built-in one; "
            f"got {checks.brief(record.name)}"
        )
    AGENTS[record.name] = record
