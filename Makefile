PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint publish

run: .venv/installed
	$(BIN)/geostyle app

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

publish: .venv/installed
	@test -n "$(SPACE)" || { echo "Usage: make publish SPACE=your-name/geostyle"; exit 1; }
	folder=$$(mktemp -d) && git archive HEAD | tar -x -C "$$folder" && $(BIN)/hf upload "$(SPACE)" "$$folder" . --repo-type space

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -e ".[dev]"
	touch $@
