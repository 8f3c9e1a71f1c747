MODEL ?= itc
BIN := .venv/bin
# pocoMC brings PyTorch, so it is installed only for a command that names it.
NEEDS := .venv/.core $(if $(findstring pocomc,$(BACKEND) $(value ARGS)),.venv/.pocomc)
UV := $(or $(shell command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1 && echo uv),.uv/bin/uv)

.PHONY: fit test check validate bench pins setup

# DATA is one file if a file has that whole name, spaces and all, and otherwise a list of files.
fit: export MECHFIT_DATA := $(value DATA)
fit: $(NEEDS)
	@if [ -e "$$MECHFIT_DATA" ]; then set -- "$$MECHFIT_DATA"; else set -- $$MECHFIT_DATA; fi; \
	$(BIN)/mechfit fit "$(MODEL)" "$$@" $(if $(BACKEND),--backend "$(BACKEND)") $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

validate: .venv/.dev .venv/.pocomc
	$(BIN)/pytest -m slow -rP $(ARGS)

bench: .venv/.core
	$(BIN)/python benchmarks/run.py $(ARGS)

setup: .venv/.core

pins: | $(filter .uv/%,$(UV))
	$(UV) pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.12 pyproject.toml -o constraints.txt

.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv

INSTALL = $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e

.venv/.core: pyproject.toml constraints.txt | $(filter .uv/%,$(UV))
	$(UV) venv --quiet --allow-existing .venv
	$(INSTALL) .
	touch $@

.venv/.dev .venv/.pocomc: .venv/.%: .venv/.core
	$(INSTALL) '.[$*]'
	touch $@
