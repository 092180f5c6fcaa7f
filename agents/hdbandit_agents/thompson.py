"""LinTS, the one name of Thompson sampling on an action set and with contexts."""

from hdbandit_agents.contextual.thompson import ContextualThompson
from hdbandit_agents.delegation import Delegator
from hdbandit_agents.linear.thompson import LinearThompson
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks

_USUAL_DELTA = 0.05


class LinTS(Delegator):
    """Linear Thompson sampling: play the best action for a θ drawn from the posterior.

    Each round draws θ from N(θ̂, v²V⁻¹), where θ̂ is the ridge estimate, V = Σxxᵀ + λI, and v is
    `posterior_scale`. It plays linear rewards on any action set, and problems with contexts.

    The practical preset has v = σ and λ = (σ / `norm_bound`)², which is the exact posterior under
    a Gaussian prior. Its Bayesian regret is Õ(d√n). The worst-case bound is proved only for a v
    about √d times larger.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear.
    seed : int, optional
        Fixes the draws.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset has v = λ = 1, which suits unit noise alone.
    regularization : float, optional
        λ. By default it follows the noise and the norm bound, and is 1 with contexts.
    posterior_scale : float, optional
        v, in the rewards' units. By default it is the noise. Where there is next to no noise, it
        follows the size of the rewards.
    delta : float, default 0.05
        The chance that `error_bound()` fails. It does not change the play. Not with contexts.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. Without one the prior is flat. Not with
        contexts.
    noise_std : float, optional
        σ, by default the problem's. With contexts it may be unknown, and is then estimated.

    Attributes
    ----------
    theta_hat : ndarray
        The estimate of θ. With one context and a model for each arm, it has a row for each arm.
    delegate : BaseAgent
        The agent that plays. On an action set it has `update_batch`, `gram`, `lambda_min` and
        `error_bound` as `OFUL` does. With contexts it is a `ContextualAgent`. All of its methods
        can be called on this agent.

    References
    ----------
    Agrawal and Goyal, Thompson Sampling for Contextual Bandits with Linear Payoffs, ICML 2013.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import LinTS
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-LinearSphere-v0", d=5, horizon=2000)
    >>> agent = LinTS(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> error = abs(agent.theta_hat - env.unwrapped.instance.theta).max()
    >>> print(error < 0.2)
    True
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        regularization: float | None = None,
        posterior_scale: float | None = None,
        delta: float = _USUAL_DELTA,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem)
        if not problem.n_arms:
            self.delegate = LinearThompson(
                problem,
                seed=seed,
                preset=preset,
                regularization=regularization,
                posterior_scale=posterior_scale,
                delta=delta,
                norm_bound=norm_bound,
                noise_std=noise_std,
            )
            return
        if delta != _USUAL_DELTA or norm_bound is not None:
            raise ValueError(
                "delta and norm_bound are for a problem without contexts, got "
                f"delta={checks.brief(delta)} and norm_bound={checks.brief(norm_bound)}"
            )
        self.delegate = ContextualThompson(
            problem,
            seed=seed,
            preset=preset,
            regularization=regularization,
            posterior_scale=posterior_scale,
            noise_std=noise_std,
        )
