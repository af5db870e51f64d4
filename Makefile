PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt -e

.PHONY: train test test-slow lint bench

train: .venv/train
	$(BIN)/python train.py $(FLAGS)

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal -m "not slow" $(FLAGS)

test-slow: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal -m slow $(FLAGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(FLAGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/train: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[train]"
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) ".[dev,minari,peers,torchrl,train,trl,web]"
	touch $@
