"""The sampler's random choices.

Each has a generator of its own, made from the study's seed and a key that says what it is for. So
no generator has a state to store, and it does not matter which worker runs a trial.
"""

import zlib
from typing import Any

import numpy as np

from hdbandit_agents.optuna.follower import StudyFollower
from hdbandit_agents.optuna.knobs import NumericKnob

_FIRST_STEP = 0.03  # of a number's range: how far from its start it is drawn, without a step
_MAX_ATTEMPTS = 20  # to propose a setting that no other trial is running

# The last part of a generator's key. That of a pair's normals has one part fewer.
_FOR_A_TEST = 0
_FOR_ONE_PARAMETER = 1
_FOR_ONE_TRIAL = 2


def propose(follower: StudyFollower, number: int) -> dict[str, Any]:
    """Return the search's next setting. If it can, it avoids those of unfinished trials.

    The search probes in pairs, the second with the negatives of the first's normal draws. Trials 1
    and 2 are a pair, as are 3 and 4, whoever runs them.

    Parameters
    ----------
    follower : StudyFollower
        That of the study, up to date.
    number : int
        The trial's number, from 1.
    """
    space = follower.learner.space
    search = follower.learner.search
    pair, is_second = divmod(number + 1, 2)
    # A trial that a later one has overtaken may belong to a dead worker, and would block for ever.
    overtaken = follower.learner.trials[-1].number if follower.learner.trials else -1
    running = [
        trial.params
        for trial in follower.unfinished
        if trial.number > overtaken and trial.number != number
    ]
    for attempt in range(_MAX_ATTEMPTS):
        pair_rng = _generator(follower, pair, attempt)
        normals = pair_rng.normal(size=search.normals_needed)
        if is_second:
            normals = -normals
        trial_rng = _generator(follower, number, attempt, _FOR_ONE_TRIAL)
        params = space.decode(search.propose(normals, trial_rng))
        if not any(_agrees_with(other, params) for other in running):
            break
    return params


def draw_near_start(
    follower: StudyFollower, number: int, *, name: str, knob: NumericKnob, start: Any
) -> Any:
    """Draw one numeric parameter from a Gaussian around its start.

    Parameters
    ----------
    follower : StudyFollower
        That of the study.
    number : int
        The trial's number.
    name : str
        The parameter's name.
    knob : NumericKnob
        The range that the trial asks for.
    start : int or float
        The parameter's first value.
    """
    checksum = zlib.crc32(ascii(name).encode())  # Unlike `hash`, it is the same in every process.
    rng = _generator(follower, number, checksum, _FOR_ONE_PARAMETER)
    step = follower.learner.steps.get(name)
    spread = knob.step_width(start, step) if step else _FIRST_STEP
    return knob.decode([rng.normal(knob.coordinate(start), spread)])


def draw_test_order(
    follower: StudyFollower, recommended: dict[str, Any], start: dict[str, Any], n_trials: int
) -> list[dict[str, Any]]:
    """Return the settings of an A/B test's trials. Each two in a row play both, in random order.

    Parameters
    ----------
    follower : StudyFollower
        That of the study, up to date.
    recommended, start : dict
        The two settings to compare.
    n_trials : int
        How many trials to plan.
    """
    rng = _generator(follower, len(follower.learner.trials), 0, _FOR_A_TEST)
    both = recommended, start
    schedule: list[dict[str, Any]] = []
    while len(schedule) < n_trials:
        schedule += [both[side] for side in rng.permutation(2)]
    return schedule[:n_trials]


def _agrees_with(running: dict[str, Any], params: dict[str, Any]) -> bool:
    """Whether a running trial has asked for parameters, and got these values for all of them."""
    return bool(running) and running.items() <= params.items()


def _generator(follower: StudyFollower, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(follower.seed, spawn_key=key))
