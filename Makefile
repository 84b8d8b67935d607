# PG_CONFIG chooses the PostgreSQL to build for; the default is the system's.
export PG_CONFIG DESTDIR VERSIONS
# The harness, the demo, the benchmark and the scripts are Python packages under dev/.
export PYTHONPATH := $(CURDIR)/dev$(if $(PYTHONPATH),:$(PYTHONPATH))

VENV := target/venv
PYTHON := $(VENV)/bin/python
HARNESS := python3 -m harness

.PHONY: help demo psql map cluster install uninstall package test test-all lint test-core test-postgres test-pgrx test-sql test-releases test-citus test-valgrind freeze bench python
.NOTPARALLEL:

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1\t/p' Makefile | expand -t 20

demo: python ## Search real places with zkey, and with PostGIS before and after our index
	@python3 -m demo

psql: python ## Open a prompt on the demo's data
	@python3 -m demo --psql

map: $(VENV)/ready ## Serve a web map whose tiles and searches come from SQL; takes MAP_ARGS
	@$(PYTHON) -m demo.map $(MAP_ARGS)

cluster: $(VENV)/ready ## Shard real places over three throwaway servers, and rebalance under load
	@$(PYTHON) -m cluster

install: python ## Install a release build into PG_CONFIG's PostgreSQL
	@$(HARNESS) install

uninstall: python ## Remove it from PG_CONFIG's PostgreSQL
	@$(HARNESS) uninstall

package: python ## Build a .deb and a tarball in dist/, for PG_CONFIG's PostgreSQL
	@$(HARNESS) package

test: lint test-core test-postgres ## Run the linters and every test; takes VERSIONS="14 15-assert 18"

test-all: ## The same, on every supported PostgreSQL
	$(MAKE) test VERSIONS="14 15 16 17 18"

lint: $(VENV)/ready ## Check formatting, lints and types
	@$(HARNESS) linters
	cargo fmt --all --check
	$(HARNESS) clippy
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	$(HARNESS) shellcheck

test-core: ## Test the core crate, with no server
	cargo test --locked -p geoprefix-core

test-postgres: python ## Run the tests that need a server
	@$(HARNESS) test-versions

test-pgrx: python
	$(HARNESS) pgrx-test

# Each pytest worker has a server of its own.
test-sql: $(VENV)/ready ## Run tests/ alone; takes PYTEST_ARGS
	$(PYTHON) -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(PYTEST_ARGS)

test-releases: $(VENV)/ready ## Build each earlier release from git, and open what it wrote
	$(PYTHON) -m pytest --numprocesses=auto --maxprocesses=4 -m releases

test-citus: $(VENV)/ready ## Run the Citus example on three servers; needs Citus in PG_CONFIG's PostgreSQL
	$(PYTHON) -m pytest -m citus

test-valgrind: $(VENV)/ready ## Run the scan's tests with the server under valgrind
	GEOPREFIX_VALGRIND=1 GEOPREFIX_QUERIES=400 $(PYTHON) -m pytest @tests/valgrind.txt $(PYTEST_ARGS)

freeze: python ## Keep this version's install script, to test upgrades from it
	@python3 -m scripts.freeze

bench: $(VENV)/ready ## Compare with PostGIS; takes BENCH_ARGS
	$(PYTHON) -m bench $(BENCH_ARGS)

$(VENV)/ready: requirements.txt | python
	@$(HARNESS) venv
	@touch $@

python:
	@dev/harness/ensure-python.sh
