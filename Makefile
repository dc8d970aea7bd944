PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint bench

run: .venv/.run
	$(BIN)/evolarium train snake --watch

test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses auto --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing Evolarium into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.run
	@echo "Installing the $* tools into .venv"
	@$(INSTALL) --editable ".[$*]"
	@touch $@
