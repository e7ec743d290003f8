PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready

BENCH ?= build/bench
REAL := $(wildcard ../shared/data)
MAP ?= $(wildcard ../shared/data/hg38/K562.chr22.hic)

.PHONY: run test quick lint types imports bench

run: $(READY)
	$(BIN)/cislink serve --browser

# `make test EXTRAS=remote` also builds hic-straw, for the tests of maps at a URL.
test: $(READY)-test lint types imports
	$(if $(EXTRAS),$(BIN)/pip install --quiet -e ".[$(EXTRAS)]")
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The unit tests: none that needs real data, a browser, the demo, an install or many whole runs.
quick: $(READY)-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: $(READY)-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The root is the package, and mypy finds it only under its own name.
types: $(READY)-test
	dir=$$(mktemp -d) && ln -s "$(CURDIR)" $$dir/cislink && cd $$dir && \
	$(BIN)/mypy --config-file cislink/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
		-p cislink.core -p cislink.components -m cislink.app -m cislink.cli -m cislink.__main__; \
	status=$$?; rm -r $$dir; exit $$status

imports: $(READY)-test
	$(BIN)/lint-imports --no-logo

# About an hour, and 15 GB in $(BENCH). To time them too, STARE names a STARE_ABCpp program, MOODS a Python that has
# MOODS, and EARLIER the commit of an earlier release.
bench: $(READY)-test
	$(BIN)/python benchmarks/scale.py paper $(BENCH)
	$(BIN)/python benchmarks/scale.py tenfold $(BENCH) --only run
	$(BIN)/python benchmarks/scale.py demo $(BENCH)
	$(BIN)/cislink run $(BENCH)/demo/study.toml --out $(BENCH)/demo-results --no-cache > /dev/null
	for size in demo paper tenfold; do $(BIN)/python benchmarks/dashboard.py $(BENCH)/$$size-results || exit 1; done
	$(BIN)/python benchmarks/dashboard.py $(BENCH)/demo-results --visitors 30
	OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/capp_tests.py
	$(BIN)/python benchmarks/cells.py $(STARE)
	$(BIN)/python benchmarks/arrowhead.py
	$(if $(MAP),$(BIN)/python benchmarks/arrowhead.py $(MAP) --normalization KR)
	$(BIN)/python benchmarks/overlap.py
	$(BIN)/python benchmarks/multiome.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/bigwig.py
	$(BIN)/python benchmarks/variants.py $(BENCH)/paper-results
	$(BIN)/python benchmarks/coverage.py $(BENCH)/coverage
	$(BIN)/python benchmarks/motifs.py $(if $(MOODS),--moods $(MOODS))
	$(if $(REAL),$(BIN)/python benchmarks/real_studies.py $(if $(EARLIER),--earlier $(EARLIER)))
	$(if $(REAL),OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/contrast.py)

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

$(READY)-test: $(READY) requirements-test.txt
	$(BIN)/pip install --quiet -r requirements-test.txt
	touch $@
