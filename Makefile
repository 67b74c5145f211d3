PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint check-wheel

demo: .venv/installed
	$(BIN)/air-solver compare pricing --plot regret.png

# The cores go to the two workers, so that idle BLAS threads do not spin on them.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check-wheel: .venv/installed-dev
	$(BIN)/python .ci/check_wheel.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
