"""Gather the site's pages in build/docs: the manual, the README, the changelog and linked sources.

The pages link to those as they lie in the repository, so that they can be read there too.
"""

import os
import re
import shutil
from functools import partial
from pathlib import Path

DOCS = Path(__file__).parents[1]
ROOT = DOCS.parent
GATHERED = ROOT / "build" / "docs"
OUTER_PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r'(?P<opening>\]\(|src=")(?!http|#)(?P<target>[^)"#]+)')


def _place(path: Path) -> Path:
    """Where a file of the repository lies among the gathered ones."""
    if path.is_relative_to(DOCS):
        return GATHERED / path.relative_to(DOCS)
    if path in OUTER_PAGES:
        return GATHERED / OUTER_PAGES[path]
    return GATHERED / "source" / f"{path.relative_to(ROOT)}.md"


def _moved_link(page: Path, link: re.Match[str]) -> str:
    target = (page.parent / link["target"]).resolve(strict=True)
    if not (target.is_relative_to(DOCS) or target in OUTER_PAGES):
        _write_listing(target)
    relative = os.path.relpath(_place(target), _place(page).parent)
    return link["opening"] + Path(relative).as_posix()


def _write_listing(source: Path) -> None:
    code = source.read_text(encoding="utf-8")
    listing = f"# {source.relative_to(ROOT)}\n\n```{source.suffix[1:]}\n{code}```\n"
    _place(source).parent.mkdir(parents=True, exist_ok=True)
    _place(source).write_text(listing, encoding="utf-8")


if __name__ == "__main__":
    shutil.rmtree(GATHERED, ignore_errors=True)
    shutil.copytree(DOCS, GATHERED, ignore=shutil.ignore_patterns("tools"))
    for page in [*OUTER_PAGES, *DOCS.rglob("*.md")]:
        text = LINK.sub(partial(_moved_link, page), page.read_text(encoding="utf-8"))
        _place(page).write_text(text, encoding="utf-8")
