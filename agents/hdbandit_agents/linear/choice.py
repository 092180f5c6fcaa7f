"""The linear agent that did best on each kind of problem, by the measurements in docs/dither.md."""

from hdbandit_agents.base import Agent
from hdbandit_agents.linear.calibration import Calibrated
from hdbandit_agents.linear.cluster import ClusterWithoutExplore
from hdbandit_agents.linear.dither import Dither
from hdbandit_agents.linear.thompson import LinTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, FiniteSet

MAX_THOMPSON_DIMENSION = 2_000


def best_linear_agent(problem: Problem, seed: int | None = None) -> Agent:
    """An agent for any problem with a linear reward, whatever facts are hidden."""
    build: type[Agent] = Dither
    if problem.n_users:
        build = ClusterWithoutExplore
    elif isinstance(problem.action_set, FiniteSet | Cube) and problem.d <= MAX_THOMPSON_DIMENSION:
        build = LinTS
    if problem.noise_std is None or (problem.n_users and problem.norm_bound is None):
        return Calibrated(problem, build, seed=seed)
    return build(problem, seed=seed)
