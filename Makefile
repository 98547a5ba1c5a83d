# Every target does its own set-up, in .venv.
PYTHON ?= python3
# The tests start many interpreters, each of which would compile every module again.
unexport PYTHONDONTWRITEBYTECODE
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile
DPCPP := .dpcpp
POCL := .pocl
RIGS := tests/systems/rigs
CUDA12 := $(CURDIR)/.venv/cuda12
PACKAGES := -e . -e ./plugins/cuda -e './plugins/opencl[cpu]' -e './plugins/sycl[cpu]' -e ./plugins/wgpu \
	-e ./plugins/icd
INPUTS := pyproject.toml constraints.txt requirements-dev.txt $(wildcard plugins/*/pyproject.toml) \
	$(wildcard core/anydev/speedups/*.[ch]) $(wildcard plugins/*/*/_native.c)
LOWER_LEVELS := import anydev; has = anydev.device("host").features; \
	print("baseline" * ("avx2" in has), "avx2" * ("avx512" in has))
COMPILER_TESTS := tests/compiler --ignore tests/compiler/test_isolation.py \
	-k 'not (wgsl or vulkan or opengl)' \
	tests/backends/host/test_modes.py \
	$(addprefix tests/backends/test_conformance.py::test_host_,python_launcher debug)
CUDA12_TESTS := $(addprefix tests/backends/cuda/test_,$(addsuffix .py, \
	cuda12 architectures compiler folding formats modules older_driver starting types_pass without_gpu))
SYSTEM_TESTS := tests/systems $(addprefix tests/backends/host/,test_portable.py test_helpers.py)

.PHONY: setup frameworks demo test test-usage test-levels test-cuda12 test-arm test-windows \
	test-rusticl test-sycl-native test-outside bench lint lint-workflows docs

setup: .venv/ready

.venv/ready: $(INPUTS)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) -c constraints.txt -r requirements-dev.txt $(PACKAGES)
	@# The PoCL wheel fails on recent AMD CPUs, and would come before the system's PoCL.
	$(BIN)/python -m pip uninstall --quiet --quiet --yes pocl-binary-distribution
	touch $@

demo: setup
	$(BIN)/anydev demo

test: setup
	$(BIN)/python -m pytest -n auto --dist worksteal -m 'not usage' $(ARGS)

# PyTorch and JAX are too large for `make setup`. Each gets a folder of its own, since PyTorch pins
# another mpmath.
TEST_TORCH_PATH ?= $(CURDIR)/.venv/torch
TEST_JAX_PATH ?= $(CURDIR)/.venv/jax
frameworks: setup
	test -d "$(TEST_TORCH_PATH)" || $(INSTALL) --target "$(TEST_TORCH_PATH)" torch==2.13.0
	test -d "$(TEST_JAX_PATH)" || $(INSTALL) --target "$(TEST_JAX_PATH)" -c constraints.txt jax==0.10.2

test-usage: frameworks
	TEST_TORCH_PATH="$(TEST_TORCH_PATH)" TEST_JAX_PATH="$(TEST_JAX_PATH)" \
		$(BIN)/python -m pytest -n auto --dist worksteal -m usage $(ARGS)

# `test` runs the host's code at this CPU's best level. This runs it at each lower one, which
# changes nothing on wgpu.
test-levels: setup
	levels=$$($(BIN)/python -c '$(LOWER_LEVELS)') && for level in $$levels; do \
		echo "ANYDEV_HOST_LEVEL=$$level"; \
		ANYDEV_HOST_LEVEL=$$level $(BIN)/python -m pytest -n auto --dist worksteal $(COMPILER_TESTS) $(ARGS) || exit; \
	done

INTO := $(INSTALL) --no-deps --upgrade --target

.venv/cuda12/ready: tests/backends/cuda/cuda12.txt | setup
	rm -rf .venv/cuda12
	$(INTO) .venv/cuda12/wheels -r $<
	$(INTO) .venv/cuda12/oldest nvidia-cuda-nvcc-cu12==12.0.76 nvidia-cuda-runtime-cu12==12.0.107 \
		nvidia-cuda-nvrtc-cu12==12.4.127
	touch $@

