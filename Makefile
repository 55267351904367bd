# Each target installs the extra of its own name into its own environment, .venv-<target>.
# Choose the interpreter with `make test PYTHON=python3.15`; `make clean` first to change it.
PYTHON ?= python3

# The folder reaches the demo through the environment, so that any character may be in it.
override DATA := $(value DATA)
export DATA

.PHONY: help demo test lint docs clean
.PRECIOUS: .venv-%/installed

help:
	@echo "make demo              do all five jobs on three photographs"
	@echo "make demo DATA=folder  compare four classifiers on class folders or an Outex suite"
	@echo "make test              run the tests"
	@echo "make lint              check style and types"
	@echo "make docs              build the manual into build/docs"
	@echo "make clean             remove the environments and build/"

demo: .venv-demo/installed
	.venv-demo/bin/python examples/quickstart.py $(if $(DATA),"$$DATA")
	$(if $(DATA),,.venv-demo/bin/python examples/jobs.py)

# The tests fill the cores with processes, so each gets one thread of linear algebra.
test: .venv-test/installed
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		.venv-test/bin/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: .venv-lint/installed
	.venv-lint/bin/python -m ruff check .
	.venv-lint/bin/python -m ruff format --check .
	.venv-lint/bin/python -m mypy

docs: .venv-docs/installed
	.venv-docs/bin/python -m sphinx --fail-on-warning --fresh-env --quiet docs build/docs

clean:
	rm -rf .venv-demo .venv-test .venv-lint .venv-docs build

.venv-%/installed: pyproject.toml
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 14))' || \
		{ echo "skriesz needs Python 3.14 or newer: make $* PYTHON=python3.14" >&2; exit 1; }
	"$(PYTHON)" -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
