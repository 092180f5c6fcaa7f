"""The two regrets between which a score is measured. `make references` writes their file."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

REFERENCES_FILE = Path(__file__).with_name("references.csv")


class Reference(NamedTuple):
    """The mean regrets of an episode, on a task's first 1,000 test episodes.

    Attributes
    ----------
    doing_nothing : float
        That of the agent `Default`.
    best_agent : float
        That of the best of our agents, which was chosen and tuned on the training split.
    """

    doing_nothing: float
    best_agent: float

    def score(self, regret: float) -> float:
        """Return where a regret lies, from 0 for doing nothing to 1 for the best agent.

        Parameters
        ----------
        regret : float
            The mean regret of an episode.
        """
        return (self.doing_nothing - regret) / (self.doing_nothing - self.best_agent)


@cache
def reference_of(env_id: str) -> Reference | None:
    """Return the stored reference of a task, or None if it has none.

    Parameters
    ----------
    env_id : str
        The task's ID.
    """
    for row in csv.DictReader(REFERENCES_FILE.read_text(encoding="utf-8").splitlines()):
        if row["task"] == env_id:
            return Reference(float(row["doing_nothing"]), float(row["best_agent"]))
    return None
