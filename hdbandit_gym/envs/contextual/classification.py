"""HDBandit-Classification-v0: a labelled table as a bandit, with an arm for each class."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.base import Common
from hdbandit_gym.envs.contextual.base import ContextInstance, ContextualBanditEnv
from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.envs.contextual.splits import SPLITS, rows_of_split
from hdbandit_gym.envs.contextual.tables import labelled_table
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


class Rows(NamedTuple):
    features: Floats
    labels: Ints

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        """Each round takes one step of a Fisher–Yates shuffle."""
        order, place = coming.scratch, t % len(self.labels)
        for i in range(len(order) if t == 0 else 0):
            order[i] = i
        other = place + coming.stream.below(len(order) - place)
        order[place], order[other] = order[other], order[place]
        assign(coming.context[0], self.features[int(order[place])])
        fill(coming.means, 0.0)
        coming.means[self.labels[int(order[place])]] = 1.0

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        return mean


@dataclass(frozen=True, eq=False)
class ClassificationInstance(ContextInstance):
    features: Floats
    labels: Ints
    """Each row's right arm."""
    columns: tuple[str, ...]
    """Each feature's name."""
    classes: tuple[Any, ...]
    """Each arm's class."""


class ClassificationEnv(ContextualBanditEnv):
    """The context is a row, and its class pays 1. The horizon is one pass, unless one is given.

    Parameters
    ----------
    dataset : str, optional
        The name of a bundled table. Without `data`, it is "digits" by default.
    data : (X, y), data frame or path, optional
        A table of your own. A path names a CSV or Parquet file.
    target : str, optional
        The column of a data frame or a file that holds the classes.
    split : {"all", "train", "test"}, optional
        The rows to play, by default all. "train" and "test" are fixed parts with no row in common.
        The benchmark plays a trained policy only where this is given.
    """

    def __init__(
        self,
        dataset: str | None = None,
        data: Any = None,
        target: Any = None,
        split: str | None = None,
        **common: Unpack[Common],
    ) -> None:
        self.split = None if split is None else checks.choice("split", split, SPLITS)
        features, labels, columns, classes = labelled_table(dataset, data, target)
        facts = {
            "noise_std": 0.5,
            "reward_range": (0, 1),
            "default": np.bincount(labels).argmax(),
            "context_shape": (len(columns),),
            "context_range": (0, 1),
        }
        if self.split in ("train", "test"):
            kept = rows_of_split(self.split, features, labels)
            features, labels = features[kept], labels[kept]
        self._table = ClassificationInstance(features, labels, columns, classes)
        arms, source, rows = Arms(len(classes)), Rows(features, labels), len(labels)
        super().__init__(arms, facts, source, rows, rows, **common)

    def draw_instance(self, rng: np.random.Generator) -> ClassificationInstance:
        return self._table
