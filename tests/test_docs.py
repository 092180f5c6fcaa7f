"""Every snippet of the manual runs, and so does every example that needs no torch."""

import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest

from figures import write_tables as figures
from hdbandit_gym import ENV_IDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "snippet"}
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(snippet, str(page), "exec"), namespace)


def test_the_reference_lists_what_the_manual_shows_and_no_more():
    modules = re.findall(r"^::: (.*)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    public = {(module, name) for module in modules for name in import_module(module).__all__}
    shown = "\n".join(path.read_text("utf-8") for path in [*PAGES, *ROOT.glob("examples/**/*.py")])
    imports = re.findall(r"^from (hdbandit\S*) import (.*)", shown, re.MULTILINE)
    assert {(module, name) for module, names in imports for name in names.split(", ")} <= public
    assert {name for _, name in public} <= set(re.findall(r"\w+", shown))


def test_every_environment_has_a_page():
    pages = [page.read_text("utf-8") for page in PAGES if page.parent.name == "environments"]
    assert sorted(re.findall(r"^`(HDBandit-\S+?)`", "".join(pages), re.MULTILINE)) == sorted(
        ENV_IDS
    )


def test_the_tables_are_those_of_the_stored_results():
    pages = [page.read_text("utf-8") for page in figures.PAGES]
    assert [figures.filled(page) for page in pages] == pages
    assert set(re.findall(r"<!-- table: (.*) -->", "".join(pages))) == set(figures.TABLES)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ask_and_tell", r"matter: \[ 3 17\]"),
        ("own_agent", "keeps the contract"),
        ("pettingzoo_users", r"found: (.*)\ntruth: \1"),
        ("cleanrl_wrappers", r"regrets: \[ *\d"),
    ],
)
def test_examples(name, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(expected, capsys.readouterr().out)
