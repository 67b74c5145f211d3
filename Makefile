PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test

demo: .venv/installed
	$(BIN)/air-solver compare pricing --plot regret.png

test: .venv/installed
	$(BIN)/pytest

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
