PYTHON ?= python3
BIN := .venv/bin

.PHONY: install study test lint bench lock schema

study: .venv/.installed
	$(BIN)/python -m snakemake

install: .venv/.installed

test: .venv/.installed
	$(BIN)/python -m pytest -n 2 --dist loadfile

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/python -m snakemake --lint

bench: .venv/.installed
	$(BIN)/python -m benchmarks.stacking
	$(BIN)/python -m benchmarks.quality
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.faults
	$(BIN)/python -m benchmarks.intervals

# After a change to the dependencies in pyproject.toml: install them into .venv, then record what is there.
lock:
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

.venv/.installed: requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@

schema: .venv/.installed
	$(BIN)/python -c 'import json, offsupport.study.model as m; print(json.dumps(m.json_schema(), indent=1))' > workflow/schemas/study.schema.json
