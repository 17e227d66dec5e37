# `make demo` and `make test` work on a fresh Debian 12 with Rust, gcc and Python: each installs what it lacks.

PREFIX ?= $(HOME)/.local
PYTHON ?= python3
MPICC ?= mpicc
MPIRUN ?= mpirun
# Flags for pytest and for benches/run.py.
PYTEST_FLAGS ?=
BENCH_FLAGS ?=
# One more than two cores, to fill the time in which a test waits.
TEST_JOBS ?= 3

BUILD_PACKAGES = binutils libhdf5-dev pkg-config
DEMO_PACKAGES = $(BUILD_PACKAGES) libopenmpi-dev openmpi-bin
TEST_PACKAGES = $(DEMO_PACKAGES) chromium clang cmake g++ gfortran git hpcc lammps lammps-examples libblas3 \
	libjemalloc2 libmpich-dev libomp-dev libopen-trace-format2-dev linux-perf mpich otf2-tools python3-dev python3-venv \
	sqlite3 strace time util-linux valgrind
# The runtimes of the other programming models.
TEST_PACKAGES += libpomp2-dev ocl-icd-opencl-dev opari2 pocl-opencl-icd
# For what `kymo install` puts into share/.
TEST_PACKAGES += environment-modules mandoc
BENCH_PACKAGES = $(DEMO_PACKAGES) python3-dev $(shell cat benches/packages.txt)

CARGO_TARGET_DIR ?= target
KYMO = $(CARGO_TARGET_DIR)/release/kymo
# The installed tree that the demo and the benchmarks use, and that of the tests. Both have the same libraries.
TREE = target/install
TEST_TREE = target/test-install
# The others are built as the libraries in the tree, and tested there.
TESTED_CRATES = --locked --workspace --exclude kymo-hdf5-plugin --exclude 'kymo-probe-*'
LOOM = RUSTFLAGS="--cfg loom" CARGO_PROFILE_DEV_OPT_LEVEL=0 cargo test --locked -p kymo-format --test loom --target-dir $(CARGO_TARGET_DIR)/loom
TOOLS = target/venv
PIP = $(TOOLS)/bin/pip --quiet --disable-pip-version-check
PYPOP = target/venv-pypop
DEMO = target/demo
DIST = target/dist
# The script of the HTML report, and the tools that check it. Only `make lint` needs Node.
PAGE = src/export/src/html
PAGE_TOOLS = target/page-tools
# Open MPI: stay off the network, and run also as root and on one core.
MPI_SETTINGS = OMPI_MCA_btl=self,vader OMPI_MCA_rmaps_base_oversubscribe=1 \
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Or every test would compile pandas anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build install dist tree test-programs check-tools test-tree demo test test-slow conformance lint bench clean
.NOTPARALLEL:

build: build-packages
	cargo build --release --locked

install: build
	$(KYMO) install --prefix "$(DESTDIR)$(PREFIX)"

# A tree that works wherever it is unpacked, on this system's glibc or a newer one.
dist: build
	mkdir -p $(DIST)
	name=$$($(KYMO) --version | tr ' ' -)-$$(uname -m) && rm -rf $(DIST)/$$name && \
		$(KYMO) install --prefix $(DIST)/$$name && tar -C $(DIST) --owner=0 --group=0 -czf $(DIST)/$$name.tar.gz $$name
	@ls $(DIST)/*.tar.gz

tree: build
	$(KYMO) install --prefix $(TREE)

# Builds the Python package from the tree $(1), and installs it among the tools.
define install-wheel
rm -rf target/wheel
KYMO_PREFIX=$(abspath $(1)) $(PIP) wheel --no-deps --no-build-isolation --wheel-dir target/wheel .
$(PIP) install --no-deps --force-reinstall target/wheel/*.whl
endef

# Rust's tests are built here too, so that they fill the cores while the libraries are linked.
test-programs: test-packages
	cargo build $(TESTED_CRATES) --all-targets

# All else that the checks need. It can be made beside test-programs.
check-tools: $(TOOLS)/ready $(PYPOP)/ready $(PAGE_TOOLS)/ready
	$(LOOM) --no-run

test-tree: test-programs $(TOOLS)/ready
	$(CARGO_TARGET_DIR)/debug/kymo install --prefix $(TEST_TREE)
	$(call install-wheel,$(TEST_TREE))

demo: demo-packages tree
	rm -rf $(DEMO) && mkdir -p $(DEMO)
	$(MPICC) -O2 -Wall -Wextra -Werror -I$(TREE)/include examples/heat.c -o $(DEMO)/heat \
		-L$(TREE)/lib '-Wl,-rpath,$$ORIGIN/../install/lib' -lkymo -lm
	$(MPI_SETTINGS) $(TREE)/bin/kymo run -o $(DEMO)/trace -- $(MPIRUN) -np 2 $(DEMO)/heat
	$(TREE)/bin/kymo info $(DEMO)/trace
	$(TREE)/bin/kymo report $(DEMO)/trace
	$(TREE)/bin/kymo convert $(DEMO)/trace --to hdf5 -o $(DEMO)/heat.h5
	$(TREE)/bin/kymo convert $(DEMO)/trace --to prv -o $(DEMO)/heat.prv
	@ls -lh $(DEMO)/heat.*

test: test-tree $(PYPOP)/ready
	cargo test $(TESTED_CRATES)
	$(LOOM)
	$(TOOLS)/bin/pytest -n $(TEST_JOBS) --dist worksteal tests --ignore tests/conformance --ignore tests/slow \
		$(PYTEST_FLAGS)

# Each of these builds kymo once more.
test-slow: test-tree
	.ci/build-aarch64
	$(TOOLS)/bin/pytest tests/slow $(PYTEST_FLAGS)

conformance: test-tree
	$(TOOLS)/bin/pytest -n $(TEST_JOBS) tests/conformance $(PYTEST_FLAGS)

lint: build-packages $(TOOLS)/ready $(PAGE_TOOLS)/ready
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo clippy -p kymo-runtime --features shared --locked -- -D warnings
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy --strict bindings/python benches examples/waiting.py
	$(PAGE_TOOLS)/node_modules/.bin/tsc --project $(PAGE)
	cd $(PAGE) && $(abspath $(PAGE_TOOLS))/node_modules/.bin/biome ci --error-on-warnings .

bench: bench-packages tree $(TOOLS)/ready $(PYPOP)/ready
	$(call install-wheel,$(TREE))
	$(PIP) install --no-deps -r benches/requirements.txt
	$(TOOLS)/bin/python benches/run.py --prefix $(TREE) $(BENCH_FLAGS)

clean:
	rm -rf target

# PyPOP needs an old pandas, so it has an environment of its own.
$(TOOLS)/ready: tests/requirements.txt
$(PYPOP)/ready: tests/requirements-pypop.txt
$(TOOLS)/ready $(PYPOP)/ready:
	@.ci/install-packages python3-venv
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile -r $^
	touch $@

$(PAGE_TOOLS)/ready: $(PAGE)/package.json $(PAGE)/package-lock.json
	@command -v npm >/dev/null || .ci/install-packages npm
	mkdir -p $(@D) && cp $^ $(@D)
	npm ci --prefix $(@D) --ignore-scripts --no-audit --no-fund
	touch $@

build-packages: PACKAGES = $(BUILD_PACKAGES)
demo-packages: PACKAGES = $(DEMO_PACKAGES)
test-packages: PACKAGES = $(TEST_PACKAGES)
bench-packages: PACKAGES = $(BENCH_PACKAGES)
%-packages:
	@.ci/install-packages $(PACKAGES)