# CUDA 13's wheels stay in sight, as they do for a user who has switched.
test-cuda12: setup .venv/cuda12/ready
	$(INTO) .venv/cuda12/plugin --no-build-isolation ./plugins/cuda12
	PYTHONPATH="$(CUDA12)/plugin:$(CUDA12)/wheels" TEST_CUDA120_PATH="$(CUDA12)/oldest" \
		$(BIN)/python -m pytest -n auto --dist worksteal $(CUDA12_TESTS) $(ARGS)

.rigs/arm/ready: constraints.txt $(wildcard $(RIGS)/*.sh) $(RIGS)/arm/setup.sh $(RIGS)/arm/python | setup
	$(RIGS)/arm/setup.sh $(@D)
	touch $@

test-arm: setup .rigs/arm/ready
	$(RIGS)/arm/run.sh .rigs/arm -n auto --dist worksteal $(SYSTEM_TESTS) $(ARGS)

.rigs/windows/ready: constraints.txt $(wildcard $(RIGS)/*.sh) $(RIGS)/windows/setup.sh $(RIGS)/windows/wine | setup
	$(RIGS)/windows/setup.sh $(@D)
	touch $@

test-windows: setup .rigs/windows/ready
	$(RIGS)/windows/run.sh .rigs/windows -n auto --dist worksteal $(SYSTEM_TESTS) \
		tests/backends/host/test_windows.py $(ARGS)
	$(RIGS)/windows/direct3d.sh .rigs/windows -m pytest -p no:cacheprovider tests/systems/fxc/checks.py

$(DPCPP)/bin/icpx:
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches DPC++ from conda-forge."; exit 1; }
	micromamba create --quiet --yes --prefix $(CURDIR)/$(DPCPP) --channel conda-forge dpcpp_linux-64=2025.3.2

test-sycl-native: setup $(DPCPP)/bin/icpx
	ANYDEV_ICPX=$(CURDIR)/$(DPCPP)/bin/icpx $(BIN)/python -m pytest tests/backends/sycl $(ARGS)

test-rusticl: setup
	tests/systems/rigs/rusticl.sh $(BIN)/python -m pytest tests/backends/opencl/rusticl.py $(ARGS)

test-outside: setup
	$(BIN)/python tests/outside/fetching.py
	PYTHONPATH=tests $(BIN)/python -m outside.intel
	PYTHONPATH=tests $(BIN)/python -m outside.tvm_kernels
	PYTHONPATH=tests $(BIN)/python -m outside.cuda.preparing
	PYTHONPATH=tests $(BIN)/python -m outside.opencl.preparing
	$(BIN)/python -m pytest -n auto --dist worksteal tests/outside $(ARGS)
	$(BIN)/python benchmarks/outside.py
	$(BIN)/python benchmarks/big_files.py

$(POCL)/etc/OpenCL/vendors/pocl.icd:
	@command -v micromamba >/dev/null && \
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(POCL)" --override-channels --channel conda-forge pocl-cpu=7.1 || \
	{ rm -rf $(POCL); echo "Going on without conda-forge's PoCL, which micromamba fetches."; }

bench: setup $(POCL)/etc/OpenCL/vendors/pocl.icd
	$(BIN)/python benchmarks/run.py $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/windows
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/macos
	$(BIN)/lint-imports

.rigs/actionlint/bin/actionlint:
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches actionlint from conda-forge."; exit 1; }
	micromamba create --quiet --yes --prefix "$(CURDIR)/.rigs/actionlint" --override-channels --channel conda-forge actionlint=1.7.12

lint-workflows: setup .rigs/actionlint/bin/actionlint
	.rigs/actionlint/bin/actionlint .github/workflows/*.yml

docs: setup
	$(BIN)/mkdocs build --strict
