PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet -c constraints.txt -e

.PHONY: train test test-slow test-gpu lint bench

train: .venv/train
	$(BIN)/python train.py $(FLAGS)

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal -m "not slow" $(FLAGS)

test-slow: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal -m slow $(FLAGS)

# This fails where there is no GPU. Without torch's own allocator, the sanitizer sees each tensor's end.
test-gpu: .venv/gpu
	ONECARD_GPU=1 $(BIN)/pytest -q -x -m gpu $(FLAGS)
	ONECARD_GPU=1 PYTORCH_NO_CUDA_MEMORY_CACHING=1 compute-sanitizer --error-exitcode 1 \
		$(BIN)/python -m pytest -q -x -m gpu tests/gpu/test_gpu_games.py
	$(BIN)/python -m benchmarks.gpu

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

.venv/gpu: .venv/dev
	$(INSTALL) ".[gpu]"
	touch $@
