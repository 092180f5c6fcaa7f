"""OFUL: optimism in the face of uncertainty, for linear bandits."""

from hdbandit_agents.linear.base.gram_agent import GramAgent
from hdbandit_agents.linear.oracle.optimism import Optimism
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem


class OFUL(GramAgent):
    """Plays the action that earns most under the most favorable θ of the confidence ellipsoid.

    That action maximizes ⟨x, θ̂⟩ + β√(xᵀV⁻¹x), where θ̂ is the ridge estimate, V = Σxxᵀ + λI, and

        β = σ√(log det(V/λ) + 2 log(1/δ)) + √λ · `norm_bound`.

    With probability 1 − δ its regret is Õ(d√n), if ‖θ‖ ≤ `norm_bound` and the noise is
    σ-sub-Gaussian. The optimistic action is exact on spheres, balls, ellipsoids, their unions and
    finite sets, and ties are broken at random. On ℓ_p spheres and cubes it is a local maximum from
    2d + 1 starts, and the bound is not proved. On an ellipsoid a round takes O(d³), with a small
    constant. d may be up to 2,236.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear.
    seed : int, optional
        Fixes how ties are broken.
    preset : {"practical", "paper"}, default "practical"
        Sets the default of `regularization`.
    regularization : float, optional
        λ: 1 in the paper's preset, where a loose norm bound therefore costs much, and otherwise
        (`noise_std` / `norm_bound`)². Where √λ would then be under 10⁻⁴ of the actions' size, a
        floor holds it up, and the norm bound is lowered to what the data allow each time that the
        rounds have doubled.
    delta : float, default 0.05
        The chance that θ leaves the confidence ellipsoid in some round.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. One of the two must state it.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,)
        The ridge estimate θ̂. `error_bound()` bounds its distance from θ.
    gram : ndarray of shape (d, d)
        Σxxᵀ, over the actions so far.
    lambda_min : float
        The least eigenvalue of `gram`.
    regularization : float or ndarray of shape (d,)
        The λ in use, or one for each coordinate where the floor holds.
    confidence_radius : float
        The present β.

    References
    ----------
    Abbasi-Yadkori, Pál and Szepesvári, Improved Algorithms for Linear Stochastic Bandits,
    NeurIPS 2011.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import OFUL
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-LinearSphere-v0", theta=[0.6, -0.8], noise_std=0.01, horizon=5000)
    >>> agent = OFUL(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.theta_hat.round(1).tolist()
    [0.6, -0.8]
    >>> agent.error_bound() < 0.05
    True
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        regularization: float | None = None,
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        if is_paper(preset):
            regularization = default(regularization, 1.0)
        self._set_assumptions(
            noise_std=noise_std, norm_bound=norm_bound, regularization=regularization, delta=delta
        )
        self._reset_evidence()

    def next_phase(self) -> Phase:
        actions = self.problem.action_set
        policy = Optimism.on(actions, self._evidence, self._confidence_in_play(), self.rng)
        if self._tightens_bound:  # Tighten it again once the rounds have doubled.
            return Phase(policy, rounds=max(self.rounds, actions.d))
        return Phase(policy)
