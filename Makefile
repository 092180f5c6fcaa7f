PYTHON ?= python3
BIN := .venv/bin
# The CPU build is enough. Where pip would fetch a CUDA build, point PIP_EXTRA_INDEX_URL at PyTorch's CPU wheels.
TORCH ?= torch==2.13.0

.PHONY: demo test test-rl speed

demo: .venv/installed
	$(BIN)/hdbandit compare HDBandit-FewVars-v0 --env-arg d=100 --env-arg reward=branin \
		--agent cab --agent cab,preset=paper --agent uniform --agent center \
		--horizon 100000 --seeds 10 --out results

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

test-rl: .venv/installed-rl
	$(BIN)/pytest -q -o addopts= tests/rl

speed: .venv/installed-dev
	$(BIN)/python benchmarks/speed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

.venv/installed-rl: .venv/installed-dev
	$(BIN)/pip install -q "$(TORCH)" -e ".[rl]"
	touch $@
