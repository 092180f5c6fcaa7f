"""Optuna studies on the tuning objectives. A finished one is stored, and is not run again."""

import hashlib
import json
import tempfile
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import optuna

import hdbandit_agents
from measurements.tuning_objectives import OBJECTIVES, Objective

TRIALS = 400
CHECKPOINT = 25
STOPPED_AT = 150
PEERS = {"TPE": optuna.samplers.TPESampler, "GP": optuna.samplers.GPSampler}
PEER_STUDIES = Path(__file__).with_name("peer_studies.jsonl")
"""They take half an hour and do not depend on our code, so the repository keeps them."""
OUR_STUDIES = Path("results/optuna")


class Outcome(NamedTuple):
    losses: list[float]
    """The cumulative loss at every checkpoint: the true one, or for a real model the observed."""
    luckiest: float
    """The true loss of `study.best_params`."""
    answer: float
    """The true loss of `recommend`, or for a peer that of `best_params`."""


def outcome(name: str, sampler: str, seed: int, trials: int = TRIALS) -> Outcome:
    """`sampler` is a peer, "ours", "ours, resumed" or "ours, 4 workers"."""
    file = PEER_STUDIES if sampler in PEERS else OUR_STUDIES / f"{_our_version()}.jsonl"
    key = [name, sampler, seed, trials, f"optuna {optuna.__version__}"]
    for line in file.read_text().splitlines() if file.exists() else ():
        if (stored := json.loads(line))[0] == key:
            return Outcome(*stored[1])
    result = run(OBJECTIVES[name](seed), sampler, seed, trials)
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a") as lines:
        lines.write(json.dumps([key, result]) + "\n")
    return result


def run(objective: Objective, sampler: str, seed: int, trials: int) -> Outcome:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=_sampler(sampler, seed))
    study.enqueue_trial(objective.defaults)  # Every sampler gets the same start.
    if sampler == "ours, resumed":
        losses = _play(study, objective, seed, STOPPED_AT)
        study = _through_sqlite(study, _sampler(sampler, seed))
        losses += _play(study, objective, seed, trials - STOPPED_AT)
    else:
        losses = _play(study, objective, seed, trials, 4 if sampler == "ours, 4 workers" else 1)
    answer = study.best_params if sampler in PEERS else study.sampler.recommend(study)
    return Outcome(
        np.cumsum(losses)[CHECKPOINT - 1 :: CHECKPOINT].round(4).tolist(),
        round(objective.true_loss(study.best_params), 6),
        round(objective.true_loss(answer), 6),
    )


def _play(
    study: Any, objective: Objective, seed: int, trials: int, workers: int = 1
) -> list[float]:
    """With several workers, a result arrives only after each of the others has begun a trial."""
    losses: list[float] = []
    running: deque[tuple[Any, float]] = deque()
    for _ in range(trials):
        trial = study.ask()
        rng = np.random.default_rng([seed, trial.number, 1])  # the same noise for every sampler
        losses.append(objective.loss(trial, rng))
        running.append((trial, losses[-1] + objective.noise * rng.normal()))
        if len(running) == workers:
            study.tell(*running.popleft())
    for result in running:
        study.tell(*result)
    return losses


def _through_sqlite(study: Any, sampler: Any) -> Any:
    """The study as a database gives it back. It goes on in memory, which is many times faster."""
    with tempfile.TemporaryDirectory() as folder:
        database = f"sqlite:///{folder}/study.db"
        optuna.create_study(storage=database, study_name="stopped").add_trials(study.trials)
        resumed = optuna.create_study(sampler=sampler)
        resumed.add_trials(optuna.load_study(storage=database, study_name="stopped").trials)
    return resumed


def _sampler(name: str, seed: int) -> Any:
    if name in PEERS:
        return PEERS[name](seed=seed)
    from hdbandit_agents.optuna import HDBanditSampler

    return HDBanditSampler(seed=seed)


def _our_version() -> str:
    package = Path(hdbandit_agents.__file__).parent
    files = [file for part in ("auto", "optuna", "parts") for file in package.glob(f"{part}/*.py")]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()[:12]
