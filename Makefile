# Every target sets itself up in .venv. It needs only make and Python 3.11 or later.
.DEFAULT_GOAL := help

RECENT := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11 python; do \
	$$p -c '$(RECENT)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
# uv is several times quicker. It does not read pip's settings, so pip has a turn if it fails.
install = $(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps $(1) || $(PIP) $(1)
# Python compiles a module when it is first imported, which most never are. It must keep the result.
unexport PYTHONDONTWRITEBYTECODE
EXPERIMENTS := $(subst _,-,$(basename $(notdir \
	$(wildcard experiments/*.toml) $(subst /experiment.toml,,$(wildcard experiments/*/experiment.toml)))))

# A .venv names its own folder in many files, so a copy of it would run the original's code.
MADE_IN := $(shell cat .venv/base.stamp 2>/dev/null)
ifneq ($(filter-out help clean,$(MAKECMDGOALS)),)
ifneq ($(or $(MADE_IN),$(CURDIR)),$(CURDIR))
$(error .venv was made in $(MADE_IN), and would run the code there. Run `make clean` first)
endif
endif

.PHONY: help figures reproduce check test every-test lowest lint manual pictures verify pilot benchmark pin clean $(EXPERIMENTS)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile
	@echo 'make NAME        Rerun one experiment into runs/ (PROFILE=quick, ARGS="--set dim=2")'
	@echo '$(sort $(EXPERIMENTS))' | fold -s -w 80 | sed 's/^/                 /'

figures: .venv/base.stamp ## Compute missing cells; redraw results/ and its report
	$(BIN)/pacjax run all --profile full --out results

reproduce: PROFILE ?= full
reproduce: OUT ?= runs/reproduce-$(PROFILE)
reproduce: .venv/base.stamp ## Recompute everything elsewhere and compare (PROFILE=full)
	$(BIN)/pacjax run all --profile $(PROFILE) --out $(OUT) $(ARGS)
	$(BIN)/pacjax compare --out $(OUT)

$(EXPERIMENTS): PROFILE ?= quick
$(EXPERIMENTS): OUT ?= runs
$(EXPERIMENTS): .venv/base.stamp
	$(BIN)/pacjax run $@ --profile $(PROFILE) --out $(OUT) $(ARGS)

# Compiling allocates all the time. With glibc, huge pages and a heap that seldom shrinks save a tenth.
MALLOC := hugetlb=1 top_pad=67108864 mmap_threshold=33554432 tcache_count=1000 arena_max=1
PYTEST := GLIBC_TUNABLES=$(subst $() ,:,$(addprefix glibc.malloc.,$(MALLOC))) \
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal
check: lint ## Lint, type-check, and run the quick tests: for use between commits
	$(PYTEST) -m "not slow" $(ARGS)

test: .venv/dev.stamp ## The same with every test, `pacjax verify` included
	$(MAKE) --jobs 2 every-test lint manual

every-test: .venv/dev.stamp
	$(PYTEST) $(ARGS)

# mypy cannot follow the mapping of experiments/ to its package name, so it gets a link.
lint: .venv/dev.stamp ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	@mkdir -p .venv/typed && ln -sfn ../../experiments .venv/typed/pacjax_experiments
	MYPYPATH=.venv/typed $(BIN)/mypy -p pacjax -p pacjax_experiments -p benchmarks

manual: .venv/dev.stamp ## Build the manual as a site in build/manual; a broken link fails
	rm -rf build/pages && mkdir -p build/pages
	ln -s $(addprefix ../../,README.md CHANGELOG.md CITATION.cff LICENSE benchmarks docs notebooks results) build/pages
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

pictures: .venv/dev.stamp ## Run the tutorials again, and keep the pictures that they show
	$(BIN)/pytest tests/test_docs.py -k "examples and (README or tutorials)" --basetemp build/pictures
	for each in docs/*.png docs/tutorials/*.png; do cp $$(find build/pictures -name $${each##*/}) $$each; done

verify: .venv/base.stamp ## Recompute a sample of the published cells
	$(BIN)/pacjax verify

pilot: .venv/base.stamp ## Repeat the pilots that chose the priors (ARGS=tanh or relu)
	$(BIN)/python -m pacjax_experiments.rate.pilot $(ARGS)

benchmark: .venv/peers.stamp build/bde/made.stamp ## Time the sampler against its peers, on an idle machine
	$(BIN)/python -m benchmarks $(ARGS)

# The pins keep ml-dtypes at 0.6, because 0.7 slows the start of every process.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pin: .venv/base.stamp ## Bring the pinned versions in line with pyproject.toml
	$(PIN) pyproject.toml -o requirements.txt
	$(PIN) pyproject.toml -c requirements.txt --extra dev -o requirements-dev.txt

lowest: .venv/base.stamp ## Run the tests on the lowest versions that pyproject.toml allows
	rm -rf build/lowest
	$(PYTHON) -m venv build/lowest
	$(PIN) --resolution lowest-direct pyproject.toml -o build/lowest/requirements.txt
	$(PIN) pyproject.toml -c build/lowest/requirements.txt --extra dev -o build/lowest/dev.txt
	$(BIN)/uv pip install --quiet --python build/lowest --no-deps -r build/lowest/dev.txt --editable .
	PACJAX_CACHE=off $(subst $(BIN),build/lowest/bin,$(PYTEST)) $(ARGS)

clean: ## Remove .venv and caches; runs/ and results/ stay
	rm -rf .venv build *.egg-info .mypy_cache .pytest_cache .ruff_cache .import_linter_cache

.venv/base.stamp: requirements.txt pyproject.toml
	@test -n "$(PYTHON)" || { echo 'Python 3.11 or later is needed: make PYTHON=/path/to/it'; exit 2; }
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) uv==0.13.15
	$(call install,--requirement requirements.txt --editable .)
	@$(BIN)/python -c 'import pacjax.cli, pacjax.study.api, pacjax_experiments.rate'
	@pwd -P > $@

# This peer needs an older BlackJAX than ours.
build/bde/made.stamp: | .venv/base.stamp
	$(PYTHON) -m venv build/bde
	build/bde/bin/python -m pip install --quiet --disable-pip-version-check sklearn-contrib-bde==1.0.2
	@touch $@

.venv/%.stamp: requirements-%.txt .venv/base.stamp
	$(call install,--requirement $<)
	@touch $@
