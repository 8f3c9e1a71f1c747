MODEL ?= itc
BIN := .venv/bin
# Extras are installed only for a command that needs them. Two of them bring PyTorch.
ASKED := $(BACKEND) $(value ARGS)
EXTRAS += $(if $(findstring pocomc,$(ASKED)),pocomc) $(if $(findstring npe,$(ASKED)),sbi)
EXTRAS += $(if $(findstring --scheduler,$(ASKED)),cluster) $(if $(filter %.yaml %.yml,$(MODEL)),petab)
NEEDS := .venv/.core $(addprefix .venv/.,$(EXTRAS))
UV := $(or $(shell command -v uv >/dev/null 2>&1 && uv --version >/dev/null 2>&1 && echo uv),.uv/bin/uv)

.PHONY: app fit test check validate yardstick bench pins setup

# DATA is one file if a file has that whole name, spaces and all, and otherwise a list of files.
fit: export MECHFIT_DATA := $(value DATA)
fit: $(NEEDS)
	@if [ -e "$$MECHFIT_DATA" ]; then set -- "$$MECHFIT_DATA"; else set -- $$MECHFIT_DATA; fi; \
	$(BIN)/mechfit fit "$(MODEL)" "$$@" $(if $(BACKEND),--backend "$(BACKEND)") $(ARGS)

app: $(NEEDS)
	$(BIN)/mechfit app $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npx --yes --package typescript@7.1.2 tsc --project src/mechfit/app/static/jsconfig.json

# A test that has passed on the same code is not run again. To start afresh, remove reports/validation.
validate: .venv/.dev .venv/.pocomc .venv/.sbi
	PYTHONPATH=tests $(BIN)/pytest -m slow -n 2 --dist worksteal -p resuming --resume reports/validation \
		-rfEP --durations 25 $(ARGS)

yardstick: .venv/.dev .venv/.bench
	PYTHONPATH=tests $(BIN)/python -m yardstick $(ARGS)

bench: .venv/.bench
	$(BIN)/python benchmarks/run.py $(ARGS)

setup: $(NEEDS)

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
	$(BIN)/python -m compileall -q src
	touch $@

$(addprefix .venv/.,dev bench pocomc sbi petab cluster): .venv/.%: .venv/.core
	$(INSTALL) '.[$*]'
	touch $@
