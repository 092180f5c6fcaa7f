import logging
import math
import pickle
import signal
import subprocess
import sys

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.testing import pytest_samplers as contract
from optuna.trial import TrialState

from hdbandit_agents.optuna import HDBanditSampler
from hdbandit_agents.optuna.knobs import allows, knob_for

optuna.logging.set_verbosity(logging.WARNING)
DEFAULTS = {"x": 0.0, "rate": 1e-2, "depth": 3, "kind": "b", "idle": 0.5}


class TestOptunasOwnContract(
    contract.BasicSamplerTestCase,
    contract.RelativeSamplerTestCase,
    contract.SingleOnlySamplerTestCase,
):
    @pytest.fixture
    def sampler(self):
        return lambda: HDBanditSampler(seed=0)


def true_loss(trial):
    trial.suggest_float("idle", 0, 1)
    return (
        (trial.suggest_float("x", -1, 1) - 0.5) ** 2
        + (math.log10(trial.suggest_float("rate", 1e-5, 1, log=True)) + 3) ** 2 / 4
        + (trial.suggest_int("depth", 1, 9) - 6) ** 2 / 32
        + 0.3 * (trial.suggest_categorical("kind", ["a", "b", "c"]) != "c")
    )


def noisy(trial):
    return true_loss(trial) + 0.05 * np.random.default_rng(trial.number).normal()


def loss_of(params):
    return true_loss(optuna.trial.FixedTrial(params))


def new_study(direction="minimize", storage=None, pruner=None, **settings):
    return optuna.create_study(
        sampler=HDBanditSampler(seed=0, **settings),
        direction=direction,
        storage=storage,
        pruner=pruner,
        study_name="study",
        load_if_exists=True,
    )


def run(objective, trials, study=None, **settings):
    study = study or new_study(**settings)
    study.optimize(objective, n_trials=trials, catch=ZeroDivisionError)
    return study


def history(study):
    return [trial.params for trial in study.trials]


def best(study):
    return study.sampler.recommend(study)


def test_it_tunes_mixed_knobs_and_answers_by_name():
    study = run(noisy, 300, defaults=DEFAULTS)
    assert history(study)[0] == DEFAULTS
    assert loss_of(best(study)) < 0.1 < 1 < loss_of(DEFAULTS)
    shares = study.sampler.importance(study)
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["idle"] < 0.05
    assert list(shares.values()) == sorted(shares.values(), reverse=True)
    estimate, low, high = study.sampler.gain(study)
    assert 0 < low < estimate < high
    assert estimate == pytest.approx(loss_of(DEFAULTS) - loss_of(best(study)), abs=0.25)
    stranger = HDBanditSampler()
    assert (stranger.recommend(study), stranger.gain(study)[0]) == (best(study), estimate)


def test_maximizing_mirrors_minimizing():
    up, down = run(lambda trial: -noisy(trial), 40, direction="maximize"), run(noisy, 40)
    assert history(up) == history(down)
    assert up.sampler.gain(up) == down.sampler.gain(down)


@pytest.mark.parametrize(
    "distribution",
    [
        FloatDistribution(-4.59, 2.32),
        FloatDistribution(-1e308, 1e308),
        FloatDistribution(1e-300, 1e300, log=True),
        FloatDistribution(0.1, 0.7, step=0.1),
        IntDistribution(0, 1),
        IntDistribution(-6, 9, step=3),
        IntDistribution(1, 5, log=True),
        IntDistribution(1, 10**18, log=True),
    ],
)
def test_numbers_stay_on_their_grid_and_reach_both_ends(distribution):
    number = knob_for(distribution)
    values = [number.decode([at]) for at in np.linspace(0, 1, 101).tolist()]
    assert (values[0], values[-1]) == (distribution.low, distribution.high)
    assert values == sorted(values)
    assert all(allows(distribution, value) for value in values)
    assert [number.decode(number.encode(value)) for value in values] == pytest.approx(values)


def test_a_study_reaches_the_ends():
    def objective(trial):
        return trial.suggest_float("x", 1, 100, log=True) / 50 - trial.suggest_int("n", 0, 2)

    assert {"x": 1.0, "n": 2} in history(run(objective, 100))


@pytest.mark.parametrize("winner", [None, 2.5, "e"])
def test_any_category_is_reached_from_any_other(winner):
    def objective(trial):
        return trial.suggest_categorical("c", [None, "b", 2.5, "d", "e"]) != winner

    assert best(run(objective, 80, defaults={"c": "b"})) == {"c": winner}


