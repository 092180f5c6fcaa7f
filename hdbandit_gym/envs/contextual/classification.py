"""HDBandit-Classification-v0: a labelled table as a bandit, with an arm for each class."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from hdbandit_gym.action_sets import Arms
from hdbandit_gym.envs.base import CommonButSplit
from hdbandit_gym.envs.contextual.base import ContextInstance, ContextualBanditEnv
from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.envs.contextual.splits import SPLITS, rows_of_split
from hdbandit_gym.envs.contextual.tables import labelled_table
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign, fill
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

_BERNOULLI_NOISE_STD = 0.5  # the sub-Gaussian scale of a reward that is 0 or 1


class ClassificationEnv(ContextualBanditEnv):
    """Guess the class of each row of a table, and learn only whether the guess was right.

    This turns real data, ours or your own, into a bandit. Each round shows one row of the table,
    and there is an arm for each class. Unlike in supervised learning, a wrong guess does not
    reveal the right class. By default the rows are images of handwritten digits.

    ## Action Space

    `Discrete(n_classes)`. The arms are the classes in sorted order, and anything but the number of
    an arm is refused. `problem.default` is the arm of the commonest class.

    ## Observation Space

    `Box(0, 1, (d,), float64)`: the row of the coming round. The columns of numbers come first,
    each scaled to [0, 1]. After them, each column of text, of truth values or of dtype `category`
    is coded one-hot.

    ## Rewards

    The right class pays 1 and any other pays 0, so regret counts the mistakes.

    ## Starting State

    `reset` returns the first row. Each pass over the table has its own random order, which the
    reset's seed fixes.

    ## Episode End

    The episode is truncated after one pass over the table, unless you give a `horizon`. With
    `terminate`, it is terminated instead.

    Parameters
    ----------
    dataset : str, optional
        The name of a bundled table: "digits", "breast_cancer", "wine", "iris", "segments" or
        "phishing". It is "digits" by default, and conflicts with `data`.
    data : (X, y), DataFrame or path, optional
        A table of your own. The rows of `X` and `y` pair up by position. A path names a CSV file,
        a Parquet file or a folder of Parquet files.
    target : str, optional
        The column that holds the classes. A data frame or a file needs it.
    split : {"all", "train", "test"}, optional
        The rows to play, by default all. A policy that is trained on a table can learn its rows by
        heart, so train it on "train" and judge it on "test". The benchmark plays a trained policy
        only where this is given.
    **common
        The arguments that all environments share, which `BanditEnv` lists. There is only one
        instance, so `resample_instance` is refused.

    Attributes
    ----------
    instance.features : ndarray of shape (rows, d)
        The rows of the split, as the agent sees them.
    instance.labels : ndarray of shape (rows,)
        The right arm for each row.
    instance.columns : tuple of str
        The name of each feature. One that codes a category reads like `city=Oslo`.
    instance.classes : tuple
        The class of each arm.

    Notes
    -----
    **Training and testing.** The test part has three tenths of each class, and is the same for
    every seed. Both parts have the columns, the scaling and the arms of the whole table. The
    copies of a row stay in one part, unless the table has over ten copies of a typical row.

    **Your own table.** Every column but the target is a feature, except for row numbers, which
    would give the class away in sorted data. These count as row numbers, and are left out:

    - Whole numbers in a column that has no name, or a name such as `Unnamed: 0`.
    - Whole numbers that all differ, under a name such as `index`, `id` or `patient_id`.

    **CSV files** must be UTF-8, and may be packed, as in `.csv.gz`. Their cells are separated by
    `,`, `;`, `|` or tabs. With `;`, a comma is a decimal mark. The header is the first of the first
    20 rows that names the target, in capitals or not. Blank rows and columns are left out.

    **What is refused.** The error names the column and the row of each of these:

    - A missing value. In a feature of text, `NA` or `?` is a category like any other. A file's
      target may not hold such a mark, nor `None` or `<NA>`. In a data frame, such a mark is a class
      if it has at least a twentieth of the rows.
    - Text among numbers, such as `n/a`, `1,040` or `12%`. A column is taken for numbers if half of
      its different values look like one.
    - A row of totals: one with a label such as `Total`, or last rows with classes that no other row
      has. A column of dtype `category` is taken as it is.
    - A column under any other name that counts the rows, if those are sorted by class.
    - Text that hardly recurs, such as names or dates, and a target of measurements.
    - In a file, two spellings of one category, such as `North` and `NORTH`.
    - In a file whose cells are not separated by commas, a mark that may stand for thousands, such
      as in `1.502` beside `850`.
    - A file with no header, or with stray quotes that join several rows into one cell.

    **Limits.** A table may have 10⁸ numbers after coding, 1,000 classes, and 1,000 categories in
    a column. A CSV file may have 500 MB.

    References
    ----------
    The bundled tables are from the UCI Machine Learning Repository. The first four come with
    scikit-learn, in the `sklearn` extra, and the last two with River, in the `peers` extra.

    - `digits` has 64 features and ten digits. Alpaydin and Kaynak, Optical Recognition of
      Handwritten Digits.
    - `breast_cancer` has 30 features and two diagnoses. Wolberg, Street and Mangasarian, Breast
      Cancer Wisconsin (Diagnostic).
    - `wine` has 13 features and three cultivars. Aeberhard and Forina, Wine.
    - `iris` has 4 features and three species. Fisher (1936), Iris.
    - `segments` has 18 features and seven surfaces. Vision Group, University of Massachusetts,
      Image Segmentation.
    - `phishing` has 9 features, and says whether a web page is a fraud. Abdelhamid, Website
      Phishing.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Classification-v0", dataset="wine")
    >>> row, info = env.reset(seed=0)
    >>> print(row.shape, env.action_space, env.unwrapped.horizon)
    (13,) Discrete(3) 178

    A table of your own may mix numbers and text.

    >>> import pandas as pd
    >>> table = pd.DataFrame(
    ...     {"age": [31, 58, 44], "city": ["Oslo", "Lima", "Oslo"], "plan": ["a", "b", "b"]}
    ... )
    >>> env = gym.make("HDBandit-Classification-v0", data=table, target="plan")
    >>> env.unwrapped.instance.columns
    ('age', 'city=Lima', 'city=Oslo')
    >>> env.unwrapped.instance.classes
    ('a', 'b')
    """

    has_one_instance = True

    def __init__(
        self,
        dataset: str | None = None,
        data: Any = None,
        target: Any = None,
        split: str | None = None,
        **common: Unpack[CommonButSplit],
    ) -> None:
        # None plays as "all" does. The benchmark tells them apart.
        self.split = None if split is None else checks.choice("split", split, SPLITS)
        features, labels, columns, classes = labelled_table(dataset, data, target)

        # The facts are those of the whole table, so that both parts pose the same problem.
        facts = {
            "noise_std": _BERNOULLI_NOISE_STD,
            "reward_range": (0, 1),
            "default": np.bincount(labels).argmax(),
            "context_shape": (len(columns),),
            "context_range": (0, 1),
        }
        if self.split in ("train", "test"):
            kept = rows_of_split(self.split, features, labels)
            features = features[kept]
            labels = labels[kept]

        self._table = ClassificationInstance(features, labels, columns, classes)
        super().__init__(
            Arms(len(classes)),
            facts,
            TableSource(features, labels),
            scratch_size=len(labels),
            usual_horizon=len(labels),
            **common,
        )

    def draw_instance(self, rng: np.random.Generator) -> "ClassificationInstance":
        return self._table


@dataclass(frozen=True, eq=False)
class ClassificationInstance(ContextInstance):
    """The hidden truth of `ClassificationEnv`: the table that it plays.

    Attributes
    ----------
    features : ndarray of shape (rows, d)
        The rows, scaled and coded.
    labels : ndarray of shape (rows,)
        The right arm for each row.
    columns : tuple of str
        The name of each feature.
    classes : tuple
        The class of each arm.
    """

    features: Floats
    labels: Ints
    columns: tuple[str, ...]
    classes: tuple[Any, ...]


class TableSource(NamedTuple):
    """The `ContextSource` that shows each row once in a pass. It keeps their order in `scratch`.

    Attributes
    ----------
    features : ndarray of shape (rows, d)
        The contexts.
    labels : ndarray of shape (rows,)
        The right arm for each.
    """

    features: Floats
    labels: Ints

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        order = coming.scratch
        if t == 0:
            for i in range(len(order)):
                order[i] = i

        # One step of a Fisher–Yates shuffle picks among the rows that this pass has not shown.
        place = t % len(self.labels)
        other = place + coming.stream.below(len(order) - place)
        order[place], order[other] = order[other], order[place]
        shown = int(order[place])

        assign(coming.context[0], self.features[shown])
        fill(coming.means, 0.0)
        coming.means[self.labels[shown]] = 1.0

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        return mean
