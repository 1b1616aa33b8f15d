# make run [CONFIG=my/analysis.yaml] [EXTRAS=cuda|cuda12]    make test    make lint    make benchmark
PYTHON ?= python3
CONFIG ?= config/config.yaml
CORES ?= all
EXTRAS ?= base
TORCH_CUDA12 ?= https://download.pytorch.org/whl/cu126
BIN := .venv/bin
# The tests start Python hundreds of times, and without bytecode each start compiles the package.
TEST_VARIABLES := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=

.PHONY: run install test lint schema benchmark benchmark-quick gpu-check
.PRECIOUS: .venv/%.installed

run: install
	@$(BIN)/cosmili run --cores $(CORES) --configfile "$(CONFIG)"

install: .venv/$(EXTRAS).installed

test: .venv/test.installed
	$(TEST_VARIABLES) $(BIN)/pytest --numprocesses 4 --dist worksteal  # the cluster's tests mostly wait

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

benchmark: .venv/benchmark.installed
	$(BIN)/python -m benchmarks.speed.suite results/benchmark

benchmark-quick: .venv/benchmark.installed
	$(BIN)/python -m benchmarks.speed.suite results/benchmark --quick

gpu-check: .venv/$(if $(filter base,$(EXTRAS)),cuda,$(EXTRAS)).installed .venv/benchmark.installed
	$(BIN)/python -m benchmarks.speed.gpu

schema: install
	$(BIN)/python -c 'from cosmili.config.schema import schema_text; print(schema_text())' > config/schema.json
	$(BIN)/python -c 'import json, sys; from cosmili.config.index import index_text; print(index_text(json.load(sys.stdin)))' \
		< config/schema.json > config/keys.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# The usual torch is built for CUDA 13. This one's libraries come with the install that follows.
INSTALL_TORCH_CUDA12 = $(BIN)/python -m pip install --quiet --constraint envs/constraints.txt \
	--force-reinstall --no-deps --index-url $(TORCH_CUDA12) torch

.venv/%.installed: pyproject.toml envs/constraints.txt | $(BIN)/python
	$(if $(findstring cuda12,$*),$(INSTALL_TORCH_CUDA12))
	$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
