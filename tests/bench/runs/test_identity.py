"""A stored result is the one that was asked for, and stays until something that it uses changes."""

import importlib
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from helpers import STORED
from made_up import cells

from hdbandit_agents import PolicyAgent
from hdbandit_bench import Diagnostic, add_diagnostic, compare, load
from hdbandit_bench.runs.identity import code
from hdbandit_bench.runs.job import play
from hdbandit_bench.runs.packing import PackedJob
from hdbandit_gym import sources

pytestmark = pytest.mark.usefixtures("project", "played")

MINE = """
import time
from pathlib import Path
import numpy as np

SCALE, STARTED, TABLE = 1, time.perf_counter(), {"shift": 0}

def f(x):
    return SCALE * x[0] + TABLE["shift"]

class Const:
    def __init__(self, level):
        self.level = level
    def __call__(self, obs):
        return np.full(1, self.level)

class Fixed:
    LEVEL = 0.5
    def __init__(self, problem, tag=None, path=None):
        file = path and next(Path(path).rglob("*.txt"), Path(path))
        self.level = float(file.read_text()) if path else self.LEVEL
    def act(self, obs=None):
        return np.full(1, self.level)
    def update(self, action, reward, obs=None):
        pass
"""
TASK = {"function": "mine:f", "low": 0, "high": 1}


@pytest.fixture(autouse=True)
def mine(project):
    Path("mine.py").write_text(MINE)
    return importlib.import_module("mine")


def rewards(*agents, **arguments):
    """What each agent earns in one round of mine.f, in a folder that is kept between calls."""
    results = compare(
        "HDBandit-Function-v0", agents, env_args=TASK | arguments, horizon=1, seeds=1, out="out"
    )
    return dict(zip(results["agent"], results["cumulative_reward"], strict=True))


def after_a_change(*agents, **arguments):
    with pytest.warns(UserWarning, match="has changed"):
        return list(rewards(*agents, **arguments).values())


def test_objects_as_settings_count_by_what_they_hold(mine, played):
    def agents():
        policies = mine.Const(0.0), mine.Const(1.0), lambda obs: [0.25], lambda obs: [0.75]
        return [partial(PolicyAgent, policy=policy) for policy in policies]

    assert sorted(rewards(*agents()).values()) == [0, 0.25, 0.75, 1]
    rewards(*agents())
    assert len(played) == 4


def test_values_that_print_alike_are_rows_of_their_own(mine):
    tags = [1, "1", 1.0, True, "true", None, "None", {1: 2}, {"1": 2}, "a,b=1"]
    assert len(rewards(*(partial(mine.Fixed, tag=tag) for tag in tags))) == len(tags)
    typed = rewards('mine:Fixed,tag="a,b=1"', "mine:Fixed,tag=[[1,2],[3]]")
    assert set(typed) == {'mine:Fixed,tag="a,b=1"', "mine:Fixed,tag=[[1,2],[3]]"}


@pytest.mark.parametrize(
    ("named", "file"), [("weights.txt", "weights.txt"), ("saved", "saved/step 1/weights.txt")]
)
def test_a_file_or_a_folder_counts_by_its_content_and_travels(played, named, file):
    agent, weights = f"mine:Fixed,path={named}", Path(file)
    weights.parent.mkdir(parents=True, exist_ok=True)
    weights.write_text("0.25")
    assert rewards(agent) == {agent: 0.25}
    os.utime(weights, (0, 0))
    weights.with_name(".DS_Store").write_text("A file manager was here.")
    rewards(agent)
    assert len(played) == 1
    weights.write_text("0.75")
    assert after_a_change(agent) == [0.75]

    packed = PackedJob.of(*cells("HDBandit-Function-v0", [agent], **TASK), remote=True)
    weights.unlink()
    assert play(packed, 0)["cumulative_reward"] == [0.75]


