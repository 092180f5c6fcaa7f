"""Noisy objectives with mixed knobs, for comparing Optuna's samplers. A reward is minus a loss.

These are the environments of `optuna.toml`.
"""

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
from knobs import AnyKnob, CategoricalKnob, KnobCube, NumericKnob

LETTER = CategoricalKnob(("a", "b", "c", "d"))
NUMERIC_KINDS = (
    NumericKnob(-1.0, 1.0),
    NumericKnob(0, 10, step=1),
    NumericKnob(1e-5, 1.0, log=True),
    NumericKnob(0.0, 5.0, step=0.25),
    NumericKnob(-1.0, 1.0),
    NumericKnob(4, 1024, step=1, log=True),
)
"""The numeric knobs of a made-up objective take these kinds in turn."""

IDLE_NUMBERS = 34
IDLE_CHOICES = 6
POINTS_FOR_THE_MEDIAN = 200
HELD_OUT_SPLITS = 100
HELD_OUT_SEED = 2**40  # No run has this seed, so the true means share no draws with the rewards.

Params = dict[str, Any]
"""Each knob's value, by its name."""

Loss = Callable[[Params], float]


class Objective(gym.Env[Any, Floats]):
    """An environment whose actions are the places of named knobs.

    A subclass adds its knobs and then calls `build_problem`. It also gives `step`, and
    `mean_reward(x)`, by which the benchmark judges a recommendation.

    Parameters
    ----------
    instance_seed : int
        Fixes the optimum and the default.
    idle : bool
        Whether to begin with 40 knobs that have no effect.

    Attributes
    ----------
    instance : Objective
        The environment itself. The benchmark looks there for `mean_reward` and `optimal_value`.
    rng : Generator
        The source of the instance. The noise comes from `np_random`.
    knobs, only_if : dict
        The arguments of `KnobCube`, as far as they have been added.
    cube : KnobCube
        The action set, once the problem is built.
    """

    observation_space = gym.spaces.Discrete(1)
    optimal_value: float | None = None

    def __init__(self, instance_seed: int, idle: bool) -> None:
        self.instance = self
        self.rng = np.random.default_rng([instance_seed, 1])
        self.knobs: dict[str, AnyKnob] = {}
        self.only_if: dict[str, tuple[str, list[Any]]] = {}
        if idle:
            self.add_numbers("idle", IDLE_NUMBERS)
            self.knobs |= {f"idle_choice{i}": LETTER for i in range(IDLE_CHOICES)}

    def add_numbers(self, prefix: str, count: int) -> Callable[[Params], Floats]:
        """Add numeric knobs of all kinds, and draw an optimum for them.

        Parameters
        ----------
        prefix : str
            Their names are this, with an index.
        count : int
            How many to add.

        Returns
        -------
        callable
            From the knobs' values, it gives the offsets of their places from that optimum.
        """
        knobs = {f"{prefix}{i}": NUMERIC_KINDS[i % len(NUMERIC_KINDS)] for i in range(count)}
        self.knobs |= knobs
        cube = KnobCube(knobs, only_if={})
        drawn = self.rng.uniform(0.05, 0.95, count)
        optimum = cube.point(cube.params(drawn))  # rounded to values that the knobs can take
        return lambda params: cube.point(params) - optimum

    def add_choice(self, name: str, costs: list[float]) -> Loss:
        """Add a knob with four choices, and return the loss that it causes.

        Parameters
        ----------
        name : str
            The knob's name.
        costs : list of float
            Four losses, which go to the choices in a random order.
        """
        self.knobs[name] = LETTER
        cost_of = dict(zip(LETTER.choices, self.rng.permutation(costs), strict=True))
        return lambda params: float(cost_of[params[name]])

    def build_problem(self, **defaults: Any) -> None:
        """Set `cube`, `problem` and `action_space`, once all the knobs are there.

        Parameters
        ----------
        **defaults
            The default values of some knobs. Those of the others are drawn: a number's from the
            middle half of its range, and a choice from all.
        """
        self.cube = KnobCube(self.knobs, self.only_if)
        is_choice = [isinstance(knob, CategoricalKnob) for knob in self.knobs.values()]
        reach = np.where(is_choice, 0.5, 0.25)
        drawn = self.cube.params(self.rng.uniform(0.5 - reach, 0.5 + reach))
        self.problem = Problem(self.cube, default=self.cube.point(drawn | defaults))
        self.action_space = gym.spaces.Box(0, 1, (self.cube.d,), np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, Params]:
        super().reset(seed=seed)
        return 0, {}


