"""Every snippet of the manual runs, and so does every example that needs no torch."""

import inspect
import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest
from helpers import assert_page_runs_as_shown
from show_outputs import PAGES

from figures import tables as figures
from hdbandit_bench.catalog import env_class
from hdbandit_gym import ENV_IDS

ROOT = Path(__file__).parent.parent
NEEDS_TORCH = "training.md"  # tests/rl runs it.
QUICK = "README.md", "first-bandit.md", "tuning.md"
REFERENCE = "".join(page.read_text("utf-8") for page in PAGES if page.parent.name == "reference")
PUBLIC = {
    (module, name)
    for module in re.findall(r"^::: (.*)", REFERENCE, re.MULTILINE)
    for name in import_module(module).__all__
}
ENV_CLASSES = [env_class(env_id) for env_id in ENV_IDS]
DEFINITIONS = [
    each
    for each in [*(getattr(import_module(module), name) for module, name in PUBLIC), *ENV_CLASSES]
    if getattr(each, "__module__", "").startswith("hdbandit")
]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[] if page.name in QUICK else pytest.mark.slow, id=page.name)
        for page in PAGES
        if "```python" in page.read_text("utf-8") and page.name != NEEDS_TORCH
    ],
)
def test_snippets_run_and_print_what_their_page_shows(page, tmp_path):
    assert_page_runs_as_shown(page, tmp_path)


def test_the_reference_lists_what_the_manual_shows_and_no_more():
    texts = [path.read_text("utf-8") for path in [*PAGES, *ROOT.glob("examples/**/*.py")]]
    shown = "\n".join(texts + [each.__doc__ for each in ENV_CLASSES])
    imports = re.findall(r"^from (hdbandit\S*) import (.*)", shown, re.MULTILINE)
    assert {(module, name) for module, names in imports for name in names.split(", ")} <= PUBLIC
    assert {name for _, name in PUBLIC} - set(re.findall(r"\w+", shown)) == set()


def test_every_public_name_and_method_has_a_docstring_and_many_an_example():
    """numpydoc checks that a docstring lists its parameters, but not that it exists."""
    methods = [
        f"{each.__name__}.{name}"
        for each in filter(inspect.isclass, DEFINITIONS)
        for name, method in inspect.getmembers(each, inspect.isfunction)
        if method.__module__.startswith("hdbandit") and name[0] != "_"
        if not inspect.getdoc(method)
    ]
    assert methods + [each for each in DEFINITIONS if not each.__doc__] == []
    assert sum(">>> " in each.__doc__ for each in DEFINITIONS) >= 30


@pytest.mark.parametrize("kind", ENV_CLASSES)
def test_an_environments_docstring_has_gymnasiums_sections(kind):
    expected = ["Action Space", "Observation Space", "Rewards", "Starting State", "Episode End"]
    found = re.findall(r"^ *## (.*)", kind.__doc__, re.MULTILINE)
    assert [section for section in found if section in expected] == expected


def test_every_environment_has_a_page():
    pages = [page.read_text("utf-8") for page in PAGES if page.parent.name == "environments"]
    assert sorted(re.findall(r"^`(HDBandit-\S+?)`", "".join(pages), re.MULTILINE)) == sorted(
        ENV_IDS
    )


@pytest.mark.slow
def test_the_tables_are_those_of_the_stored_results():
    pages = [page.read_text("utf-8") for page in figures.PAGES]
    assert [figures.filled(page) for page in pages] == pages
    assert set(re.findall(r"<!-- table: (.*) -->", "".join(pages))) == set(figures.TABLES)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ask_and_tell", r"matter: \[ 3 17\]"),
        ("own_agent", "keeps the contract"),
        ("pettingzoo_users", r"found: (.*)\ntruth: \1"),
        ("from_log_to_launch", r"old system earned 0\.2[01](?s:.*)Live, it earned 0\.(2[89]|3)"),
        ("cleanrl_wrappers", r"regrets: \[ *\d"),
    ],
)
def test_examples(name, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)
