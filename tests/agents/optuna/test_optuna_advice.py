"""What the sampler promises of `recommend`, `gain` and `confirm`, where that is hard to keep."""

import json
import logging
import math
from datetime import timedelta

import numpy as np
import optuna
import pytest
from helpers import STORED, allowed_misses
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FixedTrial

from hdbandit_agents.optuna import HDBanditSampler

pytestmark = pytest.mark.slow  # Each test repeats whole runs or simulations.
optuna.logging.set_verbosity(logging.WARNING)
SEEDS = range(10)


def studied(loss, trials, seed=0, noise=0.0, study=None, pruner=None, **settings):
    rng = np.random.default_rng([seed, len(study.trials) if study else 0])
    sampler = HDBanditSampler(seed=seed, **settings)
    study = study or optuna.create_study(sampler=sampler, pruner=pruner)
    study.optimize(lambda t: loss(t) + noise * rng.normal(), trials, catch=ZeroDivisionError)
    return study


def advice(study):
    return study.sampler.recommend(study)


def advised(loss, study):
    return loss(FixedTrial(advice(study)))


def floats(trial, count):
    return np.array([trial.suggest_float(f"x{i}", 0, 1) for i in range(count)])


def bowl(trial):
    return float(np.sum((floats(trial, 4) - 0.75) ** 2))


def test_a_first_choice_that_is_the_best_is_no_gain():
    def loss(trial):
        return 0 * floats(trial, 2)[0] + (trial.suggest_categorical("c", "abcd") != "a")

    misses = 0
    for seed in range(60):
        study = studied(loss, 80, seed, noise=0.2)
        _, low, high = study.sampler.gain(study)
        misses += not low <= -advised(loss, study) <= high
    assert misses <= allowed_misses(60)


@pytest.mark.parametrize("trials", [20, 35, 50])
def test_without_noise_the_advice_is_the_best_trial(trials):
    def loss(trial):
        return (trial.suggest_float("x", -10, 10) - 2) ** 2

    for seed in SEEDS:
        study = studied(loss, trials, seed)
        assert advised(loss, study) == pytest.approx(study.best_value, abs=0.004)
        assert study.sampler.gain(study) == pytest.approx([4 - study.best_value] * 3, abs=0.01)


def disc(trial):
    x = floats(trial, 2)
    return x.sum(), float(np.sum((x - [0.8, 0.2]) ** 2) - 0.03 / math.pi)


def floor(trial):
    x = floats(trial, 3)
    return x.sum(), 0.8 - x.mean()


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("system", [disc, floor])
def test_a_violation_shows_the_way_and_the_advice_is_feasible(system, noise):
    def loss(trial):
        value, excess = system(trial)
        trial.set_constraint("limit", excess)
        return value

    for seed in SEEDS:
        assert system(FixedTrial(advice(studied(loss, 150, seed, noise))))[1] <= 0


@pytest.mark.parametrize("noise", [0, 0.05])
def test_the_advice_keeps_a_range_that_depends_on_another_knob(noise):
    def loss(trial):
        low = trial.suggest_float("low", 0, 1)
        return (low - 0.7) ** 2 + (trial.suggest_float("high", low, 1) - 0.3) ** 2

    for seed in SEEDS:
        found = advice(studied(loss, 100, seed, noise))
        assert found["low"] <= found["high"]


def test_a_flat_branch_does_not_hide_a_better_one():
    def loss(trial):
        flat = trial.suggest_categorical("branch", ["flat", "sloped"]) == "flat"
        return 1 if flat else trial.suggest_float("v", 0, 10)

    for seed in SEEDS:
        study = studied(loss, 100, seed)
        assert advised(loss, study) == study.best_value


def test_it_builds_on_what_tpe_has_found():
    for seed in SEEDS:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        found = studied(bowl, 60, study=study).best_value
        study.sampler = HDBanditSampler(seed=seed)
        assert advised(bowl, studied(bowl, 40, study=study)) <= found