def test_where_it_starts():
    middle = {"x": 0.0, "rate": pytest.approx(10**-2.5), "depth": 5, "kind": "a", "idle": 0.5}
    assert history(run(noisy, 1)) == [middle]
    assert history(run(noisy, 1, defaults={"depth": np.int64(9)})) == [middle | {"depth": 9}]
    study = new_study()
    study.enqueue_trial({"x": -0.9})
    assert history(run(noisy, 1, study)) == [middle | {"x": -0.9}]
    assert best(study) == middle | {"x": pytest.approx(-0.9)}
    assert np.mean([params["x"] for params in history(run(noisy, 5, study))]) < -0.5


@pytest.mark.parametrize(
    ("name", "value"), [("x", 2), ("x", math.nan), ("x", "0.5"), ("depth", 2.5), ("kind", "z")]
)
def test_a_default_out_of_range_is_named(name, value):
    with pytest.raises(ValueError, match=rf"defaults\['{name}'\] must lie in .* got {value!r}"):
        run(noisy, 1, defaults={name: value})
    study = run(noisy, 2)
    study.sampler = HDBanditSampler(defaults={name: value})
    with pytest.warns(UserWarning, match=rf"defaults\['{name}'\] must lie in"):
        run(noisy, 2, study)


def test_a_misspelt_default_is_named_once():
    with pytest.warns(UserWarning, match="'dept', .* did you mean 'depth'") as caught:
        run(noisy, 3, defaults={"dept": 3})
    assert len(caught) == 1


def test_refusals():
    with pytest.raises(ValueError, match="defaults must map"):
        HDBanditSampler(defaults=[1, 2])
    with pytest.raises(ValueError, match="no finished trial"):
        best(new_study())
    study = optuna.create_study(directions=["minimize"] * 2, sampler=HDBanditSampler())
    with pytest.raises(ValueError, match="multi-objective"):
        study.optimize(lambda trial: (0, 0), n_trials=1)


def test_single_values_are_recommended_too():
    study = run(lambda trial: trial.suggest_int("n", 4, 4), 3)
    assert (best(study), study.sampler.importance(study)) == ({"n": 4}, {"n": 0})


@pytest.mark.parametrize("source", ["another sampler", "added", "enqueued", "partly enqueued"])
def test_it_learns_from_trials_that_it_did_not_propose(source):
    theirs = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    study = new_study(defaults=DEFAULTS)
    for trial in run(noisy, 200, theirs).trials:
        if source == "added":
            study.add_trial(trial)
        elif source.endswith("enqueued"):
            study.enqueue_trial(trial.params if source == "enqueued" else {"x": trial.params["x"]})
            run(noisy, 1, study)
    found = study.sampler.recommend(theirs if source == "another sampler" else study)
    assert found["x"] > 0.15
    assert loss_of(found) < 0.7 * loss_of(DEFAULTS)


def prune(trial):
    raise optuna.TrialPruned


def violate(trial):
    trial.set_constraint("memory", 1)
    return -1.0


@pytest.mark.parametrize(
    "fail",
    [prune, violate, lambda _: 1 / 0, lambda _: math.nan, lambda _: math.inf, lambda _: -math.inf],
)
@pytest.mark.filterwarnings("ignore:The value nan")
def test_it_leaves_a_region_that_fails_even_from_within(fail):
    def objective(trial):
        if (x := trial.suggest_float("x", 0, 1)) < 0.55:
            return fail(trial)
        return (x - 0.7) ** 2 + (trial.suggest_float("y", 0, 1) - 0.3) ** 2

    study = run(objective, 120)
    assert np.mean([params["x"] < 0.55 for params in history(study)[-40:]]) < 0.35
    assert best(study) == pytest.approx({"x": 0.7, "y": 0.3}, abs=0.12)


