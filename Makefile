PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint bench notebooks

demo: .venv/base
	$(BIN)/athena demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

test-lowest:
	bash .ci/test-lowest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(DATA)

notebooks: .venv/dev
	$(BIN)/python notebooks/refresh.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/base
