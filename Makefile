# `make demo` and `make test` are the main targets. Each target lists and then installs the
# missing Debian packages that it needs.

PREFIX ?= /usr/local
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
RELEASE := $(TARGET)/release

NEED := @packaging/need
BUILD_PACKAGES := build-essential
TEST_PACKAGES := $(BUILD_PACKAGES) chromium/chromium-browser clinfo cmake man-db ocl-icd-opencl-dev \
	oclgrind opencl-headers pkg-config pocl-opencl-icd python3 spirv-tools strace valgrind

.PHONY: build demo test test-packages lint rust-test ctest check-library check-install cross loader-only \
	memory header bench install deb
# Cargo is parallel by itself, and apt-get cannot be.
.NOTPARALLEL:

build:
	$(NEED) $(BUILD_PACKAGES)
	cargo build --release --locked

demo:
	$(NEED) $(BUILD_PACKAGES) pocl-opencl-icd
	@$(MAKE) --no-print-directory build
	$(RELEASE)/clshim install --prefix $(TARGET)/demo
	$(CC) -g -I$(TARGET)/demo/include ctest/saxpy.c -L$(TARGET)/demo/lib/clshim -lOpenCL -o $(TARGET)/demo/saxpy
	$(RELEASE)/clshim run --trace all --devices 'pocl:*' -- $(TARGET)/demo/saxpy

test: lint rust-test ctest check-library

test-packages:
	$(NEED) $(TEST_PACKAGES)

lint: test-packages
	@cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 || \
		{ echo "About to install rustfmt and clippy, with rustup"; rustup component add rustfmt clippy; }
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --no-default-features -- -D warnings

rust-test: test-packages
	cargo test --locked --no-fail-fast

ctest: test-packages build
	cmake -S ctest -B $(TARGET)/ctest -DCLSHIM=$(RELEASE)/clshim
	cmake --build $(TARGET)/ctest
	ctest --test-dir $(TARGET)/ctest --output-on-failure

check-library: build
	packaging/check-library $(RELEASE)/libclshim.so

# Tests every installation method in a temporary root, which requires root privileges.
# ARGS go to `cargo install`.
check-install: test-packages build
	$(NEED) git
	tests/install/check $(RELEASE) $(TARGET)/install-check $(ARGS)

cross:
	$(NEED) $(BUILD_PACKAGES) gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-arm-linux-gnueabihf \
		libc6-dev-armhf-cross opencl-headers qemu-user
	packaging/cross $(ARGS)

loader-only: test-packages
	$(NEED) binutils-aarch64-linux-gnu
	packaging/cross loader-only $(ARGS)

memory: test-packages
	cargo test --release --locked --test library stress:: -- --ignored --nocapture

header:
	CLSHIM_REWRITE_HEADER=1 cargo test --test source header::committed

bench: test-packages
	cargo bench --bench speed -- $(ARGS)

# Builds nothing, so that it can run under sudo.
install:
	@test -x $(RELEASE)/clshim || { echo 'Run `make` first.' >&2; exit 1; }
	$(RELEASE)/clshim install --prefix "$(DESTDIR)$(PREFIX)"
	install -D $(RELEASE)/clshim "$(DESTDIR)$(PREFIX)/bin/clshim"
	install -m 644 $(RELEASE)/libclshim.a "$(DESTDIR)$(PREFIX)/lib/clshim"

deb: build
	packaging/deb/build $(RELEASE)/clshim $(TARGET)/deb

include tests/third-party/programs.mk
