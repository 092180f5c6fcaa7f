"""Bring into the site what lies outside docs/: the README, the changelog and linked source files.

The pages link to those as they lie in the repository, so that they can be read there too.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

DOCS = Path(__file__).parent
ROOT = DOCS.parent
PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
LINK = re.compile(r'(\]\(|src=")(?!http|#)([^)"#]+)')


def on_files(files: Any, config: Any) -> Any:
    pages = [*PAGES, *DOCS.rglob("*.md")]
    targets = {target(page, link[2]) for page in pages for link in LINK.finditer(text(page))}
    for path in (each for each in targets | PAGES.keys() if not each.is_relative_to(DOCS)):
        listing = f"# {path.relative_to(ROOT)}\n\n```{path.suffix[1:]}\n{text(path)}```\n"
        content = text(path) if path in PAGES else listing
        files.append(File.generated(config, place(path), content=content))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    here = page.file.src_uri
    origin = next((path for path in PAGES if PAGES[path] == here), DOCS / here)

    def moved(link: re.Match[str]) -> str:
        there = os.path.relpath(place(target(origin, link[2])), Path(here).parent)
        return link[1] + Path(there).as_posix()

    return markdown if here.startswith("source/") else LINK.sub(moved, markdown)


def target(page: Path, link: str) -> Path:
    return (page.parent / link).resolve(strict=True)


def place(path: Path) -> str:
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return PAGES.get(path) or f"source/{path.relative_to(ROOT).as_posix()}.md"


def text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
