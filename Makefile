PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda || true)
IMAGE ?= polystyle:$(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
BUILDAH ?= buildah
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed
# These are all arithmetic that the stubs of OpenCV and Pillow refuse.
UNTYPED_SCRIPTS := $(addprefix scripts/,draw_demo_pictures.py draw_landscapes.py)
TOOLS := .tools/installed

.PHONY: browser demo test pytest test-stack test-image image serve-image lint format generated

demo: $(INSTALLED)
	$(BIN)/polystyle demo --out out/demo

test:
	$(MAKE) --jobs=2 $(TOOLS) browser
	$(MAKE) --jobs=2 lint pytest

pytest: $(INSTALLED)
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses=2 --dist=loadgroup --no-loadscope-reorder -m 'not long'

test-stack: $(TOOLS) browser
	$(BIN)/pytest -m long

image:
	$(BUILDAH) bud --layers $(BUILD_FLAGS) --file infra/Containerfile --tag $(IMAGE) .

serve-image:
	$(BUILDAH) bud --layers $(BUILD_FLAGS) --file infra/serve.Containerfile --tag $(subst polystyle:,polystyle-serve:,$(IMAGE)) .

test-image: image
	BUILDAH='$(BUILDAH)' scripts/run_in_image.sh $(IMAGE)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy benchmarks/*.py $(filter-out $(UNTYPED_SCRIPTS),$(wildcard scripts/*.py))
	PYTHONPATH=src $(BIN)/lint-imports --no-cache

generated: $(INSTALLED)
	$(BIN)/python scripts/write_defaults.py

format: $(INSTALLED)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(INSTALLED): .python-version pyproject.toml constraints.txt
	@echo 'Installing into .venv, once. This takes a few minutes.'
	grep -qs '^version = $(PYTHON_VERSION)\.' .venv/pyvenv.cfg && test -x $(BIN)/pip || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@$(BIN)/python -W ignore -m compileall -qq -j 0 .venv || true  # on all cores, where pip would use one
	touch $@

$(TOOLS): tests/tools.txt
	@test -n '$(CONDA)' || { echo 'The tests start real servers. Install micromamba, mamba or conda to fetch them.'; exit 1; }
	rm -rf .tools
	$(CONDA) create --yes --quiet --prefix '$(CURDIR)/.tools' --override-channels --channel conda-forge --file $<
	touch $@

# conda-forge has no Chromium. Without the right to install Debian's, Playwright fetches its own.
browser: $(INSTALLED)
	@command -v chromium || command -v google-chrome || \
	if [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; \
	then apt-get update -qq && apt-get install -qq --no-install-recommends chromium >/dev/null; \
	else $(BIN)/playwright install --only-shell chromium; fi

infra/.env:
	umask 077; for name in POSTGRES_PASSWORD AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY POLYSTYLE_TOKEN; do \
		echo "$$name=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(16))')"; done > $@
