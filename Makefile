PYTHON ?= python3
BIN := .venv/bin
EXTRAS := cluster,monitor,test

.PHONY: demo test soak lint docs words benchmarks

demo: .venv/product
	mkdir -p out
	$(BIN)/limnos fit oxygen examples/pond.csv -o out/pond.limnos
	$(BIN)/limnos predict out/pond.limnos examples/pond.csv -o out/estimates.csv

test: .venv/test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

soak: .venv/test
	$(BIN)/python -m tests.farm --pond-nights 10000

lint: .venv/test .venv/lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/test .venv/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . out/site
	cp out/site/README.html out/site/index.html

words: .venv/test
	$(BIN)/python -m limnos.words.catalogue

benchmarks: .venv/test .venv/bench .venv-mealpy/installed .venv-chronos/installed
	$(BIN)/python -m benchmarks $(ONLY)

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/test: .venv/product
	$(BIN)/python -m pip install --quiet -e ".[$(EXTRAS)]"
	touch $@

.venv/lint .venv/docs .venv/bench: .venv/product
	$(BIN)/python -m pip install --quiet -e ".[$(@F)]"
	touch $@

# mealpy pins an old NumPy, so it has an environment of its own.
.venv-mealpy/installed:
	$(PYTHON) -m venv .venv-mealpy
	.venv-mealpy/bin/python -m pip install --quiet mealpy scikit-learn
	touch $@

# Chronos-2 needs PyTorch, which the product does not use. Its weights download on first use.
.venv-chronos/installed:
	$(PYTHON) -m venv .venv-chronos
	.venv-chronos/bin/python -m pip install --quiet chronos-forecasting
	touch $@
