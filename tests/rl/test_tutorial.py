from helpers import assert_page_runs_as_shown
from show_outputs import DOCS

from hdbandit_bench import compare, summarize


def test_the_tutorials_policy_learns_to_explore(tmp_path):
    assert_page_runs_as_shown(DOCS / "tutorials" / "training.md", tmp_path)
    agents = [{"name": "policy", "args": {"path": tmp_path / "model.zip"}}, "default"]
    task = {"d": 2, "noise_std": 0.1}
    results = compare("HDBandit-LinearSphere-v0", agents, env_args=task, horizon=20, seeds=30)
    regrets = summarize(results).set_index("agent")["mean"]
    assert regrets.drop("default").item() < regrets["default"] / 3