class MadeUp(Objective):
    """A formula as the loss, scaled so that its least is 0, and its median at random points 1.

    Parameters
    ----------
    shape : {"bowl", "wide_bowl", "small_bowl", "valley", "ripples", "branches"}
        The method that adds the knobs and returns the loss.
    idle : bool, default False
        Whether to add 40 knobs that have no effect.
    noise_std : float, default 0.1
        The standard deviation of the Gaussian noise, in that scale.
    instance_seed : int, default 0
        Fixes the optimum and the default.
    """

    optimal_value = 0.0

    def __init__(
        self, shape: str, idle: bool = False, noise_std: float = 0.1, instance_seed: int = 0
    ) -> None:
        super().__init__(instance_seed, idle)
        self._loss = getattr(self, shape)()
        self._noise_std = noise_std
        self.build_problem()
        points = self.rng.random((POINTS_FOR_THE_MEDIAN, self.cube.d))
        self._median_loss = np.median([self._loss(self.cube.params(x)) for x in points])

    def mean_reward(self, x: Floats) -> float:
        return float(-self._loss(self.cube.params(x)) / self._median_loss)

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        mean = self.mean_reward(action)
        reward = self.np_random.normal(mean, self._noise_std)
        return 0, reward, False, False, {"regret": -mean}

    def bowl(self) -> Loss:
        """Add six numbers of unequal weight, and two categories whose choices cost something."""
        return self._bowl(numbers=6, categories=2)

    def wide_bowl(self) -> Loss:
        """Add a bowl of 18 numbers and four categories."""
        return self._bowl(numbers=18, categories=4)

    def small_bowl(self) -> Loss:
        """Add a bowl of three numbers and one category."""
        return self._bowl(numbers=3, categories=1)

    def _bowl(self, numbers: int, categories: int) -> Loss:
        offsets = self.add_numbers("x", numbers)
        weights = self.rng.permutation(np.geomspace(0.2, 2, numbers))
        costs = [self.add_choice(f"choice{i}", [0, 0.05, 0.1, 0.3]) for i in range(categories)]

        def loss(params: Params) -> float:
            return float(weights @ offsets(params) ** 2 + sum(cost(params) for cost in costs))

        return loss

    def valley(self) -> Loss:
        """Add four numbers that interact, with a kink at the optimum, which a category moves."""
        offsets = self.add_numbers("x", 4)
        cost = self.add_choice("choice", [0, 0.05, 0.1, 0.2])
        rotation, _ = np.linalg.qr(self.rng.normal(size=(4, 4)))
        axes = rotation * np.geomspace(0.3, 2, 4)
        direction_of_the_move = np.array([1, 0, -1, 0])

        def loss(params: Params) -> float:
            from_the_kink = offsets(params) - cost(params) * direction_of_the_move
            return float(np.linalg.norm(from_the_kink @ axes)) + cost(params)

        return loss

    def ripples(self) -> Loss:
        """Add a bowl of three numbers, with a local minimum at every quarter of each range."""
        offsets = self.add_numbers("x", 3)
        cost = self.add_choice("choice", [0, 0.05, 0.1, 0.3])

        def loss(params: Params) -> float:
            offset = offsets(params)
            ripple = 0.05 * (1 - np.cos(8 * np.pi * offset))
            return float(np.sum(offset**2 + ripple)) + cost(params)

        return loss

    def branches(self) -> Loss:
        """Add a choice of methods, each with two numbers of its own beside three that all share."""
        cost = self.add_choice("method", [0, 0.1, 0.2, 0.4])
        shared_offsets = self.add_numbers("x", 3)
        offsets_by_method = {}
        for method in LETTER.choices:
            offsets_by_method[method] = self.add_numbers(method, 2)
            self.only_if[f"{method}0"] = ("method", [method])
            self.only_if[f"{method}1"] = ("method", [method])

        def loss(params: Params) -> float:
            own_offsets = offsets_by_method[params["method"]]
            offset = np.append(shared_offsets(params), own_offsets(params))
            return cost(params) + float(np.sum(offset**2))

        return loss


class HeldOutLoss(Objective):
    """The error of a model on held-out rows. Each round fits it to a new split of the data.

    The best setting is unknown, so there is no regret. A subclass gives `loss`.
    """

    regret_against = "nothing"

    def loss(self, params: Params, rng: np.random.Generator) -> float:
        """Fit the model to one random split, and return its error on the other rows.

        Parameters
        ----------
        params : dict
            Each knob's value, by its name. The method may change this dict.
        rng : Generator
            The source of the split.
        """
        raise NotImplementedError

    def mean_reward(self, x: Floats) -> float:
        rng = np.random.default_rng(HELD_OUT_SEED)
        losses = [self.loss(self.cube.params(x), rng) for _ in range(HELD_OUT_SPLITS)]
        return -float(np.mean(losses))

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        reward = -self.loss(self.cube.params(action), self.np_random)
        return 0, reward, False, False, {}


