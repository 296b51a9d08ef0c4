PYTHON ?= python3
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --disable-pip-version-check
BUILD_LOG := .venv/build.log
SOURCES := $(wildcard streameval/*.pxd streameval/*/*.pxd)
SOURCES += $(SOURCES:.pxd=.py) setup.py
CORE_TESTS := tests/laws tests/metrics tests/intake tests/summaries tests/compose tests/state \
	tests/monitoring tests/training tests/kernels tests/test_cases.py tests/test_build.py

.PHONY: build demo test test-all lint docs bench bench-quick packages extras sanitize clean
.PRECIOUS: .venv/has-%

$(BIN)/python:
	@$(PYTHON) -m venv .venv
	@$(PIP_INSTALL) --quiet "pip>=25.1"

.venv/has-%: pyproject.toml | $(BIN)/python
	@echo "Installing the $* dependencies..."
	@$(PIP_INSTALL) --quiet --group $*
	@touch $@

# The install compiles in place. After that, only what has changed is compiled again.
# A C error leaves the package interpreted and does not stop the build, so grep shows it.
.venv/built: $(SOURCES) .venv/has-build
	@echo "Compiling, which takes a few minutes the first time. The log is $(BUILD_LOG)."
	@if [ -e $@ ]; then $(BIN)/python setup.py build_ext --inplace; \
	else $(PIP_INSTALL) --verbose --no-build-isolation --no-deps --editable .; \
	fi >$(BUILD_LOG) 2>&1 || { cat $(BUILD_LOG); exit 1; }
	@grep -E "error:|did not compile" $(BUILD_LOG) || true
	@$(BIN)/python -m compileall -q streameval
	@touch $@

build: .venv/built

demo: .venv/has-demo build
	@$(BIN)/python examples/demo.py
	@$(BIN)/python examples/score_file.py

test: .venv/has-test build
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 -m "not engine"
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 -m "not engine and not large" \
		--interpreted $(CORE_TESTS)

# Needs Java 17 or later, for Spark.
test-all: test .venv/has-engines
	$(BIN)/python -m pytest -q -m engine

lint: .venv/has-test .venv/has-engines .venv/has-lint build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict streameval
	$(BIN)/lint-imports

docs: .venv/has-lint
	$(BIN)/mkdocs build --strict

bench: .venv/has-test .venv/has-engines .venv/has-bench build
	$(BIN)/python -m benchmarks

bench-quick: .venv/has-test .venv/has-engines .venv/has-bench build
	$(BIN)/python -m benchmarks --quick

packages: .venv/has-lint
	PYTHON=$(CURDIR)/$(BIN)/python sh .ci/packages

# Needs Java 17 or later, for Spark.
extras: .venv/has-build
	PYTHON=$(CURDIR)/$(BIN)/python sh .ci/extras

sanitize: .venv/has-test
	PYTHON=$(CURDIR)/$(BIN)/python sh .ci/sanitize

clean:
	rm -rf build dist site .venv/built streameval/*/*.so
