# Nothing here needs AWS credentials, and nothing here reaches AWS.
export AWS_EC2_METADATA_DISABLED = true
export CDK_DISABLE_CLI_TELEMETRY = true
export CDK_DISABLE_VERSION_CHECK = true
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/node_modules/.bin:$(PATH)

PYTHON ?= python3
CONDA ?= $(firstword $(shell which micromamba conda 2>/dev/null))
CONDA_PACKAGES = kubernetes-server=1.34 kubernetes-client=1.34 etcd opentofu \
	terraform-provider-azurerm=4.74 terraform-provider-google=7.33
APP = .venv/.app node_modules/.bin/cdk

.PHONY: synth test lint tools bench generated

synth: $(APP)
	node_modules/.bin/cdk synth --quiet --no-notices --no-lookups

test: $(APP) .venv/.dev tools
	.venv/bin/pytest -n 2 --dist loadfile

lint: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/.dev tools
	.venv/bin/python -m benchmarks.speed
	.venv/bin/python -m benchmarks.doctor_scale

# The JSON Schema and the configuration reference, from the models.
generated: .venv/.app
	.venv/bin/python scripts/generate_reference.py

# Tests that need these skip without them, so a machine with no conda or no network can still run the rest.
tools: .venv/.dev $(if $(CONDA),.tools/conda/.installed)
	$(if $(EKS_GPU_UPSTREAM),,-.venv/bin/python scripts/download_upstream.py .tools/upstream)

.venv/.app: requirements.txt pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements.txt
	touch $@

.venv/.dev: requirements-dev.txt .venv/.app
	.venv/bin/pip install --quiet -r requirements-dev.txt
	touch $@

node_modules/.bin/cdk: package.json
	npm install --no-audit --no-fund --no-package-lock
	touch $@

.tools/conda/.installed:
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.tools/conda --override-channels --channel conda-forge $(CONDA_PACKAGES)
	touch $@
