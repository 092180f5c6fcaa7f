"""Auto: the agent for a problem of which little is known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.auto.choice import agent_for
from hdbandit_agents.auto.knob_tuner import KnobTuner
from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.statistics import Gain
from hdbandit_agents.delegation import Delegator
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


class Auto(Delegator):
    """The agent to start with. It plays every environment, and needs only the bounds.

    On a cube or a ball, it plays by Thompson sampling on a Gaussian process whose prior mean is a
    bowl around the problem's default. It takes a reward for any action at any time, and a log
    resumes it. It recommends the default until there is evidence for something better. This search
    is a heuristic, with no regret bound.

    With contexts, it blends a dense, a sparse and a nonlinear model by how well each has predicted.
    A linear, clustered or adversarial problem goes to the specialist that did best on its kind.
    In all these cases `step`, `gain`, `confirm` and `move_to` are refused.

    Parameters
    ----------
    problem : Problem
        What the agent may know. A cube or a ball may have up to 100,000 knobs.
    seed : int, optional
        Fixes the proposals.
    step : float or array_like of shape (d,), optional
        The size of the first probes, in the knobs' own units. By default it is 6% of each
        range. Later steps follow the model.

    Attributes
    ----------
    delegate : BaseAgent
        The agent that plays. Its attributes, such as `theta_hat`, can be read from this one.

    Examples
    --------
    Only the second of these five knobs matters, and it is best at 40.

    >>> from hdbandit_agents import Auto
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = Auto(Problem(Cube(5, low=0, high=100), default=[10] * 5), seed=0)
    >>> for _ in range(400):
    ...     knobs = agent.act()
    ...     agent.update(knobs, -abs(knobs[1] - 40))
    >>> print(round(agent.recommend()[1]), agent.importance().argmax())
    40 1
    """

    constants = Constants()
    """The tuned constants of the search on a cube or a ball."""

    def __init__(
        self, problem: Problem, *, seed: int | None = None, step: ArrayLike | None = None
    ) -> None:
        super().__init__(problem)
        build = agent_for(problem)
        if build is KnobTuner:
            self.delegate = KnobTuner(problem, seed=seed, step=step, constants=self.constants)
            return
        self.delegate = build(problem, seed=seed)
        if step is not None:
            raise self._lacks("step")

    def update_batch(
        self,
        actions: ArrayLike,
        rewards: ArrayLike,
        *,
        contexts: ArrayLike | None = None,
        failed: ArrayLike | None = None,
    ) -> None:
        """Learn from a log, which may be anyone's. Put the oldest row first, if that is known.

        Parameters
        ----------
        actions : array_like of shape (n, d), or (n,) for arms
            What was played in each round.
        rewards : array_like of shape (n,)
            What it earned.
        contexts : array_like, optional
            Each round's context, if the problem has contexts.
        failed : array_like of bool of shape (n,), optional
            On a cube or a ball, the rounds that were skipped. Their rewards may be NaN.
        """
        if failed is not None:
            if contexts is not None or not isinstance(self.delegate, KnobTuner):
                raise self._lacks("failed")
            self.delegate.update_batch(actions, rewards, failed)
        elif contexts is None:
            self._offered("update_batch")(actions, rewards)
        else:
            agent = self._delegate_for_contexts("contexts")
            agent.update_batch(actions, rewards, contexts=contexts)

    def gain(self) -> Gain:
        """Say how much more `recommend()` pays a round than the default, with a 95% interval."""
        gain: Gain = self._offered("gain")()
        return gain

    def confirm(self, on: bool = True) -> None:
        """Stop searching, and play the recommendation against the default.

        Meanwhile `gain()` counts only these rounds, and may be looked at after each of them.

        Parameters
        ----------
        on : bool, default True
            False ends the test, and the search goes on.
        """
        self._offered("confirm")(on)

    def move_to(self, action: ArrayLike) -> None:
        """Recommend a setting that you trust, and search on from there.

        Parameters
        ----------
        action : array_like of shape (d,)
            The setting.
        """
        self._offered("move_to")(action)

    def importance(self) -> Floats:
        """Return each knob's share of the variance that the knobs explain.

        All are 0 until one stands out.
        """
        if hasattr(self.delegate, "theta_hat") and not self.problem.n_arms:
            return self._linear_importance()
        shares: Floats = self._offered("importance")()
        return shares

    def learn(self, context: ArrayLike, arm: int, reward: float) -> None:
        """With contexts, learn from any round: a late one, or someone else's.

        Parameters
        ----------
        context : array_like
            The context of that round.
        arm : int
            The arm that was played in it.
        reward : float
            What it earned.
        """
        self._delegate_for_contexts("learn").learn(context, arm, reward)

    def predict(self, context: ArrayLike) -> Floats:
        """With contexts, return each arm's estimated mean reward. Asking changes nothing.

        Parameters
        ----------
        context : array_like
            The context.
        """
        means: Floats = self._delegate_for_contexts("predict").predict(context)
        return means

    def probabilities(self, context: ArrayLike, available: ArrayLike | None = None) -> Floats:
        """With contexts, return the chance that `act` would choose each arm, if called now.

        Parameters
        ----------
        context : array_like
            The context.
        available : array_like of bool, of shape (n_arms,), optional
            The arms on offer in this round. By default all are.
        """
        agent = self._delegate_for_contexts("probabilities")
        chances: Floats = agent.probabilities(context, available)
        return chances

    def skip_all(self) -> None:
        """With contexts, abandon every round that still waits for its reward."""
        self._delegate_for_contexts("skip_all").skip_all()

    def _linear_importance(self) -> Floats:
        """A coordinate's variance goes with the square of its slope times its range."""
        action_set = self.problem.action_set
        if self.theta_hat is None:
            return np.zeros(self.problem.d)
        effects: Floats = np.abs(self.theta_hat) * (action_set.high - action_set.low)
        if not effects.any():
            return effects
        variances: Floats = (effects / effects.max()) ** 2  # In this unit no square overflows.
        return variances / float(variances.sum())

    def _offered(self, method: str) -> Any:
        if not hasattr(self.delegate, method):
            raise self._lacks(method)
        return getattr(self.delegate, method)

    def _lacks(self, method: str) -> ValueError:
        name = type(self.delegate).__name__
        return ValueError(f"Auto has handed this problem to {name}, which offers no {method}")
