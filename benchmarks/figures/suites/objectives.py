"""Noisy objectives with mixed knobs, for comparing Optuna's samplers. A reward is minus a loss."""

from collections.abc import Callable
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
import sklearn
from sklearn import datasets
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats
from knobs import Choice, Knobs, Number

LETTER = Choice(("a", "b", "c", "d"))
KINDS = (
    Number(-1.0, 1.0),
    Number(0, 10, step=1),
    Number(1e-5, 1.0, log=True),
    Number(0.0, 5.0, step=0.25),
    Number(-1.0, 1.0),
    Number(4, 1024, step=1, log=True),
)
HELD_OUT_SPLITS = 100

Params = dict[str, Any]
Loss = Callable[[Params], float]


class Objective(gym.Env[Any, Floats]):
    """It is its own instance. A subclass adds knobs, and gives `loss` and `mean_reward`."""

    observation_space = gym.spaces.Discrete(1)
    optimal_value: float | None = None

    def __init__(self, instance_seed: int, idle: bool) -> None:
        self.instance, self.rng = self, np.random.default_rng([instance_seed, 1])
        self.knobs: dict[str, Number | Choice] = {}
        self.only_if: dict[str, tuple[str, list[Any]]] = {}
        if idle:
            self.add_numbers("idle", 34)
            self.knobs |= {f"idle_choice{i}": LETTER for i in range(6)}

    def add_numbers(self, prefix: str, count: int) -> Callable[[Params], Floats]:
        """Add knobs of all kinds. The result gives their offsets from a random optimum."""
        added = Knobs({f"{prefix}{i}": KINDS[i % len(KINDS)] for i in range(count)}, {})
        self.knobs |= added.knobs
        best = added.point(added.params(self.rng.uniform(0.05, 0.95, count)))
        return lambda params: added.point(params) - best

    def add_choice(self, name: str, costs: list[float]) -> Loss:
        self.knobs[name] = LETTER
        cost = dict(zip(LETTER.choices, self.rng.permutation(costs), strict=True))
        return lambda params: float(cost[params[name]])

    def finish(self, **defaults: Any) -> None:
        """The other numbers start in the middle half of their range, and choices anywhere."""
        self.cube = cube = Knobs(self.knobs, self.only_if)
        reach = np.array([0.25 + 0.25 * isinstance(at, Choice) for at in self.knobs.values()])
        start = cube.params(self.rng.uniform(0.5 - reach, 0.5 + reach)) | defaults
        self.problem = Problem(cube, default=cube.point(start))
        self.action_space = gym.spaces.Box(0, 1, (cube.d,), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, Params]:
        super().reset(seed=seed)
        return 0, {}


class MadeUp(Objective):
    """The least loss is 0, and the median loss of random points 1."""

    optimal_value = 0.0

    def __init__(
        self, shape: str, idle: bool = False, noise_std: float = 0.1, instance_seed: int = 0
    ) -> None:
        super().__init__(instance_seed, idle)
        self._loss, self._noise_std = getattr(self, shape)(), noise_std
        self.finish()
        points = self.rng.random((200, self.cube.d))
        self._median = np.median([self._loss(self.cube.params(x)) for x in points])

    def mean_reward(self, x: Floats) -> float:
        return float(-self._loss(self.cube.params(x)) / self._median)

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        mean = self.mean_reward(action)
        return 0, self.np_random.normal(mean, self._noise_std), False, False, {"regret": -mean}

    def bowl(self, count: int = 6, categories: int = 2) -> Loss:
        """Knobs of unequal weight, and categories that each cost something."""
        offsets = self.add_numbers("x", count)
        weights = self.rng.permutation(np.geomspace(0.2, 2, count))
        costs = [self.add_choice(f"choice{i}", [0, 0.05, 0.1, 0.3]) for i in range(categories)]
        return lambda at: float(weights @ offsets(at) ** 2 + sum(cost(at) for cost in costs))

    def wide_bowl(self) -> Loss:
        return self.bowl(18, 4)

    def small_bowl(self) -> Loss:
        return self.bowl(3, 1)

    def valley(self) -> Loss:
        """Four knobs that interact, with a kink at the optimum that a category moves."""
        offsets, cost = self.add_numbers("x", 4), self.add_choice("choice", [0, 0.05, 0.1, 0.2])
        axes = np.linalg.qr(self.rng.normal(size=(4, 4)))[0] * np.geomspace(0.3, 2, 4)
        slant = np.array([1, 0, -1, 0])
        return lambda at: float(np.linalg.norm((offsets(at) - cost(at) * slant) @ axes)) + cost(at)

    def ripples(self) -> Loss:
        """A bowl with a local minimum at every quarter of each range."""
        offsets, cost = self.add_numbers("x", 3), self.add_choice("choice", [0, 0.05, 0.1, 0.3])

        def loss(params: Params) -> float:
            offset = offsets(params)
            return float(np.sum(offset**2 + 0.05 * (1 - np.cos(8 * np.pi * offset)))) + cost(params)

        return loss

    def branches(self) -> Loss:
        """A method is chosen, and each has two knobs of its own beside the three that all share."""
        cost, shared = self.add_choice("method", [0, 0.1, 0.2, 0.4]), self.add_numbers("x", 3)
        own = {method: self.add_numbers(method, 2) for method in LETTER.choices}
        self.only_if |= {f"{method}{i}": ("method", [method]) for method in own for i in (0, 1)}
        return lambda at: (
            cost(at) + float(np.sum(np.append(shared(at), own[at["method"]](at)) ** 2))
        )


