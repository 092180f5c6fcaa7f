"""The contextual bandit of Vowpal Wabbit, which reads each round as lines of text."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hdbandit_bench.peers.contextual_base import ContextualPeer
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_LEAST_PROBABILITY = 1e-6  # It divides by this, and may be told of an arm that it would not play.
_CROSS_CONTEXT_WITH_ARM = "-q sa --ignore_linear s"
"""Options that give each arm its own weights (namespace a) for a shared context (namespace s)."""


class _Prediction(NamedTuple):
    """A round's features, their lines of text, and the probability of playing each arm."""

    features: Floats
    lines: list[str]
    probabilities: Floats


class VowpalWabbit(ContextualPeer):
    """Vowpal Wabbit's `--cb_explore_adf`.

    It learns by gradient steps, and gives a probability for each arm, from which the arm is drawn.
    It recommends the likeliest arm. Where the arms share a context, that is crossed with the arm.
    It computes in float32, so rewards beyond ±10³⁰ are refused.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes the draws from its probabilities.
    options : str, default "--squarecb"
        Further options, as on its command line after `--cb_explore_adf`.
    center : bool, default True
        Whether to subtract each feature's running mean, which its gradient steps need.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_bench import rollout
    >>> from hdbandit_bench.peers import VowpalWabbit
    >>> env = gym.make("HDBandit-Classification-v0", dataset="wine")
    >>> trace = rollout(env, VowpalWabbit(env.unwrapped.problem, seed=0))
    >>> accuracy = trace.cumulative_reward[-1] / trace.rounds[-1]
    >>> print(accuracy > 0.5)  # Guessing among the three classes gives 1/3.
    True
    """

    distribution = "vowpalwabbit"
    reward_limits = (-1e30, 1e30)

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        options: str = "--squarecb",
        center: bool = True,
    ) -> None:
        super().__init__(problem, seed, center=center)
        if not isinstance(options, str):
            raise ValueError(f"options must be text, got {checks.brief(options)}")
        crossing = _CROSS_CONTEXT_WITH_ARM if problem.context_rows == 1 else ""
        self._options = f"--cb_explore_adf {crossing} {options}"
        self._workspace = self._open_workspace()
        self._latest_prediction: _Prediction | None = None

    def _library_choice(self, features: Floats) -> int:
        probabilities = self._library_scores(features)
        return int(self.rng.choice(len(probabilities), p=probabilities))

    def _library_update(self, features: Floats, arm: int, reward: float) -> None:
        _, lines, probabilities = self._prediction_for(features)
        probability = max(probabilities[arm], _LEAST_PROBABILITY)
        cost = -reward
        # The label goes before the line of the arm played. The arms' lines are the last ones.
        place = arm - len(probabilities)
        lines[place] = f"0:{cost}:{probability} {lines[place]}"
        self._workspace.learn(lines)
        self._latest_prediction = None

    def _library_scores(self, features: Floats) -> Floats:
        return self._prediction_for(features).probabilities

    def _prediction_for(self, features: Floats) -> _Prediction:
        """Ask the library, unless it has just been asked: choosing and learning need the same."""
        latest = self._latest_prediction
        if latest is not None and np.array_equal(latest.features, features):
            return latest
        lines = self._as_lines(features)
        probabilities = np.array(self._workspace.predict(lines))
        probabilities = probabilities / probabilities.sum()  # In float32 they sum to only about 1.
        self._latest_prediction = _Prediction(features, lines, probabilities)
        return self._latest_prediction

    def _as_lines(self, features: Floats) -> list[str]:
        """Write a round as a line for each arm, after one for the context if they share it."""
        rows = [_as_text(row) for row in features.tolist()]
        if len(rows) > 1:
            return [f"|a {row}" for row in rows]
        arm_lines = [f"|a arm{arm}" for arm in range(self.problem.n_arms)]
        return [f"shared |s {rows[0]}", *arm_lines]

    def _open_workspace(self, **keywords: str) -> Any:
        library = checks.extra("vowpalwabbit", "peers")
        try:
            return library.Workspace(self._options, quiet=True, **keywords)
        except RuntimeError as error:
            raise ValueError(f"Vowpal Wabbit refuses {self._options!r}: {error}") from None

    # A workspace cannot be pickled, so the bytes of its model's file stand in for it.

    def __getstate__(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            self._workspace.save(path)
            return vars(self) | {"_workspace": path.read_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model")
            path.write_bytes(state["_workspace"])
            self._workspace = self._open_workspace(initial_regressor=str(path))


def _as_text(row: list[float]) -> str:
    """Write features as "index:value", without the zeros, to the seven digits of float32."""
    return " ".join([f"{index}:{value:.7g}" for index, value in enumerate(row) if value])
