"""The contextual bandits of Vowpal Wabbit, River and MABWiser."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from hdbandit_agents import ContextualAgent
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class ContextualPeer(ContextualAgent):
    """Joins another library's contextual bandit to the agent interface.

    A subclass writes `pick`, `teach` and `rate`, which get the features as the library should.

    Parameters
    ----------
    problem : Problem
        It must have `Arms` and a `context_shape`.
    seed : int or None
        Fixes the peer's random choices.
    center : bool
        Whether to subtract each feature's mean over the rounds so far, as our agents do.
    """

    def __init__(self, problem: Problem, seed: int | None, center: bool) -> None:
        super().__init__(problem, seed=seed)
        self._centers = checks.flag("center", center)
        self._feature_totals = np.zeros(problem.d)

    def pick(self, features: Floats) -> int:
        """The arm that the library plays."""
        raise NotImplementedError

    def teach(self, features: Floats, arm: int, reward: float) -> None:
        """Hand a round to the library."""
        raise NotImplementedError

    def rate(self, features: Floats) -> Floats:
        """The library's score for each arm."""
        raise NotImplementedError

    def choose(self, context: Floats) -> int:
        return self.pick(self._features(context))

    def absorb(self, context: Floats, arm: int, reward: float) -> None:
        self.teach(self._features(context), arm, reward)
        self._feature_totals += context.mean(axis=0)

    def scores(self, context: Floats) -> Floats:
        return self.rate(self._features(self._read("context", context)))

    def _features(self, context: Floats) -> Floats:
        if not self._centers:
            return context
        # The mean counts this round too, so that the first one is centered as well.
        mean = (self._feature_totals + context.mean(axis=0)) / (self.rounds + 1)
        centered: Floats = context - mean
        return centered


