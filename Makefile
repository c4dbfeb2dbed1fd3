PYTHON ?= python3
DEV = .venv-dev/bin

# Tests start many processes, and each would otherwise compile all the Python that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-bounds lint

# Options go in ARGS: make run ARGS="--demo --port 9000"
run: .venv/installed
	.venv/bin/yails serve $(ARGS)

# The kernels are compiled first, so that the test processes do not each do it.
test: .venv-dev/installed
	$(DEV)/python -c "import yails_stream; yails_stream.compile_kernels()"
	$(DEV)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

# Kernels check no array bounds in normal use. This runs the learners' tests with checks on.
test-bounds: .venv-dev/installed
	NUMBA_BOUNDSCHECK=1 $(DEV)/pytest tests/yails tests/paper tests/bexa

lint: .venv-dev/installed
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-dev/installed: pyproject.toml
	$(PYTHON) -m venv .venv-dev
	$(DEV)/pip install --quiet --editable ".[dev]"
	touch $@
