"""Noisy objectives with mixed knobs, for comparing Optuna samplers. All are minimized."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sklearn
from optuna.trial import FixedTrial
from sklearn import datasets
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from hdbandit_gym.support.arrays import Floats

KINDS = ("float", "int", "log", "step", "float", "log int")
CHOICES = ("a", "b", "c", "d")
IDLE = 40
HELD_OUT_SPLITS = 100


class Objective(NamedTuple):
    loss: Callable[[Any, np.random.Generator], float]
    """Of a trial. For a real model it is random; a made-up one has its noise added later."""
    defaults: dict[str, Any]
    noise: float = 0.0
    real: bool = False

    def true_loss(self, params: dict[str, Any]) -> float:
        trial, rng = FixedTrial(params), np.random.default_rng(2**40)
        repeats = HELD_OUT_SPLITS if self.real else 1
        return float(np.mean([self.loss(trial, rng) for _ in range(repeats)]))


class Draws:
    """Stands in for a trial. It draws each number from the middle `share` of its range."""

    def __init__(self, rng: np.random.Generator, share: float) -> None:
        self.rng, self.share = rng, share
        self.params: dict[str, Any] = {}

    def suggest_float(
        self, name: str, low: float, high: float, step: float | None = None, log: bool = False
    ) -> Any:
        at = 0.5 + self.share * (self.rng.random() - 0.5)
        value = low * (high / low) ** at if log else low + at * (high - low)
        return self.params.setdefault(name, step * round(value / step) if step else value)

    def suggest_int(self, name: str, low: int, high: int, log: bool = False) -> Any:
        return self.suggest_float(name, low, high, step=1, log=log)

    def suggest_categorical(self, name: str, choices: tuple[str, ...]) -> Any:
        return self.params.setdefault(name, choices[self.rng.integers(len(choices))])


def positions(trial: Any, prefix: str, count: int) -> Floats:
    """Suggest numeric knobs of all kinds, and give the place of each in its range, from 0 to 1."""

    def position(name: str, kind: str) -> Any:
        match kind:
            case "int":
                return trial.suggest_int(name, 0, 10) / 10
            case "log":
                return math.log10(trial.suggest_float(name, 1e-5, 1.0, log=True)) / 5 + 1
            case "step":
                return trial.suggest_float(name, 0.0, 5.0, step=0.25) / 5
            case "log int":
                return math.log2(trial.suggest_int(name, 4, 1024, log=True) / 4) / 8
        return trial.suggest_float(name, -1.0, 1.0) / 2 + 0.5

    return np.array([position(f"{prefix}{i}", KINDS[i % len(KINDS)]) for i in range(count)])


def category(trial: Any, name: str) -> int:
    return CHOICES.index(trial.suggest_categorical(name, CHOICES))


def suggest_idle(trial: Any) -> None:
    positions(trial, "idle", IDLE - 6)
    for i in range(6):
        category(trial, f"idle_choice{i}")


Shape = Callable[[Any], float]
"""A loss without noise, whose least value is 0."""


def _optimum(rng: np.random.Generator, count: int) -> Floats:
    return positions(Draws(rng, 0.9), "x", count)


def bowl(rng: np.random.Generator, count: int = 6, categories: int = 2) -> Shape:
    """Knobs of unequal weight, and categories that each cost something."""
    best, weights = _optimum(rng, count), rng.permutation(np.geomspace(0.2, 2, count))
    costs = [rng.permutation([0, 0.05, 0.1, 0.3]) for _ in range(categories)]
    return lambda trial: float(
        weights @ (positions(trial, "x", count) - best) ** 2
        + sum(cost[category(trial, f"choice{i}")] for i, cost in enumerate(costs))
    )


def valley(rng: np.random.Generator) -> Shape:
    """Four knobs that interact, with a kink at the optimum that a category moves."""
    bests = _optimum(rng, 4) + np.outer(
        costs := rng.permutation([0, 0.05, 0.1, 0.2]), [1, 0, -1, 0]
    )
    axes = np.linalg.qr(rng.normal(size=(4, 4)))[0] * np.geomspace(0.3, 2, 4)

    def loss(trial: Any) -> float:
        choice = category(trial, "choice")
        offset = positions(trial, "x", 4) - bests[choice]
        return float(np.linalg.norm(offset @ axes) + costs[choice])

    return loss


def ripples(rng: np.random.Generator, count: int = 3) -> Shape:
    """A bowl with a local minimum at every quarter of each range."""
    best, costs = _optimum(rng, count), rng.permutation([0, 0.05, 0.1, 0.3])

    def loss(trial: Any) -> float:
        offset = positions(trial, "x", count) - best
        waves = 0.05 * (1 - np.cos(8 * np.pi * offset))
        return float(np.sum(offset**2 + waves) + costs[category(trial, "choice")])

    return loss


def branches(rng: np.random.Generator) -> Shape:
    """A method is chosen, and each has two knobs of its own beside the three that all share."""
    shared, own = _optimum(rng, 3), [_optimum(rng, 2) for _ in CHOICES]
    costs = rng.permutation([0, 0.1, 0.2, 0.4])

    def loss(trial: Any) -> float:
        method = category(trial, "method")
        common = np.sum((positions(trial, "x", 3) - shared) ** 2)
        special = np.sum((positions(trial, CHOICES[method], 2) - own[method]) ** 2)
        return float(costs[method] + common + special)

    return loss


def made_up(
    draw_shape: Callable[[np.random.Generator], Shape], idle: bool = False, noise: float = 0.1
) -> Callable[[int], Objective]:
    """The median loss of random points is 1, and the defaults lie in the middle half."""

    def instance(seed: int) -> Objective:
        rng = np.random.default_rng(seed)
        shape = draw_shape(rng)
        median = float(np.median([shape(Draws(rng, 1.0)) for _ in range(200)]))

        def loss(trial: Any, _: np.random.Generator) -> float:
            if idle:
                suggest_idle(trial)
            return shape(trial) / median

        loss(defaults := Draws(rng, 0.5), rng)
        return Objective(loss, defaults.params, noise)

    return instance


@cache
def _data(name: str) -> tuple[Floats, Floats]:
    features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return features, labels


def _predictions(model: Any, x: Floats, y: Floats, rows: Any, fitted: int) -> tuple[Any, Floats]:
    train, test = rows[:fitted], rows[fitted:]
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return model.fit(x[train], y[train]).predict(x[test]), y[test]


def svc(seed: int) -> Objective:
    """The error rate of an SVC on 150 of the digits, when fitted to 100 others."""

    def loss(trial: Any, rng: np.random.Generator) -> float:
        kernel = trial.suggest_categorical("kernel", ("rbf", "poly", "sigmoid"))
        model = SVC(
            kernel=kernel,
            C=trial.suggest_float("C", 1e-2, 1e3, log=True),
            gamma=trial.suggest_float("gamma", 1e-4, 1.0, log=True),
            degree=trial.suggest_int("degree", 1, 5) if kernel == "poly" else 3,
            coef0=0.0 if kernel == "rbf" else trial.suggest_float("coef0", -1.0, 1.0, step=0.25),
            class_weight=trial.suggest_categorical("class_weight", (None, "balanced")),
        )
        pixels, digits = _data("digits")
        rows = rng.choice(len(digits), 250, replace=False)
        x = (pixels[rows] / 16) ** trial.suggest_float("contrast", 0.25, 4.0, log=True)
        if trial.suggest_categorical("standardize", (True, False)):
            x = (x - x[:100].mean(0)) / (x[:100].std(0) + 0.01)
        guesses, truth = _predictions(model, x, digits[rows], np.arange(250), 100)
        return float(np.mean(guesses != truth))

    defaults = {"kernel": "rbf", "C": 1.0, "gamma": 1 / 64, "degree": 3, "coef0": 0.0}
    defaults |= {"class_weight": None, "contrast": 1.0, "standardize": True}
    return Objective(loss, defaults, real=True)


def tree(seed: int) -> Objective:
    """The squared error of a regression tree on the diabetes data, over the labels' variance."""

    def loss(trial: Any, rng: np.random.Generator) -> float:
        suggest_idle(trial)
        model = DecisionTreeRegressor(
            criterion=trial.suggest_categorical("criterion", ("squared_error", "poisson")),
            splitter=trial.suggest_categorical("splitter", ("best", "random")),
            max_depth=trial.suggest_int("max_depth", 1, 16),
            min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 128, log=True),
            min_samples_split=trial.suggest_int("min_samples_split", 2, 256, log=True),
            max_features=trial.suggest_float("max_features", 0.1, 1.0, step=0.1),
            random_state=int(rng.integers(2**31)),
        )
        x, y = _data("diabetes")
        guesses, truth = _predictions(model, x, y, rng.permutation(len(y)), 300)
        return float(np.mean((guesses - truth) ** 2) / y.var())

    suggest_idle(idle := Draws(np.random.default_rng(seed), 0.5))
    defaults = {"criterion": "squared_error", "splitter": "best", "max_depth": 16}
    defaults |= {"min_samples_leaf": 1, "min_samples_split": 2, "max_features": 1.0}
    return Objective(loss, defaults | idle.params, real=True)


NOISY: dict[str, Callable[[int], Objective]] = {
    "bowl": made_up(bowl),
    "bowl, 40 idle": made_up(bowl, idle=True),
    "valley, 40 idle": made_up(valley, idle=True),
    "wide bowl": made_up(lambda rng: bowl(rng, 18, 4)),
    "ripples": made_up(ripples),
    "branches": made_up(branches),
    "svc": svc,
    "tree, 40 idle": tree,
}
NOISELESS: dict[str, Callable[[int], Objective]] = {
    "small bowl, no noise": made_up(lambda rng: bowl(rng, 3, 1), noise=0.0),
    "ripples, no noise": made_up(ripples, noise=0.0),
}
OBJECTIVES = NOISY | NOISELESS
