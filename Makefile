PYTHON ?= python3
DATABASE ?= sqlite
# More than a small machine's cores, because many tests wait on other processes.
JOBS ?= 4
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run demo test lint bench chaos screenshots integrations

run: .venv/installed  ## Serve on SQLite, with the worker and the scheduler in the same process
	$(BIN)/tocsin serve $(ARGS)

demo: .venv/installed  ## A throw-away instance with sample workflows and an inbox page
	$(BIN)/tocsin demo $(ARGS)

test: .venv/installed-dev  ## DATABASE=postgres runs the database tests on a throw-away PostgreSQL
	TEST_DATABASE=$(DATABASE) $(BIN)/pytest --numprocesses $(JOBS) --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev  ## Tocsin beside its peers; see docs/performance.md
	$(BIN)/python -m benchmarks $(ARGS)

chaos: .venv/installed-dev  ## Real processes under random faults; see docs/reliability.md
	$(BIN)/python -m tests.chaos $(ARGS)

integrations: .venv/installed-dev  ## Real Airflow, Prefect and Dagster, each installed under .integrations
	nice $(BIN)/pytest tests/integrations --timeout 3600 $(ARGS)

screenshots: .venv/installed-dev  ## The pictures in docs/images
	$(BIN)/python -m docs.screenshots

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev]'
	touch $@ .venv/installed
