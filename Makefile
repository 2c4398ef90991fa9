PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# Notebooks run in their own folder, where a relative path would point elsewhere.
ifdef PARCUS_DATA
override PARCUS_DATA := $(shell cd "$(PARCUS_DATA)" 2>/dev/null && pwd || echo "$(PARCUS_DATA)")
export PARCUS_DATA
endif

# The repository's address, for the site's links to the code.
REPOSITORY ?=
SCOPE ?= quick
INTO ?= reruns/$(SCOPE)
INSTALLED := .venv/installed

.PHONY: all test data reproduce rows bench bench-all with-setfit site lab lock

all: $(INSTALLED)  ## Run every notebook; refresh figures/ and reports/
	"$(BIN)/python" -m scripts.refresh notebooks/*.ipynb
	"$(BIN)/python" -m scripts.manual

test: $(INSTALLED)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache
	OMP_NUM_THREADS=1 "$(BIN)/pytest" -n 2 --dist loadscope --nbval --nbval-current-env tests notebooks

data: $(INSTALLED)  ## Download the benchmarks, into PARCUS_DATA if that is set
	"$(BIN)/python" -m scripts.download

reproduce: $(INSTALLED)  ## Retrain and compare with the committed rows; SCOPE=all for every row
	"$(BIN)/python" -m parcus.experiments.reproduce $(SCOPE) "$(INTO)"

rows: with-setfit  ## Train the planned rows that reports/runs/ lacks
	"$(BIN)/python" -m scripts.rows

bench: $(INSTALLED)  ## Time a training step into reports/speed.csv
	"$(BIN)/python" -m benchmarks step

bench-all: with-setfit  ## Also encoding, whole cells, memory, SetFit and the export
	"$(BIN)/python" -m benchmarks

with-setfit: $(INSTALLED)
	"$(BIN)/pip" install --quiet --constraint requirements.lock --editable ".[setfit]"

site: $(INSTALLED)  ## Render the notebooks and the manual into reports/site/
	"$(BIN)/python" docs/site/build.py reports/site "$(REPOSITORY)"

lab: $(INSTALLED)
	"$(BIN)/jupyter" lab --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks/00_start.ipynb

lock: with-setfit  ## Pin the versions now in .venv, SetFit's included
	"$(BIN)/pip" freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "parcus needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x "$(BIN)/pip" || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install --constraint requirements.lock --editable ".[dev]"
	touch $@
