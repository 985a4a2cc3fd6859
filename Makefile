.DEFAULT_GOAL := help

TOOLS := $(CURDIR)/target/tools
export PATH := $(TOOLS)/bin:$(PATH)
NEED := .ci/install-tools

# `make interop PROFCONV=/path/to/binary` checks that binary and builds nothing.
BUILD := $(if $(PROFCONV),,build)
export PROFCONV ?= $(abspath $(or $(CARGO_TARGET_DIR),target))/release/profconv
SECONDS ?= 300
# The gate's constants were not chosen on these.
GATE_LIBRARIES ?= jinja2 mistune packaging tabulate

MODULE_BIN := $(TOOLS)/module-venv/bin
SLOW_MODULE_TESTS := python/tests/test_dask.py python/tests/test_notebook.py
WHEELS ?= target/wheels

FILES = git ls-files --cached --others --exclude-standard
# python/ is checked in the module's environment, which has Dask.
PYTHON_DIRECTORIES = $(filter-out python/%,$(sort $(dir $(shell $(FILES) '*.py' '*.pyi'))))
SHELL_SCRIPTS = $(shell $(FILES) -z | xargs -0 grep -sIlE '^.!/.*[/ ](ba)?sh$$')
LINTS := lint-rust lint-python lint-shell lint-js lint-workflow lint-licences

.PHONY: help build test test-rust test-module test-page module lint $(LINTS) golden interop interop-consumers interop-browser \
	test-python pictures install wheel check-install check-rebuilds check-windows dist fuzz bench bench-python bench-report fidelity gate-rates trend-rates

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build target/release/profconv
	cargo build --release --locked

test: test-rust test-module test-page ## Run the quick tests; needs Rust, Python 3 and Node

test-rust:
	cargo test --locked

test-page:
	@$(NEED) node
	node --test tests/page/*.test.mjs

# $(call install-wheel,PROFILE) puts a wheel of that cargo profile into the module's environment.
define install-wheel
rm -rf $(TOOLS)/wheel
$(MODULE_BIN)/maturin build --profile $(1) --interpreter $(MODULE_BIN)/python --out $(TOOLS)/wheel
$(MODULE_BIN)/pip install --quiet --no-index --no-deps --force-reinstall $(TOOLS)/wheel/*.whl
endef

module:
	@$(NEED) python-module-basics
	$(call install-wheel,dev)

test-module: module
	$(MODULE_BIN)/pytest python/tests $(addprefix --ignore=,$(SLOW_MODULE_TESTS)) $(PYTEST_FLAGS)

test-python: test-module ## Test the Python module, also on Dask, S3 and in a browser; installs its tools
	@$(NEED) python-module chromium
	$(MODULE_BIN)/pytest $(SLOW_MODULE_TESTS) $(PYTEST_FLAGS)

lint: $(LINTS) ## Check formatting, lints, types and licences; installs its tools

lint-rust:
	cargo fmt --all --check
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --workspace --all-targets -- -D warnings

lint-python:
	@$(NEED) python-packages python-module
	ruff check
	ruff format --check
	for directory in $(PYTHON_DIRECTORIES); do mypy $$directory*.py || exit; done
	$(MODULE_BIN)/mypy --cache-dir $(TOOLS)/cache/module-mypy python/profconv python/benches

lint-shell:
	@$(NEED) shellcheck
	shellcheck $(SHELL_SCRIPTS)

lint-js:
	@$(NEED) node-modules
	cd interop/browser && npm run lint

lint-workflow:
	@$(NEED) shellcheck actionlint
	actionlint examples/recipes/github-actions.yml .github/workflows/*.yml

lint-licences:
	@$(NEED) cargo-deny
	cargo-deny --locked --workspace check licenses

golden: ## Rewrite schemas/, golden/ and the manual's outputs from the current code
	UPDATE_GOLDEN=1 cargo test --locked --lib schemas
	UPDATE_GOLDEN=1 cargo test --locked --test suite -- golden manual

interop: interop-consumers interop-browser ## Open every output with its real consumer; installs them

interop-consumers: $(BUILD)
	@$(NEED) python-packages pprof libprofiler valgrind inferno flamegraph.pl speedscope chromium ninja graphviz \
		node jemalloc stackprof esbuild typescript
	pytest $(PYTEST_FLAGS)

check-rebuilds: $(BUILD) ## Rebuild and sample a program in five languages; installs their compilers
	@$(NEED) python-packages libprofiler g++ go jdk node
	pytest interop/test_rebuilds.py $(PYTEST_FLAGS)

interop-browser: $(BUILD)
	@$(NEED) node-modules chromium
	cd interop/browser && npm test

pictures: $(BUILD) ## Make the manual's pictures anew
	@$(NEED) node-modules chromium
	node interop/browser/pictures.js

install: ## Install profconv with cargo
	cargo install --path . --locked

wheel: ## Build the wheel and the sdist into target/wheels/
	@$(NEED) python-module
	python3 tools/dist.py --wheel-licences
	$(MODULE_BIN)/maturin build --interpreter $(MODULE_BIN)/python --out $(WHEELS)
	$(MODULE_BIN)/maturin sdist --out $(WHEELS)

check-install: ## Install from the wheel, the sdist, the crate and git, and try each
	tools/check-install

check-windows: ## Build for Windows, and do the main job under Wine
	tools/check-windows

dist: ## Pack a release archive into target/dist/
	python3 tools/dist.py

fuzz: ## Fuzz each parser for SECONDS (300)
	fuzz/run $(SECONDS)

bench: $(BUILD) ## Race against other converters; installs them, and takes job names in BENCH_FLAGS
	@$(NEED) pprof inferno node
	benches/install-peers
	PATH="$(CURDIR)/target/bench/venv/bin:$(CURDIR)/target/bench/jdk/bin:$$PATH" python3 benches/race.py $(BENCH_FLAGS)

bench-python: ## Time the wheel's start, and 100,000 files on Dask
	@$(NEED) python-module
	$(call install-wheel,wheel)
	$(MODULE_BIN)/python python/benches/fleet.py

bench-report: $(BUILD) ## Time a large HTML report in Chromium
	@$(NEED) node-modules chromium
	cd interop/browser && npm run bench

fidelity: $(BUILD) ## Score estimated stacks against true ones
	for workload in event_loop imports layers mail regex unparse; do \
		python3 tools/fidelity/record.py $$workload target/fidelity || exit; \
	done
	python3 tools/fidelity/score.py "$(PROFCONV)" target/fidelity

gate-rates: $(BUILD) ## Record real libraries and a Django history, and count the gate's verdicts; about 20 minutes
	python3 -m venv target/gate/venv
	target/gate/venv/bin/pip install --quiet -r tools/gate/requirements.txt
	target/gate/venv/bin/python tools/gate/record.py target/gate $(GATE_LIBRARIES)
	python3 tools/gate/score.py "$(PROFCONV)" target/gate $(GATE_LIBRARIES)
	target/gate/venv/bin/python tools/gate/history.py target/gate/history
	python3 tools/gate/score_history.py "$(PROFCONV)" target/gate/history

trend-rates: $(BUILD) ## Record histories, and score trend beside Otava and asv; about 10 minutes
	python3 -m venv target/gate/venv
	target/gate/venv/bin/pip install --quiet -r tools/gate/requirements.txt apache-otava==0.8.0 asv==0.6.6
	mkdir -p target/trend
	target/gate/venv/bin/python tools/gate/record_trend.py target/trend tabulate
	target/gate/venv/bin/python tools/gate/score_trend.py "$(PROFCONV)" target/trend
