"""One record for each agent that the benchmark knows by name.

To add an agent or a peer to the library, enter it in `_BUILT_IN`. The contract tests then cover it.
"""

import pkgutil
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks

Exponents = Mapping[str, float]
"""The powers of "horizon", "d" and "noise_std" in a regret bound, logarithms aside."""

_AGENT_NAME = re.compile(r"[\w.+-]+")
"""It has no comma, colon or equals sign, as those have a meaning in `NAME[,key=value…]`."""


def _no_bound(problem: Problem) -> Exponents:
    return {}


class AgentRecord(NamedTuple):
    """An agent as the benchmark knows it. `add_agent` takes one.

    Attributes
    ----------
    name : str
        What the command line, suites and `compare` call it, such as "my-agent".
    build : class, function or str
        It is called as `build(problem, seed=seed, **settings)`, without the seed if it takes none.
        The built-in records have "module:Class", so that a process imports only those that play.
    label : str
        What figures and tables call it.
    color : str, optional
        Its color, as Matplotlib names it. By default, the one that is least like the others of a
        figure.
    marker : str, optional
        Its marker, as Matplotlib names it.
    exponents : callable, optional
        A function of the `Problem`. It returns the powers of "horizon", "d" and "noise_std" in the
        agent's regret bound, logarithms aside, or those of them that are known. Reports set them
        beside the measured slopes. By default there is no bound.
    peer : bool, default False
        Whether it comes from another library. A peer plays only when it is named.
    slow : bool, default False
        Whether a round takes milliseconds, so that it plays only when it is named.

    Examples
    --------
    This record says that the regret of an agent grows as fast as the horizon.

    >>> from hdbandit_agents import Center
    >>> from hdbandit_bench import AgentRecord
    >>> record = AgentRecord("middle", Center, "Middle", exponents=lambda problem: {"horizon": 1})
    >>> record.label, record.peer
    ('Middle', False)
    """

    name: str
    build: Callable[..., Any] | str
    label: str
    color: str | None = None
    marker: str | None = None
    exponents: Callable[[Problem], Exponents] = _no_bound
    peer: bool = False
    slow: bool = False

    def load(self) -> Callable[..., Any]:
        """Return the class or function that builds the agent, which is imported if need be."""
        if callable(self.build):
            return self.build
        build: Callable[..., Any] = pkgutil.resolve_name(self.build)
        return build


def _cab_bound(problem: Problem) -> Exponents:
    """For k relevant variables and smoothness α, CAB's bound has d only in a logarithm."""
    k = problem.k
    alpha = problem.alpha
    if not (k and alpha):
        return {}
    return {"horizon": (alpha + k) / (2 * alpha + k), "d": 0.0}


def _cab_lp_bound(problem: Problem) -> Exponents:
    """Theorem 3 says nothing for k < 3, where its phase 1 is linear in n. Remark 3 covers those."""
    k = problem.k
    if not k:
        return {}
    if k >= 3:
        return {"horizon": (k + 1) / (k + 2)}
    return {"horizon": (k + 1.5) / (k + 2)}


def _linear_bound(problem: Problem) -> Exponents:
    """The linear agents have a regret of the order of σ d √n."""
    return {"horizon": 0.5, "d": 1.0, "noise_std": 1.0}


def _estc_bound(problem: Problem) -> Exponents:
    return {"horizon": 2 / 3}


