PYTHON ?= python$(shell cat .python-version)
VENV := .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
BIN := $(VENV)/bin

.PHONY: run install test test-slow lint bench lock

run: install  ## the whole pipeline
	$(BIN)/dvc repro

install: $(VENV)/installed

$(VENV)/installed: requirements.lock pyproject.toml
	@test -x $(BIN)/pip || { $(PYTHON) bakeoff/config/interpreter.py && $(PYTHON) -m venv $(VENV); }
	@$(BIN)/python bakeoff/config/interpreter.py
	$(BIN)/pip install --quiet "$$(grep '^uv==' requirements.lock)"
	$(BIN)/uv pip install --quiet --python $(VENV) --compile-bytecode --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q bakeoff
	touch $@

test: install  ## the quick tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

test-slow: install  ## those that take long, or need PostgreSQL, Chromium or actionlint
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install  ## bakeoff against the conventional pipeline; pick parts with ONLY="recipe-a serving"
	$(BIN)/python -m benchmarks.run $(ONLY)

lock:
	uv pip compile --quiet pyproject.toml --extra cluster --extra dev --universal \
		--upgrade --python-version $$(cat .python-version) --no-header --no-annotate --output-file requirements.lock