class VowpalWabbit(ContextualPeer):
    """Vowpal Wabbit's `--cb_explore_adf`.

    Parameters
    ----------
    problem : Problem
        It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes the draws from its probabilities.
    options : str
        Further options, as on its command line.
    center : bool
        Whether to center the features. It learns by gradient steps, which need that.
    """

    distribution = "vowpalwabbit"
    reward_limits = (-1e30, 1e30)  # It computes in float32.

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        options: str = "--squarecb",
        center: bool = True,
    ) -> None:
        super().__init__(problem, seed, center)
        if not isinstance(options, str):
            raise ValueError(f"options must be text, got {checks.brief(options)}")
        crossed = "-q sa --ignore_linear s" if problem.context_rows == 1 else ""
        self._options = f"--cb_explore_adf {crossed} {options}"
        self._workspace = self._open()
        self._latest: tuple[Floats, list[str], Floats] | None = None

    def pick(self, features: Floats) -> int:
        chances = self.rate(features)
        return int(self.rng.choice(len(chances), p=chances))

    def teach(self, features: Floats, arm: int, reward: float) -> None:
        lines, chances = self._predict(features)
        place = arm - len(chances)
        lines[place] = f"0:{-reward}:{max(chances[arm], 1e-6)} {lines[place]}"  # It minimizes.
        self._workspace.learn(lines)
        self._latest = None

    def rate(self, features: Floats) -> Floats:
        return self._predict(features)[1]

    def _predict(self, context: Floats) -> tuple[list[str], Floats]:
        if self._latest is None or not np.array_equal(self._latest[0], context):
            rows = [
                " ".join([f"{j}:{x:.7g}" for j, x in enumerate(r) if x]) for r in context.tolist()
            ]
            lines = [f"|a {row}" for row in rows]
            if len(rows) == 1:
                lines = [
                    f"shared |s {rows[0]}",
                    *(f"|a arm{i}" for i in range(self.problem.n_arms)),
                ]
            chances = np.array(self._workspace.predict(lines))
            self._latest = context, lines, chances / chances.sum()
        return self._latest[1:]

    def _open(self, **more: str) -> Any:
        library = checks.extra("vowpalwabbit", "peers")
        try:
            return library.Workspace(self._options, quiet=True, **more)
        except RuntimeError as error:
            raise ValueError(f"Vowpal Wabbit refuses {self._options!r}: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            self._workspace.save(path := Path(folder, "model"))
            return vars(self) | {"_workspace": path.read_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(state["_workspace"])
            self._workspace = self._open(initial_regressor=str(path))


class River(ContextualPeer):
    """River's `LinUCBDisjoint`, with a constant feature.

    Its bonus is √(1/`beta` + xᵀΣx), which holds the noise too, so it is not quite LinUCB. Where
    each arm has its own features, one of its models rates them all.

    Parameters
    ----------
    problem : Problem
        It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes how it breaks ties.
    alpha, beta : float
        The precisions of the prior and of the noise.
    center : bool
        Whether to center the features.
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
        super().__init__(problem, seed, center)
        _require_room(self)
        precisions = checks.real("alpha", alpha, above=0), checks.real("beta", beta, above=0)
        library = checks.extra("river.bandit", "peers")
        self._policy = library.LinUCBDisjoint(*precisions, seed=int(self.rng.integers(2**31)))
        self._models = self._policy._bayes_lin_regs

    def pick(self, features: Floats) -> int:
        rows = self._rows(features)
        if len(rows) == 1:
            return int(self._policy.pull(range(self.problem.n_arms), rows[0]))
        beliefs = map(self._models[0].predict_dist_one, rows)
        return int(np.argmax([each.mu + each.sigma for each in beliefs]))

    def teach(self, features: Floats, arm: int, reward: float) -> None:
        place, model = _place_and_model(features, arm)
        self._policy.update(model, self._rows(features[place : place + 1])[0], reward)

    def rate(self, features: Floats) -> Floats:
        rows, arms = self._rows(features), range(self.problem.n_arms)
        pairs = (_place_and_model(features, arm) for arm in arms)
        return np.array([self._models[model].predict_one(rows[place]) for place, model in pairs])

    def _rows(self, features: Floats) -> list[dict[int, float]]:
        return [dict(enumerate(row)) for row in _with_constant(features).tolist()]


class MABWiser(ContextualPeer):
    """MABWiser's `LearningPolicy.LinUCB`, with a constant feature.

    It starts an untried arm from λI where LinUCB has the inverse. Where each arm has its own
    features, one model rates them all.

    Parameters
    ----------
    problem : Problem
        It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes its first arm.
    alpha : float
        The weight of the bonus.
    l2_lambda : float
        The ridge penalty λ.
    center : bool
        Whether to center the features.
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
        super().__init__(problem, seed, center)
        _require_room(self)
        library = checks.extra("mabwiser.mab", "peers")
        settings = (
            checks.real("alpha", alpha, at_least=0),
            checks.real("l2_lambda", l2_lambda, above=0),
        )
        models = list(range(problem.n_arms // problem.context_rows))
        self._bandit = library.MAB(models, library.LearningPolicy.LinUCB(*settings))

    def pick(self, features: Floats) -> int:
        if not self.rounds:  # It cannot predict before its first fit.
            return int(self.rng.integers(self.problem.n_arms))
        bounds = self._bandit.predict_expectations(_with_constant(features))
        return int(np.argmax([*bounds.values()] if len(features) == 1 else [b[0] for b in bounds]))

    def teach(self, features: Floats, arm: int, reward: float) -> None:
        place, model = _place_and_model(features, arm)
        self._bandit.partial_fit([model], [reward], _with_constant(features[place : place + 1]))

    def rate(self, features: Floats) -> Floats:
        if not self.rounds:
            return np.zeros(self.problem.n_arms)
        thetas = np.array([model.beta for model in self._bandit._imp.arm_to_model.values()])
        return np.ravel(_with_constant(features) @ thetas.T)


def _place_and_model(context: Floats, arm: int) -> tuple[int, int]:
    return (0, arm) if len(context) == 1 else (arm, 0)


def _with_constant(context: Floats) -> Floats:
    return np.column_stack([context, np.ones(len(context))])


def _require_room(agent: ContextualAgent) -> None:
    problem = agent.problem
    size = 4 * problem.n_arms // problem.context_rows * problem.d**2
    need = f"{size:.3g} numbers in memory, and the limit is {checks.MAX_ENTRIES:.0e}"
    agent.require(size <= checks.MAX_ENTRIES, need, "vowpal-wabbit has no limit")
