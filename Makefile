PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint docs bench

demo: .venv/.core
	$(BIN)/glassfit fit examples/penguins.csv --target species

# Each core has a process of tests already, and BLAS's idle threads would spin on it.
test: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

quick: .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal -m quick

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/site
	cp build/site/README.html build/site/index.html

bench: .venv/.bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
