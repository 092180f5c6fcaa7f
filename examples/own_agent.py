"""An agent of your own. In this folder: hdbandit compare --agent own_agent:HillClimber"""

import numpy as np

from hdbandit_agents import CannotPlay
from hdbandit_bench import check_agent
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


class HillClimber:
    """Tries a random step from the best point, and keeps it if it pays more.

    Parameters
    ----------
    problem : Problem
        What the agent may know.
    seed : int, optional
        Fixes the steps.
    step : float, default 0.1
        The standard deviation of a step in each coordinate.
    """

    def __init__(self, problem: Problem, *, seed: int | None = None, step: float = 0.1) -> None:
        if problem.n_users is not None:
            raise CannotPlay("HillClimber plays for a single user")
        self.actions = problem.action_set
        self.step = step
        self.rng = np.random.default_rng(seed)
        self.best = self.actions.project(self.actions.center)
        self.best_reward = -np.inf

    def act(self, obs: object = None) -> Floats:
        return self.actions.project(self.best + self.step * self.rng.normal(size=self.actions.d))

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        if reward > self.best_reward:
            self.best = action
            self.best_reward = reward


if __name__ == "__main__":
    check_agent(HillClimber)
    print("HillClimber keeps the contract")
