"""Write the manual's tables and plots: python benchmarks/write_figures.py

It first takes the final values of what has been played into results/SUITE, and keeps them in
benchmarks/figures/stored/.
"""

from figures import plots, tables
from figures.stored_results import ROOT, store, store_claims

if __name__ == "__main__":
    for suite in sorted({table["source"] for table in tables.TABLES.values()}):
        if (ROOT / "results" / suite / "runs").is_dir():
            store(suite)
    claims = ROOT / "results" / "claims" / "claims.csv"
    if claims.exists():
        store_claims(claims)
    for page in tables.PAGES:
        page.write_text(tables.filled(page.read_text(encoding="utf-8")), encoding="utf-8")
    plots.draw_all()
