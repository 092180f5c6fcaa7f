"""Turn the results of runs into statistics, tables, figures and a report.

The modules build on each other in this order:

1. `intervals` computes 95% intervals over seeds, and `names` formats names and numbers.
2. `tasks` groups the rows of results by task and agent, and `ranking` orders a task's agents.
3. `summaries`, `aggregates` and `sweeps` compute statistics, as data frames of numbers.
4. `tables` turns those into text. `plots` draws them, with `canvas` and `styles`.
5. `page` writes HTML and CSV, `tex` writes LaTeX, and `folder` puts the whole report together.
"""
