PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test check

demo: .venv/installed
	$(BIN)/larkwise demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/pyvenv.cfg: .python-version
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo "Larkwise needs Python 3.14: install it, or run make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[dev,mcp,ocr,postgres]'
	@touch $@