@pytest.mark.parametrize("tag", ["out", ".", "/"])
def test_a_word_that_happens_to_name_the_results_or_all_files_is_no_data(played, tag):
    for _ in range(2):
        rewards(f"mine:Fixed,tag={tag}")
    assert len(played) == 1


def test_what_a_session_changes_in_a_module_is_played(mine, played):
    assert rewards(mine.Fixed, function=mine.f) == {"mine:Fixed": 0.5}
    mine.SCALE = 2
    assert after_a_change(mine.Fixed, function=mine.f) == [1]
    mine.TABLE["shift"] = 10
    assert after_a_change(mine.Fixed, function=mine.f) == [11]
    mine.Fixed.LEVEL = 1.0
    assert after_a_change("mine:Fixed") == [12]
    Path("mine.py").write_text(MINE.replace("SCALE * x[0]", "-SCALE * x[0]"))
    assert after_a_change("mine:Fixed") == [8]


def test_a_change_before_the_first_call_is_played_and_a_clock_is_no_change(mine, played):
    mine.SCALE = 2
    assert rewards("center") == {"center": 1}
    importlib.reload(mine).SCALE = 2
    rewards("center")
    assert len(played) == 1


def test_an_edited_file_wins_over_the_module_that_was_loaded_from_it():
    rewards("center")
    Path("mine.py").write_text(MINE.replace("= 1, time", "= 30, time"))
    assert after_a_change("center") == [15]


def test_a_script_counts_by_the_globals_that_its_function_reads(played):
    script = {"__name__": "__main__"}
    exec("SCALE, OTHER = 1, 0\ndef g(x): return SCALE\ndef f(x): return g(x)", script)
    assert rewards("center", function=script["f"]) == {"center": 1}
    script["OTHER"] = 5
    rewards("center", function=script["f"])
    assert len(played) == 1
    script["SCALE"] = 2
    assert after_a_change("center", function=script["f"]) == [2]


def test_comments_and_docstrings_of_a_users_module_do_not_count(played):
    rewards("center")
    explained = 'def f(x):  # the reward\n\n    """It rises with x."""'
    Path("mine.py").write_text('"""Mine."""' + MINE.replace("def f(x):", explained))
    rewards("center")
    assert len(played) == 1


def test_comments_and_docstrings_of_a_script_do_not_count(played):
    def reward(body):
        script = {"__name__": "__main__"}
        exec(f"def f(x):\n    {body}", script)
        return script["f"]

    rewards("center", function=reward("return dict(a=1, b=2)['a']"))
    rewards("center", function=reward("'A doc.'\n    # Why.\n    return dict(a=1, b=2)['a']"))
    assert len(played) == 1
    assert after_a_change("center", function=reward("return dict(b=1, a=2)['a']")) == [2]


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ('"""A module."""\r\nX = ("a",  # why\r\n  0)\r\n"""Of X."""\r\n', False),
        ("X = 'a ', 0", True),
        ("X = 'a', 0.0", True),
        ("X = 'a', False", True),
        ("X = b'a', 0", True),
        ("X = ['a', 0]", True),
        ("X = 'a', 0 (", True),
    ],
)
def test_only_what_source_does_counts(edited, counts):
    assert (sources.program_digest(edited.encode()) != sources.program_digest(b"X='a',0")) == counts


def test_a_fingerprint_is_the_same_in_every_process():
    script = (
        "import dataclasses, re, numpy as np\n"
        "from hdbandit_bench.runs.identity.fingerprint import Fingerprint\n"
        "@dataclasses.dataclass\n"
        "class A:\n"
        "    words: frozenset = frozenset('abcdefg')\n"
        "    def act(self): return {'x', 'y', 'z'} & self.words, A, PATTERN, RNG\n"
        "PATTERN, RNG = re.compile('a'), np.random.default_rng(0)\n"
        "print(Fingerprint(A()).digest)"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", "\n" * seed + script],
            env=os.environ | {"PYTHONHASHSEED": f"{seed}"},
        )
        for seed in (1, 2)
    }
    assert len(digests) == 1


