# Each target installs what it needs into $(VENV). See docs/development.md.

PYTHON ?= python3
VENV ?= .venv
BIN = $(abspath $(VENV))/bin
KERNELS = $(shell find rfcore -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
ON_ALL_CORES = --numprocesses=logical --maxprocesses=8 --dist=loadfile

.PHONY: demo demo-onnx test test-quick lint bench build dist clean sanitize test-portable test-oldest \
	test-newest test-free-threaded test-compilers test-clang test-one-lane test-arm
.NOTPARALLEL:

demo: $(VENV)/demo.installed build
	PYTHONPATH="$(CURDIR)" "$(BIN)/python" examples/demo.py

# ORT is the prefix of onnxruntime's C++ library, as conda-forge's onnxruntime-cpp lays it out.
demo-onnx: $(VENV)/test.installed build
	@test -n "$(ORT)" || { echo "Name the prefix of onnxruntime: make $@ ORT=..." >&2; exit 1; }
	$(CXX) -std=c++17 -Wall examples/serve_onnx.cpp -o build/serve_onnx -lonnxruntime \
		-isystem "$(ORT)/include/onnxruntime/core/session" -L"$(ORT)/lib" -Wl,-rpath,"$(abspath $(ORT))/lib"
	PYTHONPATH="$(CURDIR)" "$(BIN)/python" examples/serve_onnx.py build/serve_onnx

test: $(VENV)/test.installed build
	PYTHONPATH="$(CURDIR)" $(TEST_ENV) "$(BIN)/python" -m pytest $(ON_ALL_CORES) $(ARGS)

test-quick:
	$(MAKE) test ARGS='$(addprefix --ignore=tests/,$(SLOW_TESTS)) $(ARGS)'
SLOW_TESTS = auto base dask docs onnx_export plot reporting estimators/test_combinations.py \
	grow/test_categories_held_out.py grow/test_interruption.py input/test_input_serving.py \
	importance/test_explaining_auto_forests.py metrics/test_metrics_sklearn.py \
	search/test_general_search.py search/test_split_search.py storage/test_model_fuzz.py \
	uncertainty/test_similar_rows.py

# mypy reads the types of the optional libraries, so this needs the test set too.
lint: $(VENV)/test.installed $(VENV)/lint.installed
	@status=0; PATH="$(BIN):$$PATH"; \
	ruff check . .ci || status=1; \
	ruff format --check . .ci || status=1; \
	cython-lint $(KERNELS) || status=1; \
	lint-imports --no-cache || status=1; \
	mypy || status=1; \
	exit $$status

# RACE names a script in asv_benchmarks/races. It runs against the newest scikit-learn.
RACE ?= speed
bench: $(VENV)/bench.installed build
	@"$(BIN)/python" -m pip install --quiet --upgrade --no-warn-conflicts scikit-learn >&2
	@"$(BIN)/python" -m asv_benchmarks.races.$(RACE) $(value ARGS)

# Cython and setuptools redo only what has changed.
build: $(VENV)/build.installed build/flags.stamp
	@"$(BIN)/python" setup.py --quiet build_ext --inplace >&2

build/flags.stamp: setup.py
	@rm -rf build/cython build/lib.* build/*/cython build/*/lib.*
	@mkdir -p build && touch $@

dist: $(VENV)/dist.installed
	"$(BIN)/pyproject-build"

clean:
	rm -rf build dist rfcore.egg-info
	find rfcore -name '*.so' -delete

# Other builds run in a copy of the sources, so the kernels in rfcore/ stay as they are.
COPY = build/copies/$@
SHARED_VENV = $(if $(filter /%,$(VENV)),,../../../)$(VENV)
SOURCES = rfcore tests docs examples .ci Makefile setup.py pyproject.toml README.md CHANGELOG.md LICENSE
define copy_sources
@mkdir -p $(COPY) && cd $(COPY) && rm -rf $(SOURCES)
@tar -cf - --exclude='*.so' --exclude=__pycache__ $(SOURCES) | tar -xf - -C $(COPY)
endef

# Python itself is not instrumented, so the sanitizer's run-time library must load first. Without
# libstdc++ beside it, the first C++ exception in any other library aborts.
PRELOAD = $(foreach name,libasan.so libstdc++.so.6,$(shell $(CC) -print-file-name=$(name)))
SANITIZER_ENV = LD_PRELOAD="$(PRELOAD)" PYTHONMALLOC=malloc PYTEST_ADDOPTS=--capture=sys \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1

sanitize: $(VENV)/test.installed
	$(copy_sources)
	RFCORE_BUILD=sanitize $(MAKE) -C $(COPY) test VENV=$(SHARED_VENV) TEST_ENV='$(SANITIZER_ENV)'

test-portable: $(VENV)/test.installed
	$(copy_sources)
	RFCORE_BUILD=portable $(MAKE) -C $(COPY) test VENV=$(SHARED_VENV)

test-oldest:
	$(copy_sources)
	$(MAKE) -C $(COPY) test VENV=.venv PINS=--oldest

# A fresh environment each time, so that pip takes the newest of everything.
NEWEST ?= python3.14
test-newest:
	rm -rf $(COPY)
	$(copy_sources)
	$(MAKE) -C $(COPY) test VENV=.venv PYTHON=$(NEWEST)

# Only the tests whose libraries have wheels for it. The first line fails if a module needs the GIL.
FREE_THREADED ?= python3.14t
test-free-threaded:
	$(copy_sources)
	$(MAKE) -C $(COPY) .venv/threads.installed build VENV=.venv PYTHON=$(FREE_THREADED)
	cd $(COPY) && .venv/bin/python -c 'import sys, rfcore.importance; sys.exit(sys._is_gil_enabled())'
	cd $(COPY) && PYTHON_GIL=0 .venv/bin/python -m pytest $(ON_ALL_CORES) $(or $(ARGS),$(THREAD_TESTS))
THREAD_TESTS = tests/base tests/fit tests/grow tests/importance tests/search tests/uncertainty

test-compilers: test-clang test-one-lane

# The split tests on the build in the copy, whose forests must also be those of the usual build.
define test_splits
cd $(COPY) && PYTHONPATH=. $(1) -m pytest $(2) tests/search $(ARGS)
cd $(COPY) && PYTHONPATH=. $(1) .ci/digests.py > digests.txt
PYTHONPATH="$(CURDIR)" "$(BIN)/python" .ci/digests.py | diff - $(COPY)/digests.txt
endef

test-clang: BUILD_ENV = CC=clang
test-one-lane: BUILD_ENV = RFCORE_BUILD=one-lane
test-clang test-one-lane: $(VENV)/test.installed build
	$(copy_sources)
	$(BUILD_ENV) $(MAKE) -C $(COPY) build VENV=$(SHARED_VENV)
	$(call test_splits,"$(BIN)/python",$(ON_ALL_CORES))

test-arm: $(VENV)/test.installed build
	$(copy_sources)
	cd $(COPY) && .ci/arm "$(BIN)/python" "$(CURDIR)/build/aarch64"
	$(call test_splits,./python-arm)

# The extras and dependency groups of pyproject.toml that each set adds.
NEEDS_demo = demo sklearn plot
NEEDS_test = test sklearn plot dask onnx
NEEDS_threads = test-core sklearn plot dask onnx
NEEDS_lint = lint
NEEDS_bench = bench plot onnx
NEEDS_dist = dist

$(VENV)/%.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	@echo "Installing the $* requirements into $(VENV)" >&2
	@"$(BIN)/python" .ci/requirements.py $(PINS) $(NEEDS_$*) > $(VENV)/$*.txt
	@"$(BIN)/python" -m pip install --quiet --requirement $(VENV)/$*.txt >&2
	@touch $@

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("rfcore needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
