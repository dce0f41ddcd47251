PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test quick lint setup bench screenshots

run: setup
	$(BIN)/llmexplorer $(ARGS)

test: setup .venv/tokenizers-1
	@sh scripts/system-packages.sh --with-xvfb
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

quick: setup
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m 'not slow' $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	@sh scripts/system-packages.sh --with-xvfb --with-ripgrep
	$(INSTALL) --editable '.[bench]'
	xvfb-run -a -s '-screen 0 1920x1200x24' $(BIN)/python -m benchmarks $(ARGS)

screenshots: setup
	@sh scripts/system-packages.sh --with-xvfb
	xvfb-run -a -s '-screen 0 1920x1200x24' $(BIN)/python scripts/screenshots.py $(ARGS)

setup: .venv/installed
	@sh scripts/system-packages.sh
	@$(BIN)/python -m compileall -q llmexplorer benchmarks

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("llmexplorer needs Python 3.11 or newer: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[cluster,dev,hf]'
	touch $@

# transformers holds .venv at tokenizers 0.23, so 1.x lies apart, for the test that runs with it.
.venv/tokenizers-1: .venv/installed
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $@ tokenizers==1.0.0
	touch $@