@pytest.mark.parametrize("pruner", ["SuccessiveHalvingPruner", "MedianPruner"])
def test_a_pruner_does_not_lead_it_astray(pruner):
    def loss(trial):
        value = bowl(trial) + 0.02 * rng.normal()
        for step in range(8):
            trial.report(value + 1 / (1 + step), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    rng = np.random.default_rng(0)
    studies = [studied(loss, 100, s, pruner=getattr(optuna.pruners, pruner)()) for s in SEEDS]
    ends = [advised(bowl, study) for study in studies]
    assert max(ends) <= 0.25  # the start's
    assert np.mean(ends) < 0.08


@pytest.mark.parametrize("method", ["recommend", "gain", "importance", "confirm"])
def test_a_study_in_which_all_failed_has_no_answers(method):
    study = studied(lambda trial: bowl(trial) / 0, 30)
    with pytest.raises(ValueError, match="30 failed"):
        getattr(study.sampler, method)(study)


def test_importance_finds_a_category():
    def loss(trial):
        return 0 * floats(trial, 4)[0] + (trial.suggest_categorical("c", "abc") != "b")

    for seed in SEEDS:
        study = studied(loss, 100, seed, noise=0.1)
        assert study.sampler.importance(study)["c"] > 0.8


def test_every_choice_is_tried():
    def loss(trial):
        return (7 * trial.suggest_categorical("c", range(20)) + 3) % 20

    assert [advised(loss, studied(loss, 100, seed)) for seed in SEEDS] == [0] * len(SEEDS)


def test_the_clock_may_go_back():
    def turn_back(study, trial):
        stored = study._storage.get_trial(trial._trial_id)
        if trial.number >= 30:
            stored.datetime_start -= timedelta(hours=1)
            stored.datetime_complete -= timedelta(hours=1)

    study = optuna.create_study(sampler=HDBanditSampler(seed=0))
    study.optimize(bowl, 60, callbacks=[turn_back])
    assert study.trials[30].datetime_complete < study.trials[0].datetime_complete
    assert [t.params for t in study.trials] == [t.params for t in studied(bowl, 60).trials]
    assert HDBanditSampler().recommend(study) == advice(study)


def test_every_attribute_fits_a_column_of_mysql():
    defaults = {f"x{i}": 1 / 3 for i in range(2_000)}
    study = studied(lambda trial: floats(trial, 2_000).sum(), 4, defaults=defaults)
    stored = [study._storage.get_study_system_attrs(0), *(t.system_attrs for t in study.trials)]
    assert max(len(json.dumps(value)) for each in stored for value in each.values()) < 2**16
    assert HDBanditSampler().recommend(study) == advice(study)


@pytest.mark.parametrize(("low", "width"), [(2**60, 10), (-(2**62), 3), (2**53, 1000)])
def test_huge_integers_stay_in_their_range(low, width):
    study = studied(lambda trial: trial.suggest_int("n", low, low + width) - low, 30)
    assert low <= advice(study)["n"] <= low + width


def test_values_near_the_largest_float_are_bad_values():
    def loss(trial):
        value = bowl(trial)
        return 1.7e308 if trial.params["x0"] > 0.8 or trial.number % 17 == 5 else value

    assert advised(bowl, studied(loss, 200, noise=0.01)) < 0.1


def test_steps_are_the_sizes_of_the_first_probes():
    study = studied(bowl, 1, steps={"x0": 0.001, "x1": 0.1})
    offsets = np.array([floats(study.ask(), 2) for _ in range(200)]) - 0.5
    assert offsets.std(axis=0) == pytest.approx([0.001, 0.1], rel=0.25)
    with pytest.raises(ValueError, match=r"steps\['x0'\] must be at most"):
        studied(bowl, 1, steps={"x0": 2})


def test_confirm_enqueues_a_fair_test_that_any_sampler_can_read():
    study = studied(bowl, 100, noise=0.05)
    before, start = advice(study), study.trials[0].params
    study.sampler.confirm(study, n_trials=60)
    assert study.sampler.gain(study).verdict == "undecided"
    played = [trial.params for trial in studied(bowl, 60, noise=0.05, study=study).trials[100:]]
    assert played.count(before) == played.count(start) == 30
    gain = study.sampler.gain(study)
    assert 0 < gain.low < 0.25 - advised(bowl, study) < gain.high
    assert (HDBanditSampler().recommend(study), HDBanditSampler().gain(study)) == (before, gain)
    later = studied(bowl, 10, noise=0.05, study=study).trials[160:]
    assert len({str(trial.params) for trial in later}) > 4


def test_a_resumed_study_is_the_unbroken_one():
    study = studied(bowl, 31, seed=3)
    for _ in range(3):
        study.sampler = HDBanditSampler()
        studied(bowl, 11, study=study)
    assert [t.params for t in study.trials] == [t.params for t in studied(bowl, 64, 3).trials]


def test_a_study_stored_by_an_earlier_release_goes_on(tmp_path):
    def loss(trial):
        return bowl(trial) + 0.2 * (trial.suggest_categorical("c", "abc") != "c")

    path = tmp_path / "study.log"
    path.write_bytes((STORED / "study.log").read_bytes())
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(path)))
    study = optuna.load_study(study_name=None, storage=storage, sampler=HDBanditSampler(seed=0))
    start = loss(FixedTrial(study.trials[0].params))
    assert len(study.trials) == 60
    assert advised(loss, study) < start / 2
    assert advised(loss, studied(loss, 100, noise=0.02, study=study)) < start / 8
    _, low, high = study.sampler.gain(study)
    assert 0 < low < start - advised(loss, study) < high