# Agents that can meet on a task differ in color, and in gray print by their markers.
_BUILT_IN = (
    AgentRecord("auto", "hdbandit_agents:Auto", "Auto", color="#CC3311", marker="*"),
    AgentRecord(
        "cab", "hdbandit_agents:CAB", "CAB", color="#332288", marker="o", exponents=_cab_bound
    ),
    AgentRecord(
        "cab-lp",
        "hdbandit_agents:CABLP",
        "CAB-LP",
        color="#774422",
        marker="v",
        exponents=_cab_lp_bound,
    ),
    AgentRecord(
        "sparse-zoom", "hdbandit_agents:SparseZoom", "SparseZoom", color="#33BBEE", marker="s"
    ),
    AgentRecord(
        "subspace-zoom", "hdbandit_agents:SubspaceZoom", "SubspaceZoom", color="#117733", marker="D"
    ),
    AgentRecord("spsa", "hdbandit_agents:SPSA", "SPSA", color="#AA4499", marker="^"),
    AgentRecord(
        "oful", "hdbandit_agents:OFUL", "OFUL", color="#332288", marker="o", exponents=_linear_bound
    ),
    AgentRecord(
        "lin-ts",
        "hdbandit_agents:LinTS",
        "LinTS",
        color="#33BBEE",
        marker="s",
        exponents=_linear_bound,
    ),
    AgentRecord(
        "alb", "hdbandit_agents:ALB", "ALB", color="#117733", marker="D", exponents=_linear_bound
    ),
    AgentRecord(
        "cluster",
        "hdbandit_agents:ClusterWithoutExplore",
        "Cluster",
        color="#33BBEE",
        marker="^",
        exponents=_linear_bound,
    ),
    AgentRecord("dither", "hdbandit_agents:Dither", "Dither", color="#AA4499", marker="^"),
    AgentRecord(
        "estc", "hdbandit_agents:ESTC", "ESTC", color="#DDAA33", marker="<", exponents=_estc_bound
    ),
    AgentRecord("club", "hdbandit_agents:CLUB", "CLUB", color="#DDAA33", marker=">"),
    AgentRecord(
        "phased-elim",
        "hdbandit_agents:PhasedElimination",
        "Phased elimination",
        color="#99BB22",
        marker="p",
    ),
    AgentRecord("ids", "hdbandit_agents:IDS", "IDS", color="#FF99BB", marker="h", slow=True),
    AgentRecord("turbo", "hdbandit_agents:TuRBO", "TuRBO", color="#EE7733", marker="d", slow=True),
    AgentRecord(
        "gp-ucb", "hdbandit_agents:GPUCB", "GP-UCB", color="#882255", marker="H", slow=True
    ),
    AgentRecord("baxus", "hdbandit_agents:BAxUS", "BAxUS", color="#004D55", marker="8", slow=True),
    AgentRecord("lin-ucb", "hdbandit_agents:LinUCB", "LinUCB", color="#332288", marker="o"),
    AgentRecord("greedy", "hdbandit_agents:Greedy", "Greedy", color="#DDAA33", marker="v"),
    AgentRecord(
        "logistic-ts", "hdbandit_agents:LogisticTS", "LogisticTS", color="#44AA99", marker="p"
    ),
    AgentRecord("square-cb", "hdbandit_agents:SquareCB", "SquareCB", color="#FF99BB", marker="h"),
    AgentRecord(
        "lasso-bandit", "hdbandit_agents:LassoBandit", "Lasso bandit", color="#774422", marker="<"
    ),
    AgentRecord("dr-lasso", "hdbandit_agents:DRLasso", "DR-Lasso", color="#99BB22", marker=">"),
    AgentRecord("sa-lasso", "hdbandit_agents:SALasso", "SA-Lasso", color="#117733", marker="D"),
    AgentRecord(
        "th-lasso",
        "hdbandit_agents:ThresholdedLasso",
        "Thresholded Lasso",
        color="#AA4499",
        marker="^",
    ),
    AgentRecord("sparse-ts", "hdbandit_agents:SparseTS", "SparseTS", color="#EE7733", marker="d"),
    AgentRecord("uniform", "hdbandit_agents:Uniform", "Uniform", color="#000000", marker="x"),
    AgentRecord("center", "hdbandit_agents:Center", "Center", color="#AAAAAA", marker="+"),
    AgentRecord("default", "hdbandit_agents:Default", "Default", color="#666666", marker="."),
    AgentRecord("policy", "hdbandit_agents:SavedPolicy", "Policy"),
    AgentRecord(
        "cma-es", "hdbandit_bench.peers:CMAES", "CMA-ES", color="#DDAA33", marker="P", peer=True
    ),
    AgentRecord("hct", "hdbandit_bench.peers:HCT", "HCT", color="#99BB22", marker="<", peer=True),
    AgentRecord(
        "vhct", "hdbandit_bench.peers:VHCT", "VHCT", color="#FF99BB", marker=">", peer=True
    ),
    AgentRecord("tpe", "hdbandit_bench.peers:TPE", "TPE", color="#44AA99", marker="X", peer=True),
    AgentRecord("gp", "hdbandit_bench.peers:GP", "GP", color="#0066DD", marker="h", peer=True),
    AgentRecord(
        "ngopt", "hdbandit_bench.peers:NGOpt", "NGOpt", color="#BB99FF", marker="p", peer=True
    ),
    AgentRecord(
        "bayesianbandits",
        "hdbandit_bench.peers:BayesianBandits",
        "bayesianbandits",
        color="#774422",
        marker="v",
        peer=True,
    ),
    AgentRecord(
        "vowpal-wabbit",
        "hdbandit_bench.peers:VowpalWabbit",
        "Vowpal Wabbit",
        color="#882255",
        marker="P",
        peer=True,
    ),
    AgentRecord(
        "river", "hdbandit_bench.peers:River", "River", color="#0066DD", marker="X", peer=True
    ),
    AgentRecord(
        "mabwiser",
        "hdbandit_bench.peers:MABWiser",
        "MABWiser",
        color="#BB99FF",
        marker="8",
        peer=True,
    ),
)
AGENTS = {record.name: record for record in _BUILT_IN}
"""Every agent that is known by name: the built-in ones, and those from `add_agent`."""


def add_agent(record: AgentRecord) -> None:
    """Make an agent known by name, to `compare`, `run_suite`, `collect` and the reports.

    The record lasts for this process, and reaches its workers. For the command line, call this in a
    module, and name that in `hdbandit --import MODULE`. Unless the agent is a peer, is slow or
    needs a setting, it also plays when no agent is named.

    Parameters
    ----------
    record : AgentRecord
        It takes the place of any other of your own with that name. The name may have letters,
        digits and any of `_.+-`.

    Raises
    ------
    ValueError
        If the name has another character, or is that of a built-in agent.

    Examples
    --------
    >>> from hdbandit_agents import Center
    >>> from hdbandit_bench import AgentRecord, add_agent, collect
    >>> add_agent(AgentRecord("middle", Center, "Middle"))
    >>> collect("HDBandit-FewVars-v0", "middle", 1, env_args={"d": 3}, horizon=5, jobs=1)
    Episodes(middle on HDBandit-FewVars-v0, actions of shape (1, 5, 3))

    This takes it out again.

    >>> from hdbandit_bench.registry import AGENTS
    >>> del AGENTS["middle"]
    """
    if not (isinstance(record, AgentRecord) and callable(record.build)):
        raise ValueError(
            f"record must be an AgentRecord(name, build, label), got {checks.brief(record)}"
        )
    is_taken = AGENTS.get(record.name) in _BUILT_IN
    if is_taken or not _AGENT_NAME.fullmatch(str(record.name)):
        raise ValueError(
            "an agent's name must be a word such as 'my-agent', and not that of a built-in one; "
            f"got {checks.brief(record.name)}"
        )
    AGENTS[record.name] = record
