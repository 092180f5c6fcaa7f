import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import STORED
from made_up import runs, together
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist

from hdbandit_bench import (
    compare,
    curve_figure,
    load,
    load_tuning,
    summarize,
    sweep_figure,
    write_report,
)
from hdbandit_bench.report import folder, tables, tex
from hdbandit_bench.report.names import agent_names
from hdbandit_bench.report.plots import styles_of
from hdbandit_bench.report.ranking import rankings
from hdbandit_bench.report.tasks import by_task
from hdbandit_bench.runs.grids import ends_of_grid

FORMAT_1 = STORED / "format_1"
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture
def report(tmp_path, monkeypatch):
    def written(*frames):
        monkeypatch.setattr(folder, "load", lambda _: together(*frames))
        return write_report(tmp_path).read_text(encoding="utf-8")

    return written


def latex_log(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    subprocess.run(command, cwd=path.parent, check=True, capture_output=True)
    return path.with_suffix(".log").read_text(encoding="latin-1")


def test_names_stay_text_in_every_format(tmp_path, report):
    name, env = r"=cmd|<script>$\bad{&_%$", "../<b>$^$"
    page = report(runs(name, [1, 2], env), runs("uniform", [3, 4], env))
    assert "<script>" not in page
    assert "../<b>" not in page
    assert "&lt;script&gt;" in page
    assert page.count('src="data:image/png') == page.count("src=") == 1
    assert pd.read_csv(tmp_path / "summary.csv")["agent"][0] == "'" + name
    assert "'" + name in pd.read_csv(tmp_path / "leaderboard.csv").columns
    assert r"\bad" not in (tmp_path / "summary.tex").read_text()
    assert sorted(path.suffix for path in (tmp_path / "figures").iterdir()) == [".pdf", ".png"]


@needs_latex
def test_latex_compiles_and_fits_the_page_alone_or_as_an_input(tmp_path):
    agents = [
        "W" * 70,
        "λ-été_中文 [x]",
        r"$\bad{&#%~^",
        *(f"cab,resolution={i}" for i in range(9)),
    ]
    arguments = dict.fromkeys(("u", "v", "w"), "a long value of an argument")
    results = together(
        *(
            runs(agent, (-1) ** d * 1e3 * (i + 1) * np.array([1, 2, 4]), args=arguments | {"d": d})
            for d in range(45)
            for i, agent in enumerate(agents[: 12 if d < 2 else 2])
        ),
        runs("cab", [1, 2], args={"d": 50}),
    )
    small = [tex.latex("x" * 200, pd.DataFrame({"µs": ["[1]", "*"]}), "small", {})] * 80
    tex.write_document(
        [tex.latex(*tables.leaderboard_table(rankings(results)), "large", {}), *small],
        tmp_path / "a.tex",
    )
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{a}\typeout{AFTER}"
    (tmp_path / "paper.tex").write_text(paper + r"\end{document}")
    assert "Overfull" not in latex_log(tmp_path / "a.tex")
    assert "AFTER" in latex_log(tmp_path / "paper.tex")
    assert (tmp_path / "a.tex").read_text().count(r"\textbf") == 46


def test_six_agents_fit_one_table_and_every_part_of_a_wider_one_has_a_caption():
    def parts(agents):
        results = together(
            *(
                runs(f"Agent number {i}", [1e3, 5e3, 2e4], args={"d": d})
                for i in range(agents)
                for d in (1, 2)
            )
        )
        latex = tex.latex(*tables.leaderboard_table(rankings(results)), "agents", {})
        return latex.count("toprule"), latex.count("caption"), latex.count("continued")

    assert (parts(6), parts(12)) == ((1, 1, 0), (2, 2, 1))


def test_the_leaderboard_marks_the_best_and_names_the_settings_of_peers(tmp_path, report):
    tuned = {"agent_name": "cma-es", "settings": {"sigma": 0.1}, "tuned": "sigma"}
    page = report(
        runs("spsa", [10, 20, 30]),
        runs("cma-es (tuned)", [12, 19, 31], **tuned),
        runs("tpe", [110, 120, 131]),
    )
    latex = (tmp_path / "leaderboard.tex").read_text()
    assert re.findall(r"<([bu])>([\d.]+) \[0, ", page) == [("u", "20.7"), ("b", "20")]
    assert re.findall(r"\\(textbf|underline){([\d.]+)", latex) == [
        ("underline", "20.7"),
        ("textbf", "20"),
    ]
    note = "CMA-ES (tuned) is tuned, and plays with sigma=0.1. With default settings: TPE."
    assert note in page
    assert note in latex


def test_each_plot_has_a_file_with_truetype_fonts(tmp_path, report):
    report(runs("lin-ts", [1, 2], simple_regret=0.5, users_own=2.0, recommended_reward=np.nan))
    files = sorted((tmp_path / "figures").glob("*.pdf"))
    assert [file.stem.split("-")[4:] for file in files] == [["simple_regret"], ["users_own"], []]
    curve_figure(runs("lin-ts", [1, 2])).savefig(tmp_path / "own.pdf")
    for file in [*files, tmp_path / "own.pdf"]:
        assert b"/FontFile2" in file.read_bytes()
        assert b"/Type3" not in file.read_bytes()


def test_many_bbob_functions_share_one_figure(tmp_path, report):
    page = report(
        *(
            runs(agent, [regret, 2 * regret], "BBOB", {"function": function})
            for function in range(1, 9)
            for agent, regret in (("default", 4), ("spsa", 1))
        )
    )
    assert "0.25 [0.25, 0.25]" in page
    drawn = sorted(file.name.split("-")[0] for file in (tmp_path / "figures").glob("*.png"))
    assert drawn == ["BBOB", "profile"]


def test_a_sweep_is_drawn_with_its_exponent_beside_the_theorems():
    bound = '{"d": 1.0}'
    results = together(
        *(runs("lin-ts", [d, 3 * d], args={"d": d}, theorem_exponents=bound) for d in (100, 5, 20))
    )
    figure = sweep_figure(results, "d")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[5, 10], [20, 40], [100, 200]]
    assert (
        " ".join(figure.legends[0].texts[0].get_text().split()) == "LinTS (preset=practical): 1 (1)"
    )
    with pytest.raises(ValueError, match="unknown argument 'k'; allowed: d"):
        sweep_figure(results, "k")
    with pytest.raises(ValueError, match="unknown task None; allowed: Toy d=5"):
        curve_figure(results)


