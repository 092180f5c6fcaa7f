"""Play many episodes on workers, and keep their results in a folder.

A *task* is an environment with its arguments and a horizon. A *cell* is one agent on one task, as
in a table of results. A *run* is one episode of a cell, with one seed.

`suite` reads what the user asks for, and `expand` turns that into cells. `runner` then has
`identity` tell which runs are missing or stale, `packing` and `workers` take each to a process,
`job` play it, and `store` write it. `results` reads a folder back. Nothing here imports `report`.
"""

DEFAULT_SEEDS = 10
