PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: serve test lint bench pins

# The service, with a small Iris model and data set loaded.
serve: $(VENV)/.service
	$(BIN)/pellucid serve --demo

test: $(VENV)/.dev redis-server.program chromium.program
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev redis-server.program wrk.program
	$(BIN)/python -m benchmarks $(ONLY)

# Rewrites constraints.txt after a change of dependencies. Needs uv.
pins:
	uv pip compile pyproject.toml --extra dev --extra compare --extra otel --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11+: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.service: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,compare,otel]'
	touch $@ $(VENV)/.service

%.program:
	@scripts/need-program $*
