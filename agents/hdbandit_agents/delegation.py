"""The one way to hand a problem on to another agent."""

from typing import Any

from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent, checked_problem
from hdbandit_gym import Problem


class Delegator(BaseAgent):
    """An agent that only chooses who plays. A subclass sets `delegate` in its `__init__`.

    Every call goes to the delegate, and the delegate's attributes read and write as this agent's
    own. `rollout` compiles the delegate's rounds.

    Parameters
    ----------
    problem : Problem
        What the agent may know.
    """

    delegate: BaseAgent

    def __init__(self, problem: Problem) -> None:
        # `BaseAgent.__init__` is left out: its `rounds` and `rng` would hide the delegate's.
        self.problem = checked_problem(problem)

    def act(self, obs: object = None, available: ArrayLike | None = None) -> Any:
        """Propose an action. A second call before `update` is legal.

        Parameters
        ----------
        obs : object, optional
            The environment's latest observation. It is needed only where it is a context.
        available : array_like of bool, of shape (n_arms,), optional
            With contexts, the arms on offer in this round. By default all are.

        Returns
        -------
        ndarray or int
            A point of the action set, or the number of an arm.
        """
        if available is None:
            return self.delegate.act(obs)
        return self._delegate_for_contexts("available").act(obs, available)

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        """Learn from the reward that an action earned. A refused call changes nothing.

        Parameters
        ----------
        action : array_like
            What was played.
        reward : float
            What it earned. Higher is better.
        obs : object, optional
            The observation that came with the reward. It is needed only where there are many
            users, as it holds each one's reward.
        """
        self.delegate.update(action, reward, obs)

    def recommend(
        self, context: ArrayLike | None = None, available: ArrayLike | None = None
    ) -> Any:
        """Return the action that the agent believes to be best. Asking changes nothing.

        Parameters
        ----------
        context : array_like, optional
            The context to choose an arm for, if the problem has contexts.
        available : array_like of bool, of shape (n_arms,), optional
            With contexts, the arms on offer in this round. By default all are.
        """
        if context is None and available is None:
            return self.delegate.recommend()
        given = "available" if context is None else "a context"
        return self._delegate_for_contexts(given).recommend(context, available)

    def skip(self, action: ArrayLike | None = None) -> None:
        """Say that a proposal could not be evaluated.

        Parameters
        ----------
        action : array_like, optional
            The proposal. By default it is the latest.
        """
        self.delegate.skip(action)

    # `BaseAgent` has these two, so `__getattr__` is never asked for them.

    @property
    def learns_from_any_action(self) -> bool:  # type: ignore[override]
        """Whether `update` takes other actions than the pending proposal."""
        return self.delegate.learns_from_any_action

    @property
    def reward_limits(self) -> tuple[float, float]:  # type: ignore[override]
        """The least and the greatest reward that `update` takes."""
        return self.delegate.reward_limits

    def __getattr__(self, name: str) -> Any:
        # While an agent is built or unpickled, it has no delegate yet.
        delegate = None if name.startswith("__") or name == "delegate" else self.delegate
        if delegate is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(delegate, name)

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = name in ("problem", "delegate") or callable(getattr(type(self), name, None))
        if not is_own and hasattr(self.delegate, name):
            setattr(self.delegate, name, value)
        else:
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.delegate)})

    def _delegate_for_contexts(self, what: str) -> Any:
        if not self.problem.n_arms:
            raise ValueError(f"{what} is for a problem with a context_shape, and this has none")
        return self.delegate