@pytest.mark.parametrize(
    ("module", "superseded"),
    [
        ("hdbandit_agents.continuum.cab", {"cab"}),
        ("hdbandit_agents.linear.thompson", {"lin-ts"}),
        ("hdbandit_bench.peers.cma_es", {"cma-es"}),
        ("hdbandit_gym.envs.few_vars", {"cab", "lin-ts", "cma-es", "hct"}),
        ("hdbandit_bench.play.loops", {"cab", "lin-ts", "cma-es", "hct"}),
        ("hdbandit_gym.envs.lasso", set()),
        ("hdbandit_gym.envs.rendering", set()),
        ("hdbandit_gym", set()),
        ("hdbandit_agents", set()),
        ("hdbandit_bench.peers", set()),
        ("hdbandit_bench.registry", set()),
        ("hdbandit_bench.report.tables", set()),
    ],
)
def test_an_edit_to_the_library_supersedes_only_the_runs_that_use_it(module, superseded):
    def codes():
        code.modules_digest.cache_clear()
        agents = ["cab", "lin-ts", "cma-es", "hct"]
        return {(cell.agent.name, cell.code_hash) for cell in cells("HDBandit-FewVars-v0", agents)}

    def superseded_by(addition):
        known = sources.sources(module.partition(".")[0])
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(known, module, known[module]._replace(text=known[module].text + addition))
            edited = codes()
        return {name for name, _ in edited - codes()}

    assert superseded_by(b"X = 1\n") == superseded
    assert superseded_by(b'"""A docstring."""  # and a comment\n') == set()


@pytest.mark.parametrize(
    ("env", "library"),
    [
        ("BBOB", "coco-experiment"),
        ("Controller", "mujoco"),
        ("ModelTuning", "scikit-learn"),
        ("Lasso", "scikit-learn"),
    ],
)
def test_the_library_behind_a_reward_counts_by_its_version(env, library, monkeypatch):
    def digest():
        return cells(f"HDBandit-{env}-v0", ["default"])[0].code_hash

    before, installed = digest(), code.version
    monkeypatch.setattr(code, "version", lambda name: "99" if name == library else installed(name))
    assert digest() != before


def test_a_users_agent_depends_on_the_agent_that_it_extends():
    Path("heir.py").write_text("from hdbandit_agents import CAB\nclass Heir(CAB): pass")
    (cell,) = cells("HDBandit-FewVars-v0", ["heir:Heir"])
    assert cell.agent.code.modules == {"hdbandit_agents.continuum.cab"}


