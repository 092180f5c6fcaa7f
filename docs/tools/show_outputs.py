"""Run the pages that show what their code prints, or those that are named, and write that in.

A block of Python that is followed by a block of text gets its output there. The pictures that the
code saves go into docs/pictures/tutorials/.
"""

import io
import re
import shutil
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

DOCS = Path(__file__).parents[1]
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
_SNIPPET = re.compile(r"(```python\n(?P<code>.*?)```\n)(?P<output>\n```text\n.*?```\n)?", re.DOTALL)


def with_outputs(page: Path) -> str:
    """Run a page's snippets in the current folder, and return its text with what they printed.

    Parameters
    ----------
    page : Path
        A Markdown file. Its snippets share one namespace.
    """
    namespace = {"__name__": "snippet"}

    def run(snippet: re.Match[str]) -> str:
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(snippet["code"], str(page), "exec"), namespace)
        if snippet["output"] is None:
            return snippet[0]
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return f"{snippet[1]}\n```text\n{lines}```\n"

    return _SNIPPET.sub(run, page.read_text(encoding="utf-8"))


def _rewrite(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        page.write_text(with_outputs(page), encoding="utf-8")
        for picture in Path().glob("*.png"):
            shutil.copy(picture, DOCS / "pictures" / "tutorials")


if __name__ == "__main__":
    named = [Path(name).absolute() for name in sys.argv[1:]]
    for page in named or PAGES:
        if "```text" in page.read_text(encoding="utf-8"):
            _rewrite(page)
