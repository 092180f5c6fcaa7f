"""Programs written against the first release still run. tests/released holds what it offered."""

import importlib
import inspect
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from hdbandit_bench import catalog, cli
from hdbandit_gym import ENV_IDS

RELEASED = Path(__file__).parent / "released"
EXPORTING = (
    "hdbandit_agents",
    "hdbandit_agents.finite",
    "hdbandit_bench",
    "hdbandit_gym",
    "hdbandit_gym.action_sets",
    "hdbandit_gym.envs",
    "hdbandit_gym.rewards",
)
NEW_DEFAULTS = {
    ("hdbandit_agents.SPSA", "*reward_scale=1.0"): "*reward_scale=None",  # It is now measured.
    ("agent spsa", "*reward_scale=1.0"): "*reward_scale=None",
    ("agent bayesianbandits", "*n_arms=200"): "*n_arms=None",  # 200 arms handicapped it.
}


def interface():
    """The parameters of each exported name, its members, each agent, environment and command.

    One that can be given only by name has a star. interface.json is this, for the first release.
    """
    found = {}
    for module in map(importlib.import_module, EXPORTING):
        for name in module.__all__:
            found |= described(f"{module.__name__}.{name}", getattr(module, name))
    for name, build in catalog.AGENTS.items():
        found[f"agent {name}"] = parameters(build)
    for env in ENV_IDS:
        found[env] = [written(f"*{key}", at) for key, at in catalog.env_arguments(env).items()]
    for name, command in typer.main.get_command(cli.app).commands.items():
        found[f"hdbandit {name}"] = [
            written(spelling.replace("--", "*--"), option.default)
            for option in command.params
            for spelling in option.opts + option.secondary_opts
        ]
    return found


def described(path, thing):
    found = {path: parameters(thing)}
    if inspect.isclass(thing):
        # Those of the phases did nothing in an agent that has none.
        unused = {"advance", "next_phase", "phase", "reads_user_rewards"}
        ours = [base for base in thing.__mro__ if base.__module__.startswith("hdbandit")]
        for name in {name for base in ours for name in vars(base) if not name.startswith("_")}:
            if not (thing.__name__ == "PolicyAgent" and name in unused):
                found[f"{path}.{name}"] = parameters(getattr(thing, name))
    return found


def parameters(thing):
    function = getattr(thing, "py_func", thing)
    if not callable(function) or (inspect.isclass(function) and issubclass(function, Exception)):
        return []
    return [
        written("*" * (each.kind == each.KEYWORD_ONLY) + each.name, each.default)
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def written(name, default):
    shown = str(default) if isinstance(default, Path) else default
    return name if default is inspect.Parameter.empty else f"{name}={shown!r}"


def accepts_every_call(now, then):
    in_order = [each for each in then if not each.startswith("*")]
    names_now, names_then = ({each.lstrip("*") for each in listed} for listed in (now, then))
    only_optional_added = all("=" in each for each in names_now - names_then)
    return now[: len(in_order)] == in_order and names_then <= names_now and only_optional_added


def test_exports_environments_and_commands_keep_their_arguments_and_defaults():
    today, broken = interface(), {}
    for name, then in json.loads((RELEASED / "interface.json").read_text("utf-8")).items():
        promised = [NEW_DEFAULTS.get((name, each), each) for each in then]
        if name not in today or not accepts_every_call(today[name], promised):
            broken[name] = then, today.get(name)
    assert broken == {}


@pytest.mark.parametrize("program", sorted(RELEASED.glob("manual/*")), ids=lambda file: file.stem)
def test_the_released_manual_runs(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(program), run_name="__main__")


def test_every_form_of_import_finds_an_old_path_in_a_new_process():
    code = (
        "from hdbandit_gym.kernels import Floats, kernel; from hdbandit_gym.vectors import *;"
        "import hdbandit_gym, hdbandit_bench as bench; from hdbandit_bench import store;"
        "print(dot.__name__, hdbandit_gym.streams.Tag.AGENT.name, store.load is bench.load)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["dot", "AGENT", "True"]
