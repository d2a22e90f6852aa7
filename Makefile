PYTHON ?= python3
BIN := .venv/bin
# Where Python is told to write no bytecode, each process that a test starts would compile the source anew.
COMPILE := $(BIN)/python -m compileall -q dqdl dqdl_cli reports recommender catalog_adapter

.PHONY: demo test test-spark test-package lint

demo: .venv/product
	$(BIN)/dqdl check dqdl_cli/starter/data/orders --rules dqdl_cli/starter/orders.dqdl
	$(BIN)/python examples/daily_load/demo.py

test: .venv/tools
	$(BIN)/pytest -q -n auto --ignore tests/spark --ignore tests/package

# In one process, so that all share one JVM.
test-spark: .venv/tools
	$(BIN)/pytest -q tests/spark

test-package: .venv/tools
	$(BIN)/pytest -q -n auto tests/package

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(COMPILE)
	touch $@

.venv/tools: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(COMPILE)
	touch $@ .venv/product