def styles(*frames):
    return styles_of(by_task(together(*frames)))


def test_an_agent_keeps_its_style_and_its_settings_differ():
    settings = [f"cab,resolution={i}" for i in range(10)]
    crowd = styles(*(runs(label, [1]) for label in ("cab", *settings, "spsa", "mine:A", "mine:B")))
    assert crowd["cab"] == styles(runs("cab", [1]))["cab"]
    assert len({str(style) for style in crowd.values()}) == 14
    for aspect in ("color", "marker"):
        assert len({crowd[label][aspect] for label in settings}) == 10


@pytest.mark.parametrize(
    "ours", ["auto sparse-zoom subspace-zoom spsa cab cma-es", "auto dither lin-ts oful alb estc"]
)
def test_users_agents_stand_apart_from_ours(ours):
    chosen = styles(*(runs(label, [1]) for label in [*ours.split(), "mine:A", "mine:B"])).values()
    assert len({style["marker"] for style in chosen}) == 8
    assert pdist([to_rgb(style["color"]) for style in chosen]).min() > 0.3


def test_a_suite_gives_titles_and_colors_without_playing_again(project, played):
    compare(agents=["center"], horizon=20, seeds=2, out="out")
    agent = {"name": "center", "color": "teal"}
    compare(agents=[agent], horizon=20, seeds=2, title="Needle", out="out")
    figure = curve_figure(load("out"))
    assert (len(played), figure.get_suptitle()) == (2, "Needle: 20 rounds")
    assert figure.axes[0].lines[0].get_color() == "#008080"
    assert (
        curve_figure(runs("lab:A", [1]).assign(env="lab:PinEnv")).get_suptitle().startswith("Pin:")
    )


def test_an_interval_that_reaches_below_zero_runs_to_the_bottom_of_a_logarithmic_axis():
    (axes,) = curve_figure(runs("a", [1, 100])).axes
    heights = axes.transData.transform(axes.collections[0].get_paths()[0].vertices)[:, 1]
    assert axes.get_yscale() == "log"
    assert -np.inf < heights.min() < axes.bbox.y0


def test_tasks_with_two_titles_give_neither_to_their_environment(report):
    page = report(*(runs("uniform", [1, 2], args={"d": d}, title=f"Level {d}") for d in (1, 2)))
    assert "<th>Toy (2)</th>" in page


