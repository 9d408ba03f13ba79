PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint lock publish

run: .venv/installed
	$(BIN)/geostyle app

# The tests' pictures are too small to keep several threads busy, so each core runs tests of its own.
test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# One list for every platform and Python. To move one package only: make lock RENEW="--upgrade-package pillow"
RENEW ?= --upgrade
lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.10 $(RENEW) \
		--no-annotate --custom-compile-command "make lock" --quiet --output-file constraints.txt

# A free account can create no other kind of Gradio Space. One that exists keeps its hardware.
HARDWARE ?= zero-a10g
publish: .venv/installed
	@test -n "$(SPACE)" || { echo "Usage: make publish SPACE=your-name/geostyle"; exit 1; }
	$(BIN)/hf repos create "$(SPACE)" --repo-type space --space-sdk gradio --flavor "$(HARDWARE)" --exist-ok
	folder=$$(mktemp -d) && git archive HEAD | tar -x -C "$$folder" && $(BIN)/hf upload "$(SPACE)" "$$folder" . --repo-type space

.venv/installed: requirements.txt constraints.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@
