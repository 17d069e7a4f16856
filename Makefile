# Every target builds what it needs, in a virtual environment of its own.
PYTHON ?= python3
SUITE ?= mining
BIN := .venv/bin
RUST := $(shell find rust -name '*.rs' -o -name Cargo.toml) Cargo.toml Cargo.lock

.PHONY: build demo test test-all lint bench

build: .venv/built

demo: build
	$(BIN)/basketry run examples/shop.toml

test: build .venv/has-test .venv/plugin-measures .venv/plugin-bases .venv/plugin-sklearn .venv/plugin-sql
	cargo test --package basketry-core
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile -m "not browser and not postgres"

# Also needs Chromium, Java 17 and PostgreSQL. The tests start their own server, on the loopback address.
test-all: test .venv/plugin-spark
	.ci/install-programs
	$(BIN)/pytest -m "browser or postgres"
	$(BIN)/pytest plugins/basketry-spark

lint: build .venv/has-lint .venv/plugin-spark .venv/plugin-sklearn .venv/plugin-sql
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --workspace --all-targets -- --deny warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: build .venv/has-bench .venv/plugin-sklearn $(if $(findstring --peers,$(ARGS)),.venv/has-pysubgroup) $(if $(filter spark,$(SUITE)),.venv/plugin-spark) $(if $(filter databases,$(SUITE)),.venv/plugin-sql)
	$(BIN)/python -m benchmarks.$(SUITE) $(ARGS)

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

.venv/built: .venv/created pyproject.toml $(RUST)
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) PIP_QUIET=1 $(BIN)/maturin develop --release --extras plot
	touch $@

.venv/has-%: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@

# pysubgroup pins an old NumPy, which it does not need.
.venv/has-pysubgroup: .venv/has-peers .venv/has-test
	$(BIN)/pip install --quiet --no-deps pysubgroup
	touch $@

.venv/plugin-%: plugins/basketry-%/pyproject.toml | .venv/built
	$(BIN)/pip install --quiet --editable $(<D)
	touch $@
