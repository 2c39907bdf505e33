# The front door. CMake does the building.

BUILD ?= build
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 300
JOBS ?= $(shell nproc)
# The ordinary tests spend a third of their time waiting.
WORKERS ?= $(shell expr $(JOBS) + 2)
# Debian's own, which has the packaged pytest.
PYTHON ?= /usr/bin/python3
# This may go through sudo, which drops the environment.
RUN_PYTHON = scripts/allowed-to-record env CAIRN_BUILD=$(BUILD) "PATH=$$PATH" \
	CAIRN_EVERY_MOMENT=$(CAIRN_EVERY_MOMENT) CAIRN_EVERY_ALLOCATION=$(CAIRN_EVERY_ALLOCATION) \
	$(PYTHON) -B
MAKEFLAGS += --no-print-directory

.PHONY: all with-tests demo test test-all test-minimal bench fuzz lint format install deb arm64 static \
	static-arm64 clean

define build
	@scripts/install-packages --check toolchain
	@$(AS_OWNER) cmake -S . -B $(BUILD) --log-level=WARNING $(1) $(CMAKE_FLAGS) >/dev/null
	@$(AS_OWNER) cmake --build $(BUILD) -j $(JOBS) $(2)
endef

all:
	$(call build,)

with-tests:
	$(call build,-DCAIRN_TESTS=ON)

demo:
	@scripts/install-packages toolchain build demo
	@$(MAKE) all
	@examples/demo $(BUILD)

test:
	@scripts/install-packages toolchain build static demo test
	@$(MAKE) with-tests
	@$(RUN_PYTHON) -m pytest -n $(WORKERS) --dist loadfile -m 'not extended and not slow' $(PYTEST_FLAGS)

test-all:
	@scripts/install-packages toolchain build static demo test extended
	@scripts/install-tools
	@$(MAKE) with-tests
	@$(RUN_PYTHON) -m pytest -n $(JOBS) --dist loadfile $(PYTEST_FLAGS)

test-minimal:
	@scripts/install-packages minimal
	@scripts/try-minimal-debian $(ONLY)

bench:
	@scripts/install-packages toolchain build demo test extended bench
	@scripts/install-tools >&2
	@bench/peers/install >&2
	@bench/peers/build >&2
	@$(MAKE) with-tests >&2
	@$(RUN_PYTHON) -m bench $(ONLY)

fuzz:
	@scripts/install-packages toolchain build test fuzz
	@$(MAKE) with-tests
	@$(MAKE) with-tests BUILD=build-fuzz \
		CMAKE_FLAGS='-DCMAKE_C_COMPILER=clang -DCAIRN_FUZZ=ON -DCAIRN_SANITIZE=address,undefined'
	CAIRN_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -m fuzz build-fuzz/tests/fuzz/fuzz $(FUZZ_SECONDS) $(ONLY)

lint:
	@scripts/install-packages toolchain build test lint
	@$(MAKE) with-tests
	scripts/lint $(BUILD)

format:
	git ls-files -z --cached --others --exclude-standard '*.c' '*.h' '*.cpp' | xargs -0 clang-format -i

# Under sudo, files of root's in the build folder would stop its owner's next build.
install: OWNER = $(shell stat -c %u $(firstword $(wildcard $(BUILD)) .))
install: AS_OWNER = $(if $(filter $(OWNER),$(SUDO_UID)),sudo -u '$(SUDO_USER)')
install:
	$(call build,-DCMAKE_INSTALL_PREFIX="$(PREFIX)")
	@$(AS_OWNER) touch $(BUILD)/install_manifest.txt
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD)
	@if [ -z "$(DESTDIR)" ] && [ -w /etc/ld.so.cache ]; then /sbin/ldconfig; fi

deb: BUILD = build-deb
deb:
	@scripts/install-packages toolchain build deb
	$(call build,-DCMAKE_INSTALL_PREFIX=/usr)
	cd $(BUILD) && cpack

static:
	@scripts/install-packages toolchain build static
	$(call build,,--target cairn_static_program)

arm64 static-arm64: BUILD = build-arm64
static-arm64: ONLY_TARGET = --target cairn_static_program
arm64 static-arm64:
	@scripts/install-packages toolchain build cross
	@scripts/tools/guests sysroot
	$(call build,--toolchain $(CURDIR)/cmake/toolchains/aarch64.cmake,$(ONLY_TARGET))

clean:
	rm -rf $(BUILD)
