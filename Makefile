PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.ready

.PHONY: run test lint types imports

run: $(READY)
	$(BIN)/cislink serve --browser

# `make test EXTRAS=remote` also builds hic-straw, for the tests of maps at a URL.
test: $(READY)-test lint types imports
	$(if $(EXTRAS),$(BIN)/pip install --quiet -e ".[$(EXTRAS)]")
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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
	$(BIN)/lint-imports

$(READY): requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

$(READY)-test: $(READY) requirements-test.txt
	$(BIN)/pip install --quiet -r requirements-test.txt
	touch $@
