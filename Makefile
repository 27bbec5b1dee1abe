PYTHON ?= python3
FUZZ_SCALE ?= 3
# Two for each CPU, because a test of servers waits about as long as it computes.
PROCESSES ?= $(shell $(BIN)/python -c 'from pellucid.cpus import *; print(min(2 * usable_cpus(), 8))')
VENV := .venv
BIN := $(VENV)/bin
CLIENTS := .venv-clients
KUBERNETES := .tools/kubernetes
SEAWEED := .tools/seaweedfs-4.09
export PATH := $(PATH):$(CURDIR)/$(SEAWEED)/bin
# The tests start dozens of processes, each of which would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: serve test fuzz test-clients test-deploy lint bench chaos soak pins

# The service, with a small Iris model and data set loaded.
serve: $(VENV)/.service
	$(BIN)/pellucid serve --demo

test: $(VENV)/.dev $(SEAWEED)/bin/weed redis-server.program chromium-headless-shell.program \
		firefox-esr.program
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 \
		$(BIN)/pytest --numprocesses $(PROCESSES) --dist loadgroup --no-loadscope-reorder

# Generated requests and damaged files. FUZZ_SEED and FUZZ_SCALE make another or a longer search.
fuzz: $(VENV)/.dev
	FUZZ_SCALE=$(FUZZ_SCALE) $(BIN)/pytest --numprocesses auto -m "" tests/*/test_fuzz.py

# The stock KServe and Triton clients. Their pins clash with ours, so they have their own venv.
test-clients: $(VENV)/.service $(CLIENTS)/.installed
	$(CLIENTS)/bin/pytest --confcutdir tests/clients tests/clients

# The Helm chart, against a Kubernetes API server on loopback.
test-deploy: $(VENV)/.dev $(KUBERNETES)/bin/helm redis-server.program openssl.program
	$(BIN)/pytest tests/deploy

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev redis-server.program wrk.program
	$(BIN)/python -m benchmarks $(ONLY)

chaos: $(VENV)/.dev $(SEAWEED)/bin/weed redis-server.program
	$(BIN)/python -m benchmarks.chaos --s3 $(if $(JOBS),--jobs $(JOBS))

# Ten minutes, or DURATION seconds.
soak: $(VENV)/.dev
	$(BIN)/python -m benchmarks.soak $(DURATION)

# Rewrites constraints.txt after a change of dependencies. Needs uv.
pins:
	uv pip compile pyproject.toml --extra dev --extra compare --extra otel --universal \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt
	uv pip compile tests/clients/requirements.in --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file tests/clients/requirements.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11+: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.service: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,compare,otel]'
	touch $@ $(VENV)/.service

$(CLIENTS)/.installed: tests/clients/requirements.txt
	$(PYTHON) -m venv $(CLIENTS)
	$(CLIENTS)/bin/python -m pip install --quiet --requirement $<
	touch $@

$(KUBERNETES)/bin/helm:
	@command -v micromamba >/dev/null || { \
		echo "Install micromamba, which fetches helm, kube-apiserver, kubectl and etcd." >&2; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(KUBERNETES)" --channel conda-forge \
		kubernetes-helm=4.2.0 kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16

# An S3 server. Without micromamba to fetch it, the tests that need it are skipped.
# Release 4.18 takes no writes for its first 15 s.
$(SEAWEED)/bin/weed:
	@if command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/$(SEAWEED)" --channel conda-forge seaweedfs=4.09; \
	else echo "Install micromamba to test against S3 too." >&2; fi

%.program:
	@scripts/need-program $*
