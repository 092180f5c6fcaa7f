"""Every snippet of the manual runs, and so does every example that needs no torch."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "snippet"}
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(snippet, str(page), "exec"), namespace)
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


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