def test_no_flipped_bit_loads_as_other_values():
    rewards("center")
    (path,) = Path("out/runs").iterdir()
    whole, expected = path.read_bytes(), load("out")
    for bit in range(0, 8 * len(whole), 127):
        flipped = bytearray(whole)
        flipped[bit // 8] ^= 1 << bit % 8
        path.write_bytes(flipped)
        try:
            results = load("out")
        except ValueError:
            continue
        pd.testing.assert_frame_equal(results, expected)


def test_old_files_new_files_and_own_diagnostics_load_together(played):
    shutil.copytree(STORED / "format_1", "out")
    rewards("center")
    add_diagnostic(Diagnostic("level", "Level", lambda at: getattr(at.agent, "level", None)))
    rewards("center", "mine:Fixed")
    assert len(played) == 2
    levels = load("out").groupby("agent")[["level", "format_version"]].max()
    assert levels.fillna(-1).T.to_dict("list") == {
        "alb": [-1, 1],
        "uniform": [-1, 1],
        "center": [-1, 3],
        "mine:Fixed": [0.5, 3],
    }
    add_diagnostic(Diagnostic("level", "Level", lambda at: 7))
    after_a_change("center", "mine:Fixed")
    assert (len(played), load("out")["level"].max()) == (3, 7)
    add_diagnostic(Diagnostic("horizon", "Horizon", lambda at: 7))
    with pytest.raises(ValueError, match="own column 'horizon'"):
        rewards("center")


READERS = {
    "arms.txt": "ARMS = np.loadtxt('arms.txt', ndmin=2)",
    "built.txt": """
class ARMS(FiniteSet):
    def __init__(self):
        super().__init__(np.loadtxt(Path(__file__).with_name('built' + '.txt'), ndmin=2))
""",
    "arms.parquet": "ARMS = pd.read_parquet(Path(__file__).with_name('arms.parquet'))",
    "parts/0.parquet": "ARMS = pd.read_parquet('parts')",
    "computed/0.parquet": "ARMS = pd.read_parquet('COMPUTED'.lower())",
    "a.parquet": "from pyarrow.parquet import read_table\n"
    "ARMS = read_table('A.PARQUET'.lower()).to_pandas()",
    "a.feather": "from pyarrow import feather\nARMS = feather.read_feather('A.FEATHER'.lower())",
    "a.h5": "import h5py\nwith h5py.File('A.H5'.lower()) as file: ARMS = file['arms'][:]",
    "logs/{}.txt": "ARMS = np.loadtxt(max(Path('logs').glob('*.txt')), ndmin=2)",
}


@pytest.mark.slow
@pytest.mark.parametrize("file", READERS)
def test_data_that_a_users_module_reads_by_itself_count(played, file):
    imports = "import numpy as np, pandas as pd\nfrom pathlib import Path\n"
    imports += "from hdbandit_gym.action_sets import FiniteSet\n"
    Path("lab.py").write_text(imports + READERS[file])
    tuned = {"name": "lin-ts", "tune": {"delta": [0.1]}}
    arguments = {"action_set": "lab:ARMS", "theta": [1], "noise_std": 0}

    def write(middle):
        arms, path = (
            pd.DataFrame({"x": [middle - 1, middle, middle + 1]}),
            Path(file.format(middle)),
        )
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".h5":
            with h5py.File(path, "w") as table:
                table["arms"] = arms
        elif path.suffix == ".txt":
            np.savetxt(path, arms)
        else:
            getattr(arms, f"to_{path.suffix[1:]}")(path)

    def reward_of_center():
        options = {"horizon": 1, "seeds": 1, "tuning_seeds": 1, "out": "out"}
        results = compare("HDBandit-Linear-v0", ["center", tuned], env_args=arguments, **options)
        return results["cumulative_reward"][0]

    write(2)
    assert (reward_of_center(), reward_of_center(), len(played)) == (2, 2, 3)
    write(5)
    with pytest.warns(UserWarning, match="which reads .*, has changed"):
        assert (reward_of_center(), reward_of_center(), len(played)) == (5, 5, 6)


def test_a_file_that_runs_write_to_is_no_data(played):
    lines = "def f(x):", "open('log', 'a').write('.')", "return len(open('log').read())"
    Path("lab.py").write_text("\n    ".join(lines))
    for _ in range(2):
        arguments = {"function": "lab:f", "low": 0, "high": 1}
        compare(
            "HDBandit-Function-v0", ["center"], env_args=arguments, horizon=1, seeds=2, out="out"
        )
    assert len(played) == 2


@pytest.mark.slow
def test_a_table_as_an_argument_is_not_stored_in_every_row():
    def stored(seed):
        rng = np.random.default_rng(seed)
        arguments = {"data": (rng.random((500, 40)), rng.choice(["a", "b"], 500))}
        compare("HDBandit-Classification-v0", ["default"], env_args=arguments, seeds=1, out="out")

    stored(0), stored(1)
    assert max(path.stat().st_size for path in Path("out").rglob("*.*")) < 30_000
    assert load("out")["env_args"].nunique() == 2
