PYTHON ?= python3
NEWEST_PYTHON ?= 3.14
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test test-hardware lint docs smoke smoke-lowest smoke-newest bench

run: .venv/.run
	$(BIN)/evolarium train snake --watch

# Many tests wait for a process or a browser, so one more worker than cores keeps the cores busy.
# A file's tests share kernels, so one worker takes them all. Sorted by their number, the slowest files would be last.
WORKERS = $(shell $(BIN)/python -c "import loky; print(loky.cpu_count() + 1)")
PYTEST = $(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

# Hundreds of tests start a process, which would otherwise compile the source afresh where Python may not cache it.
test: .venv/.dev
	$(BIN)/python -m compileall -q src
	$(PYTEST) -m "not hardware"

test-hardware: .venv/.dev
	$(PYTEST) -m hardware

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs build/docs
	@echo "The manual is in build/docs/index.html"

smoke: smoke-lowest smoke-newest

# $(call smoke,PYTHON,RESOLUTION,CUDA EXTRA) installs every extra into a new environment, with no constraints.
define smoke
$(BIN)/uv venv --quiet --clear --python $(1) build/$@
$(BIN)/uv pip install --quiet --python build/$@ --resolution $(2) --editable ".[chip,$(3),dask,gym,onnx,physics]"
build/$@/$(SCRIPTS)/python tests/smoke.py
endef

smoke-lowest: .venv/.dev
	$(call smoke,3.11,lowest-direct,cuda12)

smoke-newest: .venv/.dev
	$(call smoke,$(NEWEST_PYTHON),highest,cuda)

bench: .venv/.bench
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	@echo "Installing Evolarium into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/.dev .venv/.docs .venv/.bench: .venv/.%: .venv/.run
	@echo "Installing the $* tools into .venv"
	@$(INSTALL) --editable ".[$*]"
	@touch $@
