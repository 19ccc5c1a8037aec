PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test lint install constraints

# Options go in ARGS: make run ARGS="--port 8080", make test ARGS="tests/inference -x".
run: .venv/installed
	exec $(BIN)/differentia up $(ARGS)

test: install
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports
	directory=$$(mktemp -d); trap 'rm -rf "$$directory"' EXIT; \
		DIFFERENTIA_DATA_DIR="$$directory" $(BIN)/differentia makemigrations --check --dry-run

install: .venv/installed-dev

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) ".[dev]"
	touch $@

# Pins what is installed now. Run it after changing the dependencies.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable | sed "s/+cpu$$//" > constraints.txt