def test_it_works_under_hyperband():
    def objective(trial):
        for step in range(3):
            trial.report(loss := noisy(trial), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    study = run(objective, 150, pruner=optuna.pruners.HyperbandPruner(1, 3), defaults=DEFAULTS)
    assert study.get_trials(states=[TrialState.PRUNED])
    assert loss_of(best(study)) < loss_of(DEFAULTS) / 2


def test_conditional_parameters_are_tuned_and_the_fallback_is_announced_once(caplog):
    def objective(trial):
        name = trial.suggest_categorical("method", ["a", "b", "c"])
        return (trial.suggest_float(name, 0, 1) - 0.7) ** 2 + 0.2 * (name != "b")

    found = best(run(objective, 150))
    assert (found["method"], found["b"]) == ("b", pytest.approx(0.7, abs=0.1))
    assert caplog.text.count("independently") == 1


@pytest.mark.parametrize(("low", "high", "end"), [(0, 40, 8), (6, 9, 8), (20, 30, 24)])
def test_a_range_may_change(low, high, end):
    def objective(trial):
        x, y = trial.suggest_float("x", *span), trial.suggest_float("y", 0, 1)
        return ((x - peak) / 10) ** 2 + 10 * (y - 0.8) ** 2

    span, peak = (0, 10), 8
    study = run(objective, 80)
    span, peak = (low, high), end
    run(objective, 120, study)
    assert all(low <= params["x"] <= high for params in history(study)[80:])
    assert best(study)["x"] == pytest.approx(end, abs=1.5)
    assert best(study)["y"] == pytest.approx(0.8, abs=0.1)


def test_a_range_may_depend_on_another_parameter():
    def objective(trial):
        layers = trial.suggest_int("layers", 1, 20)
        return (layers - 14) ** 2 + (trial.suggest_int("frozen", 0, layers) - 9) ** 2

    assert best(run(objective, 200)) == pytest.approx({"layers": 14, "frozen": 9}, abs=1)


def test_a_new_parameter_joins_without_loss_of_progress():
    def wider(trial):
        return noisy(trial) + 4 * (trial.suggest_float("new", 0, 1) - 0.8) ** 2

    study = run(noisy, 150, defaults=DEFAULTS)
    before, shares = best(study), study.sampler.importance(study)
    run(wider, 1, study)
    assert best(study) == pytest.approx(before | {"new": 0.5})
    assert study.sampler.importance(study) == pytest.approx(shares | {"new": 0}, abs=0.05)
    run(wider, 150, study)
    assert best(study)["new"] == pytest.approx(0.8, abs=0.15)
    assert study.sampler.gain(study).low > 0.5
    assert HDBanditSampler().recommend(study) == best(study)


@pytest.mark.slow
def test_a_resumed_study_goes_on_from_where_it_stopped(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    stopped = run(noisy, 40, storage=storage, defaults=DEFAULTS)
    assert history(stopped) == history(run(noisy, 40, defaults=DEFAULTS))
    resumed = new_study(storage=storage)
    assert best(resumed) == best(stopped) != DEFAULTS
    resumed.sampler = pickle.loads(pickle.dumps(resumed.sampler))
    assert history(run(noisy, 6, resumed)) == history(run(noisy, 46, defaults=DEFAULTS))


@pytest.mark.parametrize("finished", [0, 30])
def test_trials_that_overlap_get_different_points(finished):
    storage = optuna.storages.InMemoryStorage()
    run(noisy, finished, storage=storage)
    workers = [new_study(storage=storage) for _ in range(3)]
    trials = [workers[i % 3].ask() for i in range(24)]
    losses = [noisy(trial) for trial in trials[::-1]]
    assert len({str(trial.params) for trial in trials}) == 24
    for trial, loss in zip(trials[::-1], losses, strict=True):
        workers[0].tell(trial.number, loss)
        best(workers[1])
    assert best(workers[1]) == best(workers[2]) == best(new_study(storage=storage))


def test_overlapping_trials_differ_on_a_small_grid():
    space = {name: CategoricalDistribution("abc") for name in "xy"}
    study = new_study()
    study.tell(study.ask(space), 0)
    assert len({str(study.ask(space).params) for _ in range(4)}) == 4


def test_threads():
    study = new_study(defaults=DEFAULTS)
    study.optimize(noisy, n_trials=150, n_jobs=4)
    assert loss_of(best(study)) < loss_of(DEFAULTS) / 3
    assert HDBanditSampler().recommend(study) == best(study)


@pytest.mark.slow
def test_a_kill_loses_only_the_running_trial(tmp_path):
    storage = f"sqlite:///{tmp_path}/study.db"
    script = f"""
import os, optuna
from hdbandit_agents.optuna import HDBanditSampler
def objective(trial):
    x = trial.suggest_float("x", -1, 1)
    return x if trial.number < 5 else os.kill(os.getpid(), 9)
sampler = HDBanditSampler(seed=0)
optuna.create_study(storage={storage!r}, study_name="study", sampler=sampler).optimize(objective)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    study = run(lambda trial: trial.suggest_float("x", -1, 1), 3, storage=storage)
    assert [trial.state.is_finished() for trial in study.trials] == [1] * 5 + [0] + [1] * 3
    assert history(study)[5] not in history(study)[6:]