def test_a_choice_that_lost_during_the_climb_is_tried_again():
    def loss(trial):
        return 5 * bowl(trial) + 0.3 * (trial.suggest_categorical("c", "abc") != "c")

    assert sum(advice(studied(loss, 250, seed, 0.05))["c"] != "c" for seed in range(20)) <= 1


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("free_trials", [0, 50])
def test_it_tunes_the_rest_while_a_knob_is_held(free_trials):
    ends = []
    for seed in SEEDS:
        ours = (study := studied(bowl, free_trials, seed, 0.02)).sampler
        study.sampler = optuna.samplers.PartialFixedSampler({"x0": 0.1}, ours)
        found = ours.recommend(studied(bowl, 120, seed, 0.02, study))
        assert found["x0"] == 0.1
        ends.append(bowl(FixedTrial(found | {"x0": 0.75})))
    assert np.mean(ends) < 0.02  # The start has 0.19.


def test_a_cliff_is_not_taken_for_noise():
    def loss(trial):
        return 1e3 if (value := bowl(trial)) and trial.params["x0"] > 0.7 else value

    for seed in SEEDS:
        study = studied(loss, 120, seed)
        assert advice(study) == pytest.approx(study.best_params)


def test_a_dead_workers_trial_does_not_block_the_best_setting():
    def loss(trial):
        return abs(trial.suggest_int("n", 0, 3) - 2) + (
            trial.suggest_categorical("c", "abc") != "b"
        )

    shares = []
    for seed in SEEDS:
        study = studied(loss, 60, seed, noise=0.1)
        study.enqueue_trial({"n": 2, "c": "b"})
        loss(study.ask())  # Nobody will tell its value.
        later = studied(loss, 60, seed, noise=0.1, study=study).trials[61:]
        shares.append(np.mean([trial.params == {"n": 2, "c": "b"} for trial in later]))
    assert np.mean(shares) > 0.7


def test_ten_switches_are_all_set():
    def loss(trial):
        wrong = [trial.suggest_int(f"switch{i}", 0, 1) != i % 2 for i in range(10)]
        return np.linspace(0.05, 0.5, 10) @ wrong + np.sum((floats(trial, 5) - 0.7) ** 2)

    for seed in range(5):
        assert advised(loss, studied(loss, 300, seed)) < 0.05


def codes(levels, seed):
    """Ten whole numbers, each with one right value, beside a bowl."""
    rng = np.random.default_rng(seed)
    right, worth = rng.integers(levels, size=10), rng.uniform(0.05, 0.5, 10)
    peak = rng.uniform(0.2, 0.8, 5)

    def loss(trial):
        chosen = [trial.suggest_int(f"s{i}", 0, levels - 1) for i in range(10)]
        return worth @ (chosen != right) + np.sum((floats(trial, 5) - peak) ** 2)

    return loss


@pytest.mark.parametrize(("levels", "seed"), [(2, 1003), (2, 1022), (3, 1004), (3, 1007)])
def test_a_model_that_goes_astray_does_not_take_the_advice_with_it(levels, seed):
    loss = codes(levels, seed)
    study = studied(loss, 500, seed)
    assert advised(loss, study) < study.best_value + 0.01


def test_a_value_that_only_the_first_trials_had_is_tried_again():
    losses = [codes(3, seed) for seed in SEEDS]
    solved = [advised(loss, studied(loss, 600, seed)) < 0.05 for seed, loss in enumerate(losses)]
    assert sum(solved) >= 7


def test_there_is_advice_after_every_trial_while_the_system_changes():
    study = studied(bowl, 150, noise=0.02)
    for _ in range(30):
        studied(lambda trial: bowl(trial) + 5, 1, noise=0.02, study=study)
        assert advice(study).keys() == {"x0", "x1", "x2", "x3"}
