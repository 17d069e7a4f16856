# Every target builds what it needs, in a virtual environment of its own.
PYTHON ?= python3
SUITE ?= mining
BIN := .venv/bin
RUST := $(shell find rust -name '*.rs' -o -name Cargo.toml) Cargo.toml Cargo.lock

.PHONY: build demo test lint bench

build: .venv/built

demo: build
	$(BIN)/basketry rules examples/shop.csv --transaction receipt --item product --min-support 0.01

test: build .venv/has-test
	cargo test --package basketry-core
	$(BIN)/pytest

lint: build .venv/has-lint
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN)/python) cargo clippy --workspace --all-targets -- --deny warnings
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: build .venv/has-bench $(if $(findstring --peers,$(ARGS)),.venv/has-peers)
	$(BIN)/python -m benchmarks.$(SUITE) $(ARGS)

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade "pip>=25.1" "maturin>=1.9.4,<2"
	touch $@

.venv/built: .venv/created pyproject.toml $(RUST)
	env -u CONDA_PREFIX VIRTUAL_ENV=$(abspath .venv) $(BIN)/maturin develop --release
	touch $@

.venv/has-%: .venv/created pyproject.toml
	$(BIN)/pip install --quiet --group $*
	touch $@
