# The front door. CMake does the building.

BUILD ?= build
JOBS ?= $(shell nproc)
# Debian's own, which has the packaged pytest.
PYTHON ?= /usr/bin/python3
PYTEST = CAIRN_BUILD=$(BUILD) $(PYTHON) -m pytest -n $(JOBS) $(PYTEST_FLAGS)
MAKEFLAGS += --no-print-directory

.PHONY: all with-tests demo test test-all bench lint format clean

define build
	@scripts/install-packages --check toolchain
	@cmake -S . -B $(BUILD) --log-level=WARNING $(1) $(CMAKE_FLAGS) >/dev/null
	@cmake --build $(BUILD) -j $(JOBS)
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
	@scripts/install-packages toolchain build demo test
	@$(MAKE) with-tests
	$(PYTEST) -m 'not extended'

test-all:
	@scripts/install-packages toolchain build demo test extended
	@scripts/install-tools
	@$(MAKE) with-tests
	$(PYTEST)

bench:
	@scripts/install-packages toolchain build demo test extended bench
	@scripts/install-tools
	@$(MAKE) with-tests
	CAIRN_BUILD=$(BUILD) $(PYTHON) -m bench $(ONLY)

lint:
	@scripts/install-packages toolchain build test lint
	@$(MAKE) with-tests
	scripts/lint $(BUILD)

format:
	git ls-files -z --cached --others --exclude-standard '*.c' '*.h' '*.cpp' | xargs -0 clang-format -i

clean:
	rm -rf $(BUILD)
