PYTHON ?= python3
BIN := .venv/bin
# Where Python is told to write no bytecode, each process that a test starts would compile the source anew.
COMPILE := $(BIN)/python -m compileall -q dqdl dqdl_cli dqdl_console reports recommender catalog_adapter
# Jobs sync every file that they write, so the tests' 500 MB go to memory where it has 2 GB free.
IN_MEMORY := $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 2000000 {print "TMPDIR=/dev/shm"}')
# The conformance cases and the fastest files of each package, for use while editing.
QUICK := conformance syntax lint segments cli/test_arguments.py cli/test_check.py docs/test_pages.py \
	$(foreach name,advice composites counting_rules data_type files memory text_files,rules/test_$(name).py) \
	engine/test_result.py engine/test_states.py sql/test_slips.py regexes/test_patterns.py sources/test_folders.py \
	history/test_baseline.py history/test_store.py backtest/test_command.py explanations/test_outputs.py \
	recommender/test_intervals.py reports/test_ci_formats.py catalog/test_embedded.py catalog/test_hive_types.py \
	jobs/test_definition.py jobs/test_gate.py workflows/test_definition.py workflows/test_schedules.py

.PHONY: demo test test-quick test-soak test-spark test-package lint

demo: .venv/product
	$(BIN)/dqdl check dqdl_cli/starter/data/orders --rules dqdl_cli/starter/orders.dqdl
	$(BIN)/python examples/daily_load/demo.py

test: .venv/tools
	$(IN_MEMORY) $(BIN)/pytest -q -n auto --dist worksteal -o tmp_path_retention_count=1 \
		--ignore tests/spark --ignore tests/package -m "not (server or soak)"

test-soak: .venv/tools
	$(BIN)/pytest -q -n auto --ignore tests/spark --ignore tests/package -m "server or soak"

test-quick: .venv/tools
	$(BIN)/pytest -q -n auto -m "not server and not hypothesis" $(addprefix tests/,$(QUICK))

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