def test_names_are_proper_and_stay_distinct():
    labels = {
        "lin-ts,preset=paper": "lin-ts",
        "lab:Mine (tuned)": "lab:Mine",
        "cab": "spsa",
        "cma-es": "cma-es",
        "CMA-ES": "cma-es",
    }
    assert list(agent_names(labels).values()) == [
        "LinTS (preset=paper)",
        "Mine (tuned)",
        "cab",
        "cma-es",
        "CMA-ES",
    ]


def test_a_report_removes_what_the_last_one_wrote_and_nothing_else(tmp_path, report):
    report(runs("default", [1, 2], "BBOB", simple_regret=1.0))
    for own in ("tuning.csv", "figures/regret-250114.png"):
        (tmp_path / own).touch()
    report(runs("default", [1, 2]))
    left = [path.name for path in tmp_path.rglob("*.*")]
    assert not [name for name in left if "bbob" in name.lower() or "leaderboard_" in name]
    assert {"tuning.csv", "regret-250114.png"} < set(left)


def test_format_2_opens_whole_and_stays_beside_a_new_agent(tmp_path, played):
    shutil.copytree(FORMAT_1.with_name("format_2"), tmp_path, dirs_exist_ok=True)
    raw = pd.read_parquet(tmp_path / "runs").sort_values(
        ["agent", "seed", "round"], ignore_index=True
    )
    compare("HDBandit-LinearSphere-v0", ["center"], horizon=20, seeds=2, out=tmp_path)
    old = load(tmp_path).query("format_version == 2").reset_index()
    pd.testing.assert_frame_equal(old[raw.columns], raw)
    assert len(load_tuning(tmp_path)) == 2
    assert "Tuned is tuned, and plays with preset=practical, posterior_scale=" in write_report(
        tmp_path
    ).read_text("utf-8")


def test_format_1_reports_alone_and_mixed_with_a_tuned_agent(tmp_path, played):
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    old = load(tmp_path)
    alone = summarize(old).set_index("agent")["mean"]
    finals = old[old["round"] == old["horizon"]].groupby("agent")["cumulative_regret"].mean()
    assert alone.to_dict() == pytest.approx(finals.to_dict())
    assert "Tuning" not in write_report(tmp_path).read_text(encoding="utf-8")

    agent = {"name": "cab", "label": "Mine", "tune": {"resolution": [2, 3]}}
    compare(agents=[agent], horizon=100, seeds=2, tuning_seeds=1, out=tmp_path, jobs=1)
    page = write_report(tmp_path).read_text(encoding="utf-8")
    mixed = pd.read_csv(tmp_path / "summary.csv").set_index("agent")["mean"]
    assert mixed.drop("Mine").to_dict() == pytest.approx(alone.to_dict())
    tried = pd.read_csv(tmp_path / "tuning.csv")
    assert (
        f"Mine is tuned, and plays with preset=practical, resolution={2 + tried['mean'].argmin()}."
        in page
    )
    assert page.count("on 0 of 1 task") == page.count("on 1 of 1 task") == 2


@pytest.mark.usefixtures("project", "played")
def test_a_report_names_each_preset_and_a_choice_at_the_end_of_its_grid():
    agents = [
        "cab",
        "cab,preset=paper",
        {"name": "cab", "label": "Mine", "tune": {"resolution": [1, 2]}},
    ]
    results = compare("HDBandit-FewVars-v0", agents, horizon=20, seeds=2, out="out")
    page = write_report("out").read_text("utf-8")
    for text in (
        "CAB (preset=practical)",
        "CAB (preset=paper)",
        "tuned, and plays with preset=practical",
    ):
        assert text in page
    assert "tuning chose the end of its grid for Mine on 1 task" in page
    assert summarize(results)["setting"].str.startswith("preset=").all()


@pytest.mark.parametrize(
    ("chosen", "ends"),
    [
        ({"a": 1, "on": True, "options": "-l 2"}, ""),
        ({"a": 0, "on": True, "options": "-l 2"}, ""),
        ({"a": 3, "options": "-l 0.5"}, "a=3 is the highest tried; -l=0.5 is the lowest tried"),
    ],
)
def test_the_ends_of_a_grid(chosen, ends):
    tried = [
        {"a": a, "on": a > 0, "options": f"-l {rate}"} for a, rate in [(0, 0.5), (1, 2), (3, 6)]
    ]
    assert ends_of_grid(chosen, tried) == ends
