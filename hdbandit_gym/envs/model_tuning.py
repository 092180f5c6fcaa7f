"""HDBandit-ModelTuning-v0."""

import math
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.black_box import TrialEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.datasets import TRAINING_ROWS, bundled, standardized
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.frozen import Frozen

DATASETS = ("digits", "breast_cancer", "wine")
TEST_ROWS = 300


class Knob(NamedTuple):
    """A setting that runs from `low` to `high` as a coordinate runs from 0 to 1."""

    low: float
    high: float
    default: float
    logarithmic: bool = True
    whole: bool = False

    def value(self, x: float) -> float:
        low, high = self.low, self.high
        value = low * math.pow(high / low, x) if self.logarithmic else low + (high - low) * x
        return round(value) if self.whole else min(value, high)

    @property
    def start(self) -> float:
        """The coordinate that gives the default."""
        warp = math.log10 if self.logarithmic else float
        return (warp(self.default) - warp(self.low)) / (warp(self.high) - warp(self.low))


class Tuning(Frozen):
    """Fits a classifier to random rows, and scores it on others. A subclass names the model."""

    knobs: dict[str, Knob]

    def __init__(self, features: Floats, labels: Floats, decoys: int) -> None:
        self.features, self.labels = standardized(features), labels
        self.d = len(self.knobs) + decoys

    @property
    def default(self) -> list[float]:
        return [knob.start for knob in self.knobs.values()] + [0.5] * (self.d - len(self.knobs))

    def settings(self, x: Floats) -> dict[str, float]:
        knobs = zip(self.knobs.items(), x.tolist(), strict=False)  # The decoys come last.
        return {name: knob.value(coordinate) for (name, knob), coordinate in knobs}

    def run(self, x: Floats, seed: int) -> float:
        from sklearn import config_context

        rows = np.random.default_rng(seed).permutation(len(self.labels))
        train, test = rows[:TRAINING_ROWS], rows[TRAINING_ROWS:][:TEST_ROWS]
        model, scales = self.model(self.settings(x), seed)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(self.features[train] * scales, self.labels[train])
            return float(np.mean(model.predict(self.features[test] * scales) == self.labels[test]))

    def model(self, settings: dict[str, float], seed: int) -> tuple[Any, Floats | float]:
        """The classifier, and the factors that its features are multiplied by."""
        raise NotImplementedError


class SVCTuning(Tuning):
    def __init__(self, features: Floats, labels: Floats, decoys: int) -> None:
        count = features.shape[1]
        scales = {f"scale_{i}": Knob(0.1, 10, 1) for i in range(count)}
        gamma = Knob(0.01 / count, 100 / count, 1 / count)
        self.knobs = scales | {"C": Knob(1e-3, 1e3, 1), "gamma": gamma}
        super().__init__(features, labels, decoys)

    def model(self, settings: dict[str, float], seed: int) -> tuple[Any, Floats | float]:
        from sklearn.svm import SVC

        *scales, penalty, gamma = settings.values()
        return SVC(C=penalty, gamma=gamma, random_state=seed), np.array(scales)


class BoostingTuning(Tuning):
    """The defaults are scikit-learn's. To keep a round short, the classes are odd and even (ten
    would take ten times the trees), and there are at most 20 trees where it has 100.
    """

    knobs = {  # noqa: RUF012
        "n_estimators": Knob(2, 20, 20, whole=True),
        "learning_rate": Knob(0.005, 2, 0.1),
        "max_depth": Knob(1, 8, 3, logarithmic=False, whole=True),
        "min_samples_split": Knob(2, 50, 2, whole=True),
        "min_samples_leaf": Knob(1, 30, 1, whole=True),
        "subsample": Knob(0.2, 1.0, 1.0, logarithmic=False),
        "max_features": Knob(0.05, 1.0, 1.0),
    }

    def __init__(self, features: Floats, labels: Floats, decoys: int) -> None:
        super().__init__(features, labels % 2, decoys)

    def model(self, settings: dict[str, float], seed: int) -> tuple[Any, Floats | float]:
        from sklearn.ensemble import GradientBoostingClassifier

        return GradientBoostingClassifier(**settings, random_state=seed), 1.0


MODELS: dict[str, type[Tuning]] = {"svc": SVCTuning, "boosting": BoostingTuning}


class ModelTuningEnv(TrialEnv):
    """Choose the settings of a scikit-learn classifier, and get its accuracy on a random split.

    `model` is "svc", with a scale for each feature, or "boosting". `decoys` adds knobs that do
    nothing. `settings(x)` says what an action means.
    """

    distributions = ("scikit-learn",)

    def __init__(
        self, model: str = "svc", dataset: str = "digits", decoys: int = 0, **common: Unpack[Common]
    ) -> None:
        build = MODELS[checks.choice("model", model, MODELS)]
        decoys = checks.integer("decoys", decoys, low=0, high=checks.MAX_DIMENSION // 2)
        self._tuning = build(
            *bundled(checks.choice("dataset", dataset, DATASETS), "sklearn"), decoys
        )
        facts = {"reward_range": (0.0, 1.0), "default": self._tuning.default}
        super().__init__(self._tuning, facts, **common)

    def settings(self, x: ArrayLike) -> dict[str, float]:
        """The model's settings, by name, at the action x."""
        return self._tuning.settings(self.problem.action_set.project(x))
