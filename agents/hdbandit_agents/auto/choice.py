"""The table from which `Auto` chooses an agent.

Each row names the agent that did best on its kind of problem, by the measurements in the manual.
"""

from collections.abc import Callable
from functools import partial

from hdbandit_agents.auto.calibration import informed
from hdbandit_agents.auto.contexts.agent import ArmPicker
from hdbandit_agents.auto.knob_tuner import KnobTuner
from hdbandit_agents.auto.per_user import PerUser
from hdbandit_agents.base import BaseAgent
from hdbandit_agents.continuum.cab import CAB
from hdbandit_agents.linear.clustering.cluster import ClusterWithoutExplore
from hdbandit_agents.linear.clustering.pooling import table_size
from hdbandit_agents.linear.dither.agent import Dither
from hdbandit_agents.thompson import LinTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets.shape import is_curved, is_round
from hdbandit_gym.inputs import checks

MAX_THOMPSON_DIMENSION = 2_000
"""Past this, the d × d matrices of `LinTS` take too much memory."""

Builder = Callable[..., BaseAgent]


def _has_contexts(problem: Problem) -> bool:
    return problem.n_arms > 0


def _has_too_many_users_to_cluster(problem: Problem) -> bool:
    return _has_users(problem) and table_size(problem) > checks.MAX_ENTRIES


def _has_users(problem: Problem) -> bool:
    return problem.n_users is not None


def _is_linear_and_large_or_ball_like(problem: Problem) -> bool:
    if not _is_linear(problem):
        return False
    if problem.d > MAX_THOMPSON_DIMENSION:
        return True
    return is_curved(problem.action_set) and is_round(problem.action_set)


def _is_linear(problem: Problem) -> bool:
    return problem.structure == "linear"


def _is_adversarial(problem: Problem) -> bool:
    return problem.adversarial


TABLE: list[tuple[Callable[[Problem], bool], Builder]] = [
    (_has_contexts, ArmPicker),
    (_has_too_many_users_to_cluster, PerUser),
    (_has_users, partial(informed, ClusterWithoutExplore)),
    (_is_linear_and_large_or_ball_like, partial(informed, Dither)),
    (_is_linear, partial(informed, LinTS)),
    (_is_adversarial, CAB),
]
"""The first row whose condition holds decides."""


def agent_for(problem: Problem) -> Builder:
    """Return what builds the agent for a problem, as `build(problem, seed=seed)`.

    Parameters
    ----------
    problem : Problem
        One that no row of the table claims is a set of knobs to tune.
    """
    for applies, build in TABLE:
        if applies(problem):
            return build
    return KnobTuner
