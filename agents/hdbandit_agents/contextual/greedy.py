"""Greedy play on a ridge model (Bastani, Bayati and Khosravi, 2021)."""

from hdbandit_agents.contextual.lin_ucb import LinUCB
from hdbandit_gym import Problem


class Greedy(LinUCB):
    """Play the arm with the highest estimated reward, and never explore.

    It is `LinUCB` with α = 0: it plays the highest ⟨x, θ̂⟩, for the ridge estimate θ̂. Its regret is
    low only if the contexts vary enough to explore for it. With a model for each arm, it can give
    up on an arm for good.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes how ties are broken.
    regularization : float, default 1
        The ridge penalty λ, from 10⁻¹² to 10¹². The practical preset multiplies it by
        (2σ / the rewards' range)², where that is below 1.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset takes the data and the constants as they are. The practical one centers
        each feature and divides it by its range, so that no scale or offset changes its play, and
        it tames wild values.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or (n_arms, d)
        The estimate of θ, without the intercept. It has a row for each arm where each has a model.

    Notes
    -----
    A round costs O(d²). The noise level σ and the limit on memory are those of `LinUCB`.

    References
    ----------
    Bastani, Bayati and Khosravi, Mostly Exploration-Free Algorithms for Contextual Bandits,
    Management Science 67, 2021.

    Examples
    --------
    Random contexts are enough for it to find θ.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import Greedy
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> agent = Greedy(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> error = abs(agent.theta_hat - env.unwrapped.instance.theta).max()
    >>> print(error < 0.1)
    True
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed=seed, alpha=0, regularization=regularization, preset=preset)
