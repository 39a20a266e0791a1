# Each target sets up what it needs in .venv. Choose the interpreter with `make lab PYTHON=python3.12`.
PYTHON ?= python3
BIN := .venv/bin
# One BLAS thread each, or the workers fight over the cores.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2

# The tests start hundreds of Pythons, and each would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab test test-all test-gpu bench lint notebooks pages book

lab: .venv/.course
	$(BIN)/python -m edugrad lab my-course $(ARGS)

# loadscope keeps the cells of a notebook together, in order, on one worker.
# The files keep their order, so that the short notebooks of solutions/ even out the end.
test: lint
	$(PYTEST) --dist loadscope --no-loadscope-reorder

test-all: test
	$(PYTEST) --dist worksteal -m slow

# The tests that otherwise run on a simulated device, on a real GPU, and then a CNN timed beside PyTorch.
test-gpu: .venv/.dev
	$(BIN)/python benchmarks/gpu.py --check
	EDUGRAD_TEST_DEVICE=cuda:0 $(BIN)/python -m pytest tests/backend tests/kernels tests/ops/test_pytorch_samples.py \
		tests/ops/test_rarer_operators.py tests/ops/test_out.py tests/ops/test_half_samples.py tests/test_halves.py \
		tests/amp tests/nn/test_attention_blocks.py tests/utils/test_checkpoint.py \
		tests/nn/parallel/test_data_parallel.py tests/nn/test_layers.py tests/optim/test_training.py
	$(BIN)/python benchmarks/gpu.py

# All run to the end, and the target fails if any missed a figure.
bench: .venv/.dev
	$(BIN)/python benchmarks/speed.py; missed=$$?; $(BIN)/python benchmarks/speed.py --jit || missed=1; \
		$(BIN)/python benchmarks/footprint.py && exit $$missed

lint: .venv/.dev
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

notebooks: .venv/.dev
	$(BIN)/python tools/authoring.py $(ONLY)
	$(BIN)/python tools/error_index.py

pages: .venv/.dev
	$(BIN)/python tools/render.py $(ONLY)

book: .venv/.book
	$(BIN)/python tools/book.py build/book

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("edugrad needs Python 3.11 or later. Name one: make lab PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.course: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.book: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install -e ".[book]"
	touch $@ .venv/.course

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@ .venv/.course .venv/.book
