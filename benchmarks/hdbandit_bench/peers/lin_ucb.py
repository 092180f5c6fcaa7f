"""The forms of LinUCB in River and in MABWiser.

Both libraries keep a linear model for each of their arms. That fits a context that all arms share.
Where each arm has its own features, the library gets a single model, which rates every row.
"""

import numpy as np

from hdbandit_bench.peers.contextual_base import ContextualPeer
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_MATRICES_PER_MODEL = 4  # how many d × d matrices a model is taken to need
_ONLY_MODEL = 0


class River(ContextualPeer):
    """River's `LinUCBDisjoint`, with a constant feature.

    Its bonus is √(1/`beta` + xᵀΣx), which holds the noise too, so it is not quite LinUCB. Where
    each arm has its own features, one of its models rates them all. It recommends the arm with the
    highest mean.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have `Arms` and a `context_shape`, and few enough features
        for some d × d matrices for each model.
    seed : int, optional
        Fixes how it breaks ties.
    alpha : float, default 1
        The precision of the prior.
    beta : float, default 1
        The precision of the noise: 1/σ², in the rewards' units.
    center : bool, default False
        Whether to subtract each feature's running mean.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_bench import rollout
    >>> from hdbandit_bench.peers import River
    >>> env = gym.make("HDBandit-Classification-v0", dataset="wine")
    >>> trace = rollout(env, River(env.unwrapped.problem, seed=0))
    >>> accuracy = trace.cumulative_reward[-1] / trace.rounds[-1]
    >>> print(accuracy > 0.5)  # Guessing among the three classes gives 1/3.
    True
    """

    distribution = "river"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        center: bool = False,
    ) -> None:
        super().__init__(problem, seed, center=center)
        _require_memory(self)
        alpha = checks.real("alpha", alpha, above=0)
        beta = checks.real("beta", beta, above=0)
        library = checks.extra("river.bandit", "peers")
        self._bandit = library.LinUCBDisjoint(alpha, beta, seed=int(self.rng.integers(2**31)))
        self._models = self._bandit._bayes_lin_regs  # River has no public way to them.

    def _library_choice(self, features: Floats) -> int:
        rows = _as_dicts(features)
        if len(rows) == 1:
            return int(self._bandit.pull(range(self.problem.n_arms), rows[0]))
        beliefs = map(self._models[_ONLY_MODEL].predict_dist_one, rows)
        upper_bounds = [belief.mu + belief.sigma for belief in beliefs]
        return int(np.argmax(upper_bounds))

    def _library_update(self, features: Floats, arm: int, reward: float) -> None:
        row, model = _row_and_model(features, arm)
        (played,) = _as_dicts(features[row : row + 1])
        self._bandit.update(model, played, reward)

    def _library_scores(self, features: Floats) -> Floats:
        rows = _as_dicts(features)
        means = []
        for arm in range(self.problem.n_arms):
            row, model = _row_and_model(features, arm)
            means.append(self._models[model].predict_one(rows[row]))
        return np.array(means)


class MABWiser(ContextualPeer):
    """MABWiser's `LearningPolicy.LinUCB`, with a constant feature.

    It starts an untried arm from λI, where LinUCB has the inverse. Where each arm has its own
    features, one model rates them all. It recommends the arm with the highest mean.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have `Arms` and a `context_shape`, and few enough features
        for some d × d matrices for each model.
    seed : int, optional
        Fixes its first arm.
    alpha : float, default 1
        The weight of the bonus, in the rewards' units.
    l2_lambda : float, default 1
        The ridge penalty λ.
    center : bool, default False
        Whether to subtract each feature's running mean.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_bench import rollout
    >>> from hdbandit_bench.peers import MABWiser
    >>> env = gym.make("HDBandit-Classification-v0", dataset="wine")
    >>> trace = rollout(env, MABWiser(env.unwrapped.problem, seed=0))
    >>> accuracy = trace.cumulative_reward[-1] / trace.rounds[-1]
    >>> print(accuracy > 0.5)  # Guessing among the three classes gives 1/3.
    True
    """

    distribution = "mabwiser"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        alpha: float = 1.0,
        l2_lambda: float = 1.0,
        center: bool = False,
    ) -> None:
        super().__init__(problem, seed, center=center)
        _require_memory(self)
        library = checks.extra("mabwiser.mab", "peers")
        policy = library.LearningPolicy.LinUCB(
            alpha=checks.real("alpha", alpha, at_least=0),
            l2_lambda=checks.real("l2_lambda", l2_lambda, above=0),
        )
        self._bandit = library.MAB(list(range(_model_count(problem))), policy)

    def _library_choice(self, features: Floats) -> int:
        if self.rounds == 0:  # It cannot predict before its first fit.
            return int(self.rng.integers(self.problem.n_arms))
        # For one row it gives a dict from models to bounds, and for many a list of such dicts.
        predicted = self._bandit.predict_expectations(_with_constant(features))
        if len(features) == 1:
            upper_bounds = list(predicted.values())
        else:
            upper_bounds = [by_model[_ONLY_MODEL] for by_model in predicted]
        return int(np.argmax(upper_bounds))

    def _library_update(self, features: Floats, arm: int, reward: float) -> None:
        row, model = _row_and_model(features, arm)
        self._bandit.partial_fit([model], [reward], _with_constant(features[row : row + 1]))

    def _library_scores(self, features: Floats) -> Floats:
        if self.rounds == 0:
            return np.zeros(self.problem.n_arms)
        models = self._bandit._imp.arm_to_model  # MABWiser has no public way to the plain means.
        thetas = np.array([model.beta for model in models.values()])
        return np.ravel(_with_constant(features) @ thetas.T)


def _model_count(problem: Problem) -> int:
    """Return the number of arms if they share a context, and otherwise 1."""
    return problem.n_arms // problem.context_rows


def _row_and_model(features: Floats, arm: int) -> tuple[int, int]:
    """Return which row of the features is an arm's, and which of the library's models rates it."""
    if len(features) == 1:
        return 0, arm
    return arm, _ONLY_MODEL


def _with_constant(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features))])


def _as_dicts(features: Floats) -> list[dict[int, float]]:
    """Return each row as River takes it, with the constant feature."""
    return [dict(enumerate(row)) for row in _with_constant(features).tolist()]


def _require_memory(peer: ContextualPeer) -> None:
    size = _MATRICES_PER_MODEL * _model_count(peer.problem) * peer.problem.d**2
    need = f"{size:.3g} numbers in memory, and the limit is {checks.MAX_ENTRIES:.0e}"
    peer.require(size <= checks.MAX_ENTRIES, need, "vowpal-wabbit has no limit")