class Digits(HeldOutLoss):
    """The error rate of an SVC on 150 of the digits, when fitted to 100 others.

    Parameters
    ----------
    instance_seed : int, default 0
        It changes nothing, since every knob has its usual default.
    """

    _TRAINING_ROWS = 100
    _TEST_ROWS = 150
    _DARKEST_PIXEL = 16
    _LEAST_SPREAD = 0.01  # Some pixels are blank in every image.

    def __init__(self, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=False)
        self.knobs |= {
            "kernel": CategoricalKnob(("rbf", "poly", "sigmoid")),
            "C": NumericKnob(1e-2, 1e3, log=True),
            "gamma": NumericKnob(1e-4, 1.0, log=True),
            "degree": NumericKnob(1, 5, step=1),
            "coef0": NumericKnob(-1.0, 1.0, step=0.25),
            "class_weight": CategoricalKnob((None, "balanced")),
            "contrast": NumericKnob(0.25, 4.0, log=True),
            "standardize": CategoricalKnob((True, False)),
        }
        self.only_if = {"degree": ("kernel", ["poly"]), "coef0": ("kernel", ["poly", "sigmoid"])}
        self.build_problem(
            kernel="rbf",
            C=1.0,
            gamma=1 / 64,
            degree=3,
            coef0=0.0,
            class_weight=None,
            contrast=1.0,
            standardize=True,
        )

    def loss(self, params: Params, rng: np.random.Generator) -> float:
        # These two knobs prepare the pixels, and the others are the SVC's.
        contrast = params.pop("contrast")
        standardize = params.pop("standardize")
        pixels, digits = load_dataset("digits")
        rows = rng.choice(len(digits), self._TRAINING_ROWS + self._TEST_ROWS, replace=False)
        x = (pixels[rows] / self._DARKEST_PIXEL) ** contrast
        if standardize:
            training = x[: self._TRAINING_ROWS]
            x = (x - training.mean(axis=0)) / (training.std(axis=0) + self._LEAST_SPREAD)
        residuals = _test_residuals(SVC(**params), x, digits[rows], self._TRAINING_ROWS)
        return float(np.mean(residuals != 0))


class Diabetes(HeldOutLoss):
    """The squared error of a regression tree, over the labels' variance. It has 40 idle knobs.

    Parameters
    ----------
    instance_seed : int, default 0
        Fixes the defaults of the idle knobs.
    """

    _TRAINING_ROWS = 300

    def __init__(self, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=True)
        self.knobs |= {
            "criterion": CategoricalKnob(("squared_error", "poisson")),
            "splitter": CategoricalKnob(("best", "random")),
            "max_depth": NumericKnob(1, 16, step=1),
            "min_samples_leaf": NumericKnob(1, 128, step=1, log=True),
            "min_samples_split": NumericKnob(2, 256, step=1, log=True),
            "max_features": NumericKnob(0.1, 1.0, step=0.1),
        }
        self.build_problem(
            criterion="squared_error",
            splitter="best",
            max_depth=16,
            min_samples_leaf=1,
            min_samples_split=2,
            max_features=1.0,
        )

    def loss(self, params: Params, rng: np.random.Generator) -> float:
        settings = {name: value for name, value in params.items() if not name.startswith("idle")}
        model = DecisionTreeRegressor(**settings, random_state=int(rng.integers(2**31)))
        x, y = load_dataset("diabetes")
        rows = rng.permutation(len(y))
        residuals = _test_residuals(model, x[rows], y[rows], self._TRAINING_ROWS)
        return float(np.mean(residuals**2) / y.var())


@cache
def load_dataset(name: str) -> Any:
    """Return the features and labels of a data set that comes with scikit-learn.

    Parameters
    ----------
    name : str
        What follows `load_` in the name of its function, such as "digits".
    """
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def _test_residuals(model: Any, x: Floats, y: Floats, training_rows: int) -> Any:
    """Fit a model to the first rows, and return its predictions minus the labels on the others."""
    # On so few rows, scikit-learn's checks would be much of the time.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        model.fit(x[:training_rows], y[:training_rows])
        return model.predict(x[training_rows:]) - y[training_rows:]
