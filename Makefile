PYTHON ?= python3
BIN := .venv/bin
# The CPU build is enough. Where pip would fetch a CUDA build, point PIP_EXTRA_INDEX_URL at PyTorch's CPU wheels.
TORCH ?= torch==2.13.0

DOCUMENTED := $(shell find hdbandit_gym agents benchmarks -name '*.py')
SUITES ?= standard outside stress contextual $(basename $(notdir $(wildcard benchmarks/figures/suites/*.toml)))

.PHONY: demo test test-slow test-rl speed figures claims references baselines docs

demo: .venv/installed
	$(BIN)/hdbandit compare HDBandit-FewVars-v0 --env-arg d=100 --env-arg reward=bumps \
		--agent auto --agent sparse-zoom --agent cab --agent uniform --agent default \
		--horizon 2000 --seeds 10 --out results

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/numpydoc lint $(DOCUMENTED)
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -q -n 2 -m slow
	$(BIN)/pytest -q -n 2 --doctest-modules hdbandit_gym agents benchmarks/hdbandit_bench \
		--ignore=hdbandit_gym/envs/_vec_env.py  # It needs PyTorch, and has no examples.

test-rl: .venv/installed-rl
	$(BIN)/pytest -q -o addopts= tests/rl

speed: .venv/installed-rl
	$(BIN)/python benchmarks/speed.py

figures: $(SUITES:%=play-%) $(if $(filter file,$(origin SUITES)),claims)
	$(BIN)/python benchmarks/write_figures.py

play-%: .venv/installed-rl
	$(BIN)/hdbandit run $(or $(wildcard benchmarks/figures/suites/$*.toml),$*) --out results/$* $(OPTIONS)

play-trained: model.zip

model.zip: | .venv/installed-rl
	$(BIN)/python examples/learn_a_bandit_algorithm.py

claims: .venv/installed-dev
	$(BIN)/hdbandit reproduce --full --out results/claims $(OPTIONS)

references: .venv/installed-dev
	$(BIN)/python benchmarks/figures/meta_references.py

baselines: .venv/installed-rl
	PYTHONPATH=benchmarks:examples $(BIN)/python benchmarks/figures/meta_baselines.py

docs: .venv/installed-docs
	$(BIN)/python docs/tools/gather_pages.py
	$(BIN)/zensical build --clean --strict

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[docs]"
	touch $@

.venv/installed-rl: .venv/installed-dev
	$(BIN)/pip install -q "$(TORCH)" -e ".[gp,recipes,rl,tables]"
	touch $@
