"""Suite files and the command line."""

from functools import partial
from pathlib import Path

import pytest
from commands import hdbandit

from hdbandit_agents import CAB
from hdbandit_bench import compare, run_suite
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.suite import BUILT_IN, opened

SUITES = [
    *BUILT_IN.values(),
    *sorted(Path(__file__).parents[3].glob("benchmarks/figures/suites/*.toml")),
]


def test_partials_are_settings_and_a_buggy_constructor_is_a_failure(folder, played):
    agents = [partial(CAB, resolution=2), partial(CAB, resolution=3), "mine:Buggy"]
    with pytest.warns(UserWarning, match=r"failed: mine:Buggy.*mine\.py, line"):
        results = compare(agents=agents, horizon=5, seeds=1, jobs=1)
    assert set(results["agent"]) == {"cab,resolution=2", "cab,resolution=3"}
    with pytest.raises(ValueError, match="two different agents"):
        compare(agents=[lambda problem: CAB(problem), lambda problem: CAB(problem, k=1)])


def test_a_suite_sweeps_and_hides_and_takes_guests(folder, played):
    Path("suite.toml").write_text(
        'seeds = [3, 1000]\nhorizon = [10, 20]\nagents = ["center", "cab"]\n'
        '[[tasks]]\nenv = "HDBandit-FewVars-v0"\nsweep = { d = [3, 4] }\nhide = ["k"]\n'
    )
    with pytest.warns(UserWarning, match="skipped cab"):
        results = run_suite("suite.toml", agents=["mine:Flat"], jobs=1)
    runs = results.drop_duplicates(["task", "agent", "seed"])
    assert (len(runs), set(runs["seed"]), set(runs["agent"])) == (
        16,
        {3, 1000},
        {"center", "mine:Flat"},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sedes = 3", "unknown key 'sedes'"),
        ("env = 'HDBandit-FewVar-v0'", r"tasks\[1\]: unknown environment .*did you mean"),
        ("env = 'HDBandit-FewVars-v0'\nsweep = { d = [5, -1] }", r"tasks\[1\]: d must be"),
        ("env = 'HDBandit-FewVars-v0'\nargs = { dd = 5 }", r"tasks\[1\]: .*'dd'"),
        ("env = 'HDBandit-FewVars-v0'\nagents = ['cab,routine=x']", r"tasks\[1\]: .*routine 'x'"),
        ("env = 'HDBandit-FewVars-v0'\nseeds = 'ten'", r"tasks\[1\].seeds"),
        ("env = 'HDBandit-FewVars-v0'\nhorizon = []", r"tasks\[1\].horizon"),
        ("env = ", "line 4"),
    ],
)
def test_the_whole_file_is_validated_before_anything_runs(folder, text, message):
    Path("suite.toml").write_text(f"[[tasks]]\nenv = 'HDBandit-FewVars-v0'\n[[tasks]]\n{text}\n")
    with pytest.raises(ValueError, match=message):
        run_suite("suite.toml", "results")
    assert not Path("results").exists()


@pytest.mark.parametrize("path", SUITES, ids=lambda path: path.stem)
def test_our_suites_are_fair(path):
    with opened(path) as suite:
        listed = expand(suite)
    doing_nothing = {cell.task.label for cell in listed if cell.agent.name == "default"}
    assert doing_nothing == {cell.task.label for cell in listed}
    untuned = [cell.agent for cell in listed if cell.agent.record and not cell.trials]
    # These two fit their own settings.
    assert {agent.name for agent in untuned if agent.record.peer} <= {"gp", "bayesianbandits"}
    assert path.stem == "quick" or min(len(cell.seeds) for cell in listed) >= 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        (["compare", "--agent", "cabb"], "'cab'"),
        (["compare", "--hide", "horizn"], "'horizon'"),
        (["run", "quik"], "'quick'"),
    ],
)
def test_a_mistyped_name_gets_one_line(folder, arguments, suggestion):
    done = hdbandit(*arguments)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert f"did you mean {suggestion}" in done.stderr


@pytest.mark.slow
def test_list_compare_and_reproduce(folder, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "n_pieces=3, d=None" in hdbandit("list").stdout
    done = hdbandit(
        "compare",
        "--agent",
        "cab",
        "--agent",
        "center",
        "--horizon",
        "1000",
        "--seeds",
        "2",
        "--hide",
        "horizon,noise_std",
    )
    assert done.stdout.count("compiled") == 2
    assert len(list(Path("results").glob("*.png"))) == 1
    assert "holds" in hdbandit("reproduce", "--only", "conditioning").stdout
    assert Path("reproduction/figures/conditioning.pdf").exists()
