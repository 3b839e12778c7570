# A thin front to CMake. `make` builds build/weftd and build/weft.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
FUZZ_SECONDS ?= 60
FIRST_SEED ?= 1
SEEDS ?= 100000

MAKEFLAGS += --no-print-directory
generator = $(if $(wildcard $(1)/CMakeCache.txt),,$(if $(shell command -v ninja),-G Ninja))
configure = cmake -S . -B $(1) $(call generator,$(1)) --log-level=WARNING $(CMAKE_FLAGS) $(2)
compile = cmake --build $(1) -j $(JOBS)

.PHONY: all deps demo demo-web test test-kernel soak bench bench-sim fuzz install package clean

all:
	$(call configure,$(BUILD))
	$(call compile,$(BUILD)) --target programs

# Installs with apt what building needs, or else names the packages for dnf.
deps:
	@scripts/install-packages build

# Brings up a simulated fabric, and exits.
demo: deps
	@$(MAKE) all
	@scripts/demo $(BUILD)

# Shows a simulated fabric with a few faults at http://127.0.0.1:9315/, until it is interrupted.
demo-web: deps
	@$(MAKE) all
	@scripts/demo-web $(BUILD)

# Unit and scenario tests, then the real programs against real clients.
test:
	@scripts/install-packages build test
	$(call configure,$(BUILD),-DWEFT_TESTS=ON)
	$(call compile,$(BUILD))
	cd $(BUILD) && ctest -j $(JOBS) --output-on-failure
ifeq ($(shell command -v apt-get),)
	@echo "The C tests passed. The system tests were not run: they need Debian's packages."
else
	@scripts/unpack-opensm build/opensm
	@test -x build/prometheus/usr/bin/promtool || scripts/unpack-package prometheus build/prometheus
	WEFT_BUILD=$(BUILD) $(PYTHON) -m pytest -q -n $$((2 * $(JOBS))) --dist loadgroup \
		tests/system $(PYTEST_FLAGS)
endif

# The packages on a real Linux kernel and under systemd, in a virtual machine.
test-kernel:
	@scripts/install-packages build package kernel
	@$(MAKE) package
	tests/kernel/make-image build/guest
	WEFT_BUILD=$(BUILD)/package $(PYTHON) -m pytest -q tests/kernel $(PYTEST_FLAGS)

# The fault campaign, at length. One seed's story: build/soak SEED
soak:
	$(call configure,$(BUILD),-DWEFT_TESTS=ON)
	$(call compile,$(BUILD)) --target soak
	$(BUILD)/soak $(FIRST_SEED) $(SEEDS)

# Weft beside OpenSM. For sizes and parts: make bench BENCH_FLAGS=--help
bench:
	@scripts/install-packages build test
	@scripts/unpack-opensm build/opensm
	$(call configure,$(BUILD))
	$(call compile,$(BUILD)) --target programs benchmarks
	WEFT_BUILD=$(BUILD) PYTHONPATH=tests/system $(PYTHON) -m bench $(BENCH_FLAGS)

# The core on the built-in simulator, up to a full subnet.
bench-sim: deps
	$(call configure,$(BUILD))
	$(call compile,$(BUILD)) --target programs benchmarks
	$(BUILD)/scale size "fattree3 24"
	$(BUILD)/scale size "fattree3 36"
	$(BUILD)/scale size "fattree3 64 46 --lids 49151"
	$(BUILD)/routing_speed fresh "fattree3 36" 11
	$(BUILD)/routing_speed ring "fattree3 36"
	$(BUILD)/routing_speed all-to-all "fattree3 36"
	$(BUILD)/routing_speed repair "dragonfly 12 6 6" 5 8
	$(BUILD)/routing_speed wear "fattree3 24" 500
	$(BUILD)/routing_speed wear "dragonfly 8 4 4" 200
	$(BUILD)/sa_speed "fattree3 64 40"
	$(BUILD)/qos_speed "fattree3 36" 4000
	WEFT_BUILD=$(BUILD) PYTHONPATH=tests/system /usr/bin/python3 -m bench.tenants "fattree3 36" 4000
	$(BUILD)/scale slow "fattree3 24"
	$(BUILD)/scale churn "fattree3 6" 20000
	$(BUILD)/guests "fattree3 24" 30000 0
	$(BUILD)/guests "fattree3 24" 30000 1

# Every fuzz target, for FUZZ_SECONDS each.
fuzz:
	@scripts/install-packages build test fuzz
	scripts/fuzz $(FUZZ_SECONDS)

install:
	$(call configure,$(BUILD),-DCMAKE_INSTALL_PREFIX=$(PREFIX))
	$(call compile,$(BUILD)) --target programs manuals
	cmake --install $(BUILD) --component weft

# .deb and .rpm files, in build/package.
package:
	@scripts/install-packages build package
	$(call configure,$(BUILD)/package,-DCMAKE_INSTALL_PREFIX=/usr)
	$(call compile,$(BUILD)/package) --target programs manuals
	cd $(BUILD)/package && cpack $(if $(shell command -v dpkg-deb),,-G RPM)

clean:
	rm -rf $(BUILD)