class Model(Objective):
    """Each round fits to a new split of the data."""

    regret_against = "nothing"

    def loss(self, params: Params, rng: np.random.Generator) -> float:
        raise NotImplementedError

    def mean_reward(self, x: Floats) -> float:
        rng = np.random.default_rng(2**40)
        return -float(
            np.mean([self.loss(self.cube.params(x), rng) for _ in range(HELD_OUT_SPLITS)])
        )

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        return 0, -self.loss(self.cube.params(action), self.np_random), False, False, {}


class Digits(Model):
    """The error rate of an SVC on 150 of the digits, when fitted to 100 others."""

    def __init__(self, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=False)
        self.knobs |= {
            "kernel": Choice(("rbf", "poly", "sigmoid")),
            "C": Number(1e-2, 1e3, log=True),
            "gamma": Number(1e-4, 1.0, log=True),
            "degree": Number(1, 5, 1),
            "coef0": Number(-1.0, 1.0, 0.25),
            "class_weight": Choice((None, "balanced")),
            "contrast": Number(0.25, 4.0, log=True),
            "standardize": Choice((True, False)),
        }
        self.only_if = {"degree": ("kernel", ["poly"]), "coef0": ("kernel", ["poly", "sigmoid"])}
        usual = {"kernel": "rbf", "C": 1.0, "degree": 3, "coef0": 0.0, "class_weight": None}
        self.finish(**usual, gamma=1 / 64, contrast=1.0, standardize=True)

    def loss(self, params: Params, rng: np.random.Generator) -> float:
        pixels, digits = data("digits")
        rows = rng.choice(len(digits), 250, replace=False)
        x, y = (pixels[rows] / 16) ** params.pop("contrast"), digits[rows]
        if params.pop("standardize"):
            x = (x - x[:100].mean(0)) / (x[:100].std(0) + 0.01)
        return float(np.mean(_errors(SVC(**params), x, y, 100) != 0))


class Diabetes(Model):
    """The squared error of a regression tree, over the labels' variance."""

    def __init__(self, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=True)
        self.knobs |= {
            "criterion": Choice(("squared_error", "poisson")),
            "splitter": Choice(("best", "random")),
            "max_depth": Number(1, 16, 1),
            "min_samples_leaf": Number(1, 128, 1, log=True),
            "min_samples_split": Number(2, 256, 1, log=True),
            "max_features": Number(0.1, 1.0, 0.1),
        }
        usual = {"criterion": "squared_error", "splitter": "best", "max_features": 1.0}
        self.finish(**usual, max_depth=16, min_samples_leaf=1, min_samples_split=2)

    def loss(self, params: Params, rng: np.random.Generator) -> float:
        settings = {name: params[name] for name in params if not name.startswith("idle")}
        model = DecisionTreeRegressor(**settings, random_state=int(rng.integers(2**31)))
        x, y = data("diabetes")
        rows = rng.permutation(len(y))
        return float(np.mean(_errors(model, x[rows], y[rows], 300) ** 2) / y.var())


@cache
def data(name: str) -> Any:
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def _errors(model: Any, x: Floats, y: Floats, fitted: int) -> Any:
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return model.fit(x[:fitted], y[:fitted]).predict(x[fitted:]) - y[fitted:]
